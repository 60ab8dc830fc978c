// Readers of a header's JSON. Nothing in a file is believed before one of these has checked it.
import { DTYPES, MAX_ELEMENTS, quote, type Shape, type TensorType } from "@weft/core/internal";
import { LIMITS } from "./saved.ts";

/** The header has passed its checksum, so what is unknown in it is no damage. */
const UPGRADE = "Upgrade Weft: a later version may have saved this file.";

/** What is wrong with a file. The caller adds which file. */
export class Flaw extends Error {
  readonly fix: string;

  constructor(problem: string, fix = "Copy the file again, or save it again from its source.") {
    super(problem);
    this.fix = fix;
  }
}

/** `place` says where in the header the value is. */
export type Reader<Result> = (json: unknown, place: string) => Result;

export function flaw(place: string, expected: string, json: unknown, fix?: string): Flaw {
  let found = Array.isArray(json) ? `a list of ${json.length}` : "an object";
  if (json === undefined) found = "missing";
  else if (json === null || typeof json !== "object") found = JSON.stringify(json).slice(0, 60);
  return new Flaw(`${place} should be ${expected}, but is ${found}`, fix);
}

export const text: Reader<string> = (json, place) => {
  if (typeof json === "string") return json;
  throw flaw(place, "text", json);
};

export const flag: Reader<boolean> = (json, place) => {
  if (typeof json === "boolean") return json;
  throw flaw(place, "true or false", json);
};

export function integer(least = -MAX_ELEMENTS, greatest = MAX_ELEMENTS): Reader<number> {
  return (json, place) => {
    if (typeof json === "number" && Number.isInteger(json) && json >= least && json <= greatest)
      return json + 0;
    throw flaw(place, `a whole number from ${least} to ${greatest}`, json);
  };
}

export function oneOf<Choice extends string>(choices: readonly Choice[]): Reader<Choice> {
  return (json, place) => {
    if (choices.includes(json as Choice)) return json as Choice;
    throw flaw(place, `one of ${choices.join(", ")}`, json, typeof json === "string" ? UPGRADE : undefined);
  };
}

export function list<Item>(item: Reader<Item>, most = Infinity, least = 0): Reader<Item[]> {
  return (json, place) => {
    if (!Array.isArray(json) || json.length > most || json.length < least) {
      throw flaw(
        place,
        most === Infinity ? "a list" : `a list of ${least === most ? "" : "at most "}${most}`,
        json,
      );
    }
    return json.map((entry, at) => item(entry, `${place}[${at}]`));
  };
}

export function optional<Result>(reader: Reader<Result>): Reader<Result | undefined> {
  return (json, place) => (json === undefined ? undefined : reader(json, place));
}

/** For a part that is read later. */
export const unread: Reader<unknown> = (json) => json;

export const object: Reader<Readonly<Record<string, unknown>>> = (json, place) => {
  if (typeof json === "object" && json !== null && !Array.isArray(json))
    return json as Record<string, unknown>;
  throw flaw(place, "an object", json);
};

/** An object with no other fields than these. */
export function record<Fields>(readers: {
  readonly [Name in keyof Fields]: Reader<Fields[Name]>;
}): Reader<Fields> {
  return (json, place) => {
    const given = object(json, place);
    const stranger = Object.keys(given).find((name) => !Object.hasOwn(readers, name));
    if (stranger !== undefined) throw new Flaw(`${place} has the unknown field ${quote(stranger)}`, UPGRADE);
    const fields = Object.entries<Reader<unknown>>(readers).map(([name, read]) => [
      name,
      read(given[name], `${place}.${name}`),
    ]);
    return Object.fromEntries(fields) as Fields;
  };
}

export const dtype = oneOf(DTYPES);

export const shape: Reader<Shape> = list(integer(-1), LIMITS.rank);

export const tensorType: Reader<TensorType> = record({ dtype, shape });
