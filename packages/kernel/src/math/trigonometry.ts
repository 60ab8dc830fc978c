// sin, cos and atan2 in float32.
import type { Code } from "../loops/code.ts";
import {
  binary,
  bitcast,
  cast,
  div,
  fold,
  literal,
  mul,
  multiplyAdd,
  select,
  sub,
  unary,
} from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import { type Expansion, flipSign, polynomial, roundProduct, signOf } from "./bits.ts";
import { callLibrary } from "./library.ts";

const SIN = [1, -0.16666652, 0.0083320085, -0.00019494398];
const COS = [1, -0.5, 0.04166664, -0.0013887126, 2.4411222e-5];
const ATAN = [
  -0.33333167, 0.19994147, -0.14214285, 0.10679223, -0.07581154, 0.04356009, -0.016585084, 0.002975537,
];

/** Up to here, float32 finds the nearest quarter turn, and two float64 parts of π/2 take it away. */
const LARGEST_ANGLE = 2 ** 17;
const QUARTER_HIGH = Math.floor((Math.PI / 2) * 2 ** 32) / 2 ** 32;
/** The cosine is what float64's π/2 falls short by. */
const QUARTER_LOW = Math.PI / 2 - QUARTER_HIGH + Math.cos(Math.PI / 2);

export const sin: Expansion = (code, x) => wave(code, "sin", x);
export const cos: Expansion = (code, x) => wave(code, "cos", x);

export const atan2: Expansion = (code, y, x) => {
  const [rise, run] = [y, x].map((side) => code.let("size", unary("abs", side)));
  const isSteep = code.let("isSteep", binary("lt", run, rise));
  // Two zeros or two infinities have no quotient.
  const tie = select(binary("eq", run, 0), literal(0, x.type), 1);
  const quotient = div(select(isSteep, run, rise), select(isSteep, rise, run));
  const ratio = code.let("ratio", select(binary("eq", rise, run), tie, quotient));
  const z = code.let("z", mul(ratio, ratio));
  const octant = code.let("octant", multiplyAdd(mul(ratio, z), polynomial(code, z, ATAN), ratio));
  const quadrant = code.let("quadrant", select(isSteep, sub(Math.PI / 2, octant), octant));
  const isBehind = binary("lt", bitcast(x, "int32"), 0);
  return flipSign(select(isBehind, sub(Math.PI, quadrant), quadrant), signOf(y));
};

function wave(code: Code, op: "sin" | "cos", x: Expression): Expression {
  // A cosine is a sine a quarter turn later.
  const { whole, biased: quarters } = roundProduct(code, x, 2 / Math.PI, op === "cos" ? 1 : 0);
  const n = code.let("n", cast(whole, "float64"));
  const reduced = sub(sub(cast(x, "float64"), mul(n, QUARTER_HIGH)), mul(n, QUARTER_LOW));
  const r = code.let("r", cast(reduced, "float32"));
  const z = code.let("z", mul(r, r));
  const isEven = binary("eq", binary("and", quarters, 1), 0);
  const size = select(isEven, mul(r, polynomial(code, z, SIN)), polynomial(code, z, COS));
  const result = code.declare(op, flipSign(size, binary("shl", binary("and", quarters, 2), 30)));
  const isHuge = code.let("isHuge", binary("lt", LARGEST_ANGLE, unary("abs", x)));
  code.if(fold("max", isHuge), () => code.assign(result, select(isHuge, callLibrary(code, op, [x]), result)));
  return result;
}
