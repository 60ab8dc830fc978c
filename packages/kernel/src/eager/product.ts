// The one eager kernel behind matmul and the three convolutions:
//
//   result[batch, row, column] = sum over depth of a[batch, row, depth] * b[batch, depth, column]
//
// Batch, row and depth may each stand for several axes with any strides. The kernel turns them into tables of
// offsets, packs a panel of b, and sweeps register tiles down it.
import type { TensorType } from "@weft/core";
import type { Code } from "../loops/code.ts";
import { add, binary, cast, div, literal, load, mul, sub } from "../loops/expressions.ts";
import type { Buffer, Expression } from "../loops/program.ts";
import { fullTile, multiplyTile } from "../loops/tile.ts";
import {
  at,
  type Device,
  entries,
  entry,
  type FamilyWriter,
  perDType,
  THREAD_WORK,
  unflatten,
  unitsPerTask,
} from "./family.ts";
import { inVectors } from "./walk.ts";

/** An axis's size, and then its stride in each of the tensors that have it. */
export type Axis = readonly [size: number, ...strides: number[]];

export interface Product {
  /** Where a, b and the result start. */
  readonly starts: readonly [number, number, number];
  /** With strides in a, b and the result. */
  readonly batch: readonly Axis[];
  /** With strides in a and the result. */
  readonly rows: readonly Axis[];
  /** With strides in a and b. */
  readonly depth: readonly Axis[];
  /** Its size, and its stride in b. The result's columns are consecutive. */
  readonly columns: Axis;
}

const HEADER = [
  ...["units", "share", "rows", "depth", "columns", "columnStride", "startA", "startB", "startResult"],
  ...["blockRows", "blockColumns", "rowBlocks", "columnBlocks", "batchAxes", "rowAxes", "depthAxes"],
] as const;
const MAX_BLOCK_ROWS = 240;
const MAX_BLOCK_COLUMNS = 256;
const BLOCK_DEPTH = 256;
/** A multiply-add in a tile, beside an elementwise addition. */
const COST = 1 / 8;

