// The inner loops of products that have one column, and so would leave all but one lane of a tile idle.
import type { Code } from "../loops/code.ts";
import { add, binary, fold, literal, multiplyAdd, sub } from "../loops/expressions.ts";
import type { Expression, Type } from "../loops/program.ts";
import { inVectors } from "./walk.ts";

/** Enough sums at once to hide the latency of a multiply-add. */
const ACCUMULATORS = 4;
/** Adding a long sum up in parts of this length keeps its rounding error small. */
const PART = 4096;

/** The two factors at a position, with this many lanes. */
type Factors = (position: Expression, lanes: number) => [Expression, Expression];

/** The sum of `count` products of consecutive elements, as a matrix times a vector needs for each row. */
export function dotProduct(code: Code, type: Type, count: Expression, factors: Factors): Expression {
  const { lanes } = type;
  const total = code.declare("total", literal(0, { ...type, lanes: 1 }));
  code.for("first", 0, count, PART, (first) => {
    const length = code.let("length", binary("min", PART, sub(count, first)));
    const unrolled = code.let("unrolled", binary("and", length, -ACCUMULATORS * lanes));
    const sums = Array.from({ length: ACCUMULATORS }, () => code.declare("sum", literal(0, type)));
    code.for("k", first, add(first, unrolled), ACCUMULATORS * lanes, (k) =>
      sums.forEach((sum, i) => code.assign(sum, multiplyAdd(...factors(add(k, i * lanes), lanes), sum))),
    );
    inVectors(code, code.let("rest", sub(length, unrolled)), lanes, (k, width) => {
      const sum = width === lanes ? sums[0] : total;
      code.assign(sum, multiplyAdd(...factors(add(add(first, unrolled), k), width), sum));
    });
    code.assign(
      total,
      add(
        total,
        fold(
          "sum",
          sums.reduce<Expression>((a, b) => add(a, b), literal(0, type)),
        ),
      ),
    );
  });
  return total;
}

/** A sum of `count` products in each lane, as a depthwise convolution needs for neighbouring channels. */
export function laneProducts(code: Code, type: Type, count: Expression, factors: Factors): Expression {
  const sum = code.declare("sum", literal(0, type));
  code.for("k", 0, count, 1, (k) => code.assign(sum, multiplyAdd(...factors(k, type.lanes), sum)));
  return sum;
}
