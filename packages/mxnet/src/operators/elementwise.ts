// Arithmetic: functions of one tensor, and the element-wise, broadcast and scalar forms of those of two.
// A result has its operands' dtype, so a comparison of floats gives 1 and 0.
import { isFloat } from "@weft/core";
import { option } from "@weft/symbol";
import { broadcastShapes } from "@weft/symbol/internal";
import * as t from "@weft/tensor";
import type { Operand, Tensor } from "@weft/tensor";
import {
  arity,
  define,
  dtypeNamed,
  dtypeOption,
  family,
  free,
  ignored,
  sameShapes,
  variadic,
} from "./define.ts";
import { inEitherLayout } from "./layout.ts";

export type Unary = (x: Tensor) => Tensor;
export type Binary = (a: Operand, b: Operand) => Tensor;

/** Keeps a table's names in its type, and gives all its entries one type. */
function tableOf<Entry>(): <Name extends string>(table: Record<Name, Entry>) => Record<Name, Entry> {
  return (table) => table;
}

export function pointwise(inputs: readonly Tensor[], formula: (...inputs: Tensor[]) => Tensor): Tensor {
  return inEitherLayout(inputs, (ready) => t.cast(formula(...ready), inputs[0].dtype));
}

export const softsign: Unary = (x) => t.div(x, t.add(1, t.abs(x)));
export const mish: Unary = (x) => t.mul(x, t.tanh(t.softplus(x)));

export const UNARY = tableOf<Unary>()({
  ...{ abs: t.abs, sign: t.sign, negative: t.negative, reciprocal: t.reciprocal, square: t.square },
  ...{ ceil: t.ceil, floor: t.floor, trunc: t.trunc, fix: t.trunc },
  // Halves go away from 0 in `round`, and down in `rint`.
  round: (x) => t.where(t.less(x, 0), t.negative(t.round(t.negative(x))), t.round(x)),
  rint: (x) => t.negative(t.round(t.negative(x))),
  ...{ sqrt: t.sqrt, rsqrt: t.rsqrt, cbrt: t.cbrt },
  rcbrt: (x) => t.reciprocal(t.cbrt(x)),
  ...{ exp: t.exp, expm1: t.expm1, log: t.log, log10: t.log10, log2: t.log2, log1p: t.log1p, erf: t.erf },
  ...{ sin: t.sin, cos: t.cos, tan: t.tan, arcsin: t.asin, arccos: t.acos, arctan: t.atan },
  ...{ sinh: t.sinh, cosh: t.cosh, tanh: t.tanh, arcsinh: t.asinh, arccosh: t.acosh, arctanh: t.atanh },
  degrees: (x) => t.mul(x, 180 / Math.PI),
  radians: (x) => t.mul(x, Math.PI / 180),
  ...{
    relu: t.relu,
    sigmoid: t.sigmoid,
    log_sigmoid: t.logSigmoid,
    softsign,
    mish,
    logical_not: t.logicalNot,
  },
  zeros_like: (x) => t.zerosLike(x),
  ones_like: (x) => t.onesLike(x),
  _copy: (x) => x,
  BlockGrad: t.stopGradient,
  _contrib_div_sqrt_dim: (x) => t.div(x, Math.sqrt(x.shape[x.shape.length - 1])),
});

const UNARY_ALIASES: Partial<Record<keyof typeof UNARY, string[]>> = {
  _copy: ["identity", "_npi_copy", "_np_copy", "_CrossDeviceCopy"],
  BlockGrad: ["stop_gradient"],
  relu: ["_npx_relu"],
  sigmoid: ["_npx_sigmoid"],
};

const unary = family<keyof typeof UNARY, Unary, ReturnType<typeof define<Record<never, never>>>>(
  UNARY,
  (name, formula) =>
    define({
      name,
      aliases: UNARY_ALIASES[name],
      inputs: ["data"],
      inferShape: sameShapes,
      compute: (inputs) =>
        name === "_contrib_div_sqrt_dim" ? formula(inputs[0]) : pointwise(inputs, formula),
    }),
);

/** The remainder has the divisor's sign, and is 0 where the divisor is. */
const mod: Binary = (a, b) => {
  const isZero = t.equal(b, 0);
  return t.where(isZero, 0, t.mod(a, t.isTensor(b) ? t.where(isZero, 1, b) : b || 1));
};

// Of equal operands, the first gets the gradient.
const maximum: Binary = (a, b) => t.where(t.logicalOr(t.greaterEqual(a, b), t.isNaN(a)), a, b);
const minimum: Binary = (a, b) => t.where(t.logicalOr(t.lessEqual(a, b), t.isNaN(a)), a, b);

export const COMMON = tableOf<Binary>()({
  ...{ mod, power: t.pow, maximum, minimum, hypot: t.hypot as Binary },
  ...{ equal: t.equal, not_equal: t.notEqual, greater: t.greater, greater_equal: t.greaterEqual },
  ...{ lesser: t.less, lesser_equal: t.lessEqual },
  ...{ logical_and: t.logicalAnd, logical_or: t.logicalOr, logical_xor: t.logicalXor },
});

function affixed<Prefix extends string, Suffix extends string>(
  prefix: Prefix,
  suffix: Suffix,
): Record<`${Prefix}${keyof typeof COMMON}${Suffix}`, Binary> {
  const entries = Object.entries(COMMON).map(([name, formula]) => [prefix + name + suffix, formula]);
  return Object.fromEntries(entries) as Record<string, Binary>;
}

