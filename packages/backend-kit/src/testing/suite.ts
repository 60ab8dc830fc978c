// Tests any backend against the reference interpreter, under any test runner.
import { type Backend, type DType, DTYPES, formatType } from "@weft/core";
import { printGraph, simplify } from "@weft/graph";
import { expectationOf } from "./bounds/expectation.ts";
import { conformanceTrials } from "./cases.ts";
import { type Check, checkCompiled, checkEager } from "./check.ts";
import { showNumber } from "./compare.ts";
import { randomTrial } from "./random/graph.ts";
import { shrink } from "./shrink.ts";
import type { Trial } from "./trial.ts";

/** `compiled` goes through `simplify` and `compile`; `eager` gives each primitive to `apply`. */
export type Mode = "compiled" | "eager";

const CHECKS: Record<Mode, Check> = { compiled: checkCompiled, eager: checkEager };

const SHOWN_ELEMENTS = 24;

/**
 * Throws an error that shows the smallest graph found to fail, if the backend gets the trial wrong.
 * Gives false if the trial proves nothing, because its way through the graph depends on rounding.
 */
export async function checkTrial(backend: Backend, trial: Trial, mode: Mode = "compiled"): Promise<boolean> {
  const expected = expectationOf(trial.graph, trial.inputs);
  if (!expected) return false;
  let problem = await CHECKS[mode](backend, trial, expected);
  if (problem === undefined) return true;

  const smallest = await shrink(trial, async (candidate) => {
    const outcome = expectationOf(candidate.graph, candidate.inputs);
    const found = outcome && (await CHECKS[mode](backend, candidate, outcome));
    problem = found ?? problem;
    return found !== undefined;
  });
  throw new Error(`${trial.graph.name}, ${mode}: ${problem}\n${describeTrial(smallest, mode)}`);
}

function describeTrial({ graph, inputs, donations = [] }: Trial, mode: Mode): string {
  const lines = [printGraph(graph)];
  inputs.forEach((input, at) => {
    const shown = Array.from(input.data.subarray(0, SHOWN_ELEMENTS), showNumber).join(", ");
    lines.push(`%${at}: ${formatType(input)} = ${shown}${input.data.length > SHOWN_ELEMENTS ? ", ..." : ""}`);
  });
  for (const { param, result } of donations) lines.push(`param ${param} is donated to result ${result}`);
  try {
    const simplified = printGraph(simplify(graph));
    if (mode === "compiled" && simplified !== lines[0])
      lines.push("The backend gets it simplified:", simplified);
  } catch {
    // The problem above is then this very error.
  }
  return lines.join("\n");
}

export interface SuiteOptions {
  /** The test runner's function that declares a test. */
  readonly test: (name: string, body: () => Promise<void>) => unknown;
  /** The backend's dtypes. The default is all. */
  readonly dtypes?: readonly DType[];
  /** The default is both. */
  readonly modes?: readonly Mode[];
  /** How many random graphs to try. The default is 50. */
  readonly graphs?: number;
  /** The first one's seed. The default is 0. */
  readonly seed?: number;
}

/** Declares a test for each fixed trial and each random graph. `start` gives the started backend. */
export function testBackend(start: () => Backend | Promise<Backend>, options: SuiteOptions): void {
  const { test, dtypes = DTYPES, modes = ["compiled", "eager"], graphs = 50, seed = 0 } = options;
  let backend: Backend | Promise<Backend> | undefined;
  const declare = (name: string, makeTrial: () => Trial): void => {
    for (const mode of modes) {
      test(`${name}, ${mode}`, async () =>
        void (await checkTrial(await (backend ??= start()), makeTrial(), mode)));
    }
  };
  for (const [name, trial] of conformanceTrials(dtypes)) declare(name, () => trial);
  for (let at = seed; at < seed + graphs; at++) {
    declare(`random graph ${at}`, () => decidableTrial(at, dtypes));
  }
}

/** The first trial that can be judged, in a series of seeds that starts at this one. */
function decidableTrial(seed: number, dtypes: readonly DType[]): Trial {
  for (let at = seed; ; at += 2 ** 20) {
    const trial = randomTrial(at, { dtypes });
    if (expectationOf(trial.graph, trial.inputs)) return trial;
  }
}
