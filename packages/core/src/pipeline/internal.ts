// For the packages that write and run pipelines. It loads no container. These names may change in any release.
export * from "./definition.ts";
export * from "./errors.ts";
export * from "./evaluate.ts";
export * from "./exchange.ts";
export * from "./expression.ts";
export { box, isPipelineFunction, unbox } from "./functions.ts";
export * from "./parameters.ts";
export * from "./records.ts";
export * from "./retries.ts";
export * from "./spec.ts";
