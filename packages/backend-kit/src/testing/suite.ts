// The conformance suite: a list of cases that needs no test runner, and two ways to run it.
import {
  ArgumentError,
  type Backend,
  Backends,
  type Capabilities,
  checkOptions,
  childContainer,
  type DType,
  DTYPES,
  lackFor,
  messageOf,
} from "@weft/core/internal";
import { expectationOf } from "./bounds/expectation.ts";
import { conformanceTrials } from "./cases.ts";
import { CONTRACT } from "./contract.ts";
import { checkTrial, type Mode } from "./judge.ts";
import { randomTrial } from "./random/graph.ts";
import { restrict } from "./restrict.ts";
import type { Trial } from "./trial.ts";

/** The name of a registered backend, or a function that gives a started one. */
export type BackendSource = string | (() => Backend | Promise<Backend>);

/** Which cases the conformance suite runs. */
export interface ConformanceOptions {
  /** The default is both. */
  readonly modes?: readonly Mode[];
  /** How many random graphs to try. The default is 50. */
  readonly graphs?: number;
  /** The first one's seed. The default is 0. */
  readonly seed?: number;
  /** Keeps the cases whose names match. */
  readonly only?: RegExp;
}

/** The options of `testBackend`. */
export interface SuiteOptions extends ConformanceOptions {
  /** The `test` of Vitest, or a function like it. */
  readonly test: (
    name: string,
    body: (context?: { skip(reason?: string): unknown }) => Promise<void>,
    milliseconds: number,
  ) => unknown;
}

/** The outcome of each case of the conformance suite. */
export interface ConformanceReport {
  readonly passed: string[];
  readonly skipped: { readonly name: string; readonly reason: string }[];
  readonly failed: { readonly name: string; readonly problem: string }[];
}

/** Throws if the backend is wrong. Gives a reason if the case is not for this backend. */
type Case = (backend: Backend) => Promise<string | undefined>;

const MODES: readonly Mode[] = ["compiled", "eager"];

/** A failing case compiles many smaller graphs, to show the smallest. */
const PATIENCE = 180_000;

/** The dtypes of conditions, indices and bits, which the trials' own scaffolding uses. */
const SCAFFOLDING: readonly DType[] = ["float32", "int32", "uint32", "bool"];

/** How many graphs a random case draws, in search of one that it can judge. */
const DRAWS = 100;

/** Declares a test for each case. One that the backend's capabilities deny is skipped, with the reason. */
export function testBackend(source: BackendSource, { test, ...options }: SuiteOptions): void {
  let backend: Promise<Backend> | undefined;
  for (const [name, run] of casesFor(options)) {
    test(
      name,
      async (context) => {
        const reason = await run(await (backend ??= start(source)));
        if (reason !== undefined) context?.skip(reason);
      },
      PATIENCE,
    );
  }
}

/** Runs the same cases with no test runner, as in a browser page. The report is plain data. */
export async function runConformance(
  source: BackendSource,
  options: ConformanceOptions = {},
): Promise<ConformanceReport> {
  const cases = casesFor(options);
  const backend = await start(source);
  const report: ConformanceReport = { passed: [], skipped: [], failed: [] };
  for (const [name, run] of cases) {
    try {
      const reason = await run(backend);
      if (reason === undefined) report.passed.push(name);
      else report.skipped.push({ name, reason });
    } catch (error) {
      report.failed.push({ name, problem: messageOf(error) });
    }
  }
  return report;
}

async function start(source: BackendSource): Promise<Backend> {
  return typeof source === "string" ? childContainer().resolve(Backends).use(source) : source();
}

function casesFor(options: ConformanceOptions): [string, Case][] {
  const {
    modes = MODES,
    graphs = 50,
    seed = 0,
    only,
  } = checkOptions("The conformance suite", options, ["modes", "graphs", "seed", "only"]);
  // A suite that has lost its cases would pass.
  if (modes.length === 0 || !modes.every((mode) => MODES.includes(mode)))
    throw badOption("modes", JSON.stringify(modes), 'Give a list of "compiled", "eager" or both.');
  for (const [name, value] of Object.entries({ graphs, seed })) {
    if (!Number.isSafeInteger(value) || value < 0)
      throw badOption(name, value, "Give a whole number from 0 up.");
  }
  const cases = Object.entries(CONTRACT).map(([name, { needs, check }]): [string, Case] => [
    name,
    async (backend) => {
      const types = [{ dtype: "float32", shape: [] }] as const;
      const lack = needs.map((op) => lackFor(backend.capabilities, op, types)).find(Boolean);
      if (lack === undefined) await check(backend);
      return lack && `it lacks ${lack}`;
    },
  ]);
  const declare = (name: string, trialFor: (capabilities: Capabilities) => Trial | string): void => {
    for (const mode of modes) {
      cases.push([
        `${name}, ${mode}`,
        async (backend) => {
          const trial = trialFor(backend.capabilities);
          if (typeof trial === "string") return `it lacks ${trial}`;
          return (await checkTrial(backend, trial, mode)) ? undefined : "its outcome depends on rounding";
        },
      ]);
    }
  };
  for (const [name, trial] of conformanceTrials(DTYPES)) {
    const subject = DTYPES.find((dtype) => name.endsWith(` on ${dtype}`));
    declare(name, (capabilities) =>
      subject && !capabilities.dtypes.includes(subject) ? subject : restrict(trial, capabilities),
    );
  }
  for (let at = seed; at < seed + graphs; at++) {
    declare(`random graph ${at}`, (capabilities) => decidableTrial(at, capabilities));
  }
  const kept = cases.filter(([name]) => !only || name.search(only) >= 0);
  if (kept.length > 0) return kept;
  throw badOption(
    "only",
    only,
    'Match some case, such as "layout on float32, eager" or "random graph 0, compiled".',
  );
}

function badOption(name: string, value: unknown, fix: string): ArgumentError {
  return new ArgumentError(`The conformance suite cannot run with ${name}: ${String(value)}.`, { fix });
}

/** The first trial that can be judged, in a series of seeds that starts at this one. */
function decidableTrial(seed: number, capabilities: Capabilities): Trial | string {
  const dtypes = DTYPES.filter((dtype) => capabilities.dtypes.includes(dtype) || SCAFFOLDING.includes(dtype));
  for (let draw = 0; ; draw++) {
    const trial = restrict(randomTrial(seed + draw * 2 ** 20, { dtypes }), capabilities);
    const isFit = typeof trial !== "string" && expectationOf(trial.graph, trial.inputs, capabilities);
    if (isFit || draw === DRAWS) return trial;
  }
}
