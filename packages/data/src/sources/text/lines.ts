// Text and JSON Lines: an example on each line.
import { checkOptions, messageOf, quote } from "@weft/core/internal";
import { type Dataset, datasetOf } from "../../datasets/dataset.ts";
import { type Entry, streamedSource } from "../../datasets/stage.ts";
import { Bytes, type FileSource } from "../bytes.ts";
import { checkEncoding, errorAt, MAX_RECORD_LENGTH, textOf, type TextOptions } from "./decoding.ts";

/** `entryOf` gives nothing for a line that is to be passed over. */
function linesSource<Example>(
  caller: string,
  from: FileSource,
  options: TextOptions | undefined,
  entryOf: (line: string, origin: string) => Entry<Example> | undefined,
): Dataset<Example> {
  const encoding = checkEncoding(caller, checkOptions(caller, options, ["encoding"]).encoding);
  const file = new Bytes(from);
  async function* read(): AsyncGenerator<Entry<Example>[]> {
    let [unfinished, number] = ["", 0];
    const entries = (lines: string[]): Entry<Example>[] =>
      lines.flatMap((line) => entryOf(line, `${file.name}, line ${++number}`) ?? []);
    for await (const text of textOf(file, encoding)) {
      const lines = text.split("\n");
      lines[0] = unfinished + lines[0];
      if (lines[0].length > MAX_RECORD_LENGTH) {
        const problem = `it is longer than ${MAX_RECORD_LENGTH} characters`;
        throw errorAt(`${file.name}, line ${number + 1}`, problem, "Put each example on a line of its own.");
      }
      unfinished = lines.pop() as string;
      yield entries(lines);
    }
    if (unfinished !== "") yield entries([unfinished]);
  }
  return datasetOf(streamedSource(`${caller}(${file.identity})`, read));
}

/** The lines of a text file, empty ones too, without their line breaks. */
export function textLines(from: FileSource, options?: TextOptions): Dataset<string> {
  return linesSource("textLines", from, options, (line, origin) => ({ origin, read: () => line }));
}

/** The values of a JSON Lines file. Empty lines are passed over. The type is your word for what it holds. */
export function jsonLines<Example = Record<string, unknown>>(
  from: FileSource,
  options?: TextOptions,
): Dataset<Example> {
  return linesSource("jsonLines", from, options, (line, origin) => {
    // Trimming also takes off the byte-order mark that joining two files leaves.
    const text = line.trim();
    return text === "" ? undefined : { origin, read: () => parseLine(text, origin) as Example };
  });
}

function parseLine(text: string, origin: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw errorAt(origin, `${quote(text)} is not JSON (${messageOf(cause)})`, adviceOn(text));
  }
  if (!/\d{16}/.test(text)) return value;
  const outsideStrings = text.replace(/\\./g, "").replace(/"[^"]*"/g, "");
  const rounded = outsideStrings.match(/(?<![\d.])\d{16,}(?![\d.eE])/g)?.find(isRoundedInteger);
  if (rounded === undefined) return value;
  throw errorAt(origin, `${quote(rounded)} has more digits than a number holds`, "Save it as a string.");
}

export function isRoundedInteger(digits: string): boolean {
  return digits.length > 309 || !Number.isFinite(Number(digits)) || BigInt(digits) !== BigInt(Number(digits));
}

function adviceOn(text: string): string {
  if (/[:,[]\s*(?:NaN|-?Infinity)\b/.test(text))
    return "JSON has no NaN or Infinity. Save null in their place.";
  if (/^[{[]\s*'/.test(text)) return "JSON has double quotes. In Python, write each line with json.dumps.";
  return "Put one whole JSON value on each line, with no title, comments or commas between them.";
}
