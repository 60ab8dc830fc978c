export { currentBackend, isTensor, isVariable, useBackend, variable } from "./runtime/index.ts";
export type { NestedArray, Operand, Tensor, TensorMethods, Variable } from "./runtime/index.ts";
export * from "./transforms/index.ts";
export * from "./ops/index.ts";
export * from "./random/index.ts";
