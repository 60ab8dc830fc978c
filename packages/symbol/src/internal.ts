// For Weft's other packages. These names may change in any release.
export { readSymbol } from "./from-json.ts";
export { broadcastShapes, isKnown, mergeShapes, sameDType } from "./inference/facts.ts";
export { checkVersion, damaged, FORMAT, type GraphJSON, LIMITS, parseDocument } from "./json.ts";
export { MAX_ARITY, numbered } from "./operators/application.ts";
