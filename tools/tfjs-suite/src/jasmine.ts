import { createRequire } from "node:module";

export interface Outcome {
  readonly name: string;
  readonly status: "passed" | "failed" | "pending";
  readonly failure: string | undefined;
}

interface Report {
  readonly fullName: string;
  readonly status: Outcome["status"] | "excluded";
  readonly failedExpectations: readonly { readonly message: string }[];
}

/** The little that is used of Jasmine. */
interface Environment {
  configure(options: { random: boolean; specFilter(spec: { getFullName(): string }): boolean }): void;
  addReporter(reporter: Record<"specDone" | "suiteDone", (report: Report) => void>): void;
  execute(): Promise<unknown>;
}

const TIME_LIMIT_MS = 120_000;

/** Runs those of the specs that `declare` declares whose names match. */
export async function runSpecs(declare: () => Promise<void>, filter: RegExp): Promise<Outcome[]> {
  const core = createRequire(import.meta.url)("jasmine-core") as {
    boot(): { DEFAULT_TIMEOUT_INTERVAL: number; getEnv(): Environment };
  };
  const jasmine = core.boot();
  jasmine.DEFAULT_TIMEOUT_INTERVAL = TIME_LIMIT_MS;
  const environment = jasmine.getEnv();
  const outcomes: Outcome[] = [];
  const note = ({ fullName, status, failedExpectations }: Report): void => {
    // Each suite's name ends with the backend and its flags.
    const name = fullName.replace(/ \w+ \{\} /, ": ");
    if (status !== "excluded") outcomes.push({ name, status, failure: failedExpectations.at(0)?.message });
  };
  environment.configure({ random: false, specFilter: (spec) => filter.test(spec.getFullName()) });
  environment.addReporter({
    specDone: note,
    suiteDone: (report) => void (report.failedExpectations.length > 0 && note(report)),
  });
  await declare();
  // The specs ask for whole stack traces, which are slow.
  Error.stackTraceLimit = 10;
  await environment.execute();
  return outcomes;
}