const family = perDType("products", (writer, dtype) => {
  const given = entries(writer.main, 1, HEADER);
  const tile = fullTile(dtype, writer.target);
  const width = tile.vectors * tile.lanes;
  const [a, b, result] = [writer.operand(0, dtype), writer.operand(1, dtype), writer.result(dtype)];
  const offsets = (name: string, length: number): Buffer => writer.scratch(name, "int32", length);
  const batchOffsets = offsets("batchOffset", 1);
  const [rowsOfA, rowsOfResult] = ["rowsOfA", "rowsOfResult"].map((name) => offsets(name, MAX_BLOCK_ROWS));
  const [depthsOfA, depthsOfB] = ["depthsOfA", "depthsOfB"].map((name) => offsets(name, BLOCK_DEPTH));
  const panel = writer.scratch("panel", dtype, BLOCK_DEPTH * width);
  const sums = writer.scratch("sums", dtype, tile.rows * width);
  const offset = (table: Buffer, position: Expression): Expression =>
    cast(load(at(table, position)), "index");

  writer.launch("product", given.units, given.share, (code, unit) => {
    const [batch, columnBlock, rowBlock] = unflatten(code, unit, [given.columnBlocks, given.rowBlocks]);
    const firstRow = code.let("firstRow", mul(rowBlock, given.blockRows));
    const rows = code.let("rows", binary("min", given.blockRows, sub(given.rows, firstRow)));
    const firstColumn = code.let("firstColumn", mul(columnBlock, given.blockColumns));
    const endColumn = code.let(
      "endColumn",
      binary("min", add(firstColumn, given.blockColumns), given.columns),
    );
    const tabulate = (
      axes: Expression,
      tensors: number,
      tables: readonly Buffer[],
      first: Expression,
      count: Expression,
    ): void =>
      tables.forEach((table, tensor) =>
        writeOffsets(writer, code, { axes, tensors, tensor, table, first, count }),
      );
    const [startA, startB, startResult] = [given.startA, given.startB, given.startResult].map(
      (start, tensor) => {
        writeOffsets(writer, code, {
          axes: given.batchAxes,
          tensors: 3,
          tensor,
          table: batchOffsets,
          first: batch,
          count: literal(1),
        });
        return code.let("start", add(start, offset(batchOffsets, literal(0))));
      },
    );
    tabulate(given.rowAxes, 2, [rowsOfA, rowsOfResult], firstRow, rows);

    // Over no depth, one empty block writes the zeros.
    code.for("firstDepth", 0, binary("max", given.depth, 1), BLOCK_DEPTH, (firstDepth) => {
      const depth = code.let("depth", binary("min", BLOCK_DEPTH, sub(given.depth, firstDepth)));
      tabulate(given.depthAxes, 2, [depthsOfA, depthsOfB], firstDepth, depth);
      code.for("column", firstColumn, endColumn, width, (column) => {
        const columns = code.let("columns", binary("min", width, sub(endColumn, column)));
        const isWhole = code.let("isWhole", binary("eq", columns, width));
        const eachVector = (write: (first: number, vector: number) => void): void => {
          for (let vector = 0; vector < tile.vectors; vector++) write(vector * tile.lanes, vector);
        };

        writer.call(code, "pack", (own) =>
          own.for("k", 0, depth, 1, (k) => {
            const from = own.let(
              "from",
              add(add(startB, offset(depthsOfB, k)), mul(column, given.columnStride)),
            );
            const to = own.let("to", mul(k, width));
            own.if(
              binary("and", isWhole, binary("eq", given.columnStride, 1)),
              () =>
                eachVector((first) =>
                  own.store(at(panel, add(to, first)), load(at(b, add(from, first)), tile.lanes)),
                ),
              () => {
                eachVector((first) =>
                  own.store(at(panel, add(to, first)), literal(0, { element: dtype, lanes: tile.lanes })),
                );
                own.for("j", 0, columns, 1, (j) =>
                  own.store(at(panel, add(to, j)), load(at(b, add(from, mul(j, given.columnStride))))),
                );
              },
            );
          }),
        );

        code.for("row", 0, rows, tile.rows, (row) => {
          writer.call(code, "tile", (own) => {
            // A tile that hangs over the end repeats the last row.
            const starts = Array.from({ length: tile.rows }, (_, i) =>
              own.let("start", add(startA, offset(rowsOfA, binary("min", add(row, i), sub(rows, 1))))),
            );
            const totals = multiplyTile(own, dtype, tile, (addProduct) =>
              own.for("k", 0, depth, 1, (k) => {
                const step = own.let("step", offset(depthsOfA, k));
                addProduct(
                  (i) => load(at(a, add(starts[i], step))),
                  (vector) => load(at(panel, add(mul(k, width), vector * tile.lanes)), tile.lanes),
                );
              }),
            );
            totals.forEach((line, i) =>
              eachVector((first, vector) => own.store(at(sums, i * width + first), line[vector])),
            );
          });
          code.for("i", 0, binary("min", tile.rows, sub(rows, row)), 1, (i) => {
            const to = code.let("to", add(add(startResult, offset(rowsOfResult, add(row, i))), column));
            const deposit = (j: Expression, lanes: number): void => {
              const sum = code.declare("sum", load(at(sums, add(mul(i, width), j)), lanes));
              code.if(binary("lt", 0, firstDepth), () =>
                code.assign(sum, add(sum, load(at(result, add(to, j)), lanes))),
              );
              code.store(at(result, add(to, j)), sum);
            };
            inVectors(code, columns, tile.lanes, deposit);
          });
        });
      });
    });
  });
});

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
function writeOffsets(writer: FamilyWriter, outer: Code, offsets: Offsets): void {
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
function listAxes(axes: readonly Axis[], tensors: number): number[] {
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

export function multiply<Tensor extends TensorType>(
  device: Device<Tensor>,
  product: Product,
  a: Tensor,
  b: Tensor,
  result: Tensor,
): void {
  const [batches, rows, depth] = [product.batch, product.rows, product.depth].map((axes) =>
    axes.reduce((count, axis) => count * axis[0], 1),
  );
  const [columns, columnStride] = product.columns;
  if (batches * rows * columns === 0) return;
  const tile = fullTile(result.dtype, device.target);
  const width = tile.vectors * tile.lanes;
  const work = batches * Math.max(rows, tile.rows) * Math.max(columns, width) * Math.max(1, depth) * COST;

  // Blocks shrink until each thread has a few. Narrower ones cost less than shorter ones, which pack b again.
  let blockRows = Math.floor(MAX_BLOCK_ROWS / tile.rows) * tile.rows;
  let blockColumns = MAX_BLOCK_COLUMNS;
  const unitsOf = (): number => batches * Math.ceil(rows / blockRows) * Math.ceil(columns / blockColumns);
  const wanted = Math.min(4 * device.target.threads, work / THREAD_WORK);
  while (unitsOf() < wanted && blockColumns > width) blockColumns /= 2;
  while (unitsOf() < wanted / 2 && blockRows > 4 * tile.rows)
    blockRows = Math.ceil(blockRows / 2 / tile.rows) * tile.rows;
  const [rowBlocks, columnBlocks, units] = [
    Math.ceil(rows / blockRows),
    Math.ceil(columns / blockColumns),
    unitsOf(),
  ];

  const table = [0, units, unitsPerTask(units, work), rows, depth, columns, columnStride, ...product.starts];
  table.push(blockRows, blockColumns, rowBlocks, columnBlocks);
  const lists = [listAxes(product.batch, 3), listAxes(product.rows, 2), listAxes(product.depth, 2)];
  let listed = 1 + HEADER.length;
  for (const list of lists) {
    table.push(listed);
    listed += list.length;
  }
  device.run(family(result.dtype), table.concat(...lists), [a, b], result);
}
