// What the runtime does for a backend that has no float64, or whose tensors can be read only by waiting.
import {
  Backends,
  container,
  DTypeError,
  type HostArray,
  isNamed,
  type PureOperation,
  type StartedBackend,
  type TensorType,
} from "@weft/core/internal";
import { computeElementwise, needsFloat64, withinCapabilities, withoutFloat64 } from "@weft/graph/internal";
import { context } from "./block.ts";
import { onHost, TensorObject } from "./tensor.ts";

const backends = container.resolve(Backends);
const fronts = new WeakMap<StartedBackend, StartedBackend>();
let latest: { readonly chosen: StartedBackend; readonly active: StartedBackend } | undefined;

/** Of the backend that was last active. Hot paths test these, and so pay nothing more on other backends. */
export const limits = { lacksFloat64: false, isAsynchronous: false };

/** The current backend, behind fronts that refuse what it lacks, and take JavaScript's numbers if that is float64. */
export function activeBackend(): StartedBackend {
  const chosen = backends.current;
  if (chosen === latest?.chosen) return latest.active;
  limits.lacksFloat64 = !chosen.capabilities.dtypes.includes("float64");
  limits.isAsynchronous = !chosen.capabilities.synchronous;
  // A page that registers no backend has only cpu, which lacks nothing.
  const active = isNamed("import:backend import:Backends")
    ? (fronts.get(chosen) ?? behindFronts(chosen))
    : chosen;
  fronts.set(chosen, active);
  latest = { chosen, active };
  return active;
}

function behindFronts(backend: StartedBackend): StartedBackend {
  return limits.lacksFloat64 ? withoutFloat64(withinCapabilities(backend)) : withinCapabilities(backend);
}

/** Whether the current backend has no float64. */
export function lacksFloat64(): boolean {
  return !activeBackend().capabilities.dtypes.includes("float64");
}

/** Whether a tensor's elements can be had only by waiting. */
export function isPending(tensor: TensorObject): boolean {
  const { backend, host } = tensor.current ?? tensor;
  return backend?.capabilities.synchronous === false && !host;
}

const MOST_KEPT_ELEMENTS = 2 ** 16;

/** Whether JavaScript keeps its copy of an array that it uploads, because it could not have it back at will. */
export function keepsOnHost({ dtype, data }: HostArray): boolean {
  if (limits.lacksFloat64 && dtype === "float64") return true;
  return limits.isAsynchronous && data.length <= MOST_KEPT_ELEMENTS;
}

/** Eager work on JavaScript's numbers and booleans stays in JavaScript, where it is exact and can be read at once. */
export function applyOnHost(
  operation: PureOperation,
  inputs: readonly TensorObject[],
  type: TensorType,
  read: (tensor: TensorObject) => HostArray,
): TensorObject | undefined {
  const areBooleans = inputs.every(({ dtype, shape }) => dtype === "bool" && shape.length === 0);
  if (!needsFloat64(inputs, type) && (!areBooleans || inputs.length === 0)) return undefined;
  if (inputs.length === 0 || inputs.some(isPending)) return undefined;
  // A large tensor that is on the device is better left there.
  if (inputs.some((input) => input.shape.length > 0 && (input.current ?? input).backend === latest?.active)) {
    return undefined;
  }
  const array = computeElementwise(operation, inputs.map(read), type);
  return array && onHost(array);
}

function isFloat64Tensor(value: unknown): boolean {
  if (Array.isArray(value)) return typeof value[0] === "object" && value.some(isFloat64Tensor);
  return value instanceof TensorObject && value.dtype === "float64" && value.weakness === undefined;
}

/** Throws if the backend has no float64 and one of these is such a tensor. A traced number is not. */
export function refuseFloat64(caller: string, values: readonly unknown[]): void {
  if (!isFloat64Tensor(values.filter((value) => typeof value === "object")) || !lacksFloat64()) return;
  throw new DTypeError(`${caller}: the ${activeBackend().name} backend has no float64.`, {
    fix: 'Work in float32 or int32, as with cast(x, "float32"), or use a backend with float64.',
  });
}

/** As `refuseFloat64`, for what an op took and gave. */
export function refuseFloat64In(op: string, args: readonly unknown[], result: unknown): void {
  // A traced list keeps its numbers in a float64 column, which it reads and sorts with these.
  if (context.block && (op === "index" || op === "argsort")) return;
  // A cast is the way out of float64.
  refuseFloat64(op, op === "cast" ? [result] : [result, ...args]);
}
