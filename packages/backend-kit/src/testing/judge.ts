// Judges one trial on a backend, and explains a failure with the smallest graph that shows it.
import { type Backend, formatType } from "@weft/core";
import { printGraph, simplify } from "@weft/graph";
import { expectationOf } from "./bounds/expectation.ts";
import { type Check, checkCompiled, checkEager } from "./check.ts";
import { showNumber } from "./compare.ts";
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
  const expected = expectationOf(trial.graph, trial.inputs, backend.capabilities);
  if (!expected) return false;
  let problem = await CHECKS[mode](backend, trial, expected);
  if (problem === undefined) return true;

  const smallest = await shrink(trial, async (candidate) => {
    const outcome = expectationOf(candidate.graph, candidate.inputs, backend.capabilities);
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
