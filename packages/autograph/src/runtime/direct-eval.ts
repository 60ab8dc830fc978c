// A direct `eval` in staged code. Where the converter can be loaded, its text is converted and staged like any other.
// Elsewhere it runs as written, and a symbolic value that it computes with refuses to be coerced.
import { container, cursor, formatSite, hasBranchIn, Logger, type Slot, staging } from "@weft/core/internal";
import type { compileEval } from "../convert/compile-eval.ts";
import { Captured, isSeenThrough, Local, sharedSlot, UNKNOWN, type Variable } from "./state/variables.ts";

const EVAL = globalThis.eval;
const MAX_TEXTS = 256;
const texts = new Map<string, string>();

/** What to pass in place of `text`, in code of that file. `callee` is whatever has the name `eval` there. */
export function stagedText(callee: unknown, text: unknown, isStrict: boolean, file: string): unknown {
  if (callee !== EVAL || typeof text !== "string" || !staging.weftStaging) return text;
  const key = `${Number(isStrict)}${text}`;
  let staged = texts.get(key);
  if (staged === undefined) {
    if (texts.size >= MAX_TEXTS) texts.clear();
    texts.set(key, (staged = converterBeside(file)?.(text, isStrict) ?? text));
  }
  if (staged === text && hasBranchIn(text)) warnOfBranch();
  return staged;
}

/** Which variables the text tests cannot be told, so any branch in it may be on a symbolic value. */
function warnOfBranch(): void {
  const where = cursor.site ? `\n  at ${formatSite(cursor.site)}` : "";
  container
    .resolve(Logger)
    .warnOnce(
      `unconverted eval${where}`,
      "The text of this `eval` cannot be converted, and has a branch in it. If it tests a symbolic value, " +
        `it takes the same side at every call.${where}\nWrite the code out, or if it tests no such value, ` +
        "wrap the function that calls `eval` in doNotConvert().",
    );
}

/** Whether `eval` gave this for a text that was converted. */
export function isStagedText(result: unknown): result is (runtime: object) => unknown {
  return (
    typeof result === "function" && Object.getOwnPropertyDescriptor(result, "name")?.value === "weftEvaluated"
  );
}

/** One run of a converted text. */
export class Evaluation {
  /** The place of the call, which stands for every place in the text. */
  readonly site = cursor.site;
  readonly #own: readonly string[];
  readonly #handles: readonly (() => unknown)[];

  constructor(own: readonly string[], handles: readonly (() => unknown)[], around: Evaluation | undefined) {
    this.#own = around ? [...own, ...around.#own] : own;
    this.#handles = around ? [...handles, ...around.#handles] : handles;
  }

  /** A variable must have one slot, whoever assigns to it: with two, each would undo a branch to another value. */
  variable(name: string, get: () => unknown, set?: (value: unknown) => void): Variable {
    // The function is traced at every call, so what is only read needs no guard.
    if (!set) return new Local(name, get, () => {});
    if (!this.#own.includes(name)) return new Captured(UNKNOWN, name, get, set);
    const local = new Local(name, get, set);
    const find = (): Slot => this.#handleOf(name, get) ?? sharedSlot(local);
    return {
      get,
      set,
      get slot() {
        return find();
      },
    };
  }

  #handleOf(name: string, get: () => unknown): Local | undefined {
    for (const read of this.#handles) {
      try {
        const handle = read();
        if (handle instanceof Local && handle.name === name && isSeenThrough(handle, get)) return handle;
      } catch {
        // That variable is not yet initialised.
      }
    }
    return undefined;
  }
}

/** It is found as Node would from that file, so that a bundler sees no import of it. */
function converterBeside(file: string): typeof compileEval | undefined {
  try {
    const { process } = globalThis;
    const load = process
      .getBuiltinModule("module")
      .createRequire(process.getBuiltinModule("path").resolve(file));
    return (load("@weft/autograph/internal/eval") as { compileEval: typeof compileEval }).compileEval;
  } catch {
    return undefined; // In a browser, or a bundle that stands alone.
  }
}
