// Runs one primitive at once. Every eager size is known, so run-time sizes are settled here first.
import {
  type DeviceBuffer,
  DYNAMIC,
  type Executable,
  faultError,
  isDynamic,
  isNamed,
  type Node,
  type PureOperation,
  sizeOf,
  type StartedBackend,
  type TensorType,
} from "@weft/core/internal";
import { inferType, needsFloat64 } from "@weft/graph/internal";
import { currentWatcher } from "../serving/watcher.ts";
import { activeBackend, applyOnHost, limits } from "./capabilities.ts";
import { bufferOn, readNow } from "./device.ts";
import { onDevice, onHost, type TensorObject } from "./tensor.ts";

const MAX_COMPILED_PRIMITIVES = 1024;

/** For backends without `apply`: graphs of one node, the least recently used first. */
const compiledPrimitives = new WeakMap<StartedBackend, Map<string, Executable>>();

export function applyEagerly(operation: PureOperation, inputs: readonly TensorObject[]): TensorObject {
  const [x] = inputs;
  switch (operation.op) {
    case "constant":
      return onHost({ ...operation.value, data: operation.value.data.slice() });
    case "length":
      inferType(operation, inputs);
      return onHost({ dtype: "int32", shape: [], data: Int32Array.of(x.shape[0]) });
    case "resize":
      inferType(operation, inputs);
      return resize(x, lengthIn(operation, inputs[1]));
    case "iota":
      return run(operation.size === DYNAMIC ? { op: "iota", size: lengthIn(operation, x) } : operation, []);
    case "broadcast":
      if (!isDynamic(operation.shape)) break;
      return run({ op: "broadcast", shape: operation.shape.with(0, lengthIn(operation, inputs[1])) }, [x]);
    case "reshape": {
      if (!isDynamic(operation.shape)) break;
      const [count, row] = [sizeOf(x.shape), sizeOf(operation.shape.slice(1))];
      if (count > 0 && count % row !== 0) throw faultError(operation, "reshape", count, row);
      return run(
        { op: "reshape", shape: operation.shape.with(0, row === 0 ? x.shape[0] : count / row) },
        inputs,
      );
    }
    case "slice":
    case "pad":
      if (!isDynamic(operation.shape)) break;
      return run({ ...operation, shape: operation.shape.with(0, x.shape[0]) }, inputs);
    default:
      break;
  }
  return run(operation, inputs);
}

function lengthIn(operation: PureOperation, tensor: TensorObject): number {
  const [length] = readNow(tensor).data;
  if (length < 0) throw faultError(operation, "negativeLength", length, 0);
  return length;
}

function resize(x: TensorObject, length: number): TensorObject {
  const window = { start: x.shape.map(() => 0), step: x.shape.map(() => 1), shape: x.shape.with(0, length) };
  if (length <= x.shape[0]) return run({ op: "slice", ...window }, [x]);
  const zero = onHost({ dtype: "uint8", shape: [], data: new Uint8Array(1) });
  return run({ op: "pad", ...window }, [x, run({ op: "cast", dtype: x.dtype }, [zero])]);
}

function run(operation: PureOperation, inputs: readonly TensorObject[]): TensorObject {
  const backend = activeBackend();
  const type = inferType(operation, inputs);
  const isLimited = limits.lacksFloat64 || limits.isAsynchronous;
  const hosted =
    isNamed("import:backend import:Backends") && isLimited && applyOnHost(operation, inputs, type, readNow);
  if (hosted) return hosted;
  const buffers = inputs.map((input) => bufferOn(backend, input));
  const watched = currentWatcher()?.apply(operation, buffers, backend, () =>
    compute(backend, operation, buffers, type),
  );
  return onDevice(watched ?? compute(backend, operation, buffers, type), backend);
}

function compute(
  backend: StartedBackend,
  operation: PureOperation,
  inputs: readonly DeviceBuffer[],
  type: TensorType,
): DeviceBuffer {
  return backend.apply && !(limits.lacksFloat64 && needsFloat64(inputs, type))
    ? backend.apply(operation, inputs, type)
    : compilePrimitive(backend, operation, inputs, type).run(inputs)[0];
}

function compilePrimitive(
  backend: StartedBackend,
  operation: PureOperation,
  inputs: readonly TensorType[],
  type: TensorType,
): Executable {
  const cache = compiledPrimitives.get(backend) ?? new Map<string, Executable>();
  compiledPrimitives.set(backend, cache);
  const params = inputs.map(({ dtype, shape }) => ({ type: { dtype, shape } }));
  const key = JSON.stringify([operation, params]);
  let executable = cache.get(key);
  if (!executable) {
    const results = [{ type }];
    const nodes = [{ ...operation, inputs: params, outputs: results } as Node];
    executable = backend.compile({ name: operation.op, params, nodes, results });
  }
  cache.delete(key);
  cache.set(key, executable);
  for (const [oldKey, old] of cache) {
    if (cache.size <= MAX_COMPILED_PRIMITIVES) break;
    cache.delete(oldKey);
    backend.dispose(old);
  }
  return executable;
}
