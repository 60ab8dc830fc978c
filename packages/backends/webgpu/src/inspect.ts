// What a curious user may want to see: the device, and the code for a graph.
import { Backends, container, type Graph } from "@weft/core";
import { flattened, lowerForGpu } from "@weft/kernel/internal/gpu";
import { runtimeOf } from "./backend.ts";
import { LEAST_LIMITS } from "./device/limits.ts";
import { moduleOf } from "./runtime/dispatch.ts";

/** What `gpuInfo` gives. */
export interface GpuInfo {
  /** The adapter's own name for itself. */
  readonly adapter: string;
  readonly device: GPUDevice;
  /** The bytes of the buffers in use, and of all in the pool. TensorFlow.js's are among them. */
  readonly usedBytes: number;
  readonly pooledBytes: number;
}

/** The device of the current backend, which must be "webgpu". */
export function gpuInfo(): GpuInfo {
  const { adapter, tfjs } = runtimeOf(container.resolve(Backends).current).connection;
  const { numBytesUsed, numBytesAllocated } = tfjs.bufferManager;
  return { adapter, device: tfjs.device, usedBytes: numBytesUsed, pooledBytes: numBytesAllocated };
}

/** The WGSL of a simplified graph without float64, in the order of its dispatches. It needs no device. */
export function shadersOf(graph: Graph): { readonly name: string; readonly source: string }[] {
  return flattened(lowerForGpu(graph, LEAST_LIMITS).main)
    .filter((statement) => statement.kind === "launch")
    .map((launch) => moduleOf(launch, LEAST_LIMITS))
    .map(({ entry, source }) => ({ name: entry, source }));
}
