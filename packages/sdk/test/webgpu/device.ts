// The device for these tests: whatever Dawn finds, which may be the software driver that vitest.config names.
import { gpuInfo } from "@weft/backend-webgpu";
import { backendWithin } from "@weft/backend-webgpu/internal";
import { Backends, container } from "@weft/core";
import { useBackend } from "@weft/sdk";
import { beforeEach, onTestFinished, vi } from "vitest";

/** WebGPU's least limits, and lower ones where reaching the real ones would take too long. */
export const LESSER = "webgpu-lesser";
container.resolve(Backends).register({
  name: LESSER,
  priority: -1000,
  create: () =>
    backendWithin({
      ...{ bindings: 8, sharedBytes: 2 ** 14, invocations: 128, isSharingFast: true },
      ...{ workgroups: 64, bufferBytes: 2 ** 22, loopLimit: 20_000 },
    }),
});

/** Shaders as hardware gets them: with refined division, and loops that the driver may write out and run to any length. */
export const AS_HARDWARE = "webgpu-as-hardware";
container.resolve(Backends).register({
  name: AS_HARDWARE,
  priority: -1000,
  create: () => backendWithin({ isSoftware: false, isSharingFast: true, loopLimit: Infinity }),
});

const problem = await useBackend("webgpu").then(() => undefined, String);

/** Each test of the file starts on this backend. Without a device it is skipped, except in CI. */
export function eachTestOn(backend: string) {
  beforeEach(async ({ skip }) => {
    skip(problem !== undefined && process.env.CI !== "true", problem);
    await useBackend(backend);
  });
}

/** Counts calls of WebGPU for the rest of a test. The function gives those since it was last called. */
export function countCalls() {
  const { GPUBuffer, GPUComputePassEncoder } = globalThis as unknown as Record<string, { prototype: never }>;
  const { device } = gpuInfo();
  const spies = {
    dispatches: vi.spyOn(GPUComputePassEncoder.prototype as GPUComputePassEncoder, "dispatchWorkgroups"),
    reads: vi.spyOn(GPUBuffer.prototype as GPUBuffer, "mapAsync"),
    submissions: vi.spyOn(Object.getPrototypeOf(device.queue) as GPUQueue, "submit"),
    bindGroups: vi.spyOn(Object.getPrototypeOf(device) as GPUDevice, "createBindGroup"),
    pipelines: vi.spyOn(Object.getPrototypeOf(device) as GPUDevice, "createComputePipelineAsync"),
  };
  onTestFinished(() => Object.values(spies).forEach((spy) => spy.mockRestore()));
  return () => {
    const counts = Object.entries(spies).map(([name, spy]) => [name, spy.mock.calls.length]);
    Object.values(spies).forEach((spy) => spy.mockClear());
    return Object.fromEntries(counts) as Record<keyof typeof spies, number>;
  };
}
