// The native backend against the reference interpreter. WEFT_FUZZ multiplies the number of random graphs.
import { testBackend } from "@weft/backend-kit/testing";
import { Backends, childContainer } from "@weft/core";
import { test } from "vitest";
import "@weft/sdk";

const problem = await childContainer()
  .resolve(Backends)
  .use("native")
  .then(
    () => undefined,
    (error: unknown) => String(error),
  );

testBackend("native", {
  test: (name, body, milliseconds) =>
    test(
      name,
      (context) => {
        context.skip(problem !== undefined && process.env.CI !== "true", problem);
        return body(context);
      },
      milliseconds,
    ),
  graphs: 16 * Number(process.env.WEFT_FUZZ ?? 1),
});
