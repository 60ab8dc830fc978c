import { allow, ifUsed } from "@weft/core/internal";
import { jit } from "./jit/index.ts";
import { variable } from "./runtime/index.ts";
import { cond, scan, whileLoop } from "./staging/index.ts";
import "./symbol-engine.ts";

export { currentBackend, isTensor, isVariable, useBackend, variable } from "./runtime/index.ts";
export { fromDeviceBuffer, toDeviceBuffer } from "./runtime/buffers.ts";
export type {
  NestedArray,
  Operand,
  Tensor,
  TensorMethods,
  Variable,
  VariableMethods,
} from "./runtime/tensor.ts";
export * from "./transforms/index.ts";
export * from "./ops/index.ts";
export * from "./random/index.ts";
export { type Boxed, type Compiled, jit, type JitOptions, runEagerly } from "./jit/index.ts";
export { cond, scan, type ScanOptions, whileLoop } from "./staging/index.ts";
export * from "./serving/index.ts";

// Staged code may give these symbolic values, although they are not converted.
allow(ifUsed({ cond, jit, scan, variable, whileLoop }));
