// A direct `eval` in staged code. Where the converter can be loaded, its text is converted and staged like any other.
// Elsewhere it runs as written, and a symbolic value that it computes with refuses to be coerced.
import { cursor, staging, Unsettled } from "@weft/core/internal";
import type { compileEval } from "../convert/compile-eval.ts";
import { refusal } from "./refusals.ts";
import { expose } from "./state/exposure.ts";
import { Local, type Variable } from "./state/variables.ts";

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
  return staged;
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
  readonly #changed = new Set<Local>();

  constructor(own: readonly string[], around: Evaluation | undefined) {
    this.#own = around ? [...own, ...around.#own] : own;
  }

  /** The function is traced at every call, so the journal has only the text's own branches to merge. */
  variable(name: string, get: () => unknown, set?: (value: unknown) => void): Variable {
    const variable = new Local(name, get, (value) => {
      set?.(value);
      if (!this.#own.includes(name)) this.#changed.add(variable);
    });
    return variable;
  }

  run(text: () => unknown): unknown {
    const result = text();
    for (const { name, get } of this.#changed) {
      if (!Unsettled.is(get()) && !expose(get(), { settles: false })) continue;
      cursor.site = this.site;
      throw refusal(
        `A direct \`eval\` cannot store a value that is known only at run time in ${name}, which outlives the call.`,
        `Have the text give the value, and assign that to ${name}.`,
      );
    }
    return result;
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
