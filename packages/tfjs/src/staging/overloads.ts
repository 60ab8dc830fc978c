// What conditions, operators and the builtins mean for a `tf.Tensor` in converted code: what they mean for the Weft
// tensor in it, except where existing code relies on JavaScript's meaning.
import { GraphModel } from "@tensorflow/tfjs-converter";
import * as tf from "@tensorflow/tfjs-core";
import * as layers from "@tensorflow/tfjs-layers";
import {
  allow,
  container,
  journal,
  overload,
  type OverloadName,
  Overloads,
  type Sequence,
  ShapeError,
} from "@weft/core/internal";
import { isTensor, type Tensor, vjp } from "@weft/tensor";
import { isTracing, log, rowOf, TensorObject } from "@weft/tensor/internal";
import { isNumeric } from "../backend/cell.ts";
import { fromWeft, representable, toWeft } from "../conversion.ts";

type Callable = (...args: unknown[]) => unknown;

const isTf = (value: unknown): value is tf.Tensor => value instanceof tf.Tensor;
const bare = (value: unknown): unknown => (isTf(value) ? toWeft(value) : value);
const dressed = (value: unknown): unknown => (isTensor(value) ? fromWeft(representable(value)) : value);

/** Weft's own overload. */
function weftOverload(name: OverloadName): Callable {
  return container.resolve(Overloads).of(name).find(Object.create(TensorObject.prototype)) as Callable;
}

/** Applies a function of Weft's tensors to those of TensorFlow.js, as one op on the tape if that is on. */
function lifted(compute: Callable, args: readonly unknown[]): unknown {
  const result = dressed(compute(...args.map(bare)));
  const floats = args.filter((arg): arg is tf.Tensor => isTf(arg) && arg.dtype === "float32");
  if (!tf.engine().isTapeOn() || floats.length === 0 || !isTf(result) || result.dtype !== "float32")
    return result;
  const gradientFor = (at: number, dy: tf.Tensor, saved: tf.Tensor[]): tf.Tensor => {
    const pull = (cotangent: unknown, ...primals: unknown[]): Tensor => {
      const from = allow((...params: unknown[]) => {
        const values = args.map((arg) =>
          floats.includes(arg as tf.Tensor) ? params.shift() : others.get(arg),
        );
        return compute(...values) as Tensor;
      });
      return (vjp(from, primals)[1](cotangent as Tensor) as Tensor[])[at];
    };
    return lifted(pull, [dy, ...saved]) as tf.Tensor;
  };
  // These may have been disposed of by the time of the gradient.
  const others = new Map(args.map((arg) => [arg, bare(arg)]));
  return tf.customGrad((...given) => {
    (given.at(-1) as tf.GradSaveFunc)(floats);
    return { value: result, gradFunc: (dy, saved) => floats.map((_, at) => gradientFor(at, dy, saved)) };
  })(...floats);
}

const register = (name: OverloadName, implementation: (...args: never[]) => unknown): void =>
  void overload(name, tf.Tensor)(implementation as never);

register("symbolic", (x: tf.Tensor) => isTracing() && (x instanceof tf.Variable || !journal.isOutside(x)));

register("foreign", () => true);

register("truth", (x: tf.Tensor) => {
  // `if (bias)` asks whether there is a tensor. Only a scalar or a mask can have been meant as a condition.
  if (!isNumeric(x) || (x.rank > 0 && x.dtype !== "bool")) return true;
  if (x.rank === 0) return weftOverload("truth")(toWeft(x));
  throw new ShapeError(`A condition must be a scalar, but this one has the shape [${x.shape.join(", ")}].`, {
    fix: "Reduce it with tf.any or tf.all, or choose with tf.where. To ask whether there is a tensor, write x != null.",
  });
});

register("binary", (operator: string, left: unknown, right: unknown) => {
  const isComparable = (value: unknown): boolean =>
    ["number", "boolean"].includes(typeof value) || isTensor(value);
  // Code asks whether two tensors are the same one, to know which to dispose of.
  if (/^[=!]=/.test(operator) && !isComparable(left) && !isComparable(right)) {
    return (left === right) === operator.startsWith("=");
  }
  return lifted(weftOverload("binary"), [operator, left, right]);
});

register("unary", (operator: string, x: tf.Tensor) =>
  operator === "!" && (!isNumeric(x) || (x.rank > 0 && x.dtype !== "bool"))
    ? false
    : lifted(weftOverload("unary"), [operator, x]),
);

register("math", (name: string, args: unknown[]) =>
  // `Boolean` is left to `truth`, so that `list.filter(Boolean)` keeps its tensors.
  name === "Boolean" ? undefined : lifted((...values) => weftOverload("math")(name, values), args),
);

for (const name of ["abs", "any", "all", "float", "int", "len", "max", "min"] as const) {
  register(name, (...args: unknown[]) => lifted(weftOverload(name), args));
}

register("sorted", (x: tf.Tensor, options: { key?: unknown; positions(): unknown }) => {
  const positions = x.rank === 1 && !options.key ? undefined : options.positions();
  return lifted((value) => weftOverload("sorted")(value, { ...options, positions: () => positions }), [x]);
});

register("order", (keys: unknown, reverse: boolean) => {
  const unwrapped = (key: unknown): unknown => (Array.isArray(key) ? key.map(unwrapped) : bare(key));
  return weftOverload("order")(unwrapped(keys), reverse);
});

for (const name of ["count", "plain"] as const)
  register(name, (x: tf.Tensor) => weftOverload(name)(toWeft(x)));

register("iterate", (x: tf.Tensor): Sequence => ({
  length: weftOverload("len")(toWeft(x)),
  item: (position) => lifted((rows, at) => rowOf(rows as TensorObject, at), [x, position]),
}));

register("print", (values: unknown[], write: (shown: readonly unknown[]) => void) => {
  if (isTracing()) log(values, write);
  else write(values);
});

// What these do without running a kernel is hooked, so a call that is made for its effect needs no warning.
for (const names of [tf, tf.fused, tf.image, tf.linalg, tf.losses, tf.math, tf.signal, tf.spectral, tf.train])
  allow(names);
for (const names of [layers, layers.layers, layers.metrics, GraphModel]) allow(names);
for (const [type] of Object.values(tf.serialization.SerializationMap.getMap().classNameMap)) allow(type);
