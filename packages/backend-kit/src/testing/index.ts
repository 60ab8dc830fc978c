export { conformanceTrials } from "./cases.ts";
export { type RandomGraphOptions, randomTrial } from "./random/graph.ts";
export { checkTrial, type Mode, type SuiteOptions, testBackend } from "./suite.ts";
export type { Trial } from "./trial.ts";
