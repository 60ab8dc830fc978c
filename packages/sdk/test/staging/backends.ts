import { useBackend } from "@weft/sdk";
import { beforeEach } from "vitest";

/** Runs the tests around this call on a backend. One that cannot start is a skip, and in CI a failure. */
export function on(backend: "reference" | "cpu" | "native") {
  beforeEach(async ({ skip }) => {
    await useBackend(backend).catch((error: Error) => {
      if (process.env.CI === "true") throw error;
      skip(error.message);
    });
  });
}
