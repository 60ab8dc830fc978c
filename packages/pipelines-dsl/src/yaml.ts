// Reads and writes YAML, within stated limits.
import { FormatError, messageOf } from "@weft/core";
import type { JsonValue } from "@weft/core/pipeline";
import yaml from "js-yaml";
import type * as z from "zod";

const MAX_CHARACTERS = 64 * 2 ** 20;
/** With aliases written out, since a few lines of those can stand for billions of values. */
const MAX_VALUES = 2_000_000;
const MAX_DEPTH = 100;

/** JSON's types and `<<`. A date stays text, as it does for KFP. */
const SCHEMA = yaml.CORE_SCHEMA.extend({
  implicit: [new yaml.Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text) => text === "<<" })],
});

/** Go's and Python's readers take more for a number than this library does, such as `1_000` and `0X1F`. */
function looksNumeric(text: string): boolean {
  return !Number.isNaN(Number(text.replace(/^[-+]|_/g, "")));
}

/** Text that resolves to a type is written in quotes. */
const WRITING = yaml.DEFAULT_SCHEMA.extend({
  implicit: [new yaml.Type("!numeral", { kind: "scalar", resolve: looksNumeric })],
});

export function badFile(file: string, problem: string, fix?: string, cause?: unknown): FormatError {
  return new FormatError(`${file} cannot be loaded: ${problem}`, { site: null, fix, cause });
}

/** The documents that are not empty. JSON is YAML too. */
export function parseDocuments(text: string, file: string): JsonValue[] {
  if (text.length > MAX_CHARACTERS) throw badFile(file, `it is longer than ${MAX_CHARACTERS} characters.`);
  if (/[\0\uFFFD]/.test(text.slice(0, 4))) throw badFile(file, "it is not UTF-8 text.", "Save it as UTF-8.");
  let documents: unknown[];
  try {
    documents = yaml.loadAll(text, null, { schema: SCHEMA }).filter((document) => document !== null);
  } catch (cause) {
    const { reason, mark } = cause as Partial<yaml.YAMLException>;
    const where = mark ? ` at line ${mark.line + 1}, column ${mark.column + 1}` : "";
    throw badFile(file, `it is not valid YAML${where}: ${reason ?? messageOf(cause)}.`, undefined, cause);
  }
  let count = 0;
  const visit = (value: unknown, depth: number): void => {
    if (++count > MAX_VALUES) throw badFile(file, `it has more than ${MAX_VALUES} values.`);
    if (depth > MAX_DEPTH) throw badFile(file, `it is nested more than ${MAX_DEPTH} deep.`);
    if (typeof value === "number" && !Number.isFinite(value))
      throw badFile(file, `it has ${value}, which JSON cannot hold.`);
    if (typeof value !== "object" || value === null) return;
    if (Object.hasOwn(value, "__proto__")) throw badFile(file, 'it has the key "__proto__".', "Rename it.");
    for (const part of Object.values(value)) visit(part, depth + 1);
  };
  visit(documents, 0);
  return documents as JsonValue[];
}

/** A document that has the shape of a format. */
export function parseAs<Schema extends z.ZodType>(
  schema: Schema,
  document: unknown,
  file: string,
  format: string,
): z.output<Schema> {
  const result = schema.safeParse(document);
  if (result.success) return result.data;
  const issues = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `\n  ${path.join(".") || "the top level"}: ${message}`);
  throw badFile(file, `it is not ${format}.${issues.join("")}`);
}

export function formatDocuments(documents: readonly unknown[]): string {
  return documents
    .map((document) =>
      yaml.dump(document, { schema: WRITING, noRefs: true, lineWidth: -1, skipInvalid: true }),
    )
    .join("---\n");
}
