// Python's literals, as JavaScript values.
import type { Scanner } from "./scanner.ts";
import { readString } from "./strings.ts";

/**
 * Tuples and lists are arrays, and bytes are a Uint8Array. A dict is an object if all its keys are strings,
 * and a Map otherwise. An integer is a bigint only if a number would round it.
 */
export type Literal =
  | null
  | boolean
  | number
  | bigint
  | string
  | Uint8Array
  | Literal[]
  | Set<Literal>
  | Map<Literal, Literal>
  | { [key: string]: Literal };

const WORDS = new Map(
  Object.entries({ True: true, False: false, None: null, true: true, false: false, null: null }),
);

const DIGITS = String.raw`\d(?:_?\d)*`;
const FLOAT = new RegExp(
  `(?:(?:${DIGITS})?\\.${DIGITS}|${DIGITS}\\.)(?:e[-+]?${DIGITS})?|${DIGITS}e[-+]?${DIGITS}`,
  "iy",
);
const INTEGER = /0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+|[1-9](?:_?\d)*|0(?:_?0)*/iy;
const LONGEST_INTEGER = 4300;

const tuples = new WeakSet<Literal[]>();

export function readLiteral(scanner: Scanner): Literal {
  const negative = scanner.take("-");
  if (negative || scanner.take("+")) return readSigned(scanner, negative);
  const simple = readString(scanner) ?? readNumber(scanner, false);
  if (simple !== undefined) return simple;
  if (scanner.take("{")) return readBraces(scanner);
  const close = scanner.take("[") ? "]" : scanner.take("(") ? ")" : undefined;
  if (close) {
    const items: Literal[] = [];
    const commas = scanner.list(close, () => items.push(readLiteral(scanner)));
    if (close === ")" && items.length === 1 && !commas) return items[0];
    if (close === ")") tuples.add(items);
    return items;
  }
  const start = scanner.offset;
  const word = scanner.word();
  if (word === undefined) throw scanner.unexpected("a value");
  if (word === "set" && scanner.take("(") && scanner.take(")")) return new Set();
  const value = WORDS.get(word);
  if (value !== undefined) return value;
  throw scanner.error(
    `${word} is not a literal, and nothing is evaluated.`,
    `If it is text, write '${word}'.`,
    start,
  );
}

function readSigned(scanner: Scanner, negative: boolean): number | bigint {
  if (scanner.take("(")) {
    return scanner.nested(() => {
      const number = readSigned(scanner, negative);
      if (!scanner.take(")")) throw scanner.unexpected('")"');
      return number;
    });
  }
  const number = readNumber(scanner, negative);
  if (number === undefined) throw scanner.unexpected("a number");
  return number;
}

function readNumber(scanner: Scanner, negative: boolean): number | bigint | undefined {
  const start = scanner.offset;
  const float = scanner.match(FLOAT);
  const text = (float ?? scanner.match(INTEGER))?.[0].replaceAll("_", "");
  if (text === undefined) return undefined;
  const rest = scanner.match(/\w+/y)?.[0];
  if (rest?.toLowerCase() === "j") throw scanner.error("There are no complex numbers.", undefined, start);
  if (rest !== undefined)
    throw scanner.error("This is not a number.", "Write it as 12, 1.5, 1e-3 or 0xff.", start);
  if (float) return negative ? -Number(text) : Number(text);
  if (text.length > LONGEST_INTEGER)
    throw scanner.error(`An integer has over ${LONGEST_INTEGER} digits.`, undefined, start);
  const integer = negative ? -BigInt(text) : BigInt(text);
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

/** A dict or a set. Of equal keys, the first is kept, with the last one's value. */
function readBraces(scanner: Scanner): Literal {
  const entries = new Map<string, [Literal, Literal]>();
  let isDict: boolean | undefined;
  scanner.list("}", () => {
    scanner.skip();
    const start = scanner.offset;
    const key = readLiteral(scanner);
    if (isDict && !scanner.take(":")) throw scanner.unexpected('":"');
    isDict ??= scanner.take(":");
    const identity = identityOf(key);
    if (identity === undefined)
      throw scanner.error("A list, dict or set cannot be a key.", "Use a tuple.", start);
    entries.set(identity, [entries.get(identity)?.[0] ?? key, isDict ? readLiteral(scanner) : null]);
  });
  const pairs = [...entries.values()];
  if (isDict === false) return new Set(pairs.map(([key]) => key));
  // `fromEntries` defines its keys, so `__proto__` is one like any other.
  return pairs.every(([key]) => typeof key === "string")
    ? (Object.fromEntries(pairs) as Literal)
    : new Map(pairs);
}

/** Equal for keys that Python counts as one. Undefined for what it cannot hash. */
function identityOf(key: Literal): string | undefined {
  if (typeof key === "string" || key === null) return JSON.stringify(key);
  if (typeof key !== "object") return String(typeof key === "boolean" ? Number(key) : key);
  if (key instanceof Uint8Array) return `b(${key.join()})`;
  const parts = Array.isArray(key) && tuples.has(key) ? key.map(identityOf) : [undefined];
  return parts.includes(undefined) ? undefined : `(${parts.join()})`;
}
