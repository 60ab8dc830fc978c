// esbuild renames a variable that shadows another, as all those in a staged body do, and a class or a function then
// has the wrong `name`. Its own cure calls a helper from inside functions, whose source could then not be sent
// elsewhere. So the names are put back, padded to their new length, which leaves the source map right.

const WORD = /[\p{ID_Continue}$]+/gu;
const NAMING =
  /\b(?:class|function\s*\*?)\s+([\p{ID_Continue}$]+)|([\p{ID_Continue}$]+)\s*=\s*(?:class\b|function\b|async\b|\(|[\w$]+\s*=>)/gu;

/** The globals that esbuild's own code uses. */
const GLOBALS =
  /^(?:Object|Array|Symbol|Reflect|Promise|Proxy|RegExp|BigInt|Math|Weak(?:Map|Set)|(?:Type|Suppressed)?Error)$/;

/** esbuild's own code needs these to be its own, or the global ones. */
function isReserved(name: string): boolean {
  return /^(?:_|import_|(?:require|module|exports)$)|_(?:default|exports)$/.test(name) || GLOBALS.test(name);
}

/** The names that an alias may be of. esbuild counts up from 2, so the numbers before its own are in use too. */
function namesBehind(alias: string, words: ReadonlySet<string>): string[] {
  const names = [alias];
  for (let end = alias.length - 1; /\d/.test(alias[end]); end--) {
    const name = alias.slice(0, end);
    for (let count = 2; words.has(`${name}${count}`); count++)
      if (`${name}${count}` === alias) names.push(name);
  }
  return names;
}

export function restoreNames(before: string, after: string): string {
  const written = new Set(before.match(WORD));
  const names = new Set([...before.matchAll(NAMING)].map((found) => found[1] ?? found[2]));
  const originals = new Map<string, string>();
  const words = new Set(after.match(WORD));
  for (const alias of words) {
    if (written.has(alias)) continue;
    const stem = alias.replace(/^_/, "");
    const lead = alias.slice(0, alias.length - stem.length);
    const [name, ...others] = namesBehind(alias, words)
      .map((one) => one.slice(lead.length))
      .filter((one) => written.has(one));
    if (!names.has(name) || others.length > 0 || isReserved(name)) continue;
    const [own, made] = [name, alias].map((word) => word.replaceAll("$", "\\$"));
    // A class may be given a second name for its own use. A copy under the first name shows that both are needed.
    const isRenaming = alias === stem || new RegExp(` ${own}\\d* = class ${made} `).test(after);
    if (isRenaming && !new RegExp(` ${own}\\d* = ${made}[;,]`).test(after))
      originals.set(alias, name.padEnd(alias.length));
  }
  return originals.size === 0 ? after : after.replace(WORD, (word) => originals.get(word) ?? word);
}
