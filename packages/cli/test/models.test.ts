// `weft inspect` and `weft convert`, on a checkpoint and a saved graph that are made here.
import { saveCheckpoint, sym } from "@weft/mxnet";
import * as sdk from "@weft/sdk";
import { loadFunction, loadTensors, matmul, ones, saveFunction, sum, tensor, type Tensor } from "@weft/sdk";
import { variable } from "@weft/symbol";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { InferenceSession, Tensor as OrtTensor } from "onnxruntime-node";
import { chromium } from "playwright-core";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { main } from "../src/index.ts";
import { project } from "./project.ts";

beforeAll(() => sdk.useBackend("reference"));

/** Runs the command in this process, which spares each call a start of Node. */
async function weft(...args: string[]) {
  const lines = { log: [] as string[], error: [] as string[] };
  const spies = (["log", "error"] as const).map((stream) =>
    vi.spyOn(console, stream).mockImplementation((text) => lines[stream].push(text)),
  );
  try {
    await main(args);
    return { stdout: lines.log.join("\n"), stderr: lines.error.join("\n"), status: process.exitCode ?? 0 };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}

const SHAPE = ["--shape", "data=2,1,4,4"];

/** Every weight is 1, so on images of ones each output is 3 filters × 4 places × (9 + 1), plus 1. */
async function checkpoint(name = "conv") {
  const { root } = project({});
  const conv = sym.Convolution(variable("data"), { name, kernel: [3, 3], num_filter: 3 });
  const symbol = sym.FullyConnected(conv, { name: "fc", num_hidden: 5 });
  const shapes = {
    [`${name}_weight`]: [3, 1, 3, 3],
    [`${name}_bias`]: [3],
    fc_weight: [5, 12],
    fc_bias: [5],
  };
  const params = Object.fromEntries(Object.entries(shapes).map(([key, shape]) => [key, ones(shape)]));
  const at = (file: string) => join(root, file);
  await saveCheckpoint(at("net-symbol.json"), at("net-0010.params"), { symbol, params });
  writeFileSync(at("net-0009.params"), "an older epoch, which must not be read");
  return { at, file: at("net-symbol.json") };
}

async function runOnnx(path: string, name: string, data: number[], shape: number[]) {
  const session = await InferenceSession.create(path);
  const results = await session.run({ [name]: new OrtTensor("float32", data, shape) });
  return [...(results[session.outputNames[0]].data as Float32Array)];
}

test("a symbol's layers, shapes, parameters and FLOPs", async () => {
  const { file } = await checkpoint();
  const { stdout } = await weft("inspect", file, ...SHAPE);
  expect(stdout).toMatch(/^conv +Convolution +float32\[2, 3, 2, 2\] +30 +4\d\d$/m);
  expect(stdout).toMatch(/^fc +FullyConnected +float32\[2, 5\] +65 +2\d\d$/m);
  expect(stdout).toContain("Layers: 2\nParameters: 95\n");
  expect((await weft("inspect", file)).stdout).toContain("--shape data=");
});

test("a variable that two layers name counts once, and float64 weights get a float64 input", async () => {
  const { root } = project({});
  const [file, params] = [join(root, "net-symbol.json"), join(root, "net-0000.params")];
  const layer = () =>
    sym.FullyConnected(sym.relu(variable("data")), variable("w"), { num_hidden: 2, no_bias: true });
  const symbol = sym.elemwise_add(layer(), layer());
  await saveCheckpoint(file, params, { symbol, params: { w: ones([2, 3], { dtype: "float64" }) } });
  const { stdout } = await weft("inspect", file, "--shape", "data=1,3");
  expect(stdout).toContain("Parameters: 6\n");
  expect(stdout.match(/^data +input/gm)).toHaveLength(1);
  const converted = await weft("convert", file, "--shape", "data=1,3", "-o", join(root, "net.onnx"));
  expect(converted.stdout).toContain("data: float64[1, 3]");
});

test("a saved graph's, where a counted loop multiplies its body", async () => {
  const { root } = project({});
  const w = ones([4, 4]);
  function net(rows: Tensor) {
    let state = ones([1, 4]);
    for (const row of rows) state = matmul(row, w);
    return state;
  }
  await saveFunction(join(root, "net.weft"), net, [ones([10, 1, 4])]);
  const summary = JSON.parse((await weft("inspect", join(root, "net.weft"), "--json")).stdout);
  expect(summary.groups).toMatchObject([{ label: "10 ×" }]);
  expect(summary.layers).toContainEqual(
    expect.objectContaining({ op: "matmul", parameters: 16, flops: 32, group: "0" }),
  );
  expect(summary.flops).toBeGreaterThanOrEqual(320);
  expect(summary.flops).toBeLessThan(400);
});

test("a checkpoint becomes a saved graph and safetensors, and either becomes ONNX", async () => {
  const { at, file } = await checkpoint();
  const expected = Array(10).fill(121);
  expect(await weft("convert", file, ...SHAPE, "-o", at("out/"))).toMatchObject({ status: 0 });
  const loaded = await loadFunction<[{ data: Tensor }], Tensor[]>(at("out/net.weft"));
  expect([...loaded({ data: ones([2, 1, 4, 4]) })[0].dataSync()]).toEqual(expected);
  expect((await loadTensors(at("out/net.safetensors"))).tensors.get("conv_weight")?.shape).toEqual([
    3, 1, 3, 3,
  ]);
  expect((await weft("inspect", at("out/net.weft"))).stdout).toMatch(/^\S*conv\b.* conv2?d? +float32/m);

  await weft("convert", file, at("net-0010.params"), ...SHAPE, "-o", at("a.onnx"));
  await weft("convert", at("out/net.weft"), "--to", "onnx", "-o", at("b"));
  for (const path of [at("a.onnx"), at("b.onnx")]) {
    expect(await runOnnx(path, "data", Array(32).fill(1), [2, 1, 4, 4])).toEqual(expected);
  }
});

test("bad input gets a message and an exit code, and no file is touched", async () => {
  const { at, file } = await checkpoint();
  writeFileSync(at("cut.json"), readFileSync(file).subarray(0, 100));
  writeFileSync(at("mine.onnx"), "mine");
  await saveFunction(at("noisy.weft"), (x: Tensor) => (console.log(x), sum(x)), [tensor([1])]);
  const out = ["-o", at("new.onnx")];
  for (const [message, ...args] of [
    ["Check the path", "inspect", at("absent.json")],
    ["Name a file", "inspect", at(".")],
    ["neither a symbol nor a saved graph", "inspect", at("net-0010.params")],
    ["cut.json", "inspect", at("cut.json")],
    ["not a name and sizes", "inspect", file, "--shape", "1,2"],
    ["date", "inspect", file, "--shape", "date=1"],
    ["ends in .html", "inspect", file, "--html", at("mine.onnx")],
    ["shape of the input data is not known", "convert", file, ...out],
    ["The inputs are: data", "convert", file, "--shape", "date=1", ...out],
    ["fc", "convert", file, "--shape", "data=1,1,9,9", ...out],
    ["exists already", "convert", file, ...SHAPE, "-o", at("mine.onnx")],
    ["does not write", "convert", file, ...SHAPE, "--to", "weft", ...out],
    ["cannot log", "convert", at("noisy.weft"), ...out],
    ["Leave out --shape", "convert", at("noisy.weft"), ...SHAPE, ...out],
  ]) {
    expect(await weft(...args), args.join(" ")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    });
  }
  expect([readFileSync(at("mine.onnx"), "utf8"), existsSync(at("new.onnx"))]).toEqual(["mine", false]);
  await weft("convert", at("noisy.weft"), "--drop-logs", "--force", "-o", at("mine.onnx"));
  expect(await runOnnx(at("mine.onnx"), "input_0", [4], [1])).toEqual([4]);
});

test("markup in a name stays text, on the page and in the terminal", async ({ skip }) => {
  const name = `</title></svg></script><img src=x onerror="document.title='run'">&amp;\u001b[31m`;
  const { at, file } = await checkpoint(name);
  const { stdout } = await weft("inspect", file, ...SHAPE, "--html", at("page.html"));
  expect(stdout).toContain("\\u001b[31m");
  expect(stdout).not.toContain("\u001b");

  const executablePath = [process.env.CHROME_BIN ?? "", "/usr/bin/chromium"].find(existsSync);
  skip(!executablePath && process.env.CI !== "true", "Chromium is not installed");
  const browser = await chromium.launch({ executablePath });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const seen: string[] = [];
  page.on("request", (request) => seen.push(request.url()));
  page.on("pageerror", (error) => seen.push(error.message));
  const url = pathToFileURL(at("page.html")).href;
  await page.goto(url);
  await page.fill("#search", "onerror");
  expect(await page.textContent("#about")).toContain(name.replace("\u001b", "\uFFFD"));
  expect([
    await page.title(),
    await page.locator("img").count(),
    await page.locator(".node").count(),
    seen,
  ]).toEqual(["net-symbol.json", 0, 3, [url]]);
});
