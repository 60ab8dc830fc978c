// Words for errors, and the checks of arguments that every entry point shares.
import { ArgumentError } from "@weft/core";

const MAX_LISTED = 40;

export function listNames(names: Iterable<string>): string {
  const all = [...names];
  const rest = all.length > MAX_LISTED ? ` and ${all.length - MAX_LISTED} more` : "";
  return all.length === 0 ? "none" : all.slice(0, MAX_LISTED).join(", ") + rest;
}

export function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return "an array";
  return isRecord(value) ? "an object" : `an instance of ${value.constructor.name}`;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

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

export function readOptions<Options extends object>(
  caller: string,
  given: Options | undefined,
  known: readonly (keyof Options & string)[],
): Partial<Options> {
  readEntries(caller, given as Record<string, unknown> | undefined, "option", known);
  return given ?? {};
}

export function readFlag(caller: string, name: string, value: unknown, fallback: boolean): boolean {
  if (value === undefined || typeof value === "boolean") return value ?? fallback;
  throw new ArgumentError(`${caller}: ${name} is ${describe(value)}.`, { fix: "Give true or false." });
}

export function readName(caller: string, name: unknown): string {
  if (typeof name === "string" && name !== "") return name;
  throw new ArgumentError(`${caller}: the name is ${describe(name)}.`, {
    fix: "Give a string that is not empty.",
  });
}
