/** What the prologue of every converted function tests. Its odd name is how `isConverted` knows one. */
export const staging = { weftStaging: false };

/** Runs `body` with converted functions using their staged bodies, or with `on` false, their ordinary ones. */
export function withStaging<Result>(on: boolean, body: () => Result): Result {
  const before = staging.weftStaging;
  staging.weftStaging = on;
  try {
    return body();
  } finally {
    staging.weftStaging = before;
  }
}
