// Ordinary programs, exported and run in ONNX Runtime. The primitives' corners are held to the reference interpreter
// by the conformance suite of apps/onnx-runtime-backend.
import { ExportError, exportOnnx, saveOnnx } from "@weft/onnx";
import * as weft from "@weft/sdk";
import { cast, grad, jit, type Operand, sum, take, tensor, type Tensor, variable, zeros } from "@weft/sdk";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { countOf, distance, open } from "./runtime.ts";

beforeAll(() => weft.useBackend("reference"));

const lines = readFileSync(import.meta.filename, "utf8").split("\n");
const lineOf = (mark: string) => lines.findIndex((line) => line.endsWith(`// ${mark}`)) + 1;
const wave = (shape: number[], phase = 0) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b, 1) }, (_, at) => Math.sin(1.7 * at + phase)),
    { shape },
  );

function collatz(start: Operand) {
  let n = start;
  let steps = 0;
  while (n !== 1) {
    if (n % 2 === 0) n = n / 2;
    else n = 3 * n + 1;
    steps++;
  }
  return steps;
}

function newtonSqrt(a: Tensor) {
  let x: Operand = a;
  while (Math.abs(x * x - a) > 1e-6 * a) x = (x + a / x) / 2;
  return x;
}

test("a loop runs as often as the data says, and agrees with JavaScript", async () => {
  const model = await exportOnnx(jit(collatz), [tensor(5)]);
  expect(countOf("Loop", model)).toBe(1);
  const run = await open(model);
  for (const n of [1, 6, 27, 97]) expect((await run(n))[0].data).toEqual([collatz(n)]);
});

test("the gradient of such a loop has a tape of run-time length", async () => {
  const run = await open(await exportOnnx(grad(newtonSqrt), [tensor(2)]));
  for (const a of [0.3, 2, 900]) expect((await run(a))[0].data[0]).toBeCloseTo(0.5 / Math.sqrt(a), 4);
});

test("only the branch taken runs", async () => {
  const table = tensor([10, 20, 30]);
  const model = await exportOnnx(
    (i: Tensor) => (i < 3 ? take(table, i) : -1),
    [tensor(0, { dtype: "int32" })],
  );
  expect(countOf("If", model)).toBe(1);
  const run = await open(model);
  expect([(await run(2))[0].data, (await run(9))[0].data]).toEqual([[30], [-1]]);
});

test("a run-time list is an output of unknown length", async () => {
  function positiveRows(m: Tensor) {
    const kept: Tensor[] = [];
    for (const row of m) if (sum(row) > 0) kept.push(row);
    return weft.stack(kept);
  }
  const model = await exportOnnx(positiveRows, [zeros([3, 2])]);
  expect(model.outputs[0].shape).toEqual([-1, 2]);
  const run = await open(model);
  expect(await run([1, 2, -5, 1, 0, 4])).toEqual([{ shape: [2, 2], data: [1, 2, 0, 4] }]);
  expect(await run([-1, 0, 0, 0, 3, 0])).toEqual([{ shape: [1, 2], data: [3, 0] }]);
});

test("a convolutional network stays in ONNX's layout between its ends, and its gradient matches too", async () => {
  const [w1, w2, bias] = [wave([3, 3, 2, 4]), wave([3, 3, 2, 4], 1), wave([4], 2)];
  function net(x: Tensor) {
    const first = weft.relu(weft.conv2d(x, w1, { padding: "same" }) + bias);
    const second = weft.conv2d(first, w2, { padding: "same", groups: 2 }) + first;
    return weft.softmax(weft.mean(weft.maxPool2d(weft.tanh(second), { size: 2 }), { axis: [1, 2] }));
  }
  const x = wave([2, 6, 6, 2], 3);
  const model = await exportOnnx(net, [x]);
  expect(countOf("Conv", model)).toBe(2);
  expect([countOf("Transpose", model), countOf("Relu", model)]).toEqual([1, 1]);
  for (const f of [net, grad((image: Tensor) => sum(net(image) * bias))]) {
    const [{ data }] = await (await open(await exportOnnx(f, [x])))(x.dataSync());
    expect(distance(data, f(x).dataSync())).toBeLessThan(1e-5);
  }
});

test("NaN passes through a rectifier, also one that is fused into a convolution", async () => {
  const filter = weft.ones([1, 1, 1, 1]);
  const f = (x: Tensor) => [weft.relu(x), weft.relu(weft.conv2d(x, filter))];
  const row = [NaN, -1, 2, -Infinity, Infinity];
  const results = await (await open(await exportOnnx(f, [zeros([1, 4, 5, 1])])))(Array(4).fill(row).flat());
  for (const { data } of results) expect(data).toEqual(Array(4).fill([NaN, 0, 2, 0, Infinity]).flat());
});

