// The cpu backend in Chromium, from a server of this test's own. WEFT_FUZZ multiplies the random cases.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import weft from "@weft/autograph/esbuild";
import { transform } from "@weft/autograph/transform";
import { build, type BuildOptions } from "esbuild";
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

test("a page leaves out the converter and the data package, and trains even where its policy forbids workers", async (context) => {
  const { script, inputs } = await bundle("training-page.ts", { minify: true, plugins: [weft()] });
  expect(inputs).toContainEqual(expect.stringContaining("cpu/dist"));
  expect(inputs.filter((path) => /babel|koffi|tensorflow|zip\.js|data\/dist/.test(path))).toEqual([]);

  const policy = { "Content-Security-Policy": "default-src 'self' 'wasm-unsafe-eval'" };
  const { page, complaints } = await open(context, script, { ...ISOLATED, ...policy });
  expect(complaints).toEqual([]);
  const report = await page.evaluate<{ backend: string; first: number; last: number }>("report");
  expect(report.backend).toBe("cpu");
  expect(report.last).toBeLessThan(report.first / 5);
});
