// Tensors on the device, whose buffers go back to the pool when the garbage collector finds them unused.
import {
  ARRAY_CLASS,
  type DeviceBuffer,
  type DType,
  type HostArray,
  type Shape,
  sizeOf,
  type TensorType,
} from "@weft/core";
import type { Commands } from "../device/commands.ts";
import type { Pool, Steps } from "../device/pool.ts";
import type { Ticket } from "./ledger.ts";

/**
 * The collector cannot see the GPU's memory, and would let it fill up. So for every so many bytes there, a tensor
 * holds an ArrayBuffer that is never touched. At this size it is only addresses, but it counts all the same.
 */
const BALLAST_BYTES = 2 ** 25 + 2 ** 20;
/** What the smallest tensor counts as, so that those are collected by the thousand too. */
const LEAST_WEIGHT = 2 ** 16;

let made = 0;

export class GpuTensor implements DeviceBuffer {
  readonly id = made++;
  readonly dtype: DType;
  readonly shape: Shape;
  /** The shape with a run-time length filled in, once its run has come that far. */
  settled: Shape;
  /** What was uploaded, until a shader needs it in a buffer of its own. */
  host: HostArray | undefined = undefined;
  buffer: GPUBuffer | undefined = undefined;
  /** How to give the buffer up. */
  lease: { release(): void } | undefined = undefined;
  /** Whether another tensor has the buffer too, perhaps one of TensorFlow.js, so that it must not be updated in place. */
  isShared = false;
  /** The tensor whose buffer this one looks at, if that is not its own. */
  owner: GpuTensor | undefined = undefined;
  /** The last call that it depends on, of those that may fail. */
  origin: Ticket | undefined = undefined;
  ballast: ArrayBuffer | undefined = undefined;

  constructor({ dtype, shape }: TensorType) {
    this.dtype = dtype;
    this.settled = this.shape = shape;
  }

  /** Becomes another name for a tensor of the same type. */
  lookAt(owner: GpuTensor): this {
    if (owner === this) return this;
    owner.isShared = true;
    const { host, buffer, origin } = owner;
    return Object.assign(this, { host, buffer, origin, owner, isShared: true });
  }

  get bytes(): number {
    return 4 * sizeOf(this.settled);
  }
}

export class Tensors {
  readonly #collector = new FinalizationRegistry<{ release(): void }>((lease) => lease.release());
  #unweighed = 0;

  constructor(
    readonly pool: Pool,
    readonly commands: Commands,
  ) {}

  /** The tensor's own buffer, which is made, and filled with what was uploaded, if it has none yet. */
  *bufferOf(tensor: GpuTensor): Steps<GPUBuffer> {
    if (tensor.buffer) return tensor.buffer;
    const buffer = yield* this.pool.acquire(tensor.bytes);
    if (tensor.host) this.commands.write(buffer, wordsOf(tensor.host));
    tensor.host = undefined;
    this.adopt(tensor, buffer, releasing(this.pool, buffer));
    return buffer;
  }

  /** `release` must not refer to the tensor. */
  adopt(tensor: GpuTensor, buffer: GPUBuffer, release: () => void): void {
    tensor.buffer = buffer;
    tensor.lease = { release };
    this.#collector.register(tensor, tensor.lease, tensor.lease);
    this.#unweighed += Math.max(LEAST_WEIGHT, buffer.size);
    if (this.#unweighed < BALLAST_BYTES) return;
    try {
      tensor.ballast = new ArrayBuffer(Math.min(this.#unweighed, 4 * BALLAST_BYTES));
    } catch {
      // Running short of addresses has set the collector off anyway.
    }
    this.#unweighed = 0;
  }

  free(tensor: GpuTensor): void {
    if (tensor.isShared) return;
    const { lease, buffer } = tensor;
    tensor.host = tensor.buffer = tensor.lease = tensor.ballast = undefined;
    if (!lease || !buffer) return;
    this.#unweighed = Math.max(0, this.#unweighed - Math.max(LEAST_WEIGHT, buffer.size));
    this.#collector.unregister(lease);
    lease.release();
  }
}

/** Apart from its caller, whose scope would keep the tensor alive. */
function releasing(pool: Pool, buffer: GPUBuffer): () => void {
  return () => pool.release(buffer);
}

/** On the device, a byte takes a word too. */
export function wordsOf({ data }: Pick<HostArray, "data">): ArrayBufferView {
  return data instanceof Uint8Array ? new Uint32Array(data) : data;
}

export function arrayFrom({ dtype, shape }: TensorType, bytes: ArrayBuffer, offset = 0): HostArray {
  const size = sizeOf(shape);
  const isNarrow = dtype === "uint8" || dtype === "bool";
  const data = isNarrow
    ? new Uint8Array(new Uint32Array(bytes, offset, size))
    : new ARRAY_CLASS[dtype](bytes, offset, size);
  return { dtype, shape, data };
}
