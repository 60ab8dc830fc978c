// The shaders of `argsort`. Ties are broken by position, so each element can find its own place: in a short run
// by counting those before it, and then in each merge of two runs by searching the other one.
import { DYNAMIC } from "@weft/core";
import { isLess } from "../../eager/sort.ts";
import { Position } from "../../indexing/position.ts";
import type { Code } from "../../loops/code.ts";
import { add, binary, cast, div, literal, load, mul, sub, unary } from "../../loops/expressions.ts";
import type { Address, Expression } from "../../loops/program.ts";
import { known } from "../../nests/counting.ts";
import { addressAt, Evaluator, type Place } from "../../nests/evaluator.ts";
import type { TermOf } from "../../terms/term.ts";
import type { Grid } from "./grid.ts";

const RUN = 128;

interface Row {
  /** The invocation's element of it. */
  readonly own: Expression;
  at(place: Place, index: Expression): Address;
  /** A test of whether one position of the row sorts before this one. */
  before(position: Expression): (other: Expression) => Expression;
}

export function writeSort(grid: Grid, root: TermOf<"sort">, place: Place): void {
  const { main, memory } = grid;
  const total = grid.countOf(root.size, root.length);
  const size = root.width === DYNAMIC ? total : root.width;
  const eachElement = (write: (code: Code, row: Row) => void): void =>
    grid.each(total, (code, item) => {
      const [row, within] = root.width === DYNAMIC ? [Position.at(0), item] : item.divide(root.width);
      const element = (index: Expression): Position => row.times(root.width).plus(Position.of(index));
      const keyAt = (index: Expression): Expression =>
        new Evaluator(code, memory).at(root.source, element(index));
      write(code, {
        own: code.let("own", within.spell()),
        at: (where, index) => addressAt(where, element(index)),
        before(position) {
          const key = keyAt(position);
          return (other) => {
            const [early, late] = root.descending ? [key, keyAt(other)] : [keyAt(other), key];
            const winsTie = binary("and", unary("not", isLess(late, early)), binary("lt", other, position));
            return binary("or", isLess(early, late), winsTie);
          };
        },
      });
    });

  eachElement((code, { own, at, before }) => {
    const start = code.let("start", (known(size) ?? Infinity) <= RUN ? literal(0) : mul(div(own, RUN), RUN));
    const [rank, precedes] = [code.declare("rank", start), before(own)];
    code.for("other", start, binary("min", add(start, RUN), size), 1, (other) =>
      code.assign(rank, add(rank, cast(precedes(other), "index"))),
    );
    code.store(at(place, rank), cast(own, "int32"));
  });
  if ((known(size) ?? Infinity) <= RUN) return;

  const merge = (from: Place, to: Place, width: Expression): void =>
    eachElement((code, { own, at, before }) => {
      const position = code.let("position", load(at(from, own)));
      const precedes = before(cast(position, "index"));
      const run = code.let("run", div(own, width));
      const start = code.let("start", mul(binary("xor", run, 1), width));
      const low = code.declare("low", start);
      const high = code.declare("high", binary("min", add(start, width), size));
      code.for("halving", 0, 31, 1, () =>
        code.if(binary("lt", low, high), () => {
          const middle = code.let("middle", add(low, div(sub(high, low), 2)));
          code.if(
            precedes(code.let("other", cast(load(at(from, middle)), "index"))),
            () => code.assign(low, add(middle, 1)),
            () => code.assign(high, middle),
          );
        }),
      );
      const merged = sub(own, mul(binary("and", run, 1), width));
      code.store(at(to, add(merged, sub(low, start))), position);
    });
  const spare = memory.temporary("int32", root);
  if (root.length)
    main.add({
      kind: "reserve",
      buffer: spare.buffer,
      rows: add(total, 0),
      rowSize: 1,
      node: { op: "argsort" },
    });
  const width = main.declare("width", literal(RUN));
  main.while(binary("lt", width, size), () => {
    merge(place, spare, width);
    merge(spare, place, main.let("width", mul(width, 2)));
    main.assign(width, mul(width, 4));
  });
}
