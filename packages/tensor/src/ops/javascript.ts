// What JavaScript's operators and `Math` mean on tensors. On float64 scalars each gives what it gives on numbers.
import {
  ArgumentError,
  type BinaryOperator,
  describe,
  ifNamed,
  isFloat,
  type UnaryOperator,
} from "@weft/core/internal";
import { isTensor, snapshot, type Tensor, weaken } from "../runtime/index.ts";
import { drawNumber } from "../random/distributions.ts";
import * as arithmetic from "./arithmetic.ts";
import * as bitwise from "./bitwise.ts";
import { unary } from "./families.ts";
import * as logic from "./logic.ts";
import * as maths from "./maths.ts";
import { op } from "./op.ts";
import * as p from "./primitives.ts";
import { markNumber, promote, type TensorLike, type Term } from "./promotion.ts";
import * as rounding from "./rounding.ts";

/** In arithmetic a bool scalar is 0 or 1, as a boolean is: `count += x > 0` stays an exact number. */
function numeric(value: unknown, role: string): Term {
  if (typeof value === "number") return value;
  if (isTensor(value)) {
    return value.dtype === "bool" && value.shape.length === 0
      ? weaken(p.cast(value, "float64"), true)
      : value;
  }
  if (typeof value === "boolean") return Number(value);
  throw new ArgumentError(`${role} cannot take a tensor together with ${describe(value)}.`, {
    fix: Array.isArray(value)
      ? "Make the array a tensor first, with tensor(...)."
      : "Give it a number or a tensor.",
  });
}

/** A mask counts as float32 where it has to become a number by itself. */
export function toNumber(value: unknown): Term {
  const term = numeric(value, "Number");
  if (!isTensor(term)) return term;
  return term.dtype === "bool" ? p.cast(term, "float32") : snapshot(term);
}

/** The value as a condition, element by element: 0 and NaN are false. */
export const truthy = op("Boolean", (value: TensorLike) =>
  markNumber(logic.truthOf(value), [value], "always"),
);

type Formula = (a: Term, b: Term) => Tensor;

const ARITHMETIC: Partial<Record<BinaryOperator, Formula>> = {
  "+": arithmetic.add,
  "-": arithmetic.subtract,
  "*": arithmetic.multiply,
  "/": arithmetic.divide,
  "%": arithmetic.fmod,
  "**": arithmetic.pow,
  // Converted code names an operator with a string.
  ...ifNamed({
    "&": bitwise.bitwiseAnd,
    "|": bitwise.bitwiseOr,
    "^": bitwise.bitwiseXor,
    "<<": bitwise.leftShift,
    ">>": bitwise.rightShift,
    ">>>": bitwise.unsignedRightShift,
  }),
  "<": logic.less,
  "<=": logic.lessEqual,
  ">": logic.greater,
  ">=": logic.greaterEqual,
};

function isBoolean(value: unknown): boolean {
  return isTensor(value) ? value.dtype === "bool" : typeof value === "boolean";
}

function isScalar(value: unknown): boolean {
  return !isTensor(value) || value.shape.length === 0;
}

/** An operand as `==` sees it beside a number. An object would be compared by its text, which is seldom meant. */
function loosened(value: unknown, operator: BinaryOperator): unknown {
  if (typeof value === "string" || typeof value === "bigint") return Number(value);
  if (typeof value !== "object" || value === null || isTensor(value)) return value;
  throw new ArgumentError(`${operator} cannot compare a tensor with ${describe(value)}.`, {
    fix: `Make it a tensor or a number first, or use ${operator}= to tell the two apart.`,
  });
}

/** Strictly, a boolean equals no number, and neither equals a string or an object. */
function equality(operator: BinaryOperator, a: unknown, b: unknown): Tensor | boolean {
  const negated = operator.startsWith("!");
  const isStrict = operator.length === 3;
  const [x, y] = isStrict ? [a, b] : [loosened(a, operator), loosened(b, operator)];
  const isTerm = (value: unknown): value is Term =>
    isTensor(value) || isBoolean(value) || typeof value === "number";
  if (!isTerm(x) || !isTerm(y)) return negated;
  if (isStrict && isBoolean(x) !== isBoolean(y) && isScalar(x) && isScalar(y)) return negated;
  return negated ? logic.notEqual(x, y) : logic.equal(x, y);
}

/** `a operator b`, where at least one is a tensor. */
export function binaryOperator(operator: BinaryOperator, a: unknown, b: unknown): Tensor | boolean {
  const formula = ARITHMETIC[operator];
  if (!formula) return equality(operator, a, b);
  const isLogical = isBoolean(a) && isBoolean(b) && !(isScalar(a) && isScalar(b));
  return isLogical ? formula(a as Term, b as Term) : formula(numeric(a, operator), numeric(b, operator));
}

export function unaryOperator(operator: UnaryOperator, x: Tensor): Tensor {
  switch (operator) {
    case "-":
      return arithmetic.negative(isBoolean(x) ? toNumber(x) : x);
    case "+":
      return toNumber(x) as Tensor;
    case "~":
      return bitwise.bitwiseNot(numeric(x, operator));
    case "!":
      return logic.logicalNot(x);
  }
}

