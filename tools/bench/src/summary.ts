// Boils the rounds down to medians and ratios, and finds the results that disagree.
import type { ContenderName, Suite } from "./contenders.ts";
import type { Outcome } from "./run.ts";
import { type Measurement, median } from "./timing.ts";
import { type WorkloadName, WORKLOADS } from "./workloads/index.ts";

export const TOLERANCE = 1e-3;

export interface Trial {
  readonly workload: WorkloadName;
  readonly contender: ContenderName;
  readonly round: number;
  readonly outcome: Outcome<Measurement>;
}

/** What failed or did not run has no entry. */
export type Grid<Cell> = Partial<Record<ContenderName, Partial<Record<WorkloadName, Cell>>>>;

export interface Comparison {
  readonly subject: ContenderName;
  /** A peer's time over the subject's, as the median of the rounds' ratios: above 1, Weft is the faster. */
  readonly ratios: Grid<number>;
  /** The least of the peers' ratios. */
  readonly overFastest: Partial<Record<WorkloadName, number>>;
  /** Of those, but for the ones that the suite leaves out. */
  readonly geometricMean?: number;
  readonly unaveraged: readonly WorkloadName[];
}

export interface Summary {
  readonly workloads: readonly WorkloadName[];
  readonly results: Grid<Measurement>;
  readonly comparisons: readonly Comparison[];
  /** Failures and disagreements. */
  readonly problems: readonly string[];
}

type Measured = Trial & { readonly outcome: Measurement };

export function summarise(trials: readonly Trial[], suite: Suite): Summary {
  const measured = trials.filter((trial): trial is Measured => !("failure" in trial.outcome));
  const results = gridOf(measured, (own) => ({
    ms: median(own.map(({ outcome }) => outcome.ms)),
    firstCallMs: own[0].outcome.firstCallMs,
    check: own[0].outcome.check,
    peakMegabytes: Math.max(...own.map(({ outcome }) => outcome.peakMegabytes)),
  }));
  return {
    workloads: distinct(trials.map((trial) => trial.workload)),
    results,
    comparisons: suite.subjects.flatMap((subject) => compare(subject, measured, suite) ?? []),
    problems: distinct(trials.flatMap(problemsOf)),
  };
}

function gridOf<Cell>(
  trials: readonly Measured[],
  cellOf: (own: Measured[]) => Cell | undefined,
): Grid<Cell> {
  const grid: Grid<Cell> = {};
  for (const { contender, workload } of trials) {
    const own = trials.filter((trial) => trial.contender === contender && trial.workload === workload);
    (grid[contender] ??= {})[workload] = cellOf(own);
  }
  return grid;
}

function compare(subject: ContenderName, trials: readonly Measured[], suite: Suite): Comparison | undefined {
  const ours = trials.filter(({ contender }) => contender === subject);
  const theirs = trials.filter(({ contender }) => suite.peers.includes(contender));
  if (theirs.length === 0) return undefined;
  // A round's trials ran moments apart, so their ratio is steadier than the ratio of two medians.
  const ratios = gridOf(theirs, (own) => {
    const byRound = own.flatMap(({ workload, round, outcome }) => {
      const beside = ours.find((trial) => trial.workload === workload && trial.round === round);
      return beside ? outcome.ms / beside.outcome.ms : [];
    });
    return byRound.length > 0 ? median(byRound) : undefined;
  });
  const least = distinct(theirs.map(({ workload }) => workload)).flatMap((workload) => {
    const column = Object.values(ratios).flatMap((row) => row[workload] ?? []);
    return column.length > 0 ? [[workload, Math.min(...column)] as const] : [];
  });
  const { unaveraged = [] } = suite;
  const logs = least.flatMap(([workload, ratio]) => (unaveraged.includes(workload) ? [] : Math.log(ratio)));
  const geometricMean = logs.length > 0 ? Math.exp(logs.reduce((a, b) => a + b) / logs.length) : undefined;
  return { subject, ratios, overFastest: Object.fromEntries(least), geometricMean, unaveraged };
}

/** Everyone is held to the recorded value, so Weft is checked with no peer too. */
function problemsOf({ workload, contender, outcome }: Trial): string[] {
  if ("failure" in outcome) return [`${workload}: ${contender} failed: ${outcome.failure}`];
  const [{ check }, expected] = [outcome, WORKLOADS[workload].recordedCheck];
  if (check !== null && Math.abs(check - expected) <= TOLERANCE * expected) return [];
  const given = check?.toPrecision(7) ?? "not finite";
  return [
    `${workload}: ${contender}'s check is ${given}, but the recorded one is ${expected.toPrecision(7)}`,
  ];
}

function distinct<Value>(values: readonly Value[]): Value[] {
  return [...new Set(values)];
}
