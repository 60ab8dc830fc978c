// Says in one sentence how an outcome differs from the expected one, or nothing if it does not.
import { formatType, type HostArray, messageOf, sameType, WeftError } from "@weft/core";
import type { Outcome } from "./bounds/expectation.ts";
import { type Bounded, UNKNOWN } from "./bounds/radius.ts";

export function compareOutcomes(expected: Outcome, actual: Outcome): string | undefined {
  const [wanted, got] = [expected, actual].map(({ results, error }) =>
    results ? "results" : identify(error),
  );
  if (wanted !== got) {
    return `expected ${wanted}, but got ${got}${actual.results ? "" : `: ${messageOf(actual.error)}`}`;
  }
  const [labels, shown] = [expected, actual].map(({ printed }) =>
    printed.map(({ label }) => label).join("; "),
  );
  if (labels !== shown) return `expected the prints (${labels}), but got (${shown})`;
  for (const [at, { label, values }] of expected.printed.entries()) {
    const problem = compareLists(`print ${at} (${label}), value`, values, actual.printed[at].values);
    if (problem) return problem;
  }
  return compareLists("result", expected.results ?? [], actual.results ?? []);
}

/** Which of several bad indices is reported is the backend's choice, so the message is not compared. */
function identify(error: unknown): string {
  if (error instanceof WeftError) return `${error.name} at line ${error.site?.line}`;
  return error instanceof Error ? `${error.name} "${error.message}"` : String(error);
}

export function compareLists(
  what: string,
  expected: readonly Bounded[],
  actual: readonly HostArray[],
): string | undefined {
  if (expected.length !== actual.length)
    return `expected ${expected.length} ${what}s, but got ${actual.length}`;
  for (const [at, array] of expected.entries()) {
    const problem = compareArrays(array, actual[at]);
    if (problem) return `${what} ${at}: ${problem}`;
  }
  return undefined;
}

export function compareArrays(expected: Bounded, actual: HostArray): string | undefined {
  if (!sameType(expected, actual) || expected.data.length !== actual.data.length) {
    return `expected ${formatType(expected)}, but got ${formatType(actual)} of ${actual.data.length} elements`;
  }
  const isWrong = (value: number, i: number): boolean => {
    const radius = expected.radii?.[i] ?? 0;
    if (radius === 0) return !Object.is(value, actual.data[i]);
    return radius !== UNKNOWN && !(Math.abs(value - actual.data[i]) <= radius);
  };
  const first = expected.data.findIndex(isWrong);
  if (first < 0) return undefined;
  const radius = expected.radii?.[first];
  return (
    `${expected.data.filter(isWrong).length} elements of ${formatType(expected)} differ; element ${first} should be ` +
    `${showNumber(expected.data[first])}${radius ? ` ± ${radius.toPrecision(2)}` : ""}, not ${showNumber(actual.data[first])}`
  );
}

export function showNumber(value: number): string {
  return Object.is(value, -0) ? "-0" : String(value);
}
