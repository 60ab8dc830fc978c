// The native backend against the reference interpreter. WEFT_FUZZ multiplies the number of random graphs.
import { testBackend } from "@weft/backend-kit/testing";
import { Backends, childContainer } from "@weft/core";
import { test } from "vitest";
import "@weft/sdk";

const backends = childContainer().resolve(Backends);
const problem = (await backends.statuses()).find(({ name }) => name === "native")?.problem;

testBackend(() => backends.use("native"), {
  test: (name, body) =>
    test(name, ({ skip }) => {
      skip(problem !== undefined && process.env.CI !== "true", problem);
      return body();
    }),
  graphs: 16 * Number(process.env.WEFT_FUZZ ?? 1),
});
