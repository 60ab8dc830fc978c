// What JavaScript's statements and operators mean for a tensor. The converter finds these in the container.
import {
  type BinaryOperator,
  formatShape,
  isDynamic,
  journal,
  overload,
  ShapeError,
  Text,
} from "@weft/core/internal";
import { binaryOperator, truthy, unaryOperator } from "../ops/javascript.ts";
import { context, DATA, mergedVariables } from "../runtime/block.ts";
import { booleanFlagOf, withoutBooleanFlag } from "../runtime/booleans.ts";
import { apply, isTensor, refuse, snapshot, type Tensor } from "../runtime/index.ts";
import { itemOf } from "../runtime/reading.ts";
import { TensorObject, unwrap, withWeakness, wrap } from "../runtime/tensor.ts";
import { isBooleanTerm } from "./crossing.ts";
import { Formatted, stageThrow } from "./effects.ts";
import { GraphFork } from "./fork.ts";
import { formOfTerm, lowerTerm, type Term } from "./forms.ts";
import { assignRow, checkHasRows, lengthOf, positionIn, rowOf } from "./indexing.ts";
import { isTerm, ITEMS_FIX, TensorList } from "./list.ts";
import { GraphLoop } from "./loop.ts";
import { wrappingFork, wrappingLoop } from "./wrapped.ts";

export function isSymbolic(tensor: TensorObject): boolean {
  return tensor.current ? context.block !== undefined : tensor.block !== undefined;
}

/** Whether the elements can be read now: an eager tensor's, or those of a constant in a trace. */
function isKnown(tensor: TensorObject): boolean {
  return !isSymbolic(tensor) || tensor.host !== undefined;
}

/** A tensor as a condition: a boolean if that is known now, and else a bool scalar. */
export function truthOf(tensor: TensorObject): boolean | TensorObject {
  if (tensor.shape.length > 0) {
    throw new ShapeError(
      `A condition must be a scalar, but this one has the shape ${formatShape(tensor.shape)}.`,
      {
        fix: "Reduce it with any() or all(), or choose element by element with where(), logicalAnd() or logicalOr().",
      },
    );
  }
  return isKnown(tensor) ? Boolean(itemOf(tensor)) : unwrap(truthy(snapshot(wrap(tensor))));
}

/** `left === right`, for scalars of which one may be a boolean or a number. */
function strictlyEqual(left: Term, right: Term): Tensor {
  const [a, b] = [left, right].map((side) => lowerTerm(isBooleanTerm(side), formOfTerm(false)));
  const haveOneType = apply({ op: "eq" }, [wrap(a), wrap(b)]);
  const isEqual = binaryOperator("==", left, right) as Tensor;
  return withMarkOf(isEqual, apply({ op: "and" }, [haveOneType, isEqual]));
}

function withMarkOf(model: Tensor, tensor: Tensor): Tensor {
  return wrap(withWeakness(unwrap(tensor), unwrap(model).weakness));
}

function binary(operator: BinaryOperator, left: unknown, right: unknown): unknown {
  if (booleanFlagOf(left) ?? booleanFlagOf(right)) {
    const isScalar = (side: unknown): side is Term => isTerm(side) && formOfTerm(side).shape.length === 0;
    if (!/^[!=]==$/.test(operator) || !isScalar(left) || !isScalar(right))
      return binary(operator, withoutBooleanFlag(left), withoutBooleanFlag(right));
    const isEqual = strictlyEqual(left, right);
    return operator === "===" ? isEqual : unaryOperator("!", isEqual);
  }
  // A value that is missing on some path is traced on that path too, where a scalar must treat it as a number would.
  const isLenient =
    context.block && [left, right].every((side) => !isTensor(side) || side.shape.length === 0);
  const numeric = (side: unknown): unknown =>
    isLenient && (side === undefined || side === null) ? Number(side) : side;
  return binaryOperator(operator, numeric(left), numeric(right));
}

const FORMATTERS = ["toFixed", "toPrecision", "toExponential", "toLocaleString", "toString"] as const;

function member(tensor: TensorObject, key: unknown): unknown {
  const position = positionIn(key);
  if (position !== undefined) return rowOf(tensor, position);
  if (key === "shape") {
    const { sizes } = tensor;
    return journal.created(isDynamic(sizes) ? [lengthOf(tensor), ...sizes.slice(1)] : [...sizes]);
  }
  if (key === "assign" && mergedVariables.has(tensor)) {
    throw refuse(
      "A tensor decides which variable this is, so it cannot be assigned.",
      "Assign inside each branch.",
    );
  }
  const formatter = FORMATTERS.find((name) => name === key);
  if (formatter && !isKnown(tensor) && tensor.shape.length === 0) {
    const value = unwrap(snapshot(wrap(tensor)));
    return (...options: never[]) =>
      new Text(
        ["", ""],
        [new Formatted(value, (number) => Reflect.apply(number[formatter], number, options) as string)],
      );
  }
  return Reflect.get(tensor, key as PropertyKey);
}

overload("symbolic", TensorObject)(isSymbolic);
overload(
  "anonymous",
  TensorObject,
)(({ block, current, shape }: TensorObject) => block !== undefined && !current && shape.length === 0);
overload("binary", TensorObject)(binary);
overload(
  "unary",
  TensorObject,
)((operator, value: Tensor) => unaryOperator(operator, withoutBooleanFlag(value)));
overload("isBoolean", TensorObject)(booleanFlagOf);
overload("truth", TensorObject)(truthOf);
overload("get", TensorObject)(member);

overload(
  "set",
  TensorObject,
)((tensor: TensorObject, key: unknown, value: unknown) => {
  const position = positionIn(key);
  if (position !== undefined) assignRow(tensor, position, value);
  else
    throw refuse(
      `A tensor has no property ${String(key)} to set.`,
      "Keep it in an object beside the tensor.",
    );
});

overload(
  "plain",
  TensorObject,
)((tensor: TensorObject) => {
  if (tensor.shape.length > 0) return undefined;
  const flag = booleanFlagOf(tensor);
  // Reading a value that comes from traced numbers alone makes `jit` specialise on them.
  const isSpecialisable = !tensor.current && tensor.sources !== 0n && (tensor.sources & DATA) === 0n;
  if (!isKnown(tensor) && !isSpecialisable) return undefined;
  return flag && itemOf(flag) ? Boolean(itemOf(tensor)) : itemOf(tensor);
});

overload(
  "typeof",
  TensorObject,
)(({ weakness, dtype }: TensorObject) => {
  if (!weakness) return "object";
  return dtype === "bool" ? "boolean" : "number";
});

overload(
  "iterate",
  TensorObject,
)((tensor: TensorObject) => {
  if (!context.block) return undefined;
  checkHasRows(tensor);
  return { length: lengthOf(tensor), item: (position) => rowOf(tensor, position), subject: tensor };
});

overload("if", TensorObject)((condition: TensorObject) => wrappingFork(new GraphFork(condition)));
overload("loop", TensorObject)((_subject, plan) => wrappingLoop(plan, (bare) => new GraphLoop(bare)));
overload("throw", TensorObject)((_subject, error) => stageThrow(error));

overload(
  "list",
  TensorObject,
)((_subject, items) => {
  const list = TensorList.from(items);
  if (list) return list;
  throw refuse("This array is indexed by a tensor, and its items are not all alike.", ITEMS_FIX);
});
