// The NumPy operators that Gluon 2.0 exports. Unlike the older ones they have scalars, mix dtypes, and compare
// to booleans. They are for loading files, so `sym` has no functions for them.
import { type DType, type Inferred, isFloat, type Shape, sizeOf } from "@weft/core";
import { option, type ParsedOptions } from "@weft/symbol";
import { broadcastShapes, MAX_ARITY, numbered } from "@weft/symbol/internal";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import { promoteTypes } from "@weft/tensor/internal";
import {
  axes,
  axesOf,
  axisOf,
  axisOr,
  badOptions,
  badShape,
  define,
  derived,
  dtypeNamed,
  dtypeOption,
  flag,
  free,
  narrow,
  sameShapes,
  sized,
  sizes,
} from "./define.ts";
import { type Binary, COMMON, reversed, UNARY } from "./elementwise.ts";
import { inEitherLayout } from "./layout.ts";
import { decodeShape, DROP, reshaping } from "./reshaping.ts";

/** From the dtype that holds all the operands to that of the result. */
type Rule = (dtype: DType) => DType;
type DTypes = readonly (DType | undefined)[];

const kept: Rule = (dtype) => dtype;
const real: Rule = (dtype) => (isFloat(dtype) ? dtype : "float32");
const counted: Rule = (dtype) => (dtype === "bool" ? "int32" : dtype);
const truth: Rule = () => "bool";

/** An operand whose dtype is not known is like the floats beside it. */
function mixed(operands: DTypes, rule: Rule): Inferred<DType> {
  const float = operands.find((dtype) => dtype && isFloat(dtype));
  const inputs = operands.map((dtype) => dtype ?? float);
  const known = inputs.filter((dtype) => dtype !== undefined);
  return { inputs, outputs: [known.length === inputs.length ? rule(known.reduce(promoteTypes)) : undefined] };
}

function pointwise(inputs: readonly Tensor[], rule: Rule, formula: (...inputs: Tensor[]) => Tensor): Tensor {
  const common = inputs.map(({ dtype }) => dtype).reduce(promoteTypes);
  const dtype = rule === truth ? common : rule(common);
  return inEitherLayout(inputs, (ready) =>
    t.cast(formula(...ready.map((x) => t.cast(x, dtype))), rule(common)),
  );
}

const UNARY_RULES: readonly (readonly [Rule, readonly (keyof typeof UNARY)[]])[] = [
  [kept, ["negative", "abs", "sign", "square", "rint", "ceil", "floor", "trunc", "fix"]],
  [real, ["sqrt", "cbrt", "exp", "expm1", "log", "log2", "log10", "log1p", "degrees", "radians"]],
  [real, ["sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh"]],
  [real, ["arcsinh", "arccosh", "arctanh"]],
  [truth, ["logical_not"]],
];

for (const [rule, names] of UNARY_RULES) {
  for (const name of names) {
    define({
      name: `_npi_${name === "abs" ? "absolute" : name}`,
      inputs: ["data"],
      inferShape: sameShapes,
      inferDType: (operands) => mixed(operands, rule),
      compute: (inputs) => pointwise(inputs, rule, UNARY[name]),
    });
  }
}

const BINARY: Readonly<Record<string, readonly [Binary, Rule]>> = {
  add: [t.add, kept],
  subtract: [t.sub, kept],
  multiply: [t.mul, kept],
  true_divide: [t.div, real],
  mod: [COMMON.mod, kept],
  power: [t.pow, kept],
  equal: [t.equal, truth],
  not_equal: [t.notEqual, truth],
  greater: [t.greater, truth],
  greater_equal: [t.greaterEqual, truth],
  less: [t.less, truth],
  less_equal: [t.lessEqual, truth],
};

function defineScalar(name: string, formula: Binary, rule: Rule): void {
  const ruleFor = ({ scalar, is_int }: { scalar: number; is_int: boolean }): Rule =>
    rule !== kept ? rule : is_int && Number.isInteger(scalar) ? counted : real;
  define({
    name: `_npi_${name}_scalar`,
    inputs: ["data"],
    options: { scalar: option.number(), is_int: flag(true) },
    inferShape: sameShapes,
    inferDType: (operands, options) => mixed(operands, ruleFor(options)),
    compute: (inputs, options) => pointwise(inputs, ruleFor(options), (x) => formula(x, options.scalar)),
  });
}

for (const [name, [formula, rule]] of Object.entries(BINARY)) {
  define({
    name: `_npi_${name}`,
    inputs: ["lhs", "rhs"],
    inferShape: ([lhs, rhs]) => ({ outputs: [broadcastShapes(lhs, rhs)] }),
    inferDType: (operands) => mixed(operands, rule),
    compute: (inputs) => pointwise(inputs, rule, formula),
  });
  defineScalar(name, formula, rule);
  if (["subtract", "true_divide", "mod", "power"].includes(name))
    defineScalar(`r${name}`, reversed(formula), rule);
}

interface Reducing {
  readonly axis: readonly number[] | null;
  readonly keepdims: boolean;
}

function reducedShape(shape: Shape, { axis, keepdims }: Reducing): Shape {
  const reduced = axesOf(axis ?? [...shape.keys()], shape);
  return shape.flatMap((size, at) => (!reduced.includes(at) ? [size] : keepdims ? [1] : []));
}

