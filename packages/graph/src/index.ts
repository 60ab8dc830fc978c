// For a backend that takes whole graphs: the means to walk, print and check them, and to build some for its tests.
export { Block, Builder, buildGraph, type Origin } from "./ir/builder.ts";
export { printGraph } from "./ir/print.ts";
export { canFault, forEachNode, freeValues, hasEffects, usedValues } from "./ir/traversal.ts";
export { verify } from "./ir/verify.ts";
export { simplify, type SimplifyOptions } from "./simplify/simplify.ts";
