import { readFileSync } from "node:fs";

/** The programs of a fixture file. Each is a line that starts with "# " and names it, then an expression. */
export function fixturesIn(file: string) {
  const text = readFileSync(new URL(`fixtures/${file}.txt`, import.meta.url), "utf8");
  return text
    .split(/^# /m)
    .slice(1)
    .map((entry) => ({
      name: entry.slice(0, entry.indexOf("\n")),
      source: entry.slice(entry.indexOf("\n") + 1).trim(),
    }));
}
