// For Weft's own tests: running loop programs without a graph.
export { detectFeatures } from "./runtime/engine.ts";
export { CpuExecutable } from "./runtime/executable.ts";
export { CpuBuffer } from "./runtime/memory.ts";
export { Runtime } from "./runtime/runtime.ts";
