// Eager elementwise ops. Each dtype has a family for the cheap ones; each float has one for the transcendentals.
import {
  BINARY_OPS,
  type BinaryOp,
  COMPARE_OPS,
  type DType,
  DTYPES,
  type ElementwiseOperation,
  isFloat,
  type Shape,
  type TensorType,
  UNARY_OPS,
} from "@weft/core";
import type { Code } from "../loops/code.ts";
import { add, binary, cast, literal, load, mul, select, splat } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import { lanesOf } from "../loops/tile.ts";
import { expandMath, isTranscendental } from "../math/index.ts";
import { at, type Device, type FamilyWriter, perDType } from "./family.ts";
import { type Block, eachRow, inVectors, type View, walk, walkTable } from "./walk.ts";

/** A dtype stands for the cast to it. */
const ROUTINES = [...UNARY_OPS, ...BINARY_OPS, ...COMPARE_OPS, "select", ...DTYPES] as const;
type Routine = (typeof ROUTINES)[number];
const NUMBERS = new Map(ROUTINES.map((routine, number) => [routine, number]));

const BITWISE: readonly Routine[] = ["not", "and", "or", "xor"];
const FOR_INTEGERS: readonly Routine[] = [...BITWISE, "shl", "shr"];
const FOR_FLOATS: readonly Routine[] = ["floor", "sqrt"];
/** The result and three operands. */
const TENSORS = 4;
const TRANSCENDENTAL_COST = 8;

const arithmetic = perDType("arithmetic", (writer, dtype) => writeFamily(writer, dtype, false));
const transcendental = perDType("maths", (writer, dtype) => writeFamily(writer, dtype, true));

export function elementwise<Tensor extends TensorType>(
  device: Device<Tensor>,
  operation: Exclude<ElementwiseOperation, { op: "bitcast" }>,
  inputs: readonly Tensor[],
  result: Tensor,
): void {
  const routine = operation.op === "cast" ? operation.dtype : operation.op;
  const { dtype } = inputs[inputs.length - 1];
  const { shape } = result;
  const isCostly = isFloat(dtype) && isTranscendental(routine);
  const views = [broadcastView(shape, shape)];
  for (let i = 0; i < inputs.length; i++) views.push(broadcastView(inputs[i].shape, shape));
  const table = walkTable(
    NUMBERS.get(routine) ?? -1,
    TENSORS,
    shape,
    views,
    isCostly ? TRANSCENDENTAL_COST : 1,
  );
  device.run(isCostly ? transcendental(dtype) : arithmetic(dtype), table, inputs, result);
}

/** A tensor as it is seen when it is stretched to a shape. */
export function broadcastView(from: Shape, to: Shape): View {
  const strides = new Array<number>(to.length);
  for (let axis = to.length - 1, own = from.length - 1, stride = 1; axis >= 0; axis--, own--) {
    const size = own >= 0 ? from[own] : 1;
    strides[axis] = size === 1 ? 0 : stride;
    stride *= size;
  }
  return { start: 0, strides };
}

function isAmong<Name extends Routine>(names: readonly Name[], routine: Routine): routine is Name {
  return (names as readonly Routine[]).includes(routine);
}

function takes(routine: Routine, dtype: DType): boolean {
  if (isAmong([...DTYPES, ...COMPARE_OPS, "select"], routine)) return routine !== dtype;
  if (dtype === "bool") return BITWISE.includes(routine);
  if (isFloat(dtype)) return !FOR_INTEGERS.includes(routine);
  return routine === "pow" || !(FOR_FLOATS.includes(routine) || isTranscendental(routine));
}

function writeFamily(writer: FamilyWriter, dtype: DType, isCostly: boolean): void {
  walk(writer, TENSORS, (code, block) =>
    ROUTINES.forEach((routine, number) => {
      if (!takes(routine, dtype) || isCostly !== (isFloat(dtype) && isTranscendental(routine))) return;
      writer.routine(code, number, () =>
        writer.call(code, routine, (own) => writeRoutine(writer, own, block, routine, dtype)),
      );
    }),
  );
}

function writeRoutine(writer: FamilyWriter, code: Code, block: Block, routine: Routine, dtype: DType): void {
  const isBinary = isAmong([...BINARY_OPS, ...COMPARE_OPS], routine);
  const dtypes: DType[] = routine === "select" ? ["bool", dtype, dtype] : isBinary ? [dtype, dtype] : [dtype];
  const resultDType = isAmong(DTYPES, routine) ? routine : isAmong(COMPARE_OPS, routine) ? "bool" : dtype;
  const compute = (operands: Expression[]): Expression => {
    if (routine === "select") return select(operands[0], operands[1], operands[2]);
    return isAmong(DTYPES, routine) ? cast(operands[0], routine) : expandMath(code, routine, operands);
  };
  // What has no vector instructions would only take longer to compile.
  const slow: BinaryOp[] = isFloat(dtype) ? ["rem"] : ["div", "rem", "pow"];
  const isScalar = isAmong(slow, routine) || (dtype === "float64" && isTranscendental(routine));
  const width = isScalar ? 1 : Math.min(lanesOf(dtype, writer.target), lanesOf(resultDType, writer.target));

  eachRow(code, block, 1 + dtypes.length, ([resultStart, ...starts]) =>
    inVectors(code, block.columns, width, (index, lanes) => {
      const operands = dtypes.map((own, position) => {
        const buffer = writer.operand(position, own);
        // Along a row, an operand is consecutive or else stretched.
        const { columnStride } = block.tensors[position + 1];
        const consecutive = load(at(buffer, add(starts[position], index)), lanes);
        if (dtypes.length === 1) return code.let("x", consecutive);
        if (lanes === 1)
          return code.let("x", load(at(buffer, add(starts[position], mul(index, columnStride)))));
        const value = code.declare("x", literal(0, consecutive.type));
        code.if(
          binary("lt", 0, columnStride),
          () => code.assign(value, consecutive),
          () => code.assign(value, splat(load(at(buffer, starts[position])), lanes)),
        );
        return value;
      });
      code.store(at(writer.result(resultDType), add(resultStart, index)), compute(operands));
    }),
  );
}
