// For the tests of Weft's own emitters, which write loop programs by hand.
export { Code } from "./loops/code.ts";
export * as expressions from "./loops/expressions.ts";
export { Kernels } from "./loops/kernels.ts";
export { expandMath } from "./math/index.ts";
export * from "./index.ts";
