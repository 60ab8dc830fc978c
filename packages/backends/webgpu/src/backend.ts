import {
  type Backend,
  backend,
  BackendError,
  type Capabilities,
  type CompileOptions,
  type Executable,
  formatType,
  type Graph,
  type HostArray,
  isDynamic,
  Logger,
  sizeOf,
} from "@weft/core";
import { lowerForGpu } from "@weft/kernel/internal/gpu";
import { connect } from "./device/connect.ts";
import { type Limits, requireFit } from "./device/limits.ts";
import { GpuExecutable } from "./runtime/executable.ts";
import { Runtime } from "./runtime/runtime.ts";
import { GpuTensor } from "./runtime/tensors.ts";

const runtimes = new WeakMap<object, Runtime>();
const overrides = new WeakMap<object, Partial<Limits>>();

export function runtimeOf(started: object): Runtime {
  const runtime = runtimes.get(started);
  if (runtime) return runtime;
  throw new BackendError("The webgpu backend is not in use.", {
    fix: 'Call `await useBackend("webgpu")` first.',
  });
}

/** Compiles graphs to WGSL, and runs them on the device of TensorFlow.js's WebGPU backend. */
@backend({ name: "webgpu", priority: -10, inject: [Logger] })
class WebGpuBackend implements Backend<GpuTensor> {
  readonly capabilities: Capabilities = {
    dtypes: ["float32", "int32", "uint32", "uint8", "bool"],
    synchronous: false,
    lacks: ["subnormals"],
    // What WGSL allows a driver.
    accuracy: { div: { ulps: 2.5 }, sqrt: { ulps: 4.5 } },
  };
  readonly #logger: Logger;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  async start(): Promise<void> {
    const connection = await connect();
    const limits = { ...connection.limits, ...overrides.get(this) };
    if (!runtimes.has(this)) runtimes.set(this, new Runtime(connection, limits));
  }

  upload(array: HostArray): GpuTensor {
    requireFit(() => formatType(array), array.data.length, runtimeOf(this).limits);
    const tensor = new GpuTensor(array);
    tensor.host = array;
    return tensor;
  }

  read(tensor: GpuTensor): Promise<HostArray> {
    return runtimeOf(this).read(tensor);
  }

  compile(graph: Graph, { donations, background }: CompileOptions = {}): Executable<GpuTensor> {
    const runtime = runtimeOf(this);
    const { limits, commands } = runtime;
    if (commands.broken) throw commands.broken;
    const program = lowerForGpu(graph, limits, { donations });
    for (const type of program.outputs)
      if (!isDynamic(type.shape)) requireFit(() => formatType(type), sizeOf(type.shape), limits);
    for (const words of program.temporaries) requireFit(() => `A tensor inside ${graph.name}`, words, limits);
    for (const resource of program.resources.values())
      if (resource.kind === "constant")
        requireFit(() => `A constant of ${graph.name}`, resource.data.length, limits);
    const executable = new GpuExecutable(runtime, program, {
      isSingleOp: graph.nodes.length <= 1,
      background,
    });
    this.#logger.debug("code", graph.name, () =>
      [...executable.dispatches.values()].map(({ module }) => module.source).join("\n"),
    );
    return executable;
  }

  dispose(resource: GpuTensor | Executable<GpuTensor>): void {
    const runtime = runtimeOf(this);
    if (resource instanceof GpuTensor) runtime.inTurn(() => runtime.tensors.free(resource));
    else if (resource instanceof GpuExecutable) resource.dispose();
  }
}

/** A backend with other limits than the device's own, to try a program as another device would run it. */
export function backendWithin(limits: Partial<Limits>): Backend {
  const made = new WebGpuBackend(new Logger());
  overrides.set(made, limits);
  return made;
}
