// Eager gather, scatter and argsort. For the first two, x is seen as [batch, outer, length, inner], the
// indices as [batch, picks], and the picked elements as [batch, outer, picks, inner].
import {
  type DType,
  type Indexing,
  isNamed,
  type PureOperation,
  sizeOf,
  type TensorType,
} from "@weft/core/internal";
import type { Code } from "../loops/code.ts";
import { add, binary, cast, load, mul, sub, unary } from "../loops/expressions.ts";
import type { Address, Expression } from "../loops/program.ts";
import { lanesOf } from "../loops/tile.ts";
import {
  at,
  type Device,
  entries,
  type FamilyWriter,
  perDType,
  TASK_WORK,
  unflatten,
  unitsPerTask,
} from "./family.ts";
import { copy } from "./layout.ts";
import { sortRow } from "./sort.ts";
import { inVectors } from "./walk.ts";

const ROUTINES = { gather: 0, set: 1, add: 2, argsort: 3 } as const;
const HEADER = ["units", "share", "count", "outer", "length", "inner", "picks", "chunks", "chunk"] as const;

const family = perDType("indexing", (writer, dtype) => {
  const { main } = writer;
  for (const name of ["gather", "set", "add"] as const) {
    if (name !== "add" || dtype !== "bool")
      writer.routine(main, ROUTINES[name], () => writePicks(writer, dtype, name));
  }
  if (isNamed("op:argsort import:loadFunction")) writeSorting(writer, dtype);
});

function writeSorting(writer: FamilyWriter, dtype: DType): void {
  const { main } = writer;
  writer.routine(main, ROUTINES.argsort, () => {
    const { units, share, length, descending } = entries(main, 1, ["units", "share", "length", "descending"]);
    writer.launch("argsort", units, share, (code, row) => {
      const start = code.let("start", mul(row, length));
      sortRow(code, {
        key: (position) => load(at(writer.operand(0, dtype), add(start, position))),
        length,
        descending: code.let("isDescending", binary("eq", descending, 1)),
        positions: at(writer.result("int32"), start),
        spare: at(writer.spare("int32"), start),
      });
    });
  });
}

/** The first operand is what is read from: x for a gather, the updates for a scatter. */
function writePicks(writer: FamilyWriter, dtype: DType, name: "gather" | "set" | "add"): void {
  const { main } = writer;
  const { units, share, count, outer, length, inner, picks, chunks, chunk } = entries(main, 1, HEADER);
  const [source, indices, result] = [
    writer.operand(0, dtype),
    writer.operand(1, "int32"),
    writer.result(dtype),
  ];
  const indexAt = (code: Code, position: Expression): Expression =>
    code.let("index", cast(load(at(indices, position)), "index"));
  main.for("i", 0, count, 1, (i) => {
    const index = indexAt(main, i);
    main.if(unary("not", binary("and", binary("le", 0, index), binary("lt", index, length))), () =>
      main.add({
        kind: "fault",
        node: { op: name === "gather" ? name : "scatter" },
        fault: "index",
        a: index,
        b: length,
      }),
    );
  });
  writer.launch(name, units, share, (code, unit) => {
    const [slab, part] = unflatten(code, unit, [chunks]);
    const firstIndex = code.let("firstIndex", mul(binary("div", slab, outer), picks));
    const first = code.let("first", mul(part, chunk));
    code.for("pick", first, add(first, binary("min", chunk, sub(picks, first))), 1, (pick) => {
      const inWhole = code.let(
        "inWhole",
        mul(add(mul(slab, length), indexAt(code, add(firstIndex, pick))), inner),
      );
      const inPicked = code.let("inPicked", mul(add(mul(slab, picks), pick), inner));
      const [from, to] = name === "gather" ? [inWhole, inPicked] : [inPicked, inWhole];
      inVectors(code, inner, lanesOf(dtype, writer.target), (i, lanes) => {
        const place: Address = at(result, add(to, i));
        const value = load(at(source, add(from, i)), lanes);
        code.store(place, name === "add" ? add(load(place, lanes), value) : value);
      });
    });
  });
}

function table(
  routine: number,
  { axis, batchDims }: Indexing,
  { shape }: TensorType,
  indices: TensorType,
): number[] {
  const slabs = sizeOf(shape.slice(0, axis));
  const outer = sizeOf(shape.slice(batchDims, axis));
  const inner = sizeOf(shape.slice(axis + 1));
  const picks = sizeOf(indices.shape.slice(batchDims));
  // The updates of one slab may hit the same element, so they stay in order on one thread.
  const chunk = routine === ROUTINES.gather ? Math.ceil(TASK_WORK / Math.max(1, inner)) : Math.max(1, picks);
  const chunks = Math.ceil(picks / chunk);
  const units = inner === 0 ? 0 : slabs * chunks;
  const share = Math.max(1, unitsPerTask(units, slabs * picks * inner));
  return [routine, units, share, sizeOf(indices.shape), outer, shape[axis], inner, picks, chunks, chunk];
}

export function gather<Tensor extends TensorType>(
  device: Device<Tensor>,
  indexing: Indexing,
  inputs: readonly Tensor[],
  result: Tensor,
): void {
  device.run(family(result.dtype), table(ROUTINES.gather, indexing, inputs[0], inputs[1]), inputs, result);
}

export function scatter<Tensor extends TensorType>(
  device: Device<Tensor>,
  operation: Extract<PureOperation, { op: "scatter" }>,
  [x, indices, updates]: readonly Tensor[],
  result: Tensor,
): void {
  copy(device, x, result);
  device.run(
    family(x.dtype),
    table(ROUTINES[operation.combine], operation, x, indices),
    [updates, indices],
    result,
  );
}

export function argsort<Tensor extends TensorType>(
  device: Device<Tensor>,
  descending: boolean,
  x: Tensor,
  result: Tensor,
): void {
  const size = sizeOf(x.shape);
  const length = x.shape[x.shape.length - 1];
  const rows = size / length;
  const share = unitsPerTask(rows, 8 * size * Math.log2(length));
  const spare = device.allocate(result);
  device.run(
    family(x.dtype),
    [ROUTINES.argsort, rows, share, length, Number(descending)],
    [x],
    result,
    spare,
  );
  device.release(spare);
}
