// For Weft's own packages and tests: running loop programs without a graph.
export type { Dialect } from "./c/prelude.ts";
export { emit, wholeFile } from "./c/program.ts";
export { NativeExecutable } from "./runtime/executable.ts";
export { Runtime } from "./runtime/runtime.ts";
export { dialectOf, findCompiler, FLAGS, macrosOf } from "./toolchain/compiler.ts";
export { Memory, NativeBuffer } from "./runtime/memory.ts";
