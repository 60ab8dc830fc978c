// Several strided axes as one: how a table lists them, and the code that turns the list into offsets.
import type { Code } from "../loops/code.ts";
import { add, binary, cast, div, literal, mul, sub } from "../loops/expressions.ts";
import type { Buffer, Expression } from "../loops/program.ts";
import { at, entry, type FamilyWriter } from "./family.ts";

/** An axis's size, and then its stride in each of the tensors that have it. */
export type Axis = readonly [size: number, ...strides: number[]];

interface Offsets {
  /** Where the table lists the axes: their number, and then each `Axis`, the innermost first. */
  readonly axes: Expression;
  /** How many strides an axis has, and which of them counts. */
  readonly tensors: number;
  readonly tensor: number;
  readonly table: Buffer;
  readonly first: Expression;
  readonly count: Expression;
}

/** Writes the offsets of `count` consecutive positions, dividing only once for each run of the innermost axis. */
export function writeOffsets(writer: FamilyWriter, outer: Code, offsets: Offsets): void {
  // Passed as variables, these leave one procedure for every use.
  const [axes, first, count] = [offsets.axes, offsets.first, offsets.count].map((it) =>
    outer.declare("given", it),
  );
  const [pitch, field] = [offsets.tensors + 1, offsets.tensor + 1].map((it) =>
    outer.declare("given", literal(it)),
  );
  writer.call(outer, "offsets", (code) => {
    const done = code.declare("done", literal(0));
    code.while(binary("lt", done, count), () => {
      const position = code.let("position", add(first, done));
      const rest = code.declare("rest", position);
      const start = code.declare("start", literal(0));
      code.for("axis", 0, entry(axes), 1, (axis) => {
        const listed = code.let("listed", add(add(axes, 1), mul(axis, pitch)));
        code.assign(start, add(start, mul(binary("rem", rest, entry(listed)), entry(add(listed, field)))));
        code.assign(rest, div(rest, entry(listed)));
      });
      const [size, stride] = [literal(0), field].map((it) =>
        code.let("innermost", entry(add(add(axes, 1), it))),
      );
      const run = code.let("run", binary("min", sub(size, binary("rem", position, size)), sub(count, done)));
      code.for("i", 0, run, 1, (i) =>
        code.store(at(offsets.table, add(done, i)), cast(add(start, mul(i, stride)), "int32")),
      );
      code.assign(done, add(done, run));
    });
  });
}

/** The axes as the table lists them, merged where they are consecutive. There is at least one. */
export function listAxes(axes: readonly Axis[], tensors: number): number[] {
  const merged: number[][] = [];
  for (const axis of axes.toReversed()) {
    const inner = merged.at(-1);
    if (axis[0] === 1) continue;
    if (inner && axis.every((stride, i) => i === 0 || stride === inner[i] * inner[0])) inner[0] *= axis[0];
    else merged.push([...axis]);
  }
  const list = [Math.max(1, merged.length)];
  for (const axis of merged) list.push(...axis);
  if (merged.length === 0) for (let i = 0; i <= tensors; i++) list.push(1);
  return list;
}
