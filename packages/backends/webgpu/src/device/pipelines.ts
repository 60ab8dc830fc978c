// Compiles each distinct shader once, off the main thread.
import { BackendError, messageOf } from "@weft/core";
import type { BindingKind, Module } from "../wgsl/shader.ts";

const MOST_KEPT = 2048;

const LAYOUTS: Record<BindingKind, GPUBufferBindingLayout> = {
  read: { type: "read-only-storage" },
  write: { type: "storage" },
  numbers: { type: "uniform", hasDynamicOffset: true },
  guard: { type: "uniform" },
};

export interface Pipeline {
  readonly layout: GPUBindGroupLayout;
  readonly ready: Promise<void>;
  /** Once it is ready. */
  compiled?: GPUComputePipeline;
}

export class Pipelines {
  /** The least recently asked for come first. */
  readonly #byKey = new Map<string, Pipeline>();

  constructor(readonly device: GPUDevice) {}

  get(module: Module): Pipeline {
    const kept = this.#byKey;
    const pipeline = kept.get(module.key) ?? this.#compile(module);
    kept.delete(module.key);
    kept.set(module.key, pipeline);
    for (const key of kept.keys()) {
      if (kept.size <= MOST_KEPT) break;
      kept.delete(key);
    }
    return pipeline;
  }

  #compile({ entry, source, bindings }: Module): Pipeline {
    const { device } = this;
    const layout = device.createBindGroupLayout({
      entries: bindings.map((kind, binding) => ({
        binding,
        visibility: GPUShaderStage.COMPUTE,
        buffer: LAYOUTS[kind],
      })),
    });
    device.pushErrorScope("validation");
    const module = device.createShaderModule({ label: entry, code: source });
    const complaint = device.popErrorScope().catch(() => null);
    const ready = device
      .createComputePipelineAsync({
        label: entry,
        layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
        compute: { module, entryPoint: entry },
      })
      .then(
        (compiled) => void (pipeline.compiled = compiled),
        async (cause: unknown) => {
          const reason = (await complaint)?.message ?? messageOf(cause);
          throw new BackendError(`The GPU's compiler refused the shader ${entry}: ${reason}`, {
            site: null,
            cause,
            fix: "Try the cpu backend, and report this with the output of WEFT_DEBUG=code.",
          });
        },
      );
    // Whoever runs it will hear of a failure.
    ready.catch(() => undefined);
    const pipeline: Pipeline = { layout, ready };
    return pipeline;
  }
}
