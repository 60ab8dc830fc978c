// Boils the rounds down to medians and ratios, and finds the results that disagree.
import type { Contender, Outcome } from "./run.ts";
import { type Measurement, median } from "./timing.ts";
import { type WorkloadName, WORKLOADS } from "./workloads/index.ts";

export const TOLERANCE = 1e-3;

export interface Trial {
  readonly workload: WorkloadName;
  readonly contender: Contender;
  readonly round: number;
  readonly outcome: Outcome;
}

export interface Result extends Measurement {
  /** This time over Weft's, as the median of the rounds' ratios: above 1, Weft is the faster. */
  readonly ratio?: number;
}

export interface WorkloadSummary {
  readonly workload: WorkloadName;
  /** A contender that failed has no entry. */
  readonly results: Partial<Record<Contender, Result>>;
  /** The ratio of the fastest peer. */
  readonly ratio?: number;
}

export interface Summary {
  /** The backend that Weft ran on. */
  readonly backend?: string;
  readonly workloads: readonly WorkloadSummary[];
  /** Of the ratios to the fastest peer, over the workloads that have one. */
  readonly geometricMean?: number;
  /** Failures and disagreements. */
  readonly problems: readonly string[];
}

type Measured = Trial & { readonly outcome: Exclude<Outcome, { failure: string }> };

export function summarise(trials: readonly Trial[]): Summary {
  const measured = trials.filter((trial): trial is Measured => !("failure" in trial.outcome));
  const workloads = distinct(trials.map((trial) => trial.workload)).map((workload) =>
    summariseWorkload(
      workload,
      measured.filter((trial) => trial.workload === workload),
    ),
  );
  const ratios = workloads.flatMap(({ ratio }) => ratio ?? []);
  const logSum = ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0);
  return {
    backend: measured.find((trial) => trial.contender === "weft")?.outcome.backend,
    workloads,
    geometricMean: ratios.length > 0 ? Math.exp(logSum / ratios.length) : undefined,
    problems: distinct(trials.flatMap((trial) => problemsOf(trial, measured))),
  };
}

function summariseWorkload(workload: WorkloadName, trials: readonly Measured[]): WorkloadSummary {
  const results: Partial<Record<Contender, Result>> = {};
  for (const contender of distinct(trials.map((trial) => trial.contender))) {
    const own = trials.filter((trial) => trial.contender === contender);
    // A round's trials ran moments apart, so their ratio is steadier than the ratio of two medians.
    const ratios = own.flatMap((trial) => {
      const weft = weftBeside(trial, trials);
      return weft ? trial.outcome.ms / weft.ms : [];
    });
    results[contender] = {
      ms: median(own.map((trial) => trial.outcome.ms)),
      firstCallMs: median(own.map((trial) => trial.outcome.firstCallMs)),
      check: own[0].outcome.check,
      ratio: ratios.length > 0 ? median(ratios) : undefined,
    };
  }
  const ratios = Object.values(results).flatMap(({ ratio }) => ratio ?? []);
  return { workload, results, ratio: ratios.length > 0 ? Math.min(...ratios) : undefined };
}

/** What Weft measured in the round of a peer's trial. */
function weftBeside(peer: Trial, trials: readonly Measured[]): Measurement | undefined {
  if (peer.contender === "weft") return undefined;
  return trials.find(
    ({ contender, workload, round }) =>
      contender === "weft" && workload === peer.workload && round === peer.round,
  )?.outcome;
}

/** Weft must agree with each peer, and with the recorded value, so that it is checked with no peer too. */
function problemsOf(trial: Trial, trials: readonly Measured[]): string[] {
  const { workload, contender, outcome } = trial;
  if ("failure" in outcome) return [`${workload}: ${contender} failed: ${outcome.failure}`];
  const weft = weftBeside(trial, trials);
  const [whose, expected] = weft
    ? ["weft's", weft.check]
    : ["the recorded one", WORKLOADS[workload].recordedCheck];
  if (agree(outcome.check, expected)) return [];
  const show = (check: number | null): string => check?.toPrecision(7) ?? "not finite";
  return [`${workload}: ${contender}'s check is ${show(outcome.check)}, but ${whose} is ${show(expected)}`];
}

function agree(check: number | null, expected: number | null): boolean {
  return check !== null && expected !== null && Math.abs(check - expected) <= TOLERANCE * Math.abs(expected);
}

function distinct<Value>(values: readonly Value[]): Value[] {
  return [...new Set(values)];
}
