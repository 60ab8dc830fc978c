// What users and the authors of backends, overloads and operators can rely on.
export * from "./backend/backend.ts";
export { type BackendEntry, Backends, type BackendStatus } from "./backend/backends.ts";
export { performEffect } from "./backend/effects.ts";
export { type Fault, faultError, interruptedError } from "./backend/faults.ts";
export * from "./container/container.ts";
export {
  backend,
  type BackendOptions,
  overload,
  type OverloadDecorator,
  type RegistrationOptions,
} from "./container/decorators.ts";
export * from "./container/named-registry.ts";
export * from "./container/overloads.ts";
export * from "./container/type-dispatch.ts";
export * from "./dtype.ts";
export * from "./errors.ts";
export * from "./graph/graph.ts";
export * from "./graph/operation.ts";
export * from "./logger.ts";
export type { Stage } from "./settings.ts";
export * from "./shape.ts";
export { formatSite, type Site } from "./site.ts";
export type { Ordering } from "./staging/builtins.ts";
export { allow } from "./staging/functions.ts";
export * from "./staging/signatures.ts";
export { Text, Unmergeable } from "./staging/unsettled.ts";
export * from "./symbol/operator.ts";
