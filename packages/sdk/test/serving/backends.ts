// Runs a group of tests on each backend. One that cannot start here is a skip, except in CI.
import { useBackend } from "@weft/sdk";
import { beforeEach, describe, type TestContext } from "vitest";

export async function useOrSkip(name: string, context: TestContext) {
  try {
    await useBackend(name);
  } catch (error) {
    if (process.env.CI === "true") throw error;
    context.skip(String(error));
  }
}

export function onEachBackend(declare: (name: string) => void) {
  describe.each(["reference", "cpu", "native"])("on %s", (name) => {
    beforeEach((context) => useOrSkip(name, context));
    declare(name);
  });
}

/** The line that this is called on. */
export function thisLine() {
  return Number(/:(\d+):\d+\)?$/.exec(new Error().stack?.split("\n")[2] ?? "")?.[1]);
}

export function thrownBy(action: () => unknown) {
  try {
    action();
  } catch (error) {
    return error;
  }
  throw new Error("Nothing was thrown.");
}
