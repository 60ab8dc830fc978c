export { fraction, positiveNumber, type TrainerFlags, wholeNumber, withTrainerFlags } from "./flags.ts";
export { makeOptimizer } from "./optimizer.ts";
export { program } from "./program.ts";
export { readFlags } from "./resuming.ts";
export { train } from "./training.ts";
