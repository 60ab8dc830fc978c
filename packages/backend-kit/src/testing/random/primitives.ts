// Recipes for the primitives that have no regions.
import {
  BINARY_OPS,
  COMPARE_OPS,
  type DType,
  DYNAMIC,
  isDynamic,
  isFloat,
  isInteger,
  type OpName,
  type Pair,
  type Reducer,
  type Shape,
  sizeOf,
  type TensorType,
  UNARY_OPS,
  type Value,
  type Window,
} from "@weft/core";
import type { Dice } from "./dice.ts";
import type { Draft, Recipe } from "./draft.ts";

const isNumber = (dtype: DType): boolean => dtype !== "bool";
const hasAxes = ({ shape }: TensorType): boolean => shape.length > 0;
const isFixed = ({ shape }: TensorType): boolean => !isDynamic(shape);

/** The dtypes that an elementwise primitive or a reducer takes. */
export function takes(op: OpName | Reducer): (dtype: DType) => boolean {
  if (["not", "and", "or", "xor"].includes(op)) return (dtype) => !isFloat(dtype);
  if (op === "shl" || op === "shr") return isInteger;
  if (["eq", "lt", "le"].includes(op)) return () => true;
  if (op === "neg" || op === "abs") return isNumber;
  return op === "atan2" || UNARY_OPS.some((name) => name === op) ? isFloat : isNumber;
}

export const unary: Recipe = (draft) => {
  const op = draft.dice.pick(draft.dice.chance(0.3) ? (["neg", "abs"] as const) : UNARY_OPS);
  return draft.emit({ op }, draft.chooseOf(takes(op)));
};

export const binary: Recipe = (draft) => {
  const { dice } = draft;
  const op = dice.pick(
    dice.chance(0.5) ? (["add", "sub", "mul", "max"] as const) : [...BINARY_OPS, ...COMPARE_OPS],
  );
  const x = draft.chooseOf(takes(op));
  return draft.emit({ op }, ...dice.shuffled([x, draft.partner(x)]));
};

export const select: Recipe = (draft) => {
  const { dice } = draft;
  const x = draft.choose();
  const test = dice.chance(0.5) ? draft.partner(x, "bool") : draft.emit({ op: "lt" }, x, draft.partner(x));
  return draft.emit({ op: "select" }, test, ...dice.shuffled([x, draft.partner(x)]));
};

/** Selects on one test and on its opposite, each around the last. */
export const nestedSelects: Recipe = (draft) => {
  const { dice } = draft;
  const x = draft.choose();
  const test = draft.partner(x, "bool");
  const tests = dice.several(2, 3, () => (dice.chance(0.3) ? draft.emit({ op: "not" }, test) : test));
  return tests.reduce(
    (inner, own) => draft.emit({ op: "select" }, own, ...dice.shuffled([inner, draft.partner(x)])),
    x,
  );
};

export const cast: Recipe = (draft) => {
  const { dice } = draft;
  const op = dice.chance(0.2) ? "bitcast" : "cast";
  const dtype = dice.pick(op === "cast" ? draft.dtypes : (["float32", "int32", "uint32"] as const));
  return draft.emit({ op, dtype }, draft.choose());
};

export const iota: Recipe = (draft) =>
  draft.dice.chance(0.3)
    ? draft.emit({ op: "iota", size: DYNAMIC }, draft.below(6))
    : draft.emit({ op: "iota", size: draft.dice.size(draft.room) });

export const broadcast: Recipe = (draft) => {
  const { dice } = draft;
  const x = draft.choose();
  const own = x.type.shape.map((size) => (size === 1 ? dice.size(9) : size));
  if (isDynamic(own)) return draft.emit({ op: "broadcast", shape: own }, x, draft.emit({ op: "length" }, x));
  if (dice.chance(0.15)) return draft.emit({ op: "broadcast", shape: [DYNAMIC, ...own] }, x, draft.below(5));
  return draft.emit({ op: "broadcast", shape: [...dice.several(0, 1, () => dice.size(9)), ...own] }, x);
};

/** Another shape with as many elements. */
function refactored(dice: Dice, shape: Shape): number[] {
  if (dice.chance(0.3)) return shape.toSpliced(dice.between(0, shape.length), 0, 1);
  if (dice.chance(0.2)) return shape.filter((size) => size !== 1);
  let rest = sizeOf(shape);
  const factors = dice.several(0, 2, () => {
    const factor = dice.pick([1, 2, 3, 4, 5, 8, ...shape].filter((size) => rest % size === 0));
    rest /= factor;
    return factor;
  });
  return dice.shuffled([...factors, rest]);
}

export const reshape: Recipe = (draft) => {
  const { dice } = draft;
  const x = draft.choose();
  const { shape } = x.type;
  if (!isDynamic(shape)) {
    const other = refactored(dice, shape);
    return draft.emit({ op: "reshape", shape: dice.chance(0.1) ? [DYNAMIC, ...other.slice(1)] : other }, x);
  }
  const row = dice.chance(0.2) ? [] : refactored(dice, shape.slice(1));
  return draft.emit({ op: "reshape", shape: [dice.chance(0.1) ? 3 : DYNAMIC, ...row] }, x);
};

