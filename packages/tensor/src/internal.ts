// For Weft's other packages. These names may change in any release.
export * from "./runtime/index.ts";
export { readChoice, readFlag, readInteger, readOptions } from "./ops/arguments.ts";
export { isOp, op } from "./ops/op.ts";
export { check as checkValues } from "./ops/check.ts";
export { readRandomState } from "./random/generator.ts";
export { toIndices } from "./ops/indices.ts";
export { readPadding, readPair } from "./ops/windows.ts";
export { binaryOperator, MATH, NUMBER_TESTS, unaryOperator } from "./ops/javascript.ts";
export { type Wrapper, wrappers } from "./runtime/wrappers.ts";
export { drawNumber } from "./random/distributions.ts";
export { log, rowOf } from "./staging/index.ts";
export * as primitives from "./ops/primitives.ts";
export { recordFunction } from "./serving/save.ts";
export { promoteTypes } from "./ops/promotion.ts";
export { keepToOneThread } from "./jit/jit.ts";
