// The lowering for GPUs. It is an entry of its own, so that a page for processors does not ship it.
export type * from "../loops/program.ts";
export { evaluatorOf } from "./host/evaluate.ts";
export { flattened, operandsOf, usesOf } from "./host/uses.ts";
export { lowerForGpu } from "./lower.ts";
export * from "./program.ts";
export type { GpuTarget } from "./target.ts";