const REDUCTIONS = [
  ["sum", t.sum, counted],
  ["prod", t.prod, counted],
  ["mean", t.mean, real],
  ["max", t.max, kept],
  ["min", t.min, kept],
] as const;

for (const [name, reduction, rule] of REDUCTIONS) {
  define({
    name: `_npi_${name}`,
    aliases: [`_np_${name}`],
    inputs: ["data"],
    options: {
      axis: axes,
      keepdims: flag(false),
      dtype: dtypeOption.or(null),
      initial: option.choice("None").or("None"),
    },
    inferShape: derived(reducedShape),
    inferDType: ([data], { dtype }) => ({ outputs: [dtype ? dtypeNamed(dtype) : data && rule(data)] }),
    compute: ([x], { axis, keepdims, dtype: named }) => {
      const dtype = named ? dtypeNamed(named) : rule(x.dtype);
      return t.cast(reduction(t.cast(x, dtype), { axis: axis ?? undefined, keepDims: keepdims }), dtype);
    },
    flops: ([data]) => sizeOf(data),
  });
}

/** The older code for each of the newer ones. */
const CODES: Readonly<Record<number, number>> = { [-2]: 0, [-3]: DROP, [-4]: -2, [-5]: -3, [-6]: -4 };

for (const [name, min] of [
  ["_np_reshape", -1],
  ["_npx_reshape", -6],
] as const) {
  define({
    ...reshaping((data, { newshape, reverse }: { readonly newshape: Shape; readonly reverse: boolean }) =>
      decodeShape(
        data,
        newshape.map((code) => CODES[code] ?? code),
        reverse,
        newshape,
      ),
    ),
    name,
    options: {
      newshape: option.tuple(option.integer({ min })),
      reverse: flag(false),
      order: option.choice("C").or("C"),
    },
    check: ({ newshape }) => {
      if (newshape.includes(0)) throw badOptions("newshape has a size of 0.", "Give sizes from 1.");
    },
  });
}

const SPLIT = {
  indices: sizes(0),
  sections: option.integer({ min: 0, max: MAX_ARITY }).or(0),
  axis: axisOr(1),
  squeeze_axis: flag(false),
};

/** The axis, and the start and the size of each part along it. `indices` are the starts. */
function partsOf(
  shape: Shape,
  options: ParsedOptions<typeof SPLIT>,
): { axis: number; parts: [number, number][] } {
  const { indices, sections, squeeze_axis } = options;
  const axis = axisOf(options.axis, shape);
  const length = shape[axis];
  const share = sized(length, () => length / sections);
  const parts = Array.from({ length: sections || indices.length }, (_, at): [number, number] =>
    sections > 0
      ? [at * share, share]
      : [indices[at], sized(indices[at + 1] ?? length, (end) => end - indices[at])],
  );
  const fits = ([start, size]: [number, number]): boolean =>
    Number.isInteger(size) && size >= 0 && start + size <= length && (!squeeze_axis || size === 1);
  if (length >= 0 && !parts.every(fits))
    throw badShape(shape, `does not split into those parts along axis ${axis}`);
  return { axis, parts };
}

define({
  ...free,
  name: "_split_v2",
  inputs: ["data"],
  options: SPLIT,
  check: ({ indices, sections }) => {
    if (sections + indices.length === 0) throw badOptions("there are no parts.", "Give sections or indices.");
  },
  outputs: ({ indices, sections }) => numbered("output", sections || indices.length),
  inferShape: ([data], options) => {
    if (!data) return { outputs: [] };
    const { axis, parts } = partsOf(data, options);
    return {
      outputs: parts.map(([, size]) =>
        options.squeeze_axis ? data.toSpliced(axis, 1) : data.with(axis, size),
      ),
    };
  },
  compute: ([x], options) => {
    const { axis, parts } = partsOf(x.shape, options);
    const pieces = parts.map(([start, size]) => narrow(x, axis, start, size));
    return options.squeeze_axis ? pieces.map((piece) => t.squeeze(piece, axis)) : pieces;
  },
});

// These mean what Weft's own ops do, so a trace gives their shapes.
define({
  ...free,
  name: "_npi_squeeze",
  aliases: ["_np_squeeze"],
  inputs: ["data"],
  options: { axis: axes },
  inferDType: (operands) => mixed(operands, kept),
  compute: ([x], { axis }) => t.squeeze(x, axis ?? undefined),
});

define({
  ...free,
  name: "_npi_broadcast_to",
  inputs: ["data"],
  options: { shape: sizes(0) },
  inferDType: (operands) => mixed(operands, kept),
  compute: ([x], { shape }) => t.broadcastTo(x, shape),
});

define({
  name: "_npi_matmul",
  inputs: ["a", "b"],
  inferDType: (operands) => mixed(operands, kept),
  compute: ([a, b]) => t.matmul(a, b),
  flops: ([a], _, [output]) => 2 * sizeOf(output) * sizeOf(a.slice(-1)),
});

define({
  name: "_npi_where",
  inputs: ["condition", "x", "y"],
  inferShape: (inputs) => ({ outputs: [inputs.reduce(broadcastShapes)] }),
  inferDType: ([, ...sides]) => {
    const { inputs = [], outputs } = mixed(sides, kept);
    return { inputs: [undefined, ...inputs], outputs };
  },
  compute: ([condition, x, y]) => t.where(t.cast(condition, "bool"), x, y),
});
