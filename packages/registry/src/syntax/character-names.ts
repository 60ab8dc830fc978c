// The character for `\N{NAME}`. The table of names is large and seldom needed, so it loads on first use.
import { builtinModule } from "@weft/core/internal";

interface Names {
  unicodeBaseName(codePoint: number): string | undefined;
  unicodeAliases(codePoint: number): Readonly<Record<string, readonly string[]>> | undefined;
}

/** The planes that have named characters. */
const RANGES = [
  [0, 0x3ffff],
  [0xe0000, 0xe01ff],
] as const;

let byName: Map<string, number> | undefined;

/** Whether this platform can load the table at once. A browser cannot. */
export function hasCharacterNames(): boolean {
  return builtinModule !== undefined;
}

export function characterNamed(name: string): string | undefined {
  const codePoint = (byName ??= loadTable()).get(name.toUpperCase());
  return codePoint === undefined ? undefined : String.fromCodePoint(codePoint);
}

function loadTable(): Map<string, number> {
  const names = process.getBuiltinModule("module").createRequire(import.meta.url)("unicode-name") as Names;
  const table = new Map<string, number>();
  for (const [first, last] of RANGES) {
    for (let codePoint = first; codePoint <= last; codePoint++) {
      const aliases = Object.values(names.unicodeAliases(codePoint) ?? {}).flat();
      for (const name of [names.unicodeBaseName(codePoint), ...aliases]) if (name) table.set(name, codePoint);
    }
  }
  return table;
}
