import { ArgumentError } from "@weft/core/internal/environment";

/** The options that decide how much of Weft a page holds. */
export interface TrimOptions {
  /**
   * Leave out the parts of Weft that the bundle's code never names. It is on for a minified page under esbuild and
   * Vite, and off for a server, a library and plain Rollup.
   */
  readonly trim?: boolean;
  /** Names to keep although no code spells them, such as that of a method called as `tensor[name]()`. */
  readonly keep?: readonly string[];
}

export function checkTrimOptions({ trim, keep = [] }: TrimOptions, framework: string): void {
  const refuse = (problem: string, fix: string): never => {
    throw new ArgumentError(`Weft's ${framework} plugin ${problem}`, { fix, site: null });
  };
  if (trim !== undefined && typeof trim !== "boolean")
    refuse('takes true or false for "trim".', "Write trim: false, or leave it out.");
  if (!Array.isArray(keep) || keep.some((name) => typeof name !== "string"))
    refuse('takes an array of names for "keep".', 'Write keep: ["softmax"].');
  if (trim && framework === "webpack")
    refuse("cannot trim.", "Leave the option out, or bundle with Vite or esbuild.");
}
