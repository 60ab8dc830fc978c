// Passes tensors to and from TensorFlow.js's WebGPU backend without a copy. A buffer that both have belongs to
// Weft, and is marked as external in TensorFlow.js, so that it is freed only once neither can reach it.
import {
  allocate,
  ArgumentError,
  Backends,
  container,
  type DeviceBuffer,
  DTypeError,
  isDynamic,
} from "@weft/core";
import type { DataType, Tensor } from "@tensorflow/tfjs-core";
import type { WebGPUBackend } from "@tensorflow/tfjs-backend-webgpu";
import { runtimeOf } from "./backend.ts";
import { requireFit } from "./device/limits.ts";
import type { Pool, Steps } from "./device/pool.ts";
import { disposedError, type Runtime } from "./runtime/runtime.ts";
import { GpuTensor } from "./runtime/tensors.ts";

/** By TensorFlow.js's id for the data. */
const owners = new WeakMap<object, GpuTensor>();

/** A tensor of TensorFlow.js for a buffer from `toDeviceBuffer`. Like a read, it reports what has failed. */
export async function toTfjs(buffer: DeviceBuffer): Promise<Tensor> {
  const runtime = runtimeOf(container.resolve(Backends).current);
  if (!(buffer instanceof GpuTensor)) {
    throw new ArgumentError("toTfjs: this is not a buffer of the webgpu backend.", {
      fix: "Write toTfjs(toDeviceBuffer(x)).",
    });
  }
  const dtype = sharedDType("toTfjs", buffer.dtype);
  buffer.isShared = true;
  return runtime.promised(exported(runtime, buffer, dtype, runtime.ledger.issued));
}

function* exported(
  runtime: Runtime,
  tensor: GpuTensor,
  dtype: DataType,
  serial: number,
): Steps<Promise<Tensor>> {
  const { tensors, ledger, connection } = runtime;
  const isThere = Boolean(tensor.buffer ?? tensor.host) && !isDynamic(tensor.settled);
  const buffer = isThere ? yield* tensors.bufferOf(tensor) : undefined;
  return yield* ledger.read([], () => {
    runtime.requireSound(tensor, serial);
    if (!buffer) throw disposedError();
    const shape = [...tensor.settled];
    if (tensor.bytes === 0) return connection.tf.tensor([], shape, dtype);
    const made = connection.tfjs.createTensorFromGPUData({ buffer, zeroCopy: true }, shape, dtype);
    owners.set(made.dataId, tensor);
    return made;
  });
}

/** A buffer for `fromDeviceBuffer`, with the elements of a tensor on TensorFlow.js's "webgpu" backend. */
export function fromTfjs(given: Tensor): DeviceBuffer {
  const { connection, tensors, pool, limits } = runtimeOf(container.resolve(Backends).current);
  const { tf, tfjs } = connection;
  if (!(given instanceof tf.Tensor) || given.isDisposed || !tfjs.tensorMap.has(given.dataId)) {
    throw new ArgumentError('fromTfjs: expected a live tensor on the "webgpu" backend of TensorFlow.js.', {
      fix: 'Call `await tf.setBackend("webgpu")` before making it, or copy it with tensor(await x.data()).',
    });
  }
  const { dataId, size } = given;
  const type = { dtype: sharedDType("fromTfjs", given.dtype), shape: [...given.shape] };
  requireFit(() => "fromTfjs: the tensor", size, limits);
  const tensor = Object.assign(new GpuTensor(type), { isShared: true });
  if (size === 0) return Object.assign(tensor, { host: { ...type, data: allocate(type) } });

  tfjs.uploadToGPU(dataId);
  flush(tfjs);
  const entry = tfjs.tensorMap.get(dataId);
  const buffer = entry.resource as GPUBuffer;
  if (entry.external) return Object.assign(tensor, { buffer, owner: owners.get(dataId) });
  entry.external = true;
  tensors.adopt(tensor, buffer, releasing(tfjs, pool, buffer));
  owners.set(dataId, tensor);
  return tensor;
}

function sharedDType(caller: string, dtype: string): "float32" | "int32" | "bool" {
  if (dtype === "float32" || dtype === "int32" || dtype === "bool") return dtype;
  throw new DTypeError(`${caller}: ${dtype} is not a dtype of both libraries.`, {
    fix: "Cast it to float32, int32 or bool first.",
  });
}

function releasing(tfjs: WebGPUBackend, pool: Pool, buffer: GPUBuffer): () => void {
  return () => {
    flush(tfjs);
    pool.release(buffer);
  };
}

/** It holds its commands back, and ours would overtake them. */
function flush(tfjs: WebGPUBackend): void {
  tfjs.ensureCommandEncoderReady();
  tfjs.endComputePassEncoder();
  tfjs.submitQueue();
}
