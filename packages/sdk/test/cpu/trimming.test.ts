// What the bundler plugin leaves out of a minified page, and what it must not.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import weft from "@weft/autograph/esbuild";
import webpack from "@weft/autograph/webpack";
import { build, type Plugin } from "esbuild";
import { expect, onTestFinished, test } from "vitest";

/** The names that the page gets only when it runs, so that its code does not spell them. */
const GIVEN = { method: "softmax", kept: "prod", arrayMethod: "toReversed", layerMethod: "namedParameters" };

/** A dependency that calls a method, and never imports Weft. Another plugin supplies it. */
function withDependency(ends: string[]): Plugin {
  return {
    name: "dependency",
    setup(bundler) {
      bundler.onResolve({ filter: /^dependency$/ }, ({ path }) => ({ path, namespace: "dependency" }));
      bundler.onLoad({ filter: /./, namespace: "dependency" }, () => ({
        contents: "globalThis.fromDependency = (x) => x.square();",
      }));
      bundler.onEnd(() => void ends.push("end"));
    },
  };
}

test("a page has all that it names, and says how to keep the rest", async () => {
  const folder = mkdtempSync(join(tmpdir(), "weft-trim-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const ends: string[] = [];
  await build({
    stdin: {
      contents: 'import "dependency"; export * from "./trimmed-page.ts";',
      resolveDir: import.meta.dirname,
    },
    outfile: join(folder, "page.mjs"),
    bundle: true,
    minify: true,
    sourcemap: true,
    format: "esm",
    plugins: [weft({ keep: [GIVEN.kept] }), withDependency(ends)],
  });
  expect(ends).toEqual(["end"]);

  writeFileSync(
    join(folder, "main.mjs"),
    `globalThis.given = ${JSON.stringify(GIVEN)};
    const { answers, complaints, fail } = await import("./page.mjs");
    try { fail(); } catch ({ stack }) { console.log(JSON.stringify({ answers, complaints, stack })); }`,
  );
  const printed = execFileSync(process.execPath, ["--enable-source-maps", join(folder, "main.mjs")], {
    encoding: "utf8",
    env: { ...process.env, WEFT_BACKEND: "cpu" },
  });
  const { answers, complaints, stack } = JSON.parse(printed);
  expect(answers).toEqual({
    method: [3, 4, 6],
    dependency: [9, 1, 4],
    kept: 6,
    builtin: expect.stringContaining("1, 2, 3"),
    registry: true,
    batched: [[3], [3]],
    forward: [9, 6],
    convolved: "1,2,1,1,2,1",
    ranged: 3,
    staged: 2 + 3 + 3 + 1,
  });
  expect(complaints).toEqual(
    [GIVEN.method, GIVEN.arrayMethod, GIVEN.layerMethod].map((name) =>
      expect.stringContaining(`keep: ["${name}"]`),
    ),
  );
  // Both the trimmed files and the renamed bundle keep their source maps right.
  expect(stack).toMatch(/tensor\/src\/ops\/shapes\.ts:\d+/);
  expect(stack).toMatch(/\n {2}at \S*trimmed-page\.ts:\d+/);
});

test("a page that takes Weft whole is not trimmed", async () => {
  const { outputFiles } = await build({
    stdin: {
      contents: 'import * as all from "@weft/tensor"; globalThis.all = all;',
      resolveDir: import.meta.dirname,
    },
    bundle: true,
    write: false,
    plugins: [weft({ trim: true })],
  });
  expect(outputFiles[0].text).toMatch(/softmax: \(\) => softmax/);
  expect(outputFiles[0].text).not.toMatch(/\w: \(\) => null/);
});

test("wrong options are refused", () => {
  expect(() => weft({ keep: "sum" as never }).setup({} as never)).toThrow('an array of names for "keep"');
  expect(() => weft({ trim: "yes" as never }).setup({} as never)).toThrow('true or false for "trim"');
  expect(() => webpack({ trim: true }).apply({ options: {} } as never)).toThrow("cannot trim");
});
