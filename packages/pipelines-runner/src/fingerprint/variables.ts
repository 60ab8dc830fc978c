// Which environment variables a task may read. All of them in its key would make every terminal a cache miss, so
// only those count that its code names. A word too many costs a miss at worst.

export function wordsIn(text: string): string[] {
  return text.match(/[A-Za-z]\w*|_\w+/g) ?? [];
}

/** As in a command for a shell. */
export function shellVariablesIn(text: string): string[] {
  return text.match(/(?<=\$\{?)[A-Za-z]\w*/g) ?? [];
}

/** A word that ends in `_` names all that start with it, as in `process.env["APP_" + key]`. */
export function variablesNamed(words: Iterable<string>, env: NodeJS.ProcessEnv): string[] {
  const named = new Set(words);
  const isNamed = (name: string): boolean =>
    named.has(name) ||
    [...name.matchAll(/(?<=.)_/g)].some(({ index }) => named.has(name.slice(0, index + 1)));
  return named.size === 0
    ? []
    : Object.keys(env)
        .filter((name) => name !== "_" && isNamed(name))
        .sort();
}
