// The cpu backend in Chromium, from a server of this test's own. WEFT_FUZZ multiplies the random cases.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import weft from "@weft/autograph/esbuild";
import { transform } from "@weft/autograph/transform";
import weftForVite from "@weft/autograph/vite";
import { build, type BuildOptions } from "esbuild";
import { build as buildWithVite, type Rollup } from "vite";
import { expect, test, type TestContext } from "vitest";
import { launchChromium } from "../chromium.ts";
import { inputsFor } from "../staging/fuzz/differ.ts";
import { generateProgram } from "../staging/fuzz/generate.ts";
import { load } from "../staging/fuzz/script.ts";
import { observe, plainly } from "../staging/observe.ts";

const SCALE = Number(process.env.WEFT_FUZZ ?? 1);
const ISOLATED = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

/** It is built from the packages' dist/, as a user's page is. */
async function bundle(file: string, options: BuildOptions = {}) {
  const settings = { bundle: true, format: "esm", write: false, metafile: true, logLevel: "error" } as const;
  const built = await build({
    ...options,
    ...settings,
    entryPoints: [file],
    absWorkingDir: import.meta.dirname,
  });
  expect(built.warnings).toEqual([]);
  return {
    script: built.outputFiles[0].text,
    inputs: Object.keys(Object.values(built.metafile.outputs)[0].inputs),
  };
}

async function open(context: TestContext, script: string, headers: Record<string, string>) {
  const browser = await launchChromium(context);
  const server = createServer(({ url }, response) => {
    const isScript = url === "/page.js";
    response.writeHead(200, { ...headers, "Content-Type": isScript ? "text/javascript" : "text/html" });
    response.end(isScript ? script : '<script type="module" src="/page.js"></script>');
  }).listen(0, "127.0.0.1");
  context.onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  const page = await browser.newPage();
  const complaints: string[] = [];
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on("console", (message) => message.text().startsWith("weft:") && complaints.push(message.text()));
  await page.addInitScript('Object.defineProperty(navigator, "hardwareConcurrency", { value: 3 })');
  await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`, { timeout: 100_000 });
  return { page, complaints };
}

test.for([
  { kind: "an isolated page", headers: ISOLATED, threads: 3 },
  { kind: "an ordinary page", headers: {}, threads: 1 },
])("$kind passes the conformance suite and random programs", async ({ headers, threads }, context) => {
  const { page, complaints } = await open(context, (await bundle("conformance-page.ts")).script, headers);
  const report = await page.evaluate<{ passed: string[] }>(`examine(${16 * SCALE})`);
  expect(report).toMatchObject({ threads, met: threads > 1, skipped: [], failed: [] });
  expect(report.passed.length).toBeGreaterThan(100);

  for (let seed = 0; seed < 10 * SCALE; seed++) {
    const [source, calls] = [generateProgram(seed), inputsFor(seed)];
    const { code } = transform(source, { filename: "program.js", format: "script", runtime: "weftRuntime" });
    const plain = load(source);
    const expected = calls.map((inputs) => ({
      ...observe(plain.program, inputs),
      state: plainly(plain.outside()),
    }));
    const actual = await page.evaluate(`runStaged(${JSON.stringify(code)}, ${JSON.stringify(calls)})`);
    expect(actual, source).toEqual(expected);
  }
  expect(complaints).toEqual([]);
});

/** Everything that a minified page loads, and the files that it was made from. */
const BUNDLERS = {
  esbuild: (file: string) => bundle(file, { minify: true, plugins: [weft()] }),
  async Vite(file: string) {
    const built = await buildWithVite({
      configFile: false,
      root: import.meta.dirname,
      logLevel: "error",
      plugins: [weftForVite()],
      build: { write: false, rollupOptions: { input: join(import.meta.dirname, file) } },
    });
    const { output } = built as Rollup.RollupOutput;
    expect(output).toHaveLength(1);
    return { script: output[0].code, inputs: output[0].moduleIds };
  },
};

test.for([
  { file: "training-page.ts", bundler: "esbuild" },
  { file: "convolution-page.ts", bundler: "Vite" },
] as const)(
  "$file is under 150 kB gzipped with $bundler, and trains even where its policy forbids workers",
  async ({ file, bundler }, context) => {
    const { script, inputs } = await BUNDLERS[bundler](file);
    expect(gzipSync(script).length).toBeLessThan(150_000);
    expect(inputs).toContainEqual(expect.stringContaining("cpu/dist"));
    expect(inputs.filter((path) => /babel|koffi|tensorflow|zip\.js|data\/dist/.test(path))).toEqual([]);

    const policy = { "Content-Security-Policy": "default-src 'self' 'wasm-unsafe-eval'" };
    const { page, complaints } = await open(context, script, { ...ISOLATED, ...policy });
    expect(complaints).toEqual([]);
    const report = await page.evaluate<{ backend: string; first: number; last: number }>("report");
    expect(report.backend).toBe("cpu");
    expect(report.last).toBeLessThan(report.first / 5);
  },
);
