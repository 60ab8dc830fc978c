// log, log1p and pow in float32. Each splits its argument into a power of two and a mantissa near 1.
import type { Code } from "../loops/code.ts";
import {
  add,
  binary,
  bitcast,
  cast,
  div,
  literal,
  mul,
  multiplyAdd,
  type Operand,
  select,
  sub,
  unary,
} from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import {
  type Expansion,
  EXPONENT_BIAS,
  flipSign,
  LN2_HIGH,
  LN2_LOW,
  MANTISSA_BITS,
  polynomial,
  roundProduct,
  signOf,
} from "./bits.ts";
import { scaleWidely } from "./exponentials.ts";

const LOG = [
  -0.4999999, 0.33333948, -0.25001782, 0.19962151, -0.16570109, 0.14916925, -0.1430936, 0.087394305,
];
const SQRT_HALF_BITS = 0x3f3504f3;
/** Taylor series: log2((1 + s) / (1 - s)) / s in s², and 2^r. */
const LOG2_SERIES = Array.from({ length: 7 }, (_, k) => (2 * Math.LOG2E) / (2 * k + 1));
const EXP2_SERIES = [1, 1, 2, 6, 24, 120, 720, 5040, 40320].map((factorial, k) => Math.LN2 ** k / factorial);

export const log: Expansion = (code, x) => atEdges(x, finiteLog(code, x));

export const log1p: Expansion = (code, x) => {
  const sum = code.let("sum", add(x, 1));
  const roundingError = div(sub(x, sub(sum, 1)), sum);
  return select(binary("eq", sum, 1), x, atEdges(sum, add(finiteLog(code, sum), roundingError)));
};

/** Worked out in float64, so that it is all but correctly rounded, and `3 ** 2` is 9. */
export const pow: Expansion = (code, x, y) => {
  const simple = y.kind === "literal" ? simplePower(code, x, y.value) : undefined;
  if (simple) return simple;
  const wide = (value: Expression): Expression => cast(value, "float64");
  const size = code.let("size", unary("abs", x));
  const { exponent, mantissa } = split(code, size);
  const m = code.let("m", wide(mantissa));
  const s = code.let("s", div(sub(m, 1), add(m, 1)));
  const series = polynomial(code, code.let("z", mul(s, s)), LOG2_SERIES);
  const t = code.let("t", mul(wide(y), multiplyAdd(s, series, wide(atEdges(size, exponent)))));
  const rough = code.let("rough", cast(t, "float32"));
  const { whole, biased } = roundProduct(code, rough, 1, 2 * EXPONENT_BIAS);
  const fraction = polynomial(code, code.let("r", sub(t, wide(whole))), EXP2_SERIES);
  const scaled = scaleWidely(code, cast(fraction, "float32"), biased);
  const result = select(binary("lt", 129, rough), Infinity, select(binary("lt", rough, -151), 0, scaled));

  const isWhole = (value: Expression): Expression => binary("eq", unary("floor", value), value);
  const isInteger = code.let("isInteger", isWhole(y));
  const isOdd = binary("and", isInteger, unary("not", isWhole(code.let("half", mul(y, 0.5)))));
  const isNegative = binary("and", binary("lt", x, 0), binary("lt", -Infinity, x));
  const signed = flipSign(result, select(isOdd, signOf(x), 0));
  return select(
    binary("eq", y, 0),
    1,
    select(binary("and", isNegative, unary("not", isInteger)), NaN, signed),
  );
};

export function simplePower(code: Code, x: Expression, exponent: number): Expression | undefined {
  const square = (value: Expression): Expression => {
    const named = code.let("factor", value);
    return mul(named, named);
  };
  // Unlike a root, a power of -0 is 0, and one of -Infinity is Infinity.
  const root = (): Expression => select(binary("eq", x, -Infinity), Infinity, unary("abs", unary("sqrt", x)));
  const powers: Record<number, (() => Expression) | undefined> = {
    0: () => literal(1, x.type),
    0.5: root,
    1: () => x,
    2: () => square(x),
    3: () => mul(square(x), x),
    4: () => square(square(x)),
    [-0.5]: () => div(1, root()),
    [-1]: () => div(1, x),
    [-2]: () => square(div(1, x)),
  };
  return powers[exponent]?.();
}

/** A positive, finite x as `mantissa * 2 ** exponent`, with the mantissa between √½ and √2. */
function split(code: Code, x: Expression): { exponent: Expression; mantissa: Expression } {
  const isSubnormal = code.let("isSubnormal", binary("lt", x, 2 ** -126));
  const bits = code.let("bits", bitcast(select(isSubnormal, mul(x, 2 ** MANTISSA_BITS), x), "int32"));
  const exponent = code.let("exponent", binary("shr", sub(bits, SQRT_HALF_BITS), MANTISSA_BITS));
  const lift = select(isSubnormal, literal(MANTISSA_BITS, x.type), 0);
  return {
    exponent: code.let("exponent", sub(cast(exponent, "float32"), lift)),
    mantissa: bitcast(sub(bits, binary("shl", exponent, MANTISSA_BITS)), "float32"),
  };
}

function finiteLog(code: Code, x: Expression): Expression {
  const { exponent, mantissa } = split(code, x);
  const f = code.let("f", sub(mantissa, 1));
  const small = multiplyAdd(mul(f, f), polynomial(code, f, LOG), f);
  return multiplyAdd(exponent, LN2_HIGH, multiplyAdd(exponent, LN2_LOW, small));
}

/** A logarithm of x, given what it is for a positive, finite x. */
function atEdges(x: Expression, usual: Operand): Expression {
  const notPositive = select(binary("eq", x, 0), literal(-Infinity, x.type), NaN);
  return select(binary("lt", 0, x), select(binary("eq", x, Infinity), x, usual), notPositive);
}
