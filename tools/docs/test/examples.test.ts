// Every `ts` block in the manual is a whole program. It must type-check and run, and print, in order,
// whatever its `// prints:` comments say. PAGES=training keeps to the pages whose paths match.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PAGES, ROOT } from "./pages.ts";
import { typeErrors } from "./type-errors.ts";

const folder = mkdtempSync(join(tmpdir(), "weft-docs-"));
symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module" }));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** Writes each into a folder of its own, which is where it runs. */
function examplesIn({ page, text }) {
  return [...text.matchAll(/^```ts\n(.*?)^```$/gms)].map(({ 1: source, index }) => {
    const line = text.slice(0, index).split("\n").length;
    const file = join(folder, `${page.replace(/\W/g, "-")}-${line}`, "example.ts");
    mkdirSync(dirname(file));
    writeFileSync(file, source);
    return { page, line, file, source };
  });
}

const EXAMPLES = PAGES.filter(({ page }) => page.match(process.env.PAGES ?? "")).flatMap(examplesIn);

async function weftRun(file) {
  const args = [join(ROOT, "packages/cli/bin/weft.js"), "run", file];
  try {
    return (await promisify(execFile)(process.execPath, args, { cwd: dirname(file) })).stdout;
  } catch (error) {
    throw new Error(error.stdout + error.stderr, { cause: error });
  }
}

/** The first promise that the output does not keep. Part of a number or of a word is not enough. */
function brokenPromise(source, output) {
  let rest = output;
  for (const [, promised] of source.matchAll(/\/\/ prints: (.*)$/gm)) {
    const literal = promised.replace(/\W/g, (mark) => `[${mark.replace(/[\\\]^]/, "\\$&")}]`);
    const found = new RegExp(`(?<![\\w.-])${literal}(?!\\w|\\.\\d)`).exec(rest);
    if (!found) return promised;
    rest = rest.slice(found.index + promised.length);
  }
}

test("the examples type-check under strict tsc", () => {
  // This entry changes `number` for a whole program, so its examples are a program of their own.
  const optsIn = ({ source }) => source.includes("/number-types");
  const programs = [EXAMPLES.filter((it) => !optsIn(it)), EXAMPLES.filter(optsIn)];
  expect(programs.filter(({ length }) => length > 0).flatMap(typeErrors)).toEqual([]);
});

test("a wrong type and a wrong output are noticed", () => {
  const text = 'Text.\n```ts\nimport { tensor } from "@weft/sdk";\nconst rank: string = tensor(1).ndim;\n```';
  expect(typeErrors(examplesIn({ page: "wrong.md", text }))).toEqual([
    "wrong.md:4: Type 'number' is not assignable to type 'string'.",
  ]);
  const source = "// prints: [a^]\n// prints: 3";
  expect(["[a^] 3", "[a^] 3.5", "[a^] -3", "3 [a^]"].map((output) => brokenPromise(source, output))).toEqual([
    undefined,
    "3",
    "3",
    "3",
  ]);
});

describe("an example runs and prints what it says", () => {
  // Loading the converter takes longer than most examples do, so one process converts them all into the loader's
  // cache. Modules are all loaded before any runs, and the first of them ends the process.
  beforeAll(async () => {
    const modules = [
      "data:text/javascript,process.exit()",
      ...EXAMPLES.map(({ file }) => pathToFileURL(file)),
    ];
    const all = join(folder, "all.ts");
    writeFileSync(all, modules.map((url) => `import ${JSON.stringify(url)};\n`).join(""));
    // An example that cannot be loaded fails in its own test.
    await weftRun(all).catch(() => undefined);
  });

  test.for(EXAMPLES.map((example) => [`${example.page}:${example.line}`, example]))(
    "%s",
    async ([, { file, source }], { skip }) => {
      const output = await weftRun(file).catch((error) => {
        skip(!process.env.CI && error.message.includes("webgpu backend cannot start"), "There is no GPU");
        throw error;
      });
      expect(brokenPromise(source, output), `It printed:\n${output}`).toBeUndefined();
    },
  );
});
