// Every `ts` block in the manual is a whole program. It must type-check and run, and print, in order,
// whatever its `// prints:` comments say.
import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const within = (folder) => readdirSync(join(ROOT, folder)).map((name) => join(folder, name));
const PAGES = [
  "README.md",
  ...within("docs").filter((page) => page.endsWith(".md")),
  ...["apps", "tools", "packages", "packages/backends"]
    .flatMap(within)
    .map((folder) => join(folder, "README.md")),
]
  .filter((page) => existsSync(join(ROOT, page)))
  .map((page) => ({ page, text: readFileSync(join(ROOT, page), "utf8") }));

const EXAMPLES = PAGES.flatMap(({ page, text }) =>
  [...text.matchAll(/^```ts\n(.*?)^```$/gms)].map(({ 1: source, index }) => {
    const line = text.slice(0, index).split("\n").length;
    return {
      name: `${page}:${line}`,
      file: join(`${page.replace(/\W/g, "-")}-${line}`, "example.ts"),
      source,
    };
  }),
);

let folder;

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), "weft-docs-"));
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module" }));
  for (const { file, source } of EXAMPLES) {
    mkdirSync(dirname(join(folder, file)));
    writeFileSync(join(folder, file), source);
  }
});

afterAll(() => rmSync(folder, { recursive: true, force: true }));

async function node(args, cwd) {
  try {
    return (await promisify(execFile)(process.execPath, args, { cwd })).stdout;
  } catch (error) {
    throw new Error(error.stdout + error.stderr, { cause: error });
  }
}

test("the examples type-check under strict tsc", async () => {
  // This entry changes `number` for a whole program, so its examples are a program of their own.
  const optsIn = ({ source }) => source.includes("/number-types");
  for (const examples of [EXAMPLES.filter((it) => !optsIn(it)), EXAMPLES.filter(optsIn)]) {
    if (examples.length === 0) continue;
    const config = {
      extends: join(ROOT, "tsconfig.base.json"),
      compilerOptions: { noEmit: true, moduleDetection: "force", customConditions: ["@weft/source"] },
      files: examples.map(({ file }) => file),
      include: [join(ROOT, "packages/*/src/**/*.d.ts")],
    };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
    expect(await node([join(ROOT, "node_modules/typescript/bin/tsc"), "--pretty", "false"], folder)).toBe("");
  }
});

describe("an example runs and prints what it says", () => {
  test.each(EXAMPLES)("$name", async ({ file, source }) => {
    let output = await node(
      [join(ROOT, "packages/cli/bin/weft.js"), "run", "example.ts"],
      dirname(join(folder, file)),
    );
    for (const [, promised] of source.matchAll(/\/\/ prints: (.*)$/gm)) {
      expect(output).toContain(promised);
      output = output.slice(output.indexOf(promised) + promised.length);
    }
  });
});

test.each(PAGES)("the links in $page lead somewhere", ({ page, text }) => {
  const links = [...text.replace(/^```.*?^```$/gms, "").matchAll(/\]\(([^)#:]+)(?:#[^)]*)?\)/g)].map(
    ([, link]) => link,
  );
  expect(links.filter((link) => !existsSync(join(ROOT, dirname(page), link)))).toEqual([]);
});