/** The names that older and newer versions saved. */
const ALIASES: Readonly<Record<string, string[]>> = {
  elemwise_add: ["_add", "_plus", "_Plus", "_grad_add"],
  elemwise_sub: ["_sub", "_minus", "_Minus"],
  elemwise_mul: ["_mul", "_Mul"],
  elemwise_div: ["_div", "_Div"],
  broadcast_add: ["broadcast_plus"],
  broadcast_sub: ["broadcast_minus"],
  _rminus_scalar: ["_RMinusScalar"],
  _rdiv_scalar: ["_RDivScalar"],
  _rmod_scalar: ["_RModScalar"],
  _rpower_scalar: ["_RPowerScalar"],
};

/** Until 0.9, `_plus_scalar` was `_PlusScalar`, and `_power` was `_Power`. */
function aliasesOf(name: string): string[] {
  const old = `_${name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())}`;
  return [...(ALIASES[name] ?? []), ...(/^_[^r]/.test(name) ? [old] : [])];
}

const BASIC = { add: t.add, sub: t.sub, mul: t.mul, div: t.div };

const elementwise = family(
  {
    elemwise_add: BASIC.add,
    elemwise_sub: BASIC.sub,
    elemwise_mul: BASIC.mul,
    elemwise_div: BASIC.div,
    ...affixed("_", ""),
  },
  (name, formula: Binary) =>
    define({
      name,
      aliases: aliasesOf(name),
      inputs: ["lhs", "rhs"],
      inferShape: sameShapes,
      compute: (inputs) => pointwise(inputs, formula),
    }),
);

const broadcast = family(
  {
    ...{
      broadcast_add: BASIC.add,
      broadcast_sub: BASIC.sub,
      broadcast_mul: BASIC.mul,
      broadcast_div: BASIC.div,
    },
    ...affixed("broadcast_", ""),
  },
  (name, formula: Binary) =>
    define({
      name,
      aliases: aliasesOf(name),
      inputs: ["lhs", "rhs"],
      inferShape: ([lhs, rhs]) => ({ outputs: [broadcastShapes(lhs, rhs)] }),
      compute: (inputs) => pointwise(inputs, formula),
    }),
);

export const reversed =
  (formula: Binary): Binary =>
  (a, b) =>
    formula(b, a);

const scalar = family(
  {
    ...{ _plus_scalar: t.add, _minus_scalar: t.sub, _mul_scalar: t.mul, _div_scalar: t.div },
    ...{ _rminus_scalar: reversed(t.sub), _rdiv_scalar: reversed(t.div) },
    ...{ _rmod_scalar: reversed(mod), _rpower_scalar: reversed(t.pow) },
    ...affixed("_", "_scalar"),
  },
  (name, formula: Binary) =>
    define({
      name,
      aliases: aliasesOf(name),
      inputs: ["data"],
      options: { scalar: option.number(), is_int: ignored },
      inferShape: sameShapes,
      compute: (inputs, { scalar }) =>
        pointwise(inputs, (x) => formula(x, isFloat(x.dtype) ? scalar : Math.trunc(scalar))),
    }),
);

export const ELEMENTWISE = {
  ...unary,
  ...elementwise,
  ...broadcast,
  ...scalar,

  add_n: define({
    ...variadic,
    name: "add_n",
    aliases: ["ElementWiseSum"],
    options: { num_args: arity },
    inferShape: sameShapes,
    compute: (inputs) => inEitherLayout(inputs, (ready) => ready.reduce((a, b) => t.add(a, b))),
  }),

  clip: define({
    name: "clip",
    inputs: ["data"],
    options: { a_min: option.number(), a_max: option.number() },
    inferShape: sameShapes,
    compute: (inputs, { a_min, a_max }) => pointwise(inputs, (x) => minimum(maximum(x, a_min), a_max)),
  }),

  hard_sigmoid: define({
    name: "hard_sigmoid",
    inputs: ["data"],
    options: { alpha: option.number().or(0.2), beta: option.number().or(0.5) },
    inferShape: sameShapes,
    compute: (inputs, { alpha, beta }) =>
      pointwise(inputs, (x) => t.clip(t.add(t.mul(x, alpha), beta), 0, 1)),
  }),

  smooth_l1: define({
    name: "smooth_l1",
    inputs: ["data"],
    options: { scalar: option.number().or(1), is_int: ignored },
    inferShape: sameShapes,
    compute: (inputs, { scalar }) =>
      pointwise(inputs, (x) => {
        const [size, square] = [t.abs(x), scalar * scalar];
        return t.where(t.less(size, 1 / square), t.mul(t.square(x), square / 2), t.sub(size, 0.5 / square));
      }),
  }),

  Cast: define({
    ...free,
    name: "Cast",
    aliases: ["cast", "amp_cast"],
    inputs: ["data"],
    options: { dtype: dtypeOption },
    inferShape: sameShapes,
    inferDType: (_, { dtype }) => ({ outputs: [dtypeNamed(dtype)] }),
    compute: ([x], { dtype }) => t.cast(x, dtypeNamed(dtype)),
  }),

  where: define({
    name: "where",
    inputs: ["condition", "x", "y"],
    // The condition has their shape, or is a vector that picks rows.
    inferShape: ([condition, ...sides], _, outputs) => {
      const [shape] = sameShapes(
        condition && condition.length > 1 ? [...sides, condition] : sides,
        _,
        outputs,
      ).outputs;
      return {
        inputs: [condition?.length === 1 ? shape?.slice(0, 1) : condition && shape, shape, shape],
        outputs: [shape],
      };
    },
    inferDType: ([, x, y]) => ({ inputs: [undefined, x ?? y, x ?? y], outputs: [x ?? y] }),
    compute: ([condition, x, y]) => {
      const shape = x.shape.map((_, axis) => condition.shape[axis] ?? 1);
      return t.where(t.reshape(t.notEqual(condition, 0), shape), x, y);
    },
  }),
};
