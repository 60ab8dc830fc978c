import { messageOf } from "@weft/core";
import { useBackend } from "@weft/sdk";
import type { TestContext } from "vitest";

/** Switches to the native backend. Without a C compiler the test is skipped, except in CI. */
export async function useNative({ skip }: TestContext) {
  try {
    await useBackend("native");
  } catch (error) {
    if (process.env.CI === "true") throw error;
    skip(messageOf(error));
  }
}
