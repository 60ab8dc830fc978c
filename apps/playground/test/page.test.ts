// The production build, in Chromium, from a server of this test's own.
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Page } from "playwright-core";
import { preview } from "vite";
import { beforeAll, expect, test, type TestContext, vi } from "vitest";
// eslint-disable-next-line @nx/enforce-module-boundaries -- It is a part of the tests, and no export.
import { launchChromium, SOFTWARE_GPU } from "../../../packages/sdk/test/chromium.ts";

const PATIENCE = 200_000;
vi.setConfig({ testTimeout: 3 * PATIENCE, hookTimeout: PATIENCE });

const IMPORTS = 'import { jit, matmul, ones, tensor } from "@weft/sdk";';

/** Keeps the latest run's losses, of which the page shows only an average. */
const KEEP_LOSSES = `Worker = class extends Worker {
  constructor(...args) {
    super(...args);
    window.losses = [];
    this.addEventListener("message", ({ data }) => losses.push(...(data.losses ?? [])));
  }
}`;

/** How many of the plot's pixels are a strong blue, as only the curve is. */
const CURVE_PIXELS = `curve.getContext("2d").getImageData(0, 0, curve.width, curve.height).data
  .filter((red, at, data) => at % 4 === 0 && data[at + 2] > red + 90 && data[at + 3] === 255).length`;

const root = join(import.meta.dirname, "..");
let outDir: string;
let address: string;

beforeAll(async () => {
  outDir = mkdtempSync(join(tmpdir(), "weft-playground-"));
  const env = { ...process.env, NODE_ENV: "production" };
  await promisify(execFile)("npm", ["run", "bundle", "--", "--outDir", outDir], { cwd: root, env });
  // It is served from a folder, since the site must not count on being at the root.
  const server = await preview({
    root,
    base: "/site/",
    build: { outDir },
    preview: { host: "127.0.0.1", port: 0 },
  });
  address = server.resolvedUrls?.local[0] as string;
  return async () => {
    await server.close();
    rmSync(outDir, { recursive: true });
  };
});

async function open(context: TestContext, flags: string[] = []) {
  const page = await (await launchChromium(context, flags)).newPage();
  const complaints: string[] = [];
  const loaded = new Set<string>();
  page.setDefaultTimeout(PATIENCE);
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on(
    "request",
    (request) => request.url().startsWith(address) && loaded.add(request.url().slice(address.length)),
  );
  context.onTestFinished(() => expect(complaints).toEqual([]));
  await page.addInitScript(KEEP_LOSSES);
  await page.goto(address);
  await outcome(page);
  /** Whether a file that the page has asked for has some text in it. */
  const hasLoaded = (text: string) =>
    [...loaded].some((file) => file && readFileSync(join(outDir, file), "latin1").includes(text));
  return { page, loaded, hasLoaded };
}

async function outcome(page: Page) {
  await page.locator("#run-status:not([data-state=busy])").getByText(/./).waitFor();
  return { output: await page.textContent("#output"), problem: await page.textContent("#problem") };
}

async function write(page: Page, ...lines: string[]) {
  await page.getByLabel("Your program").press("ControlOrMeta+a");
  await page.keyboard.insertText([IMPORTS, ...lines].join("\n"));
}

async function run(page: Page, ...lines: string[]) {
  await write(page, ...lines);
  await page.keyboard.press("ControlOrMeta+Enter");
  return outcome(page);
}

async function train(page: Page, steps: number) {
  await page.getByRole("button", { name: "Train" }).click();
  // A software GPU draws no frames while it compiles, so this does not wait for any.
  const isThere = `losses.length >= ${steps} || document.getElementById("train-problem").textContent`;
  await page.waitForFunction(isThere, undefined, { polling: 50, timeout: 2 * PATIENCE });
  expect(await page.textContent("#train-problem")).toBe("");
  await page.locator("#plan").getByRole("button", { name: "Stop" }).dispatchEvent("click");
  return page.evaluate<number[]>("losses");
}

test("the examples run without Babel, and an edit shows its source, graph and kernels", async (context) => {
  const { page, loaded, hasLoaded } = await open(context);
  expect((await outcome(page)).output).toMatch(/1\.41421\d*\n.* 0\.35355/);
  for (const [label, expected] of [
    ["Branches and lists", "[6, 3, 10, 5, 16, 8, 4, 2, 1]"],
    ["A fused layer", "shape [64, 4]"],
    ["Gradient descent", "fitted 3.0"],
  ]) {
    await page.getByLabel("Example").selectOption({ label });
    expect(await outcome(page)).toEqual({ output: expect.stringContaining(expected), problem: "" });
  }
  expect([
    hasLoaded("BABEL_"),
    hasLoaded("WEBGPU_DEFERRED"),
    [...loaded].some((file) => /digits/.test(file)),
  ]).toEqual([false, false, false]);

  // It runs by itself. The enum takes Babel through what it needs of Node.
  await write(
    page,
    "enum Limit { most = 100 }",
    "const grow = jit(function grow(x: number) {",
    "  while (x < Limit.most)",
    "    x *= 3;",
    "  return x;",
    "});",
    "console.log(grow(tensor(2)));",
  );
  expect(await outcome(page)).toEqual({ output: "162\n", problem: "" });
  expect(hasLoaded("BABEL_")).toBe(true);
  expect(await page.textContent("#drawing")).toContain("loop body");
  await page.locator("#drawing .node", { hasText: "mul" }).click();
  expect(await page.textContent(".origin-line")).toContain("x *= 3");
  await page.keyboard.press("ArrowDown");
  expect(await page.textContent(".origin-line")).toContain("while");

  const listing = async (label: string) => {
    await page.getByRole("radio", { name: label }).check();
    return page.textContent("#listing");
  };
  expect(await listing("Text")).toContain("graph grow(");
  expect(await listing("Converted source")).toContain("$runtime.bind");
  expect(await listing("Kernels")).toContain("f32.mul");
  expect(await listing("WGSL")).toContain("@group(0)");
  expect(hasLoaded("WEBGPU_DEFERRED")).toBe(false);

  await page.setViewportSize({ width: 320, height: 640 });
  await page.reload();
  expect((await outcome(page)).output).toBe("162\n");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(320);
});

