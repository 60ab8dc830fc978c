// Marks for the bundler plugin, which leaves out of a minified page what the page's own code never names. It finds
// their calls in Weft's built files, so their arguments must be written in place. Anywhere else they change nothing.
import { WeftError } from "./errors.ts";

/**
 * Whether the page's code spells one of these words, which have spaces between them. `import:x` asks whether it imports
 * `x` by name, and `op:x` whether it or Weft can make that primitive. The call must come first in the test of an `if`
 * or a `?:`, or in a chain of `&&`.
 */
export function isNamed(words: string): boolean {
  return words !== "";
}

/**
 * A table of functions, or a module's namespace, of which a page needs only those whose keys it spells. The plugin
 * puts `null` in the place of the others, and calling one is then an error.
 */
export function ifNamed<Table extends object>(table: Table): Table {
  const entries = Object.entries(table) as [string, unknown][];
  return Object.fromEntries(entries.map(([name, entry]) => [name, entry ?? (() => leftOut(name))])) as Table;
}

/** A copy of a table of variables, or of a module's namespace, that keeps nothing in a page by itself. */
export function ifUsed<Table extends object>(table: Table): Partial<Table> {
  return { ...table };
}

/** What runs in the place of code that has been left out. */
export function leftOut(name: string): never {
  throw new WeftError(`"${name}" was left out of this bundle, whose code never spells that name.`, {
    fix: `Give Weft's bundler plugin the option keep: ["${name}"], or trim: false.`,
  });
}