export const transpose: Recipe = (draft) => {
  const x = draft.choose(({ shape }) => shape.length > 1);
  return draft.emit({ op: "transpose", perm: draft.dice.shuffled([...x.type.shape.keys()]) }, x);
};

/** Where a part of each size lies in a whole. */
function lattice(dice: Dice, whole: Shape): { start: number[]; step: number[]; shape: number[] } {
  const axes = whole.map((size) => {
    if (size <= 0 || dice.chance(0.4)) return [0, 1, size];
    const step = dice.pick([1, 1, 1, 2, 3, -1, -2]);
    const start = dice.between(0, size - 1);
    const most = Math.floor((step > 0 ? size - 1 - start : start) / Math.abs(step)) + 1;
    return [start, step, dice.chance(0.5) ? most : dice.between(dice.chance(0.1) ? 0 : 1, most)];
  });
  const [start, step, shape] = [0, 1, 2].map((field) => axes.map((axis) => axis[field]));
  return { start, step, shape };
}

export const slice: Recipe = (draft) => {
  const x = draft.choose(hasAxes);
  return draft.emit({ op: "slice", ...lattice(draft.dice, x.type.shape) }, x);
};

export const pad: Recipe = (draft) => {
  const { dice } = draft;
  const x = draft.choose(hasAxes);
  const axes = x.type.shape.map((size) => {
    if (size === DYNAMIC || dice.chance(0.4)) return [0, 1, size];
    const [before, step] = [dice.between(0, 2), dice.pick([1, 1, 1, 2, -1])];
    const reach = Math.max(size - 1, 0) * Math.abs(step);
    return [step > 0 ? before : before + reach, step, before + reach + dice.between(1, 3)];
  });
  const [start, step, shape] = [0, 1, 2].map((field) => axes.map((axis) => axis[field]));
  return draft.emit({ op: "pad", start, step, shape }, x, draft.obtain(x.type.dtype, []));
};

/** The gradient of a split: pieces, padded with zeros and added up. They may overlap or leave gaps. */
export const sumOfPads: Recipe = (draft) => {
  const { dice } = draft;
  const x = draft.chooseOf(isNumber, (type) => hasAxes(type) && isFixed(type));
  const { dtype, shape } = x.type;
  const axis = dice.between(0, shape.length - 1);
  let end = 0;
  const pieces = dice.several(2, 4, () => {
    const start = Math.max(end + dice.pick([0, 0, 0, 0, 1, -1]), 0);
    end = start + shape[axis];
    return start;
  });
  const whole = shape.with(axis, end + 1 - dice.between(0, 1));
  const padded = pieces.map((first, at) => {
    const place = { start: shape.map(() => 0).with(axis, first), step: shape.map(() => 1), shape: whole };
    return draft.emit(
      { op: "pad", ...place },
      at === 0 ? x : draft.obtain(dtype, shape),
      draft.builder.scalar(0, dtype),
    );
  });
  const terms = dice.shuffled([...padded, ...dice.several(0, 2, () => draft.obtain(dtype, whole))]);
  return terms.reduce((sum, term) => draft.emit({ op: "add" }, sum, term));
};

export const concat: Recipe = (draft) => {
  const { dice } = draft;
  const x = draft.choose(hasAxes);
  const { dtype, shape } = x.type;
  const axis = dice.between(0, shape.length - 1);
  const others = dice.several(0, 3, () =>
    draft.obtain(dtype, dice.chance(0.4) ? shape : shape.with(axis, dice.size(9)), x),
  );
  return draft.emit({ op: "concat", axis }, ...dice.shuffled([x, ...others]));
};

export const resize: Recipe = (draft) => draft.emit({ op: "resize" }, draft.choose(hasAxes), draft.below(7));

export const length: Recipe = (draft) => draft.emit({ op: "length" }, draft.choose(hasAxes));

function reduction(draft: Draft): [Reducer, Value] {
  const reducer = draft.dice.pick(["sum", "sum", "sum", "max", "max", "min", "prod"] as const);
  return [
    reducer,
    reducer === "min" || reducer === "max" ? draft.choose(hasAxes) : draft.chooseOf(isNumber, hasAxes),
  ];
}

/** Half of the time it feeds a broadcast back over its input, as in a softmax or a norm. */
export const reduce: Recipe = (draft) => {
  const { dice } = draft;
  const [reducer, x] = reduction(draft);
  const { dtype, shape } = x.type;
  const axes = dice.chance(0.4) ? [shape.length - 1] : [...shape.keys()].filter(() => dice.chance(0.6));
  const total = draft.emit({ op: "reduce", reducer, axes }, x);
  if (dtype === "bool" || dice.chance(0.5)) return total;
  const kept = draft.emit(
    { op: "reshape", shape: shape.map((size, axis) => (axes.includes(axis) ? 1 : size)) },
    total,
  );
  return draft.emit({ op: dice.pick(["sub", "mul", "div"]) }, x, kept);
};