test("errors show at their line, text stays text, and endless loops are ended", async (context) => {
  const { page } = await open(context);
  const staged = (line: string, call: string) => [
    "const f = jit((x, i) => {",
    "  x = -x;",
    `${line} // here`,
    "});",
    call,
  ];
  for (const [expected, lines] of [
    ["SyntaxError: Unexpected token", ["", "const a = ; // here"]],
    ["exports nothing named nope", ['import { nope } from "@weft/sdk"; // here', "nope();"]],
    ['has no "left-pad"', ['import "left-pad"; // here']],
    ["does not take decorators", ["", "@jit // here", "class A {}"]],
    ["ShapeError: matmul", ["const a = ones([2, 3]);", "matmul(a, a); // here"]],
    ["TypeError", ["setTimeout(() => {", "  null.x; // here", "});", "await new Promise(() => {});"]],
    ["must be a scalar", staged("  if (x > 0) return x;", "f(ones([3]));")],
    ["nope is not defined", staged("  return nope(x);", "f(ones([3]));")],
    ["IndexError", staged("  return x[i];", "f(ones([3]), tensor(7));")],
    ["RangeError: <i>-3</i>", staged("  if (x < 0) throw new RangeError(`<i>${x}</i>`);", "f(tensor(3));")],
  ] as const) {
    const line = 2 + lines.findIndex((text) => text.endsWith("// here"));
    const { problem } = await run(page, ...lines);
    expect.soft(problem).toMatch(new RegExp(`^Line ${line} `));
    expect.soft(await page.textContent(".problem-line")).toContain("// here");
    expect.soft(await page.textContent(".problem-note")).toContain(expected);
  }
  expect(await page.locator("i").count()).toBe(0);
  const marked = await run(page, 'console.log("<i>", jit((x) => -x, { name: "<i>" })(tensor([1, 2])));');
  expect(marked).toEqual({ output: "<i> [-1, -2]\n", problem: "" });
  expect(await page.locator("i, .problem-line").count()).toBe(0);

  await write(page, "for (;;) console.log(1);");
  await page.getByText("Only the first 200 lines").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  expect(await page.textContent("#run-status")).toBe("Stopped");

  await page.clock.install();
  await write(page, "jit(function spin(x) { while (x > 0) x = Math.abs(x) + 1; return x; })(tensor(1));");
  await page.getByRole("option", { name: "spin" }).waitFor({ state: "attached" });
  await page.clock.fastForward(15_000);
  expect((await outcome(page)).problem).toContain("still running after 15 seconds");
  expect((await run(page, "console.log(tensor(1) + 1);")).output).toBe("2\n");
});

test("the model learns on cpu, and reads digits drawn with a mouse and with keys", async (context) => {
  const { page, hasLoaded } = await open(context);
  await page.getByLabel("Epochs").selectOption("1");
  const losses = await train(page, 100);
  expect(losses[99]).toBeLessThan(losses[0] / 4);
  expect(await page.evaluate(CURVE_PIXELS)).toBeGreaterThan(50);
  await page.locator("#train-status", { hasText: "Done" }).waitFor();
  expect(parseFloat((await page.textContent("#accuracy")) as string)).toBeGreaterThan(88);
  expect(hasLoaded("WEBGPU_DEFERRED")).toBe(false);

  // Small and in a corner, which the model can read only once it is scaled and centred.
  const pad = page.getByLabel("Drawing pad");
  await pad.hover({ position: { x: 20, y: 20 } });
  const { x, y } = (await pad.boundingBox()) as { x: number; y: number };
  await page.mouse.down();
  await page.mouse.move(x + 120, y + 20);
  await page.mouse.move(x + 60, y + 170);
  await page.mouse.up();
  await expect.poll(() => page.textContent("#verdict"), { timeout: 30_000 }).toBe("7");

  await pad.press("Delete");
  await expect.poll(() => page.textContent("#verdict"), { timeout: 30_000 }).toBe("?");
  for (const key of ["Space", ...Array<string>(10).fill("ArrowUp")]) await page.keyboard.press(key);
  await expect.poll(() => page.textContent("#verdict"), { timeout: 30_000 }).toBe("1");

  // This browser was started with no GPU.
  await page.getByRole("radio", { name: "WebGPU" }).check();
  await page.getByRole("button", { name: "Train" }).click();
  expect(await page.locator("#train-problem:not(:empty)").textContent()).toMatch(/no WebGPU.*"cpu" backend/);
});

test("the first steps on WebGPU follow those on cpu", async (context) => {
  const { page, hasLoaded } = await open(context, SOFTWARE_GPU);
  await page.getByLabel("Epochs").selectOption("1");
  await page.getByLabel("Batch size").selectOption("16");
  const onCpu = await train(page, 3);
  await page.getByRole("radio", { name: "WebGPU" }).check();
  const onGpu = await train(page, 3);
  expect(onGpu.slice(0, 3)).toEqual(onCpu.slice(0, 3).map((loss) => expect.closeTo(loss, 4) as unknown));
  expect(hasLoaded("WEBGPU_DEFERRED")).toBe(true);
});
