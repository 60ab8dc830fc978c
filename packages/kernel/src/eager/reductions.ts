// Eager reductions and running results, over a tensor seen as [outer, length, inner].
//
// A reduction goes in passes, each of which shortens the axis by reducing chunks of it. That keeps a long
// float32 sum accurate, and spreads it over threads in an order that does not depend on how many there are.
import { type DType, type PureOperation, type Reducer, sizeOf, type TensorType } from "@weft/core";
import type { Code } from "../loops/code.ts";
import { add, binary, cast, fold, literal, load, mul, select, sub } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import { lanesOf } from "../loops/tile.ts";
import { COMBINE, identityOf } from "../terms/reductions.ts";
import {
  at,
  ceilDiv,
  type Device,
  entries,
  type FamilyWriter,
  perDType,
  unflatten,
  unitsPerTask,
} from "./family.ts";
import { inVectors } from "./walk.ts";

const REDUCERS = ["sum", "prod", "min", "max"] as const;
const HEADER = ["units", "share", "length", "inner", "chunks", "chunk", "reverse"] as const;
/** Each accumulator of a pass takes in at most about 128 elements. */
const ROW_CHUNK = 2048;
const COLUMN_CHUNK = 128;
const BLOCK_COLUMNS = 512;
const ACCUMULATORS = 4;

/** One unit of work: `rows` rows of `columns` elements, with `stride` between the rows. */
interface Strip {
  readonly from: Expression;
  readonly to: Expression;
  readonly rows: Expression;
  readonly columns: Expression;
  readonly stride: Expression;
}

const family = perDType("reductions", (writer, dtype) => {
  const { units, share, length, inner, chunks, chunk, reverse } = entries(writer.main, 1, HEADER);
  const totals = writer.scratch("totals", widened(dtype), BLOCK_COLUMNS);
  const blocks = writer.main.let("blocks", ceilDiv(inner, BLOCK_COLUMNS));
  writer.launch("strips", units, share, (code, unit) => {
    const [outer, part, block] = unflatten(code, unit, [chunks, blocks]);
    const row = code.let("row", mul(part, chunk));
    const column = code.let("column", mul(block, BLOCK_COLUMNS));
    const strip: Strip = {
      from: code.let("from", add(mul(add(mul(outer, length), row), inner), column)),
      to: code.let("to", add(mul(add(mul(outer, chunks), part), inner), column)),
      rows: code.let("rows", binary("min", chunk, sub(length, row))),
      columns: code.let("columns", binary("min", BLOCK_COLUMNS, sub(inner, column))),
      stride: inner,
    };
    REDUCERS.forEach((reducer, number) => {
      if (dtype === "bool" && (reducer === "sum" || reducer === "prod")) return;
      writer.routine(code, number, () =>
        code.if(
          binary("eq", inner, 1),
          () => writer.call(code, `${reducer} row`, (own) => reduceRow(writer, own, dtype, reducer, strip)),
          () =>
            writer.call(code, `${reducer} columns`, (own) =>
              reduceColumns(writer, own, dtype, reducer, strip),
            ),
        ),
      );
      writer.routine(code, REDUCERS.length + number, () =>
        writer.call(code, `running ${reducer}`, (own) => {
          const { from, rows, columns, stride } = strip;
          own.for("step", 0, rows, 1, (step) => {
            const position = select(binary("eq", reverse, 1), sub(sub(rows, 1), step), step);
            const start = own.let("start", add(from, mul(position, stride)));
            own.for("i", 0, columns, 1, (i) => {
              const total = own.declare(
                "total",
                cast(load(at(writer.operand(0, dtype), add(start, i))), totals.dtype),
              );
              own.if(binary("lt", 0, step), () =>
                own.assign(total, binary(COMBINE[reducer], load(at(totals, i)), total)),
              );
              own.store(at(totals, i), total);
              own.store(at(writer.result(dtype), add(start, i)), cast(total, dtype));
            });
          });
        }),
      );
    });
  });
});

/** A running result has no chunks to keep it accurate, so it is kept in float64. */
function widened(dtype: DType): DType {
  return dtype === "float32" ? "float64" : dtype;
}