export const cumulate: Recipe = (draft) => {
  const [reducer, x] = reduction(draft);
  const axis = draft.dice.between(0, x.type.shape.length - 1);
  return draft.emit({ op: "cumulate", reducer, axis, reverse: draft.dice.chance(0.5) }, x);
};

export const argsort: Recipe = (draft) =>
  draft.emit({ op: "argsort", descending: draft.dice.chance(0.5) }, draft.choose(hasAxes));

export const gatherOrScatter: Recipe = (draft) => {
  const { dice } = draft;
  const x = draft.choose(hasAxes);
  const { dtype, shape } = x.type;
  const axis = dice.between(0, shape.length - 1);
  const batchDims = dice.chance(0.4) ? dice.between(0, axis) : 0;
  const own = [...shape.slice(0, batchDims), ...dice.shape(12, dice.between(0, 2))];
  const size = shape[axis] === DYNAMIC ? 1 : shape[axis];
  let indices = draft.below(size, isDynamic(own) ? own.with(0, 3) : own);
  if (isDynamic(own)) indices = draft.emit({ op: "resize" }, indices, draft.emit({ op: "length" }, x));
  else if (axis === 0 && own.length > 0 && dice.chance(0.15))
    indices = draft.emit({ op: "resize" }, indices, draft.below(4));

  if (dice.chance(0.55)) return draft.emit({ op: "gather", axis, batchDims }, x, indices);
  const picked = [...shape.slice(0, axis), ...indices.type.shape.slice(batchDims), ...shape.slice(axis + 1)];
  const updates = draft.obtain(dtype, picked, axis === 0 ? indices : x);
  if (dtype === "bool" || dice.chance(0.4)) {
    return draft.emit({ op: "scatter", combine: "set", axis, batchDims }, x, indices, updates);
  }
  const add = { op: "scatter", combine: "add", axis, batchDims } as const;
  if (isDynamic(shape) || dice.chance(0.5)) return draft.emit(add, x, indices, updates);
  // The gradient of a gather, added to another.
  const zeros = draft.emit({ op: "broadcast", shape }, draft.builder.scalar(0, dtype));
  return draft.emit({ op: "add" }, x, draft.emit(add, zeros, indices, updates));
};

export const matmul: Recipe = (draft) => {
  const { dice } = draft;
  const x = draft.chooseOf(isNumber, ({ shape }) => shape.length > 1);
  const { dtype, shape } = x.type;
  const [transposeX, transposeOther, isLeft] = [dice.chance(0.35), dice.chance(0.35), dice.chance(0.6)];
  const depth = shape[shape.length - (transposeX === isLeft ? 2 : 1)];
  const width = dice.size(draft.room);
  const batch = shape
    .slice(0, -2)
    .map((size) => (dice.chance(0.3) ? 1 : size === 1 ? dice.between(1, 3) : size));
  const other = draft.obtain(
    dtype,
    [...batch, ...(transposeOther === isLeft ? [width, depth] : [depth, width])],
    x,
  );
  return isLeft
    ? draft.emit({ op: "matmul", transposeA: transposeX, transposeB: transposeOther }, x, other)
    : draft.emit({ op: "matmul", transposeA: transposeOther, transposeB: transposeX }, other, x);
};

export const convolution: Recipe = (draft) => {
  const { dice } = draft;
  const side = Math.ceil(draft.room ** 0.25) + 2;
  const fresh = [dice.between(1, 3), dice.between(1, side), dice.between(1, side), dice.size(side * 2)];
  const image = dice.chance(0.4)
    ? draft.chooseOf(isFloat, undefined, 4)
    : draft.obtain(draft.dtype(isFloat), fresh);
  const { dtype, shape } = image.type;
  const pair = (options: number[]): Pair => [dice.pick(options), dice.pick(options)];
  const groups = dice.chance(0.6)
    ? 1
    : dice.pick([1, 2, 3, 4, shape[3]].filter((count) => shape[3] % count === 0));
  const [stride, dilation] = [pair([1, 1, 1, 2, 3]), pair([1, 1, 1, 2])];
  const window: Window = { stride, dilation, padding: [pair([0, 1, 1, 2]), pair([0, 1, 1, 3])], groups };
  const size = pair([1, 2, 3, 3]);
  const filter = draft.obtain(dtype, [...size, shape[3] / groups, groups * dice.size(groups > 1 ? 4 : 33)]);
  const output = draft.emit({ op: "conv", window }, image, filter);
  if (dice.chance(0.4)) return output;
  const cotangent = draft.obtain(dtype, output.type.shape, output);
  return [
    draft.emit({ op: "convInput", window, size: [shape[1], shape[2]] }, cotangent, filter),
    draft.emit({ op: "convFilter", window, size }, image, cotangent),
  ];
};
