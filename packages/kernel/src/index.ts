export { applyEagerly, type EagerDevice, type EagerFamily, familyProgram } from "./eager/index.ts";
export type * from "./loops/program.ts";
export { lower, type LowerOptions } from "./lower.ts";
export type { Target } from "./target.ts";
