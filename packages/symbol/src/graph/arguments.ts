// The checks of arguments that every entry point shares.
import { ArgumentError, checkFlag, describe, isRecord, listNames } from "@weft/core/internal";

/** The entries of an object whose keys must all be known. Those that are `undefined` count as left out. */
export function readEntries<Value>(
  caller: string,
  given: Readonly<Record<string, Value>> | undefined,
  noun: string,
  known: Iterable<string>,
): Map<string, Exclude<Value, undefined>> {
  if (given !== undefined && !isRecord(given)) {
    throw new ArgumentError(
      `${caller}: expected an object of ${noun}s by name, but got ${describe(given)}.`,
      {
        fix: `The ${noun}s are ${listNames(known)}.`,
      },
    );
  }
  const names = new Set(known);
  const entries = Object.entries(given ?? {}).filter(([, value]) => value !== undefined);
  const unknown = entries.filter(([key]) => !names.has(key)).map(([key]) => JSON.stringify(key));
  if (unknown.length > 0) {
    throw new ArgumentError(`${caller}: there is no ${noun} ${listNames(unknown)}.`, {
      fix: `The ${noun}s are ${listNames(names)}.`,
    });
  }
  return new Map(entries as [string, Exclude<Value, undefined>][]);
}

export function readFlag(caller: string, name: string, value: unknown, fallback: boolean): boolean {
  return value === undefined ? fallback : checkFlag(caller, name, value);
}

export function readName(caller: string, name: unknown): string {
  if (typeof name === "string" && name !== "") return name;
  throw new ArgumentError(`${caller}: the name is ${describe(name)}.`, {
    fix: "Give a string that is not empty.",
  });
}
