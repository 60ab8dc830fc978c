// The op that turns strings into numbers by a table.
import { ArgumentError, FormatError, isRecord, readingFile } from "@weft/core/internal";
import { tensor } from "@weft/tensor";
import { readNpz } from "../../sources/arrays/npz.ts";
import { readString, readStrings, readWhole } from "../arguments.ts";
import { mapTexts } from "../example.ts";
import { defineKeyedOp } from "../op.ts";

type Table = ReadonlyMap<string, number>;
type Pair = readonly [string, number];

const LARGEST_FILE = 2 ** 28;
const MISSING = -1;

defineKeyedOp("lookup", { params: "mapping, npzkey='fnames', sep=None" }, ({ mapping, npzkey, sep }) => {
  const [array, separator] = [
    readString("npzkey", npzkey),
    sep === null ? undefined : readString("sep", sep),
  ];
  let table: Table | Promise<Table> | undefined;
  if (typeof mapping !== "string") table = tableOf("the mapping", literalPairs(mapping));
  const load = async (path: string): Promise<Table> => {
    try {
      return tableOf(
        path,
        path.endsWith(".npz")
          ? numbered(await readNpzStrings(path, array))
          : await linePairs(path, separator),
      );
    } catch (error) {
      // A FormatError would be taken for the example's fault, and every example skipped.
      throw error instanceof FormatError
        ? new ArgumentError(error.message, { site: null, cause: error })
        : error;
    }
  };
  return async (value: unknown) => {
    const numbers = await (table ??= load(mapping as string));
    return tensor(mapTexts(value, (text) => numbers.get(text) ?? MISSING) as number, { dtype: "int32" });
  };
});

function numbered(keys: readonly string[]): Pair[] {
  return keys.map((key, at) => [key, at]);
}

async function readNpzStrings(path: string, name: string): Promise<string[]> {
  const strings = (await readNpz(path, { only: [name] })).get(name);
  if (Array.isArray(strings)) return strings;
  throw new FormatError(`"${name}" in ${path} is not an array of strings.`, { fix: "Check npzkey." });
}

function literalPairs(mapping: unknown): Pair[] {
  if (!isRecord(mapping)) return numbered(readStrings("mapping", mapping));
  return Object.entries(mapping).map(([key, value]) => [
    key,
    readWhole(`the number of "${key}"`, value, -(2 ** 31)),
  ]);
}

async function linePairs(path: string, separator: string | undefined): Promise<Pair[]> {
  const bytes = await readingFile(path, ({ size, read }) => {
    if (size <= LARGEST_FILE) return read(0, size);
    throw new FormatError(`${path} has ${size} bytes, and the limit is ${LARGEST_FILE}.`, {
      fix: "Give a smaller table.",
    });
  });
  const lines = decodeText(bytes, path).split(/\r\n?|\n/);
  if (lines.at(-1) === "") lines.pop();
  if (separator === undefined) return numbered(lines);
  return lines.flatMap((line, at): Pair[] => {
    const cut = line.lastIndexOf(separator);
    const digits = line.slice(cut + separator.length).trim();
    if (cut >= 0 && /^[-+]?\d+$/.test(digits) && (Number(digits) | 0) === Number(digits))
      return [[line.slice(0, cut), Number(digits)]];
    if (line.trim() === "") return [];
    throw new FormatError(
      `line ${at + 1} of ${path} does not end in ${JSON.stringify(separator)} and an int32.`,
      {
        fix: "Correct the line, or sep.",
      },
    );
  });
}

function decodeText(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new FormatError(`${path} is not UTF-8 text.`, { fix: "Save it as UTF-8.", cause });
  }
}

function tableOf(name: string, pairs: readonly Pair[]): Table {
  if (pairs.length === 0) throw new ArgumentError(`${name} is empty.`, { fix: "List the strings in it." });
  const table = new Map<string, number>();
  for (const [key, number] of pairs) {
    const earlier = table.get(key) ?? number;
    if (earlier !== number && key !== "") {
      throw new ArgumentError(`${name} gives ${JSON.stringify(key)} both ${earlier} and ${number}.`, {
        fix: "List it once.",
      });
    }
    table.set(key, earlier);
  }
  return table;
}
