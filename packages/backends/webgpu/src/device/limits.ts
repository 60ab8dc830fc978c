import { OutOfMemoryError } from "@weft/core";
import type { GpuTarget } from "@weft/kernel/internal/gpu";
import { cutsLoopsShort } from "./probe.ts";

/** What generated code keeps within. */
export interface Limits extends GpuTarget {
  /** The largest buffer that can be bound. */
  readonly bufferBytes: number;
  /** The most workgroups along one dimension of a dispatch. */
  readonly workgroups: number;
  /** Whether the driver runs on the processor. */
  readonly isSoftware: boolean;
}

/** Those of WebGPU's least device, for a program that is only looked at. */
export const LEAST_LIMITS: Limits = {
  invocations: 256,
  sharedBytes: 2 ** 14,
  isSharingFast: true,
  bindings: 8,
  loopLimit: Infinity,
  bufferBytes: 2 ** 27,
  workgroups: 65535,
  isSoftware: false,
};

/** What is safe on a driver that cuts loops short. */
const FEW_ITERATIONS = 60_000;

export async function limitsOf(device: GPUDevice, adapter: string): Promise<Limits> {
  const { limits } = device;
  const invocations = Math.min(
    256,
    limits.maxComputeInvocationsPerWorkgroup,
    limits.maxComputeWorkgroupSizeX,
  );
  const isSoftware = /llvmpipe|lavapipe|swiftshader|software/i.test(adapter);
  return {
    invocations: 2 ** Math.floor(Math.log2(invocations)),
    sharedBytes: Math.min(limits.maxComputeWorkgroupStorageSize, 2 ** 15),
    isSharingFast: !isSoftware,
    bindings: limits.maxStorageBuffersPerShaderStage,
    loopLimit: (await cutsLoopsShort(device)) ? FEW_ITERATIONS : Infinity,
    bufferBytes: Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize),
    workgroups: limits.maxComputeWorkgroupsPerDimension,
    isSoftware,
  };
}

/** Every element takes four bytes. */
export function requireFit(what: () => string, elements: number, { bufferBytes }: Limits): void {
  if (4 * elements <= bufferBytes) return;
  throw new OutOfMemoryError(
    `${what()} takes ${4 * elements} bytes, and this GPU's buffers hold at most ${bufferBytes}.`,
    { fix: "Use a smaller batch, or work on it in pieces." },
  );
}
