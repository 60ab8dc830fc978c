export { reportErrors } from "./errors.ts";
export { fraction, positiveNumber, type TrainerFlags, wholeNumber, withTrainerFlags } from "./flags.ts";
export { makeOptimizer } from "./optimizer.ts";
export { ProgressBar } from "./progress.ts";
export { train } from "./training.ts";
