// A stable merge sort of one row's positions, for `argsort`. Runs of doubling width are merged back and forth
// between the result and a spare row.
import { isFloat, type DType } from "@weft/core";
import type { Code } from "../loops/code.ts";
import {
  add,
  asIndex,
  binary,
  cast,
  literal,
  load,
  mul,
  type Operand,
  select,
  unary,
} from "../loops/expressions.ts";
import type { Address, Expression } from "../loops/program.ts";

export interface RowSort {
  /** The key at an index of the row. */
  readonly key: (position: Expression) => Expression;
  readonly length: Operand;
  /** Known now, or a bool that is known when the program runs. */
  readonly descending: boolean | Expression;
  /** Where the row's int32 positions go. */
  readonly positions: Address;
  /** Room for as many int32 again. */
  readonly spare: Address;
}

export function sortRow(code: Code, { key, length, descending, positions, spare }: RowSort): void {
  const size = code.let("size", asIndex(length));
  const at = ({ buffer, index }: Address, offset: Expression): Address => ({
    buffer,
    index: add(index, offset),
  });
  const overtakes = (late: Expression, early: Expression): Expression => {
    const [a, b] = [late, early].map((position) => code.let("key", key(cast(position, "index"))));
    if (typeof descending === "boolean") return descending ? isLess(b, a) : isLess(a, b);
    return isLess(code.let("key", select(descending, b, a)), code.let("key", select(descending, a, b)));
  };
  const mergeRuns = (from: Address, to: Address, width: Expression): void => {
    const next = code.declare("next", literal(0));
    code.while(binary("lt", next, size), () => {
      const left = code.declare("left", next);
      const middle = code.declare("middle", binary("min", add(next, width), size));
      const right = code.declare("right", middle);
      const end = code.declare("end", binary("min", add(middle, width), size));
      code.while(binary("and", binary("lt", left, middle), binary("lt", right, end)), () => {
        const [early, late] = [left, right].map((side) => code.let("position", load(at(from, side))));
        const takesLate = code.let("takesLate", overtakes(late, early));
        code.store(at(to, next), select(takesLate, late, early));
        code.assign(right, add(right, cast(takesLate, "index")));
        code.assign(left, add(left, cast(unary("not", takesLate), "index")));
        code.assign(next, add(next, 1));
      });
      for (const [rest, restEnd] of [
        [left, middle],
        [right, end],
      ]) {
        code.for("rest", rest, restEnd, 1, (i) => {
          code.store(at(to, next), load(at(from, i)));
          code.assign(next, add(next, 1));
        });
      }
    });
  };

  code.for("i", 0, size, 1, (i) => code.store(at(positions, i), cast(i, "int32")));
  const width = code.declare("width", literal(1));
  code.while(binary("lt", width, size), () => {
    mergeRuns(positions, spare, width);
    mergeRuns(spare, positions, mul(width, 2));
    code.assign(width, mul(width, 4));
  });
}

/** NaN is the greatest, and equals itself. */
export function isLess(a: Expression, b: Expression): Expression {
  if (!isFloat(a.type.element as DType)) return binary("lt", a, b);
  return binary("and", binary("eq", a, a), unary("not", binary("le", b, a)));
}
