// The TensorFlow.js backend: it keeps each tensor's cell, and moves elements in and out.
import * as tf from "@tensorflow/tfjs-core";
import {
  ArgumentError,
  ARRAY_CLASS,
  type DType,
  formatShape,
  type HostArray,
  ShapeError,
  sizeOf,
} from "@weft/core";
import type { Tensor } from "@weft/tensor";
import { constant, outsideTrace, refuse } from "@weft/tensor/internal";
import { Cell, isNumeric } from "./cell.ts";

export const BACKEND_NAME = "weft";

/** The cell hangs on the data's id, also on one that another backend made. A WeakMap costs more than a small op. */
const CELL = Symbol("cell");

interface DataId {
  [CELL]?: Cell | undefined;
}

/** Makes a copy, because the caller may go on using its array. */
export function hostArrayOf(values: tf.BackendValues, shape: number[], dtype: tf.DataType): HostArray {
  const data = new ARRAY_CLASS[dtype as DType](values as Uint8Array);
  if (data.length !== sizeOf(shape)) {
    throw new ShapeError(`A tensor of shape ${formatShape(shape)} was given ${data.length} numbers.`, {
      fix: "Give one plain number for each element.",
    });
  }
  if (dtype === "bool") for (let at = 0; at < data.length; at++) data[at] = Number(data[at] !== 0);
  return { dtype: dtype as DType, shape: [...shape], data };
}

export function unreadable(layer?: string): Error {
  return refuse(
    `A tensor's data is read inside a compiled function${layer ? `, by the layer ${layer}` : ""}, where it is known only when the function runs.`,
    layer
      ? "Apply that layer outside the compiled model, or have it compute with tf ops and choose with tf.where."
      : "Return the tensor and read it outside. Inside, compute with tf ops, choose with tf.where, and show it with print().",
  );
}

function cellFor(values: tf.BackendValues, shape: number[], dtype: tf.DataType): Cell {
  return isNumeric({ dtype })
    ? new Cell(constant(hostArrayOf(values, shape, dtype)))
    : new Cell(undefined, values);
}

export class WeftBackend extends tf.KernelBackend {
  #count = 0;

  /** A new id for a cell. */
  hold(cell: Cell): object {
    this.#count++;
    return { [CELL]: cell };
  }

  /** The cell of data that is on this backend. */
  find(dataId: DataId): Cell | undefined {
    return dataId[CELL];
  }

  /** The cell of any data, which moves here if need be. */
  cellOf(dataId: DataId): Cell {
    const cell = dataId[CELL];
    if (cell) return cell;
    if (!tf.engine().state.tensorInfo.has(dataId)) {
      throw new ArgumentError("This tensor is disposed.", {
        fix: "Keep it out of tidy() and dispose(). If a compiled function made it, return it from there.",
      });
    }
    outsideTrace(() => tf.engine().moveData(this, dataId));
    return this.cellOf(dataId);
  }

  /** A new `tf.Tensor` on this backend, whichever is the active one. */
  tensorOver(cell: Cell): tf.Tensor {
    return tf.engine().makeTensorFromTensorInfo(this.infoOver(cell), this);
  }

  infoOver(cell: Cell): tf.TensorInfo {
    const { shape, dtype } = cell.tensor as Tensor;
    return { dataId: this.hold(cell), shape: shape as number[], dtype: dtype as tf.DataType };
  }

  override write(values: tf.BackendValues, shape: number[], dtype: tf.DataType): object {
    return this.hold(cellFor(values, shape, dtype));
  }

  override move(
    dataId: DataId,
    values: tf.BackendValues,
    shape: number[],
    dtype: tf.DataType,
    refCount: number,
  ): void {
    this.#count++;
    dataId[CELL] = Object.assign(cellFor(values, shape, dtype), { refCount });
  }

  override readSync(dataId: object): tf.BackendValues {
    const { tensor, host, isTraced, recipe } = this.cellOf(dataId);
    if (host) return host;
    if (!isTraced) return (tensor as Tensor).dataSync() as tf.BackendValues;
    if (!recipe || recipe.isDrawn) throw unreadable();
    return outsideTrace(() => recipe.compute().dataSync() as tf.BackendValues);
  }

  override async read(dataId: object): Promise<tf.BackendValues> {
    const { tensor, isTraced } = this.cellOf(dataId);
    return tensor && !isTraced ? ((await tensor.data()) as tf.BackendValues) : this.readSync(dataId);
  }

  override refCount(dataId: DataId): number {
    return dataId[CELL]?.refCount ?? 0;
  }

  override incRef(dataId: object): void {
    this.cellOf(dataId).refCount++;
  }

  override disposeData(dataId: DataId, force = false): boolean {
    const cell = dataId[CELL];
    if (!cell) return true;
    if (--cell.refCount > 0 && !force) return false;
    cell.free();
    dataId[CELL] = undefined;
    this.#count--;
    return true;
  }

  override numDataIds(): number {
    return this.#count;
  }

  override time(work: () => void): Promise<tf.BackendTimingInfo> {
    const start = tf.util.now();
    work();
    return Promise.resolve({ kernelMs: tf.util.now() - start });
  }

  override memory(): { unreliable: boolean } {
    return { unreliable: false };
  }

  override floatPrecision(): 32 {
    return 32;
  }

  override dispose(): void {
    // The cells go with their tensors.
  }
}

export function weftBackend(): WeftBackend {
  return tf.findBackend(BACKEND_NAME) as WeftBackend;
}
