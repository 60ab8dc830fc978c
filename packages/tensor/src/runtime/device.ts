// The current backend, and the movement of eager tensors to it and from it.
import {
  ArgumentError,
  BackendError,
  Backends,
  container,
  type DeviceBuffer,
  type HostArray,
  isDynamic,
  type StartedBackend,
} from "@weft/core";
import { currentWatcher } from "../serving/watcher.ts";
import { context, leakError, refuse } from "./block.ts";
import { activeBackend, keepsOnHost, limits } from "./capabilities.ts";
import { TensorObject } from "./tensor.ts";
import { fetchVariables, noteVariable } from "./travellers.ts";

const backends = container.resolve(Backends);

/** The backend chosen by `useBackend` or `WEFT_BACKEND`, or else the fastest one that starts. */
export function currentBackend(): StartedBackend {
  return backends.current;
}

/** Starts a backend and makes it the current one. Tensors move to it when they are next used. */
export async function useBackend(name: string): Promise<void> {
  if (context.block) {
    throw refuse(
      "The backend cannot change during a trace.",
      "Call useBackend before the compiled function.",
    );
  }
  await backends.use(name);
  await fetchVariables(activeBackend());
}

/** The storage of an eager tensor or a variable on a backend, where it moves if need be. */
export function bufferOn(backend: StartedBackend, given: TensorObject): DeviceBuffer {
  const tensor = given.current ?? given;
  if (limits.isAsynchronous) requireSettled(tensor);
  if (tensor.backend === backend) return tensor.buffer as DeviceBuffer;
  if (tensor.block && !tensor.host) throw leakError();
  const array = tensor.host ?? readNow(tensor);
  // The backend may keep the array and later overwrite it, so it must be nobody else's.
  const isKept = keepsOnHost(array);
  const isOurs = tensor.host !== undefined && !tensor.shared && !tensor.block && !isKept;
  const buffer = backend.upload(isOurs ? array : { ...array, data: array.data.slice() });
  if (tensor.block) return buffer;
  if (given.current) noteVariable(given);
  tensor.buffer = buffer;
  tensor.backend = backend;
  tensor.host = isKept ? (tensor.host ?? { ...array, data: array.data.slice() }) : undefined;
  // A call that updated it in place would leave the copy stale.
  if (isKept) given.exclusive = false;
  return buffer;
}

/** A view of the elements, which the caller must not keep or change. */
export function read(given: TensorObject): HostArray | Promise<HostArray> {
  const tensor = given.current ?? given;
  if (context.block && (given.current || (tensor.block && !tensor.host))) throw unreadable(tensor);
  if (tensor.buffer) currentWatcher()?.read?.(tensor.buffer);
  if (tensor.host?.dtype === "float64") return tensor.host;
  if (tensor.backend) return settling(tensor, tensor.backend.read(tensor.buffer as DeviceBuffer));
  if (tensor.host) return tensor.host;
  if (tensor.block) throw leakError();
  throw new ArgumentError("This tensor has been disposed.", {
    fix: "Keep it out of `using`, or dispose of it after its last use.",
  });
}

/** A tensor whose length was known only to its device gets it, and moves to JavaScript, once it has been read. */
function settling(tensor: TensorObject, array: HostArray | Promise<HostArray>): typeof array {
  if (!(array instanceof Promise) || !isDynamic(tensor.shape)) return array;
  return array.then((host) => {
    const kept = { ...host, data: host.data.slice() };
    Object.assign(tensor, { sizes: host.shape, host: kept, buffer: undefined, backend: undefined });
    return host;
  });
}

/** Throws if an op or a call is given a tensor whose length is still known only to its device. */
function requireSettled({ shape, backend }: TensorObject): void {
  if (!backend || !isDynamic(shape)) return;
  throw new BackendError(`The length of this tensor is known only to the ${backend.name} backend so far.`, {
    fix: "Call `await tensor.data()` first, or go on with it inside the function that made it.",
  });
}

export function readNow(tensor: TensorObject): HostArray {
  const { backend, host } = tensor.current ?? tensor;
  // In a trace, `read` refuses a variable.
  if (backend && !backend.capabilities.synchronous && !(context.block && tensor.current)) {
    if (host) return host;
    throw new BackendError(`A tensor on the ${backend.name} backend cannot be read without waiting.`, {
      fix:
        backend === activeBackend()
          ? "Use `await tensor.data()`."
          : "Use `await tensor.data()`, and make a new tensor of that. Only variables follow useBackend from there.",
    });
  }
  return read(tensor) as HostArray;
}

/** If the tensor comes from traced numbers, `jit` answers this error by tracing again with plain ones. */
function unreadable(tensor: TensorObject): Error {
  if (context.block) context.block.trace.session.needed |= tensor.sources;
  return refuse(
    "A plain value is needed here, but this one is known only when the compiled function runs.",
    "Keep it a tensor: use operators, Math and Weft's ops on it, log it with console.log, or return it and " +
      "read it outside. If this is code that Weft has not converted, load it with `weft run` or a Weft plugin.",
  );
}

export function release(given: TensorObject): void {
  if (context.block || given.held) return;
  const tensor = given.current ?? given;
  if (given.current && !given.exclusive) {
    // Whoever took the variable's value keeps it.
    given.current = new TensorObject(given);
    return;
  }
  if (!tensor.shared) tensor.backend?.dispose(tensor.buffer as DeviceBuffer);
  tensor.host = tensor.buffer = tensor.backend = undefined;
}