/** `Number.isInteger` and its kin, for which a boolean is no number. */
function numberTest(name: string, test: (x: Tensor) => Tensor): (x: TensorLike) => Tensor {
  return unary(name, "any", (x) => {
    if (isFloat(x.dtype)) return test(x);
    return x.dtype === "bool" ? p.lt(x, x) : p.eq(x, x);
  });
}

function isIntegerBelow(x: Tensor, limit: number): Tensor {
  return p.and(p.eq(p.floor(x), x), p.lt(p.abs(x), limit));
}

/** The static methods of `Number` that test a value. */
export const NUMBER_TESTS = ifNamed({
  isNaN: logic.isNaN,
  isFinite: numberTest("Number.isFinite", (x) => p.lt(p.abs(x), Infinity)),
  isInteger: numberTest("Number.isInteger", (x) => isIntegerBelow(x, Infinity)),
  isSafeInteger: numberTest("Number.isSafeInteger", (x) => isIntegerBelow(x, 2 ** 53)),
});

type MathFunction = (...args: unknown[]) => Tensor;

/** As `Math` does, it ignores extra arguments, so that `rows.map(Math.abs)` works. */
function fixed(name: string, count: number, formula: (...terms: Term[]) => Tensor): MathFunction {
  const role = `Math.${name}`;
  return op(role, (...args: unknown[]) =>
    count === 1 ? formula(numeric(args[0], role)) : formula(numeric(args[0], role), numeric(args[1], role)),
  );
}

function variadic(name: string, formula: (terms: Term[]) => Tensor): MathFunction {
  return op(`Math.${name}`, (...args: unknown[]) => formula(args.map((arg) => numeric(arg, `Math.${name}`))));
}

function fold(pair: Formula): (terms: Term[]) => Tensor {
  return (terms) => terms.slice(2).reduce<Tensor>((a, b) => pair(a, b), pair(terms[0], terms[1] ?? terms[0]));
}

function leadingZeros(x: Term): Tensor {
  // Smearing the top bit downwards leaves zeros only above it.
  const smeared = [1, 2, 4, 8, 16].reduce<Tensor>(
    (word, by) => p.or(word, p.shr(word, by)),
    bitwise.lowBits(x, "uint32"),
  );
  return bitwise.fromBits(bitwise.countBits(p.not(smeared)), [x]);
}

/** Rounds to float16: to 11 significant bits, in steps no finer than 2^-24. */
function toHalf(x: Tensor): Tensor {
  // The exponent bits alone are the power of two at or below x.
  const power = p.bitcast(p.and(p.bitcast(p.cast(x, "float32"), "int32"), 0x7f800000), "float32");
  const step = p.cast(p.mul(p.min(p.max(power, 2 ** -14), 2 ** 16), 2 ** -10), x.dtype);
  const rounded = p.mul(rounding.rint(p.div(x, step)), step);
  return p.select(p.le(p.abs(rounded), 65504), rounded, p.mul(rounded, Infinity));
}

const SINGLE = ifNamed({
  abs: arithmetic.abs,
  sign: rounding.sign,
  floor: rounding.floor,
  ceil: rounding.ceil,
  round: rounding.round,
  trunc: rounding.trunc,
  sqrt: maths.sqrt,
  cbrt: maths.cbrt,
  exp: maths.exp,
  expm1: maths.expm1,
  log: maths.log,
  log1p: maths.log1p,
  log2: maths.log2,
  log10: maths.log10,
  sin: maths.sin,
  cos: maths.cos,
  tan: maths.tan,
  asin: maths.asin,
  acos: maths.acos,
  atan: maths.atan,
  sinh: maths.sinh,
  cosh: maths.cosh,
  tanh: maths.tanh,
  asinh: maths.asinh,
  acosh: maths.acosh,
  atanh: maths.atanh,
  fround: unary("fround", "float", (x) => p.cast(p.cast(x, "float32"), x.dtype), "ifOperands"),
  f16round: unary("f16round", "float", toHalf),
  clz32: leadingZeros,
});

/** Each function of `Math`, for arguments of which at least one is a tensor. */
export const MATH: Readonly<Record<string, MathFunction>> = ifNamed({
  ...Object.fromEntries(Object.entries(SINGLE).map(([name, formula]) => [name, fixed(name, 1, formula)])),
  pow: fixed("pow", 2, arithmetic.pow),
  atan2: fixed("atan2", 2, maths.atan2),
  imul: fixed("imul", 2, (a, b) =>
    bitwise.fromBits(p.mul(bitwise.lowBits(a, "int32"), bitwise.lowBits(b, "int32")), [a, b]),
  ),
  max: variadic("max", fold(arithmetic.maximum)),
  min: variadic("min", fold(arithmetic.minimum)),
  hypot: variadic("hypot", (terms) =>
    markNumber(maths.lengthOfVector(promote("float", terms)), terms, "never"),
  ),
  random: () => drawNumber(),
});