function reduceRow(
  writer: FamilyWriter,
  code: Code,
  dtype: DType,
  reducer: Reducer,
  { from, to, rows }: Strip,
): void {
  const lanes = lanesOf(dtype, writer.target);
  const combine = (a: Expression, b: Expression): Expression => binary(COMBINE[reducer], a, b);
  const read = (index: Expression, width: number): Expression =>
    load(at(writer.operand(0, dtype), add(from, index)), width);
  const identity = literal(identityOf(reducer, dtype), { element: dtype, lanes });
  const totals = Array.from({ length: ACCUMULATORS }, () => code.declare("total", identity));
  const [unrolled, whole] = [ACCUMULATORS * lanes, lanes].map((step) =>
    code.let("end", binary("and", rows, -step)),
  );
  code.for("i", 0, unrolled, ACCUMULATORS * lanes, (i) =>
    totals.forEach((total, k) => code.assign(total, combine(total, read(add(i, k * lanes), lanes)))),
  );
  code.for("i", unrolled, whole, lanes, (i) => code.assign(totals[0], combine(totals[0], read(i, lanes))));
  const total = code.declare("total", fold(reducer, totals.slice(1).reduce(combine, totals[0])));
  code.for("i", whole, rows, 1, (i) => code.assign(total, combine(total, read(i, 1))));
  code.store(at(writer.result(dtype), to), total);
}

function reduceColumns(writer: FamilyWriter, code: Code, dtype: DType, reducer: Reducer, strip: Strip): void {
  const { from, to, rows, columns, stride } = strip;
  const result = writer.result(dtype);
  const width = lanesOf(dtype, writer.target);
  inVectors(code, columns, width, (i, lanes) =>
    code.store(at(result, add(to, i)), literal(identityOf(reducer, dtype), { element: dtype, lanes })),
  );
  code.for("row", 0, rows, 1, (row) => {
    const start = code.let("start", add(from, mul(row, stride)));
    inVectors(code, columns, width, (i, lanes) => {
      const next = load(at(writer.operand(0, dtype), add(start, i)), lanes);
      code.store(at(result, add(to, i)), binary(COMBINE[reducer], load(at(result, add(to, i)), lanes), next));
    });
  });
}

function table(
  routine: number,
  outer: number,
  length: number,
  inner: number,
  chunk: number,
  reverse = false,
): number[] {
  const chunks = Math.max(1, Math.ceil(length / chunk));
  const units = outer * chunks * Math.ceil(inner / BLOCK_COLUMNS);
  return [
    routine,
    units,
    unitsPerTask(units, outer * length * inner),
    length,
    inner,
    chunks,
    chunk,
    Number(reverse),
  ];
}

export function reduce<Tensor extends TensorType>(
  device: Device<Tensor>,
  { reducer, axes }: Extract<PureOperation, { op: "reduce" }>,
  x: Tensor,
  result: Tensor,
): void {
  const { dtype, shape } = x;
  const resultSize = sizeOf(result.shape);
  let size = sizeOf(shape);
  let source = x;
  const pass = (outer: number, length: number, inner: number): number => {
    const chunk = inner === 1 ? ROW_CHUNK : COLUMN_CHUNK;
    const left = Math.max(1, Math.ceil(length / chunk));
    size = outer * left * inner;
    const next = size === resultSize ? result : device.allocate({ dtype, shape: [size] });
    device.run(family(dtype), table(REDUCERS.indexOf(reducer), outer, length, inner, chunk), [source], next);
    if (source !== x) device.release(source);
    source = next;
    return left;
  };
  // With no elements, or one for each result.
  if (size <= resultSize) {
    pass(1, size / resultSize, resultSize);
    return;
  }
  for (let axis = shape.length - 1, inner = 1; axis >= 0;) {
    let length = 1;
    while (axis >= 0 && (axes.includes(axis) || shape[axis] === 1)) length *= shape[axis--];
    while (length > 1) length = pass(size / length / inner, length, inner);
    if (axis >= 0) inner *= shape[axis--];
  }
}

export function cumulate<Tensor extends TensorType>(
  device: Device<Tensor>,
  { reducer, axis, reverse }: Extract<PureOperation, { op: "cumulate" }>,
  x: Tensor,
  result: Tensor,
): void {
  const [outer, length, inner] = [
    sizeOf(x.shape.slice(0, axis)),
    x.shape[axis],
    sizeOf(x.shape.slice(axis + 1)),
  ];
  const routine = REDUCERS.length + REDUCERS.indexOf(reducer);
  device.run(family(x.dtype), table(routine, outer, length, inner, length, reverse), [x], result);
}
