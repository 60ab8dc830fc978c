// What a retry policy means, on every engine and target.
import type { RetryPolicy } from "./spec.ts";

export function withRetryDefaults(retry: RetryPolicy | undefined): Required<RetryPolicy> {
  const { count = 0, backoffSeconds = 0, backoffFactor = 2, maxBackoffSeconds = 3600 } = retry ?? {};
  return { count, backoffSeconds, backoffFactor, maxBackoffSeconds };
}

/** The wait after so many failed attempts. */
export function backoffSeconds(retry: RetryPolicy | undefined, failures: number): number {
  const { backoffSeconds: first, backoffFactor, maxBackoffSeconds } = withRetryDefaults(retry);
  return first && Math.min(first * backoffFactor ** (failures - 1), maxBackoffSeconds);
}
