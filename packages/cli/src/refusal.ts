// How a command fails: with a message and an exit code, and no stack trace.

/** The user asked for something that cannot be done. The message says why, and what to do. */
export class Refusal extends Error {}

/** A name from a file must not move the cursor or recolour the terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

/** Prints a refusal or one of Weft's errors. Any other is a bug, and keeps its stack. */
export async function reportingErrors(action: () => Promise<unknown>): Promise<void> {
  try {
    await action();
  } catch (error) {
    // Weft's errors may come from the project's own copy of core, so they are known by their `site`.
    if (!(error instanceof Refusal || (error instanceof Error && "site" in error))) throw error;
    console.error(`weft: ${error.message.split("\n").map(printable).join("\n")}`);
    process.exitCode = 1;
  }
}
