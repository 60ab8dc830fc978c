// Every public op.
export * from "./activations.ts";
export { putAlongAxis, takeAlongAxis } from "./along-axis.ts";
export * from "./arithmetic.ts";
export {
  bitwiseAnd,
  bitwiseNot,
  bitwiseOr,
  bitwiseXor,
  leftShift,
  rightShift,
  unsignedRightShift,
} from "./bitwise.ts";
export * from "./convolution.ts";
export {
  arange,
  bitcast,
  cast,
  eye,
  full,
  fullLike,
  linspace,
  meshgrid,
  oneHot,
  ones,
  onesLike,
  tensor,
  tri,
  zeros,
  zerosLike,
} from "./creation.ts";
export * from "./cross-entropy.ts";
export * from "./einsum.ts";
export { addAt, at, dynamicSlice, dynamicUpdateSlice, get, scatter, set, slice, take } from "./indexing.ts";
export { concat, pad, repeat, split, stack, tile, unstack } from "./joining.ts";
export { diag, diagonal, dot, matmul, outer, tensordot, trace, tril, triu } from "./linear-algebra.ts";
export {
  allClose,
  equal,
  greater,
  greaterEqual,
  isClose,
  isFinite,
  isInf,
  isNaN,
  less,
  lessEqual,
  logicalAnd,
  logicalNot,
  logicalOr,
  logicalXor,
  notEqual,
  where,
} from "./logic.ts";
export {
  acos,
  acosh,
  asin,
  asinh,
  atan,
  atan2,
  atanh,
  cbrt,
  cos,
  cosh,
  erf,
  exp,
  exp2,
  expm1,
  hypot,
  log,
  log10,
  log1p,
  log2,
  logaddexp,
  rsqrt,
  sin,
  sinh,
  sqrt,
  tan,
  tanh,
} from "./maths.ts";
export * from "./masks.ts";
export * from "./normalization.ts";
export * from "./pooling.ts";
export {
  all,
  any,
  argmax,
  argmin,
  countNonzero,
  cummax,
  cummin,
  cumprod,
  cumsum,
  diff,
  logsumexp,
  max,
  mean,
  min,
  norm,
  prod,
  std,
  sum,
  variance,
} from "./reductions.ts";
export * from "./resize.ts";
export * from "./rounding.ts";
export {
  broadcastArrays,
  broadcastTo,
  dtype,
  expandDims,
  flatten,
  flip,
  moveAxis,
  ndim,
  reshape,
  roll,
  shape,
  size,
  squeeze,
  swapAxes,
  transpose,
} from "./shapes.ts";
export * from "./sorting.ts";
export * from "./reading.ts";