test("a bad index and a throw end the run in their order, and name their lines", async () => {
  const table = tensor([10, 20, 30]);
  function guarded(i: Tensor, x: Tensor) {
    take(table, i); // unused
    if (x < 0) throw new RangeError("x is negative"); // throw
    let rest: Operand = x;
    while (rest !== 0) rest -= 1;
    return rest;
  }
  const run = await open(await exportOnnx(guarded, [tensor(0, { dtype: "int32" }), tensor(0)]));
  expect((await run(2, 3))[0].data).toEqual([0]);
  const at = (mark: string) => `at functions.test.ts:${lineOf(mark)}:`;
  // Counted from the end this is -1, which ONNX itself would count from the end again.
  await expect(run(-4, -1)).rejects.toThrow(`IndexError: take: an index is out of range ${at("unused")}`);
  await expect(run(0, -1)).rejects.toThrow(`RangeError: x is negative ${at("throw")}`);
});

test("a log is refused at its line, unless it may be dropped", async () => {
  function noisy(x: Tensor) {
    console.log("x is", x); // log
    return x * 2;
  }
  await expect(exportOnnx(noisy, [tensor(1)])).rejects.toMatchObject({
    name: "ExportError",
    site: { line: lineOf("log") },
  });
  expect((await (await open(await exportOnnx(noisy, [tensor(1)], { logs: "drop" })))(4))[0].data).toEqual([
    8,
  ]);
});

test("state is refused, or becomes ports that carry a training step on", async () => {
  const w = variable(tensor([1, -2]));
  const optimizer = weft.adam({ lr: 0.1 });
  const step = (x: Tensor) => optimizer.minimize(() => sum((w - x) ** 2), [w]);
  const x = tensor([3, 1]);
  step(x);
  await expect(exportOnnx(step, [x])).rejects.toThrow(/assigns a variable.*\n {2}at .*functions.test.ts/);
  const model = await exportOnnx(step, [x], { state: "ports" });
  const run = await open(model);
  let state: ArrayLike<number>[] = model.state.map(({ initial }) => initial.data);
  for (let turn = 0; turn < 4; turn++) {
    const [loss, ...next] = await run([3, 1], ...state);
    expect(loss.data[0]).toBeCloseTo(step(x).item(), 4);
    state = next.map(({ data }) => data);
  }
});

test("random numbers are Weft's own, given its state", async () => {
  const draw = (x: Tensor) => x + Math.random();
  await expect(exportOnnx(draw, [tensor(0)])).rejects.toThrow(ExportError);
  const model = await exportOnnx(draw, [tensor(0)], { state: "ports" });
  const [{ data }] = await (await open(model))(0, ...model.state.map(({ initial }) => initial));
  expect(data[0]).toBeCloseTo(jit(draw)(tensor(0)).item(), 6);
});

test("ports are named by their keys, or as asked", async () => {
  const f = ({ x, extra }: { x: Tensor; extra: Tensor[] }, scale: number) => ({
    x: x * scale,
    mask: cast(extra[0], "bool"),
  });
  const examples = [{ x: zeros([2]), extra: [zeros([1])] }, 2] as Parameters<typeof f>;
  const model = await exportOnnx(f, examples);
  expect([...model.inputs, ...model.outputs].map(({ name }) => name)).toEqual([
    "x",
    "extra.0",
    "input_2",
    "x_2",
    "mask",
  ]);
  const named = await exportOnnx(f, examples, {
    inputNames: ["v_0", "constant_1", "é"],
    outputNames: ["v_1", "v_2"],
  });
  expect((await (await open(named))([1, 2], [NaN], 0.5)).map(({ data }) => data)).toEqual([[0.5, 1], [0]]);

  await expect(exportOnnx(f, examples, { inputNames: ["a"] })).rejects.toThrow("has 3 inputs");
  await expect(exportOnnx(f, examples, { inputNames: ["a", "a", "b"] })).rejects.toThrow('named "a"');
  await expect(exportOnnx(f, examples, { opset: 9 } as never)).rejects.toThrow(
    'exportOnnx: there is no option "opset"',
  );
  await expect(exportOnnx(f, examples, { logs: "keep" } as never)).rejects.toThrow("logs cannot be");
});

test("a file holds the model without the author's folders, and a refusal writes none", async () => {
  const folder = mkdtempSync(join(tmpdir(), "weft-onnx-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { bytes } = await saveOnnx(join(folder, "a.onnx"), newtonSqrt, [tensor(2)]);
  const file = readFileSync(join(folder, "a.onnx"));
  expect(file.equals(bytes)).toBe(true);
  expect([file.includes("functions.test.ts"), file.includes(import.meta.dirname)]).toEqual([true, false]);
  await expect(saveOnnx(join(folder, "b.onnx"), (x: Tensor) => console.log(x), [tensor(1)])).rejects.toThrow(
    ExportError,
  );
  expect(existsSync(join(folder, "b.onnx"))).toBe(false);
});
