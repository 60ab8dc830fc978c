// A real, minified build with each bundler, which is then run with no loader, no compiler and no `eval`.
import * as esbuild from "esbuild";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { rollup } from "rollup";
import * as vite from "vite";
import { expect, test } from "vitest";
import webpack from "webpack";
import { project, WEFT } from "./project.ts";

// The built plugins, as a user gets them.
const [weftForEsbuild, weftForRollup, weftForVite, weftForWebpack] = await Promise.all(
  ["esbuild", "rollup", "vite", "webpack"].map(
    async (name) => (await import(join(WEFT, `../../../autograph/dist/bundlers/${name}.js`))).default,
  ),
);

const FILES = {
  "app/main.ts": `import "@weft/backend-kit";
    import { len } from "@weft/autograph";
    import { grad, jit, matmul, tensor, type Tensor, zeros } from "@weft/tensor";
    import { newtonSqrt } from "../shared/newton.ts";
    import sign from "./sign.mjs";

    const kept = <Method>(method: Method, _: unknown): Method => method;
    class Model {
      constructor(private readonly scale: number) {}
      @kept apply(x: Tensor): number { return sign(x) * this.scale; }
    }
    const model = new Model(10);
    const apply = jit((x: Tensor) => model.apply(x));
    console.log(jit(grad(newtonSqrt))(tensor(2)).toFixed(5), [3, -3].map((x) => apply(tensor(x)).item()).join());
    console.log(tensor(2) * 2 === 4 ? len(zeros([5])) : "unguarded");
    for (const run of [jit((x: Tensor) =>
      matmul(x, x)), (x: Tensor) =>
      matmul(x, x)]) {
      try { run(zeros([2, 3])); } catch (error) { console.log((error as Error).message.split("\\n")[1].trim()); }
    }
    newtonSqrt(-1);`,
  "app/sign.mjs": "export default (x) => (x > 0 ? 1 : -1);",
  "shared/newton.ts": `type Unused = never;

    export function newtonSqrt(a: number): number {
      if (a < 0) throw new RangeError("negative");
      let x = a;
      while (Math.abs(x * x - a) > 1e-6 * a) x = (x + a / x) / 2;
      return x;
    }`,
};

/** Rollup alone neither finds packages nor minifies. */
const forRollup = {
  name: "externals-and-minify",
  resolveId: (id: string) => (id.startsWith("@weft/") ? { id, external: true } : null),
  renderChunk: (code: string) => esbuild.transform(code, { minify: true, sourcemap: true }),
};

const BUILDS: Record<string, (entry: string, folder: string) => Promise<unknown>> = {
  vite: (entry, outDir) =>
    vite.build({
      configFile: false,
      logLevel: "silent",
      root: join(entry, ".."),
      plugins: [weftForVite()],
      ssr: { noExternal: true },
      build: {
        ssr: entry,
        outDir,
        minify: true,
        sourcemap: true,
        rolldownOptions: { output: { entryFileNames: "out.mjs" } },
      },
    }),
  rollup: async (input, folder) => {
    const bundle = await rollup({ input, plugins: [weftForRollup(), forRollup] });
    await bundle.write({ file: join(folder, "out.mjs"), sourcemap: true });
  },
  esbuild: (entry, folder) =>
    esbuild.build({
      entryPoints: [entry],
      outfile: join(folder, "out.mjs"),
      ...{ bundle: true, minify: true, sourcemap: true, format: "esm", platform: "node", target: "node20" },
      plugins: [weftForEsbuild()],
    }),
  webpack: async (entry, path) => {
    const stats = await promisify(webpack)({
      ...{ entry, mode: "production", target: "node20", devtool: "source-map" },
      output: {
        path,
        filename: "out.mjs",
        module: true,
        devtoolModuleFilenameTemplate: "[absolute-resource-path]",
      },
      // Its minifier would take long over all of Weft.
      externals: /^@weft\/(?!autograph)/,
      experiments: { outputModule: true },
      plugins: [weftForWebpack()],
    });
    expect(stats.toString("errors-warnings")).toContain("compiled successfully");
  },
};

test.each(Object.entries(BUILDS))(
  "%s builds staged code, and errors name the user's lines",
  async (_, build) => {
    const { root, node } = project(FILES);
    // Weft is installed for the app, and not for the folder beside it.
    symlinkSync(join(WEFT, "../../../../node_modules"), join(root, "app/node_modules"), "junction");
    await build(join(root, "app/main.ts"), join(root, "app/dist"));

    const code = readFileSync(join(root, "app/dist/out.mjs"), "utf8");
    expect(code).not.toMatch(/@babel|BABEL|[^.\w`]eval\(|\$runtime/);
    const { stdout, stderr } = node([
      "--enable-source-maps",
      "--disallow-code-generation-from-strings",
      "app/dist/out.mjs",
    ]);
    expect(stdout.split("\n"), stderr.slice(-2000)).toEqual([
      "0.35355 10,-10",
      "5",
      expect.stringMatching(/^at .*main\.ts:17:7$/),
      expect.stringMatching(/^at .*main\.ts:18:7$/),
      "",
    ]);
    expect(stderr).toMatch(/RangeError: negative\n.*newton\.ts:4:\d+\)\n(?:.*\n)??.*main\.ts:21:5/);
  },
);

test("the plugin converts CommonJS, leaves what is excluded, and refuses other options", async () => {
  const { root } = project({
    "package.json": `{ "weft": { "exclude": ["vendor/**"] } }`,
    "main.cjs": `exports.one = () => 1; require("./two.js"); require("./three.js"); require("./vendor/four.js");`,
    "two.js": "module.exports = function two() {};",
    "three.js": "module.exports = function three() {};",
    "vendor/four.js": "module.exports = function four() {};",
  });
  const { outputFiles, warnings } = await esbuild.build({
    entryPoints: [join(root, "main.cjs")],
    ...{ bundle: true, write: false, platform: "node" },
    plugins: [weftForEsbuild({ exclude: /three/ })],
  });
  expect(warnings).toEqual([]);
  expect(outputFiles[0].text.match(/(?<=weftFrame\(")\w+/g)).toEqual(["two"]);
  expect(() => weftForVite({ exlude: "x" })).toThrow('no option "exlude"');
});
