// esbuild renames a variable that shadows another, as all those in a staged body do, and a class or a function then
// has the wrong `name`. Its own cure calls a helper from inside functions, whose source could then not be sent
// elsewhere. So the names are put back, padded to their new length, which leaves the source map right.

const WORD = /[\p{ID_Continue}$]+/gu;
const NAMING =
  /\b(?:class|function\s*\*?)\s+([\p{ID_Continue}$]+)|([\p{ID_Continue}$]+)\s*=\s*(?:class\b|function\b|async\b|\(|[\w$]+\s*=>)/gu;

/** esbuild's own code needs these to be its own, or the global ones. */
function isReserved(name: string): boolean {
  return /^(?:_|import_|(?:require|module|exports)$)|_(?:default|exports)$/.test(name) || name in globalThis;
}

export function restoreNames(before: string, after: string): string {
  const written = new Set(before.match(WORD));
  const names = new Set([...before.matchAll(NAMING)].map((found) => found[1] ?? found[2]));
  const originals = new Map<string, string>();
  for (const alias of new Set(after.match(WORD))) {
    if (written.has(alias)) continue;
    const stem = alias.replace(/^_/, "");
    const digits = /\d*$/.exec(stem)?.[0].length ?? 0;
    const candidates = Array.from({ length: digits + 1 }, (_, cut) => stem.slice(0, stem.length - cut));
    const [name, ...others] = candidates.filter((one) => names.has(one));
    if (name === undefined || others.length > 0 || isReserved(name)) continue;
    const [own, made] = [name, alias].map((word) => word.replaceAll("$", "\\$"));
    // A class may be given a second name for its own use. A copy under the first name shows that both are needed.
    const isRenaming = alias === stem || new RegExp(` ${own}\\d* = class ${made} `).test(after);
    if (isRenaming && !new RegExp(` ${own}\\d* = ${made}[;,]`).test(after))
      originals.set(alias, name.padEnd(alias.length));
  }
  return originals.size === 0 ? after : after.replace(WORD, (word) => originals.get(word) ?? word);
}
