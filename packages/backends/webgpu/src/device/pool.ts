// Buffers, from TensorFlow.js's pool.
import { OutOfMemoryError } from "@weft/core";
import type { WebGPUBackend } from "@tensorflow/tfjs-backend-webgpu";
import type { Commands } from "./commands.ts";

/** Work that may have to wait. It yields the promises that it waits for, and is not resumed if one rejects. */
export type Steps<Result = void> = Generator<Promise<unknown>, Result, void>;

/** WebGPU tells only later whether a new buffer could be had. From this size on, that is worth waiting for. */
const CHECKED_BYTES = 2 ** 20;
/** The pool itself never shrinks. */
const MOST_IDLE_BYTES = 2 ** 28;

export class Pool {
  /** That of TensorFlow.js's tensors. */
  readonly #usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  readonly #manager: WebGPUBackend["bufferManager"];
  readonly #commands: Commands;
  readonly #scratch = new Map<string, { readonly buffer: GPUBuffer; users: number }>();

  constructor({ bufferManager }: WebGPUBackend, commands: Commands) {
    this.#manager = bufferManager;
    this.#commands = commands;
  }

  /** Its contents are undefined. */
  *acquire(bytes: number, usage = this.#usage): Steps<GPUBuffer> {
    const manager = this.#manager;
    if (bytes < CHECKED_BYTES || this.#idle.get(`${bytes}_${usage}`)?.length)
      return manager.acquireBuffer(Math.max(4, bytes), usage);
    const buffer = yield* this.#attempt(bytes, usage);
    if (buffer) return buffer;
    // What has been released lately is idle only once it has been submitted, and gone only once that is done.
    this.#commands.submit();
    // Dawn frees a destroyed buffer only as later work ends, and then its memory in the same way.
    for (let round = 0; round < 3; round++) {
      this.#shrinkTo(0);
      yield this.#commands.drain();
    }
    const second = yield* this.#attempt(bytes, usage);
    if (second) return second;
    throw new OutOfMemoryError(
      `The GPU has no room for ${bytes} more bytes, beside ${manager.numBytesAllocated} in use.`,
      { site: null, fix: "Use a smaller batch or model, or free large tensors early with `using`." },
    );
  }

  release(buffer: GPUBuffer): void {
    this.#commands.afterSubmitting(() => {
      const isKept = buffer.size <= MOST_IDLE_BYTES;
      // Sizes that are no longer asked for must not keep out those that are.
      if (isKept) this.#shrinkTo(MOST_IDLE_BYTES - buffer.size);
      this.#manager.releaseBuffer(buffer, isKept);
    });
  }

  /**
   * A buffer that holds nothing from one run to the next, and how to give it up. Runs never overlap, so all
   * functions that ask for the same size and number get the same one.
   */
  *scratch(bytes: number, number: number): Steps<[GPUBuffer, () => void]> {
    const key = `${bytes}/${number}`;
    const entry = this.#scratch.get(key) ?? { buffer: yield* this.acquire(bytes), users: 0 };
    this.#scratch.set(key, entry);
    entry.users++;
    const giveUp = (): void => {
      if (--entry.users > 0) return;
      this.#scratch.delete(key);
      this.release(entry.buffer);
    };
    return [entry.buffer, giveUp];
  }

  /** The buffers that nobody has, by size and usage, in the order in which those were first asked for. */
  get #idle(): ReadonlyMap<string, readonly GPUBuffer[]> {
    return (this.#manager as unknown as { freeBuffers: Map<string, GPUBuffer[]> }).freeBuffers;
  }

  *#attempt(bytes: number, usage: number): Steps<GPUBuffer | undefined> {
    const { device } = this.#commands;
    device.pushErrorScope("out-of-memory");
    const buffer = this.#manager.acquireBuffer(bytes, usage);
    let isRefused = false;
    yield device.popErrorScope().then(
      (error) => (isRefused = error !== null),
      () => undefined,
    );
    if (!isRefused) return buffer;
    this.#manager.releaseBuffer(buffer, false);
    return undefined;
  }

  /** Destroys idle buffers until they take no more than so many bytes. */
  #shrinkTo(bytes: number): void {
    const manager = this.#manager;
    const isOver = (): boolean => manager.numBytesAllocated - manager.numBytesUsed > bytes;
    for (const buffers of this.#idle.values()) {
      if (!isOver()) return;
      while (buffers.length > 0 && isOver())
        manager.releaseBuffer(manager.acquireBuffer(buffers[0].size, buffers[0].usage), false);
    }
  }
}

/** The next of four sizes to each doubling, so that buffers of about one size can stand in for each other. */
export function roundedUp(bytes: number, most = Infinity): number {
  const step = 2 ** Math.max(8, Math.floor(Math.log2(Math.max(1, bytes))) - 2);
  return Math.min(Math.max(1, Math.ceil(bytes / step)) * step, Math.max(bytes, most - (most % 16)));
}
