export type * from "./loops/program.ts";
export type { Target } from "./target.ts";
export { Code } from "./loops/code.ts";
export * as expressions from "./loops/expressions.ts";
export { Kernels } from "./loops/kernels.ts";
export { expandMath } from "./math/index.ts";
export { lower, type LowerOptions } from "./lower.ts";
export { applyEagerly, type EagerDevice, type EagerFamily, familyProgram } from "./eager/index.ts";
