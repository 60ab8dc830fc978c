// A walk over an index space of any rank, in which each of a few tensors has its own start and strides. The
// two innermost axes are cut into blocks, and a routine handles one block at a time.
import type { Shape } from "@weft/core";
import type { Code } from "../loops/code.ts";
import { add, binary, div, mul, sub } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import { entries, entry, type FamilyWriter, TASK_WORK, unflatten, unitsPerTask } from "./family.ts";

/** Where a tensor's elements are, over the axes of a walk. */
export interface View {
  readonly start: number;
  readonly strides: readonly number[];
}

export interface Block {
  readonly rows: Expression;
  readonly columns: Expression;
  readonly tensors: readonly { start: Expression; rowStride: Expression; columnStride: Expression }[];
}

const HEADER = [
  "units",
  "share",
  "rows",
  "columns",
  "blockRows",
  "blockColumns",
  "rowBlocks",
  "columnBlocks",
  "outerRank",
] as const;
/** A transposing block is this wide, so that the cache lines which it reads across stay cached. */
const TRANSPOSE_COLUMNS = 8;

/**
 * The table of a walk over a shape that is not empty, for a family that walks `count` tensors. The first
 * view is the result's. `cost` is that of an element, where an addition has 1.
 */
export function walkTable(
  routine: number,
  count: number,
  shape: Shape,
  views: readonly View[],
  cost: number,
): number[] {
  // Axes of size 1 are dropped, and neighbours merged. Each keeps the strides of its innermost part.
  const sizes: number[] = [];
  const axes: number[] = [];
  let total = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    if (shape[axis] === 1) continue;
    total *= shape[axis];
    const last = sizes.length - 1;
    let merges = last >= 0;
    for (let i = 0; merges && i < views.length; i++) {
      merges = views[i].strides[axis] === views[i].strides[axes[last]] * sizes[last];
    }
    if (merges) sizes[last] *= shape[axis];
    else {
      sizes.push(shape[axis]);
      axes.push(axis);
    }
  }
  const stride = (view: number, position: number): number =>
    view < views.length && position < axes.length ? views[view].strides[axes[position]] : 0;

  // Where a copy transposes, the rows of a block run along the axis on which its source is consecutive.
  const across = Math.abs(stride(1, 0)) > 1 ? axes.findIndex((_, position) => stride(1, position) === 1) : -1;
  if (across > 1) for (const list of [sizes, axes]) list.splice(1, 0, ...list.splice(across, 1));

  const columns = sizes[0] ?? 1;
  const rows = sizes[1] ?? 1;
  const blockSize = Math.ceil(TASK_WORK / cost);
  const blockColumns = Math.min(columns, across > 0 ? TRANSPOSE_COLUMNS : blockSize);
  const blockRows = Math.min(rows, Math.ceil(blockSize / blockColumns));
  const rowBlocks = Math.ceil(rows / blockRows);
  const columnBlocks = Math.ceil(columns / blockColumns);
  const units = (total / rows / columns) * rowBlocks * columnBlocks;
  const share = unitsPerTask(units, total * cost);
  const outerRank = Math.max(0, sizes.length - 2);
  const table = [
    routine,
    units,
    share,
    rows,
    columns,
    blockRows,
    blockColumns,
    rowBlocks,
    columnBlocks,
    outerRank,
  ];
  for (let view = 0; view < count; view++) {
    table.push(view < views.length ? views[view].start : 0, stride(view, 1), stride(view, 0));
  }
  for (let position = 2; position < sizes.length; position++) {
    table.push(sizes[position]);
    for (let view = 0; view < count; view++) table.push(stride(view, position));
  }
  return table;
}

/** Writes the launch that `walkTable` steers. */
export function walk(writer: FamilyWriter, count: number, write: (code: Code, block: Block) => void): void {
  const { units, share } = entries(writer.main, 1, HEADER.slice(0, 2));
  writer.launch("walk", units, share, (code, unit) => {
    const given = entries(code, 3, HEADER.slice(2));
    const [outer, rowBlock, columnBlock] = unflatten(code, unit, [given.rowBlocks, given.columnBlocks]);
    const row = code.let("row", mul(rowBlock, given.blockRows));
    const column = code.let("column", mul(columnBlock, given.blockColumns));
    const tensors = Array.from({ length: count }, (_, view) => {
      const names = ["start", "rowStride", "columnStride"] as const;
      const { start, rowStride, columnStride } = entries(code, 1 + HEADER.length + 3 * view, names);
      const corner = add(start, add(mul(row, rowStride), mul(column, columnStride)));
      return { start: code.declare("start", corner), rowStride, columnStride };
    });
    const rest = code.declare("rest", outer);
    code.for("axis", 0, given.outerRank, 1, (axis) => {
      const first = code.let("first", add(mul(axis, count + 1), 1 + HEADER.length + 3 * count));
      const size = code.let("size", entry(first));
      const index = code.let("index", binary("rem", rest, size));
      code.assign(rest, div(rest, size));
      tensors.forEach(({ start }, view) =>
        code.assign(start, add(start, mul(index, entry(add(first, view + 1))))),
      );
    });
    write(code, {
      rows: code.let("rows", binary("min", given.blockRows, sub(given.rows, row))),
      columns: code.let("columns", binary("min", given.blockColumns, sub(given.columns, column))),
      tensors,
    });
  });
}

/** Loops over the rows of a block, with where each of the first `count` tensors starts in that row. */
export function eachRow(
  code: Code,
  block: Block,
  count: number,
  write: (starts: Expression[]) => void,
): void {
  code.for("row", 0, block.rows, 1, (row) =>
    write(
      block.tensors
        .slice(0, count)
        .map(({ start, rowStride }) => code.let("first", add(start, mul(row, rowStride)))),
    ),
  );
}

/** Loops over `count` elements in whole vectors, and then over the rest one by one. */
export function inVectors(
  code: Code,
  count: Expression,
  lanes: number,
  write: (index: Expression, lanes: number) => void,
): void {
  const whole = lanes === 1 ? count : code.let("whole", binary("and", count, -lanes));
  code.for("i", 0, whole, lanes, (index) => write(index, lanes));
  if (lanes > 1) code.for("i", whole, count, 1, (index) => write(index, 1));
}
