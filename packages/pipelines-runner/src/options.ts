// The options that a run takes on any engine, and their checks.
import { checkOptions, wrongValue } from "@weft/core/internal/environment";
import type { PipelineSpec } from "@weft/core/pipeline";
import type { Values } from "./interpreter/engine.ts";
import type { RunEvent } from "./store/journal.ts";

/** The options of `runPipeline`. */
export interface RunOptions {
  /** The pipeline's arguments, or a function that makes them once the spec is known. An artifact is given as a path. */
  readonly args?: Values | ((spec: PipelineSpec) => Values);
  /** The folder for runs, artifacts and the cache: `WEFT_STORE`, or else `.weft/pipelines`. */
  readonly store?: string;
  /** How many tasks run at once. */
  readonly parallelism?: number;
  /** With false, nothing is taken from the cache. Results still go into it. */
  readonly cache?: boolean;
  /** The id of a run to go on with, or true for this pipeline's newest. Its finished tasks are kept. */
  readonly resume?: string | boolean;
  /** How deep a graph may call itself: 100. */
  readonly maxDepth?: number;
  /** How often one sequential loop may run: 10,000. */
  readonly maxIterations?: number;
  /** A folder from `weft pipeline bundle`, which stands in for the image of a compiled pipeline. */
  readonly bundle?: string;
  /** The URL of the converter's loader, if `@weft/autograph` is not installed beside the pipeline. */
  readonly loader?: string;
  /** The URLs of modules that each task's process imports before the pipeline's. */
  readonly plugins?: readonly string[];
  /** Interrupts the run: its tasks are stopped, and its exit handlers run. */
  readonly signal?: AbortSignal;
  /** Hears of the run's start, of each attempt's start and end, and of warnings. */
  readonly onEvent?: (event: RunEvent) => void;
}

/** Says what a value should be, if it is not that. */
export type OptionRule = (value: unknown) => string | false;

export const text: OptionRule = (value) =>
  (typeof value !== "string" || value === "") && "a string that is not empty";
export const flag: OptionRule = (value) => typeof value !== "boolean" && "true or false";
export const callback: OptionRule = (value) => typeof value !== "function" && "a function";
export const abortSignal: OptionRule = (value) => !(value instanceof AbortSignal) && "an AbortSignal";

export const fileUrls: OptionRule = (value) =>
  !(Array.isArray(value) && value.every((each) => typeof each === "string" && each.startsWith("file:"))) &&
  "a list of file: URLs";

export function count(most: number): OptionRule {
  return (value) =>
    !(Number.isInteger(value) && Number(value) >= 1 && Number(value) <= most) &&
    `a whole number from 1 to ${most}`;
}

export const RUN_RULES: Record<keyof RunOptions, OptionRule> = {
  args: (value) => (Object(value) !== value || Array.isArray(value)) && "an object",
  store: text,
  parallelism: count(1000),
  cache: flag,
  resume: (value) => text(value) && flag(value) && "a run's id, or true",
  maxDepth: count(1000),
  maxIterations: count(500_000),
  bundle: text,
  loader: text,
  plugins: fileUrls,
  signal: abortSignal,
  onEvent: callback,
};

export function checkRules(
  caller: string,
  options: object,
  rules: Readonly<Record<string, OptionRule>>,
): void {
  for (const [name, value] of Object.entries(checkOptions(caller, options, Object.keys(rules)))) {
    const wanted = value !== undefined && rules[name](value);
    if (wanted) throw wrongValue(caller, name, value, wanted);
  }
}
