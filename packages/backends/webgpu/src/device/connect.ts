// Finds the device. It is TensorFlow.js's: the one that its WebGPU backend has already, or else one that is made
// here, with higher limits than it would ask for, and handed to it.
import { messageOf } from "@weft/core";
import type { WebGPUBackend } from "@tensorflow/tfjs-backend-webgpu";
import type * as TfjsCore from "@tensorflow/tfjs-core";
import { type Limits, limitsOf } from "./limits.ts";

export interface Connection {
  readonly tf: typeof TfjsCore;
  readonly tfjs: WebGPUBackend;
  /** In words. */
  readonly adapter: string;
  readonly limits: Limits;
}

interface Dawn {
  create(options: string[]): GPU;
  readonly globals: object;
}

const WANTED_LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
  "maxComputeWorkgroupsPerDimension",
  "maxComputeWorkgroupSizeX",
  "maxComputeInvocationsPerWorkgroup",
] as const;

/** Those that TensorFlow.js would have asked for. */
const WANTED_FEATURES: readonly GPUFeatureName[] = ["timestamp-query", "bgra8unorm-storage"];

const scope = globalThis as { navigator?: { gpu?: GPU }; process?: { versions?: { node?: string } } };

let connecting: Promise<Connection> | undefined;

export function connect(): Promise<Connection> {
  return (connecting ??= open());
}

async function open(): Promise<Connection> {
  const gpu = scope.navigator?.gpu ?? (await installDawn());
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    throw new Error(
      "There is no WebGPU adapter. Install a Vulkan, Metal or Direct3D 12 driver, turn on the browser's " +
        'hardware acceleration, or use the "cpu" backend.',
    );
  }
  const tf = await import("@tensorflow/tfjs-core");
  const { WebGPUBackend } = await import("@tensorflow/tfjs-backend-webgpu");
  const engine = tf.engine();
  await (engine as unknown as { pendingBackendInit?: Promise<unknown> }).pendingBackendInit;
  const { info } = adapter as unknown as { info: GPUAdapterInfo };

  if (!("webgpu" in engine.registry)) {
    const device = await adapter.requestDevice({
      requiredLimits: Object.fromEntries(WANTED_LIMITS.map((name) => [name, adapter.limits[name]])),
      requiredFeatures: WANTED_FEATURES.filter((name) => adapter.features.has(name)),
    });
    const priority = engine.registryFactory.webgpu?.priority ?? 3;
    if (tf.findBackendFactory("webgpu")) tf.removeBackend("webgpu");
    tf.registerBackend("webgpu", () => new WebGPUBackend(device, info), priority);
  }
  const tfjs = tf.findBackend("webgpu") as WebGPUBackend;
  const own = (tfjs.device as { adapterInfo?: GPUAdapterInfo }).adapterInfo ?? info;
  const name = own.description || [own.vendor, own.architecture, own.device].filter(Boolean).join(" ");
  return { tf, tfjs, adapter: name || "an unnamed adapter", limits: await limitsOf(tfjs.device, name) };
}

/** In Node, gives the process the globals that a browser has, which is where TensorFlow.js looks. */
async function installDawn(): Promise<GPU> {
  const version = scope.process?.versions?.node;
  if (version === undefined) {
    throw new Error(
      'This page has no WebGPU. It needs a browser that has it, and HTTPS or localhost. Or use the "cpu" backend.',
    );
  }
  // A name that is not a literal keeps Dawn out of bundles.
  const name = "webgpu";
  let dawn: Dawn;
  try {
    dawn = (await import(/* @vite-ignore */ /* webpackIgnore: true */ name)) as Dawn;
  } catch (cause) {
    throw new Error(`In Node it needs Dawn: run \`npm install webgpu\`. (${messageOf(cause)})`, { cause });
  }
  Object.assign(globalThis, dawn.globals);
  // Staying there also keeps it from the garbage collector, which would crash the process.
  const gpu = dawn.create([]);
  Object.assign((scope.navigator ??= { userAgent: `Node.js/${parseInt(version)}` } as object), { gpu });
  return gpu;
}
