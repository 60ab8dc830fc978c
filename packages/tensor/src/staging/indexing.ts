// Rows by position: `x[i]`, `v[i] = x`, and the positions themselves. As in a JavaScript array, none counts from
// the end; unlike in one, a position that is out of range is an error.
import { ArgumentError, describe, DYNAMIC, ShapeError } from "@weft/core/internal";
import { toIndices } from "../ops/indices.ts";
import { op } from "../ops/op.ts";
import { apply, refuse, weaken } from "../runtime/index.ts";
import { TensorObject, unwrap, VariableObject, wrap } from "../runtime/tensor.ts";
import { conform, store } from "../runtime/variable.ts";

/** The int32 that a traced count was made from, so that using it as a position costs nothing. */
const exactCounts = new WeakMap<TensorObject, TensorObject>();

/** An int32 scalar as a JavaScript number. */
export function asCount(count: TensorObject): TensorObject {
  const number = unwrap(weaken(apply({ op: "cast", dtype: "float64" }, [wrap(count)]), true));
  exactCounts.set(number, count);
  return number;
}

/** The size of the first axis: a number, traced if need be. */
export function lengthOf(tensor: TensorObject): number | TensorObject {
  if (tensor.shape[0] !== DYNAMIC) return tensor.shape[0];
  return asCount(unwrap(apply({ op: "length" }, [wrap(tensor)])));
}

export function checkHasRows(tensor: TensorObject): void {
  if (tensor.shape.length > 0) return;
  throw new ShapeError("A scalar has no rows to index or to iterate over.", {
    fix: "Use the tensor itself.",
  });
}

/** Positions as int32. One that is no integer is an error, and is never rounded. */
export function toPosition(position: unknown): TensorObject {
  if (position instanceof TensorObject) return exactCounts.get(position) ?? unwrap(indices(wrap(position)));
  if (typeof position === "number") return unwrap(indices(position));
  throw new ArgumentError(`An index must be an integer, but got ${describe(position)}.`, {
    fix: "Index with a number or a tensor.",
  });
}

const indices = op("index", toIndices);
const access = op("index", apply);

const FIRST_AXIS = { axis: 0, batchDims: 0 } as const;

export function rowOf(tensor: TensorObject, position: unknown): TensorObject {
  checkHasRows(tensor);
  return unwrap(access({ op: "gather", ...FIRST_AXIS }, [wrap(tensor), wrap(toPosition(position))]));
}

/** The tensor with a row replaced by one of the right type. */
export function withRow(tensor: TensorObject, position: TensorObject, row: TensorObject): TensorObject {
  return unwrap(access({ op: "scatter", combine: "set", ...FIRST_AXIS }, [tensor, position, row].map(wrap)));
}

export function assignRow(target: TensorObject, position: unknown, row: unknown): void {
  if (!(target instanceof VariableObject)) {
    throw refuse(
      "A tensor is immutable, so `x[i] = value` cannot change it.",
      "Write x = set(x, i, value), or make x a variable.",
    );
  }
  checkHasRows(target);
  const at = toPosition(position);
  const type = { dtype: target.dtype, shape: [...at.shape, ...target.shape.slice(1)] };
  store(target, withRow(target, at, unwrap(conform(type, row))));
}

/** The position that a property key means, if it means one. */
export function positionIn(key: unknown): unknown {
  if (typeof key === "number" || key instanceof TensorObject) return key;
  return typeof key === "string" && String(Number(key)) === key ? Number(key) : undefined;
}

Object.defineProperties(TensorObject.prototype, {
  length: {
    configurable: true,
    get(this: TensorObject) {
      return this.shape.length === 0 ? undefined : lengthOf(this);
    },
  },
  [Symbol.iterator]: {
    configurable: true,
    // A scalar is not iterable, as a number is not.
    get(this: TensorObject) {
      return this.shape.length === 0 ? undefined : rows;
    },
  },
});

function* rows(this: TensorObject): Generator<TensorObject> {
  if (this.shape[0] === DYNAMIC) {
    throw refuse("This tensor's length is known only at run time, so it cannot be spread.", "Use for…of.");
  }
  for (let at = 0; at < this.shape[0]; at++) yield rowOf(this, at);
}

// Code that is not staged reaches rows through this proxy, which sees only the keys that a tensor lacks.
Object.setPrototypeOf(
  TensorObject.prototype,
  new Proxy(
    {},
    {
      get(target, key, receiver: TensorObject) {
        const position = positionIn(key);
        return position === undefined
          ? (Reflect.get(target, key, receiver) as unknown)
          : rowOf(receiver, position);
      },
      set(target, key, value, receiver: TensorObject) {
        const position = positionIn(key);
        if (position === undefined) return Reflect.set(target, key, value, receiver);
        assignRow(receiver, position, value);
        return true;
      },
    },
  ),
);
