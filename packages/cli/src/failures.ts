// How a command fails: with a message, the user's own lines if any are to blame, and an exit code of 1.
// Node's frames and Weft's would only bury those, so they are shown under WEFT_STACK=1 alone.
import { flagSetting, isLibraryFile } from "@weft/core/internal/environment";
import { fileURLToPath } from "node:url";
import { inspect, types } from "node:util";
import { printableLines } from "./printable.ts";
import { Refusal } from "./refusal.ts";

const MOST_PLACES = 5;
const MOST_CAUSES = 5;
const FRAME = /^ {4}at (?:async )?(?:.*? \()??((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+):(\d+)\)?$/gm;
/** Node puts the place of an error that it finds while linking above the message, and not among the frames. */
const HEADING = /^((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+)\n/;
/** Node says what it could not import, and not what to do about it. The first that matches applies. */
const IMPORT_FIXES: readonly (readonly [RegExp, string])[] = [
  [
    /^Cannot find (?:package|module) '@weft\//,
    "Check the name, or install the package as Weft's docs/installing.md shows.",
  ],
  [
    /^Cannot find module '(?:[./]|[A-Za-z]:)/,
    "Check the path: a relative one starts at the file that imports it.",
  ],
  [/^Cannot find (?:package|module) '/, "Check the name, or install the package with `npm install`."],
  [
    /^The requested module .* does not provide an export named 'default'/,
    "Name what you import in braces, or write `import * as name`.",
  ],
  [
    /^The requested module .* does not provide an export named/,
    "Check the name against the module's exports.",
  ],
];

/** Runs a command, and from then on takes the place of Node's own report of an error that nothing handles. */
export async function reportingFailures(command: () => Promise<unknown>): Promise<void> {
  let wantsStack = false;
  try {
    wantsStack = flagSetting("WEFT_STACK");
    if (!wantsStack) process.on("uncaughtExceptionMonitor", reportUncaught);
    await command();
  } catch (thrown) {
    console.error(wantsStack ? thrown : printableLines(`weft: ${explain(thrown)}`));
    process.exitCode = 1;
  }
}

function reportUncaught(thrown: unknown): void {
  if (process.listenerCount("uncaughtException") > 0 || process.hasUncaughtExceptionCaptureCallback()) return;
  console.error(printableLines(describe(thrown)));
  process.exit(1);
}

function explain(thrown: unknown): string {
  // Weft's errors may come from the project's own copy of core, so they are known by their `site`.
  const explainsItself =
    thrown instanceof Refusal || (thrown instanceof Error && ("site" in thrown || "syscall" in thrown));
  return explainsItself ? thrown.message : describe(thrown);
}

function describe(thrown: unknown): string {
  const all = new Set([thrown]);
  const texts: string[] = [];
  for (const each of all) {
    if (texts.length > MOST_CAUSES) break;
    if (!isError(each)) {
      texts.push(texts.length === 0 ? `Uncaught ${inspect(each)}` : inspect(each));
      continue;
    }
    // An error often quotes its cause.
    if (!each.message || !texts.some((text) => text.includes(each.message))) texts.push(located(each));
    // Weft's errors put a system call's failure in their own words.
    const isReworded = "site" in each && isError(each.cause) && "syscall" in each.cause;
    if (each.cause !== undefined && !isReworded) all.add(each.cause);
    if (each instanceof AggregateError) for (const part of each.errors) all.add(part);
  }
  return texts.join("\nCaused by ");
}

function isError(thrown: unknown): thrown is Error {
  return thrown instanceof Error || types.isNativeError(thrown);
}

function located(error: Error): string {
  const { name, message, stack } = error;
  const lines = [[name, message].filter(Boolean).join(": ")];
  const matches = typeof stack === "string" ? [HEADING.exec(stack) ?? [], ...stack.matchAll(FRAME)] : [];
  const places = matches.flatMap(([, location, line, column]) => {
    if (location === undefined) return [];
    const file = location.startsWith("file:") ? fileURLToPath(location) : location;
    return { file, line: `${file}:${line}`, column: column ? `:${column}` : "" };
  });
  const own = places.filter(({ file }) => !isLibraryFile(file));
  // Weft's errors name the user's line themselves, and a converted function has several frames on one line.
  const named = new Set(own.map(({ line }) => line).filter((line) => lines[0].includes(`${line}:`)));
  for (const { line, column } of own) {
    if (named.has(line) || lines.length > MOST_PLACES) continue;
    lines.push(`  ${named.size === 0 ? "at" : "called from"} ${line}${column}`);
    named.add(line);
  }
  const fix = IMPORT_FIXES.find(([pattern]) => pattern.test(message))?.[1];
  if (fix) lines.push(fix);
  else if (own.length === 0 && !("site" in error)) lines.push("Set WEFT_STACK=1 to see the stack.");
  return lines.join("\n");
}
