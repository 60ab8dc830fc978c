import { journal, Unsettled } from "@weft/core/internal";
import { isObject, overloadFor } from "../runtime/dispatch.ts";
import { isRecord, readOptions, wrongType } from "./arguments.ts";

/** The last argument of `print`, with Python's meanings. */
export interface PrintOptions {
  /** What goes between the values: a space, unless given. */
  readonly sep?: string | null;
  /** What follows them: a newline, unless given. */
  readonly end?: string | null;
  /** Where to write, if not to standard output. */
  readonly file?: { write(text: string): unknown; flush?(): unknown } | null;
  /** Call the file's `flush` afterwards, if it has one. */
  readonly flush?: boolean;
}

const OPTIONS = ["sep", "end", "file", "flush"] as const;

/** Has `write` called with these values: at once, or in a trace, at each call. */
export function output(values: readonly unknown[], write: (shown: readonly unknown[]) => void): void {
  const subjects = [...values.filter((value) => !Unsettled.is(value)), journal.tracer?.subject];
  const overload = subjects.map((subject) => overloadFor("print", subject)).find(Boolean);
  if (overload) overload(values, write);
  else write(values);
}

/**
 * Writes values as one line. A plain object after them holds the options, so to print one last, follow it
 * with `{}`.
 */
export function print(...args: [...values: unknown[], options: PrintOptions] | unknown[]): void {
  const last = args.at(-1);
  const hasOptions = isRecord(last) && (args.length > 1 || OPTIONS.some((name) => name in last));
  const options = readOptions("print", hasOptions ? args.pop() : undefined, OPTIONS);
  const [sep, end] = [options.sep ?? " ", options.end ?? "\n"];
  if (typeof sep !== "string") throw wrongType("print", "a string for sep", sep);
  if (typeof end !== "string") throw wrongType("print", "a string for end", end);
  const file = (options.file ?? standardOutput) as NonNullable<PrintOptions["file"]>;
  if (typeof file.write !== "function") throw wrongType("print", "a file with a write method", file);
  output(args, (shown) => {
    file.write(shown.map(show).join(sep) + end);
    if (options.flush) file.flush?.();
  });
}

const node = (globalThis as { process?: Partial<NodeJS.Process> }).process;

/** A browser's console takes whole lines, so the start of one waits here. */
let unfinished = "";

const standardOutput = {
  write(text: string): void {
    if (node?.stdout) node.stdout.write(text);
    else {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) console.log("%s", line);
    }
  },
};

/** A collection shows all its items, and any other object what its own `toString` gives. */
function show(value: unknown): string {
  if (!isObject(value)) return String(value);
  const hasOwnText = !Array.isArray(value) && !isRecord(value) && !ArrayBuffer.isView(value);
  if (hasOwnText && value.toString !== Object.prototype.toString)
    return (value as { toString(): string }).toString();
  const options = { depth: Infinity, maxArrayLength: Infinity, breakLength: Infinity, compact: true };
  return node?.getBuiltinModule?.("node:util").inspect(value, options) ?? JSON.stringify(value);
}
