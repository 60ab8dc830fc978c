import { WeftError } from "@weft/core";

/** From now on, Weft's errors end the program with their cause and their fix. Any other keeps its stack. */
export function reportErrors(): void {
  process.on("uncaughtException", (error) => {
    // The line that it names is the trainer's, and the fault is in a flag or a file.
    const text = error instanceof WeftError ? `error: ${error.message.replace(/\n {2}at .*/g, "")}` : error;
    if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
    console.error(text);
    process.exit(1);
  });
}
