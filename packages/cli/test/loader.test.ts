import { readdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { project, WEFT } from "./project.ts";

const REGISTER = pathToFileURL(join(WEFT, "../../../autograph/dist/loader/register.js")).href;
const SIGN = "(x) => (x > 0 ? 1 : 2)";

test("helpers of every kind are found and converted, where Weft is not installed", () => {
  const { node } = project({
    "tsconfig.json": `{ /* comments too */ "extends": "./base.json", }`,
    "base.json": `{ "compilerOptions": { "paths": { "~/*": ["./lib/*"] } } }`,
    "app.ts": `
      import { jit, tensor } from "@weft/sdk";
      import a from "./a.js";
      import b from "./b";
      import c from "./folder";
      import d from "~/d";
      import e from "./e.mjs";
      import { f, g, h } from "./f.cjs";
      import i from "./i.js";
      import { j } from "./j.cts";
      import data from "./data.json" with { type: "json" };
      import { Shape } from "./types";
      const at: Shape = await Promise.resolve([data.low, 3]);
      for (const sign of [a, b, c, d, e, f, g, h, i, j]) {
        const compiled = jit(sign);
        console.log(at.map((x) => compiled(tensor(x)).item()).join());
      }`,
    "a.ts": `\uFEFFexport default ${SIGN} as (x: number) => number;\r\n`,
    "b.tsx": `export default ${SIGN};`,
    "folder/index.js": `export default ${SIGN};`,
    "lib/d.ts": `export default ${SIGN};`,
    "e.mts": `#!/usr/bin/env node\nexport default ${SIGN};`,
    "f.cjs": `with (Math) exports.f = 0; exports.f = ${SIGN}; exports.g = require("./g").g; exports.h = require("./h.js");`,
    "g.ts": `export const g: unknown = ${SIGN};`,
    "h.ts": `export = ${SIGN};`,
    "i.js": `module.exports = ${SIGN};`,
    "j.cts": `export const j = ${SIGN};`,
    "data.json": `{ "low": -3 }`,
    "types.ts": "export type Shape = number[];",
  });
  expect(node(["--import", REGISTER, "app.ts"])).toMatchObject({ stderr: "", stdout: "2,1\n".repeat(10) });
});

test("TypeScript's own syntax runs, under the nearest tsconfig.json", () => {
  const decorated = `
    const report = (...args: unknown[]) => console.log(typeof args[1] === "object" ? "standard" : "legacy");
    export class Mine { constructor(private readonly n = 1) {} @report twice() { return this.n * 2; } }`;
  const { weft } = project({
    "app.ts": `"use graph";
      import { Mine } from "./standard.ts";
      import "./old/legacy.ts";
      import "./modern.js";
      enum Size { Small = 1, Large = Small * 4 }
      namespace Units { export const metre = <T,>(x: T) => x; }
      console.log(new Mine(Units.metre(Size.Large)).twice(), require("node:path").basename(__filename));`,
    "standard.ts": decorated,
    "old/tsconfig.json": `{ "compilerOptions": { "experimentalDecorators": true } }`,
    "old/legacy.ts": `${decorated}
      export class Other { constructor(@((_: unknown, __: unknown, at: number) => console.log(at)) a: 1) {} }`,
    "modern.js": `export {}; (() => { using a = { [Symbol.dispose]: () => console.log("disposed") }; })();`,
  });
  expect(weft("run", "app.ts")).toMatchObject({
    stderr: "",
    stdout: "standard\nlegacy\n0\ndisposed\n8 app.ts\n",
  });
});

test("dependencies are left as they are", () => {
  const { weft } = project({
    "app.mjs": `import a from "esm"; import b from "cjs"; console.log(String(a), String(b));`,
    "node_modules/esm/package.json": `{ "type": "module", "exports": "./index.js" }`,
    "node_modules/esm/index.js": `export default ${SIGN};`,
    "node_modules/cjs/index.js": `module.exports = ${SIGN};`,
  });
  expect(weft("run", "app.mjs").stdout).toBe(`${SIGN} ${SIGN}\n`);
});

test.each(["app.ts", "app.mjs"])("a syntax error in %s names its line, and no frame of Weft's", (name) => {
  const { stderr, status } = project({ [name]: "const a = 1;\nconst b = ;" }).weft("run", name);
  expect(stderr).toContain(`${name}:2:11`);
  expect(stderr).not.toMatch(/@babel|esbuild/);
  expect(status).toBe(1);
});

test("a warm start loads no compiler, and the cache follows edits and heals", () => {
  const { node, root, write } = project({
    "app.ts": "class A { a?: number }\nconsole.log(Object.keys(new A()).length as number);",
    "node_modules/spy.cjs": `const load = require.extensions[".js"];
      require.extensions[".js"] = (module, file) => {
        if (/babel|esbuild/.test(file)) require("fs").writeSync(2, "a compiler loads");
        load(module, file);
      };`,
  });
  const run = () => {
    const { stdout, stderr } = node(["-r", "spy.cjs", WEFT, "run", "app.ts"], { WEFT_DEBUG: "source" });
    expect(stderr).toContain(`--- source: ${join(root, "app.ts")} ---`);
    return { stdout, compiled: stderr.includes("a compiler loads") };
  };
  expect(run()).toEqual({ stdout: "1\n", compiled: true });
  expect(run()).toEqual({ stdout: "1\n", compiled: false });

  const folder = join(root, "cache/modules");
  const [entry] = readdirSync(folder).map((name) => join(folder, name));
  truncateSync(entry, statSync(entry).size - 9);
  expect(run()).toEqual({ stdout: "1\n", compiled: true });

  write("tsconfig.json", `{ "compilerOptions": { "useDefineForClassFields": false } }`);
  expect(run()).toEqual({ stdout: "0\n", compiled: true });
  write("app.ts", "console.log(2);");
  expect(run()).toEqual({ stdout: "2\n", compiled: true });
});

test("a cache folder that cannot be made does not stop a run", () => {
  const { node } = project({ "app.mjs": "console.log(1);" });
  const WEFT_CACHE_DIR = fileURLToPath(import.meta.url);
  expect(node([WEFT, "run", "app.mjs"], { WEFT_CACHE_DIR })).toMatchObject({ stdout: "1\n", stderr: "" });
});

test("a function is staged when a cycle of imports calls it before its file has run, and so is an eval", () => {
  const { node } = project({
    "app.ts": `
      import "./early.ts";
      export function twice(x) { return x > 0 ? 2 * x : 0 }
      import { jit, tensor } from "@weft/sdk";
      console.log(jit((x) => eval("x > 0 ? x + 1 : 0"))(tensor(4)).item());`,
    "early.ts": `
      import { jit, tensor } from "@weft/sdk";
      import { twice } from "./app.ts";
      const compiled = jit(twice);
      console.log([3, -1].map((x) => compiled(tensor(x)).item()).join());`,
  });
  expect(node(["--import", REGISTER, "app.ts"])).toMatchObject({ stderr: "", stdout: "6,0\n5\n" });
});

test("a function is staged when a cycle of imports calls it before any converted code has run", () => {
  const { node } = project({
    "app.ts": `
      import { result } from "./early.ts";
      export function pick(x) { return x ? 1 : 2 }
      console.log(result);`,
    "early.ts": `
      import { jit, tensor } from "@weft/sdk";
      import { pick } from "./app.ts";
      export const result = jit(pick)(tensor(0)).item();`,
  });
  expect(node(["--import", REGISTER, "app.ts"])).toMatchObject({ stderr: "", stdout: "2\n" });
});

test("each call has its own variable that a sloppy eval declares", () => {
  const { node } = project({
    "app.cjs": `
      const { jit, tensor } = require("@weft/sdk");
      let count = 0;
      const scaled = jit((x) => { eval("var scale = " + [2, 5][count]); return x * scale });
      for (; count < 2; count++) console.log(scaled(tensor(3)).item());`,
  });
  expect(node(["--import", REGISTER, "app.cjs"])).toMatchObject({ stdout: "6\n15\n" });
});
