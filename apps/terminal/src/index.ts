export { reportErrors } from "./errors.ts";
export { fraction, positiveNumber, wholeNumber } from "./flags.ts";
export { makeOptimizer } from "./optimizer.ts";
export { ProgressBar } from "./progress.ts";
