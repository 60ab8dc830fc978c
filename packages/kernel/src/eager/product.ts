// The one eager kernel behind matmul and the three convolutions:
//
//   result[batch, row, column] = sum over depth of a[batch, row, depth] * b[batch, depth, column]
//
// Batch, row and depth may each stand for several axes with any strides. The kernel turns them into tables of
// offsets, packs a panel of b, and sweeps register tiles down it. A product with one column has no panel. Its
// lanes run along the depth ("dots"), or across a batch that is consecutive in all three tensors ("channels").
import type { TensorType } from "@weft/core";
import type { Code } from "../loops/code.ts";
import { add, binary, cast, literal, load, mul, select, sub } from "../loops/expressions.ts";
import type { Buffer, Expression } from "../loops/program.ts";
import { fullTile, multiplyTile } from "../loops/tile.ts";
import { at, type Device, entries, entry, perDType, THREAD_WORK, unflatten, unitsPerTask } from "./family.ts";
import { type Axis, listAxes, writeOffsets } from "./offsets.ts";
import { dotProduct, laneProducts } from "./thin-products.ts";
import { inVectors } from "./walk.ts";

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

const ROUTINES = { tiles: 0, dots: 1, channels: 2 } as const;
const HEADER = [
  ...["units", "share", "rows", "depth", "columns", "columnStride", "startA", "startB", "startResult"],
  ...["blockRows", "blockColumns", "rowBlocks", "columnBlocks", "batchAxes", "rowAxes", "depthAxes"],
] as const;
const MAX_BLOCK_ROWS = 240;
const MAX_BLOCK_COLUMNS = 256;
const BLOCK_DEPTH = 256;
/** A shorter sum does not pay for adding up a vector's lanes. */
const LEAST_DOT = 8;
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

    writer.routine(code, ROUTINES.dots, () =>
      writer.call(code, "dots", (own) =>
        own.for("row", 0, rows, 1, (row) => {
          const start = own.let("start", add(startA, offset(rowsOfA, row)));
          const total = dotProduct(own, { element: dtype, lanes: tile.lanes }, given.depth, (k, lanes) => [
            load(at(a, add(start, k)), lanes),
            load(at(b, add(startB, k)), lanes),
          ]);
          own.store(at(result, add(startResult, offset(rowsOfResult, row))), total);
        }),
      ),
    );

    // Over no depth, one empty block writes the zeros.
    const endDepth = select(binary("eq", entry(0), ROUTINES.dots), 0, binary("max", given.depth, 1));
    code.for("firstDepth", 0, endDepth, BLOCK_DEPTH, (firstDepth) => {
      const depth = code.let("depth", binary("min", BLOCK_DEPTH, sub(given.depth, firstDepth)));
      tabulate(given.depthAxes, 2, [depthsOfA, depthsOfB], firstDepth, depth);
      const deposit = (own: Code, to: Expression, part: Expression): void => {
        const sum = own.declare("sum", part);
        own.if(binary("lt", 0, firstDepth), () =>
          own.assign(sum, add(sum, load(at(result, to), part.type.lanes))),
        );
        own.store(at(result, to), sum);
      };

      writer.routine(code, ROUTINES.channels, () =>
        writer.call(code, "channels", (own) =>
          own.for("row", 0, rows, 1, (row) =>
            inVectors(own, own.let("columns", sub(endColumn, firstColumn)), tile.lanes, (j, lanes) => {
              const column = own.let("column", add(firstColumn, j));
              const start = own.let("start", add(add(startA, offset(rowsOfA, row)), column));
              const part = laneProducts(own, { element: dtype, lanes }, depth, (k) => [
                load(at(a, add(start, offset(depthsOfA, k))), lanes),
                load(at(b, add(add(startB, column), offset(depthsOfB, k))), lanes),
              ]);
              deposit(own, add(add(startResult, offset(rowsOfResult, row)), column), part);
            }),
          ),
        ),
      );

      const endOfTiles = select(binary("eq", entry(0), ROUTINES.tiles), endColumn, firstColumn);
      code.for("column", firstColumn, endOfTiles, width, (column) => {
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
            inVectors(code, columns, tile.lanes, (j, lanes) =>
              deposit(code, add(to, j), load(at(sums, add(mul(i, width), j)), lanes)),
            );
          });
        });
      });
    });
  });
});

export function multiply<Tensor extends TensorType>(
  device: Device<Tensor>,
  product: Product,
  a: Tensor,
  b: Tensor,
  result: Tensor,
): void {
  const { starts, batch, rows, depth, columns } = product;
  const isConsecutive = (axes: readonly Axis[]): boolean =>
    axes.length === 1 && axes[0].every((number, i) => (i === 0 ? number > 1 : number === 1));
  if (columns[0] === 1 && isConsecutive(batch)) {
    launch(device, "channels", { ...product, batch: [], columns: [batch[0][0], 1] }, a, b, result);
  } else if (!isConsecutive(depth) || depth[0][0] < LEAST_DOT) launch(device, "tiles", product, a, b, result);
  else if (columns[0] === 1) launch(device, "dots", product, a, b, result);
  else if (rows.every(([size]) => size === 1)) {
    const mirrored: Product = {
      starts: [starts[1], starts[0], starts[2]],
      batch: batch.map(([size, ofA, ofB, ofResult]) => [size, ofB, ofA, ofResult]),
      rows: [[...columns, 1]],
      depth,
      columns: [1, 0],
    };
    launch(device, "dots", mirrored, b, a, result);
  } else launch(device, "tiles", product, a, b, result);
}

function launch<Tensor extends TensorType>(
  device: Device<Tensor>,
  routine: keyof typeof ROUTINES,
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
  const area =
    routine === "tiles" ? Math.max(rows, tile.rows) * Math.max(columns, width) * COST : rows * columns;
  const work = batches * area * Math.max(1, depth);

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

  const table = [ROUTINES[routine], units, unitsPerTask(units, work), rows, depth, columns, columnStride];
  table.push(...product.starts, blockRows, blockColumns, rowBlocks, columnBlocks);
  const lists = [listAxes(product.batch, 3), listAxes(product.rows, 2), listAxes(product.depth, 2)];
  let listed = 1 + HEADER.length;
  for (const list of lists) {
    table.push(listed);
    listed += list.length;
  }
  device.run(family(result.dtype), table.concat(...lists), [a, b], result);
}
