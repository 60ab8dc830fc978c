// Reads tests from a checkout of test262, as its INTERPRETING.md describes them.
"use no graph";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";

export const FOLDERS = ["test/language/expressions", "test/language/statements"];

export interface Test {
  readonly path: string;
  readonly source: string;
  readonly isModule: boolean;
  readonly isAsync: boolean;
  /** The files of the harness that run first. */
  readonly harness: readonly string[];
  /** The error that the test must end with, if any. */
  readonly negative?: { readonly phase: "parse" | "resolution" | "runtime"; readonly type: string };
}

/** Each test's path from the checkout's root. */
export function listTests(checkout: string): string[] {
  return FOLDERS.flatMap((folder) =>
    readdirSync(join(checkout, folder), { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith(".js") && !name.includes("_FIXTURE"))
      .map((name) => `${folder}/${name.replaceAll("\\", "/")}`),
  ).sort();
}

/** Undefined for a test that does not run in strict mode. */
export function readTest(checkout: string, name: string): Test | undefined {
  const path = join(checkout, name);
  const text = readFileSync(path, "utf8");
  const header = /\/\*---([^]*?)---\*\//.exec(text);
  // Parsing the long descriptions too would take longer than running the test.
  const fields =
    header?.[1].replaceAll("\r", "\n").match(/^ ?(?:flags|includes|negative):.*(?:\n {2,}.*)*/gm) ?? [];
  const metadata = (parse(fields.join("\n")) ?? {}) as {
    flags?: string[];
    includes?: string[];
    negative?: Test["negative"];
  };
  const { flags = [], includes = [], negative } = metadata;
  if (flags.includes("noStrict") || flags.includes("raw")) return undefined;
  const isAsync = flags.includes("async");
  return {
    path,
    source: text.replace(header?.[0] ?? "", ""),
    isModule: flags.includes("module"),
    isAsync,
    harness: ["assert.js", "sta.js", ...(isAsync ? ["doneprintHandle.js"] : []), ...includes].map((file) =>
      join(checkout, "harness", file),
    ),
    negative,
  };
}
