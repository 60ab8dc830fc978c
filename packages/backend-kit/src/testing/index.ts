export { conformanceTrials } from "./cases.ts";
export { checkTrial, type Mode } from "./judge.ts";
export { type RandomGraphOptions, randomTrial } from "./random/graph.ts";
export {
  type BackendSource,
  type ConformanceOptions,
  type ConformanceReport,
  runConformance,
  type SuiteOptions,
  testBackend,
} from "./suite.ts";
export type { Trial } from "./trial.ts";
