// Eager ops that only move elements. All are strided copies, and one family serves every dtype.
import { bytesOf, type LayoutOperation, type Shape, sizeOf, stridesOf, type TensorType } from "@weft/core";
import { add, binary, cast, literal, load, mul, splat } from "../loops/expressions.ts";
import type { Expression } from "../loops/program.ts";
import { lanesOf } from "../loops/tile.ts";
import { broadcastView } from "./elementwise.ts";
import { at, type Device, type Family } from "./family.ts";
import { eachRow, inVectors, type View, walk, walkTable } from "./walk.ts";

/** A copying routine is numbered by the bytes of an element. */
const CARRIERS = ["uint8", "uint32", "float64"] as const;
/** A routine that writes zeros is numbered by this plus the bytes. */
const ZERO = 16;
const IOTA = 32;
const TENSORS = 2;

const LAYOUT: Family = {
  name: "layout",
  write: (writer) =>
    walk(writer, TENSORS, (outer, block) => {
      const { columns, tensors } = block;
      // Zeros and counting walk only one row.
      const [{ start }] = tensors;
      const routine = (number: number, name: string, write: Parameters<typeof writer.call>[2]): void =>
        writer.routine(outer, number, () => writer.call(outer, name, write));
      for (const dtype of CARRIERS) {
        const [source, result] = [writer.operand(0, dtype), writer.result(dtype)];
        const [resultStep, sourceStep] = tensors.map(({ columnStride }) => columnStride);
        const hasSteps = (step: number): Expression =>
          binary("and", binary("eq", resultStep, 1), binary("eq", sourceStep, step));
        routine(bytesOf(dtype), `copy ${dtype}`, (code) =>
          eachRow(code, block, TENSORS, ([to, from]) => {
            const fill = (): void =>
              inVectors(code, columns, lanesOf(dtype, writer.target), (i, lanes) =>
                code.store(at(result, add(to, i)), splat(load(at(source, from)), lanes)),
              );
            const step = (): void =>
              code.for("i", 0, columns, 1, (i) =>
                code.store(
                  at(result, add(to, mul(i, resultStep))),
                  load(at(source, add(from, mul(i, sourceStep)))),
                ),
              );
            code.if(
              binary("and", hasSteps(1), binary("lt", 4, columns)),
              () => code.add({ kind: "copy", to: at(result, to), from: at(source, from), count: columns }),
              () => code.if(hasSteps(0), fill, step),
            );
          }),
        );
        routine(ZERO + bytesOf(dtype), `zero ${dtype}`, (code) =>
          inVectors(code, columns, lanesOf(dtype, writer.target), (i, lanes) =>
            code.store(at(result, add(start, i)), literal(0, { element: dtype, lanes })),
          ),
        );
      }
      routine(IOTA, "iota", (code) =>
        code.for("i", start, add(start, columns), 1, (i) =>
          code.store(at(writer.result("int32"), i), cast(i, "int32")),
        ),
      );
    }),
};

const FLAT: View = { start: 0, strides: [1] };

export function wholeView(shape: Shape): View {
  return { start: 0, strides: stridesOf(shape) };
}

/** Copies the elements of a shape from one view to another. */
export function copyView<Tensor extends TensorType>(
  device: Device<Tensor>,
  shape: Shape,
  source: Tensor,
  from: View,
  result: Tensor,
  to = wholeView(shape),
): void {
  if (sizeOf(shape) === 0) return;
  device.run(LAYOUT, walkTable(bytesOf(result.dtype), TENSORS, shape, [to, from], 1), [source], result);
}

export function copy<Tensor extends TensorType>(
  device: Device<Tensor>,
  source: Tensor,
  result: Tensor,
): void {
  copyView(device, [sizeOf(result.shape)], source, FLAT, result, FLAT);
}

export function zero<Tensor extends TensorType>(device: Device<Tensor>, result: Tensor): void {
  const size = sizeOf(result.shape);
  if (size > 0)
    device.run(LAYOUT, walkTable(ZERO + bytesOf(result.dtype), TENSORS, [size], [FLAT], 1), [], result);
}

export function iota<Tensor extends TensorType>(device: Device<Tensor>, result: Tensor): void {
  device.run(LAYOUT, walkTable(IOTA, TENSORS, result.shape, [FLAT], 1), [], result);
}

/** The elements of a tensor at `start + i * step` on each axis. */
export function windowView(shape: Shape, start: readonly number[], step?: readonly number[]): View {
  const strides = stridesOf(shape);
  return {
    start: strides.reduce((sum, stride, axis) => sum + stride * start[axis], 0),
    strides: step ? strides.map((stride, axis) => stride * step[axis]) : strides,
  };
}

export function rearrange<Tensor extends TensorType>(
  device: Device<Tensor>,
  operation: Exclude<LayoutOperation, { op: "resize" | "length" }>,
  inputs: readonly Tensor[],
  result: Tensor,
): void {
  const [x] = inputs;
  const { shape } = result;
  switch (operation.op) {
    case "reshape":
      return copy(device, x, result);
    case "broadcast":
      return copyView(device, shape, x, broadcastView(x.shape, shape), result);
    case "transpose": {
      const strides = stridesOf(x.shape);
      return copyView(
        device,
        shape,
        x,
        { start: 0, strides: operation.perm.map((axis) => strides[axis]) },
        result,
      );
    }
    case "slice":
      return copyView(device, shape, x, windowView(x.shape, operation.start, operation.step), result);
    case "pad":
      copyView(device, shape, inputs[1], broadcastView([], shape), result);
      return copyView(
        device,
        x.shape,
        x,
        wholeView(x.shape),
        result,
        windowView(shape, operation.start, operation.step),
      );
    case "concat": {
      const strides = stridesOf(shape);
      let start = 0;
      for (const input of inputs) {
        copyView(device, input.shape, input, wholeView(input.shape), result, { start, strides });
        start += input.shape[operation.axis] * strides[operation.axis];
      }
    }
  }
}
