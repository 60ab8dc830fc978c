export { apply, constant, emitEffect, scalar } from "./apply.ts";
export { isTracing, refuse } from "./block.ts";
export { check } from "./check.ts";
export { currentBackend, read, useBackend } from "./device.ts";
export { evaluate } from "./evaluate.ts";
export { box, isWeak, isWhole, plain, strengthen, weaken, wholeMark } from "./numbers.ts";
export { isTensor, isVariable, TensorObject, unwrap } from "./tensor.ts";
export type { NestedArray, Operand, Tensor, TensorMethods, Variable } from "./tensor.ts";
export {
  outsideTrace,
  refuseUnconverted,
  trace,
  type Traced,
  type TraceOptions,
  variablesOfGradient,
} from "./trace.ts";
export { flatten, sameStructure, stackedList, type Structure, unflatten } from "./tree.ts";
export { snapshot, variable } from "./variable.ts";
