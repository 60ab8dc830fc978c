// Everything that Weft's other packages use. Names that the main entry lacks may change in any release.
export * from "./simplify/index.ts";
export {
  Block,
  Builder,
  buildGraph,
  type Origin,
  renamed,
  type Renaming,
  withRegions,
} from "./ir/builder.ts";
export { inferType, inferTypes, typesOf } from "./ir/infer.ts";
export { printGraph } from "./ir/print.ts";
export { canFault, forEachNode, freeValues, hasEffects, usedValues } from "./ir/traversal.ts";
export { verify } from "./ir/verify.ts";
export { broadcastShapes } from "./primitives/checks.ts";
export { forwardMode } from "./autodiff/forward.ts";
export { reverseMode, type Selection, splitReverseMode } from "./autodiff/reverse.ts";
export { batch, type Batching } from "./batching/batch.ts";
export { withoutPrints } from "./ir/quiet.ts";
export * from "./serialize/index.ts";
export * from "./narrow/index.ts";
