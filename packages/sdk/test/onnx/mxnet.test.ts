// Real MXNet models, exported and run in ONNX Runtime, against outputs that were recorded elsewhere.
import { sizeOf } from "@weft/core";
import { loadCheckpoint, sym } from "@weft/mxnet";
import { exportOnnx } from "@weft/onnx";
import { tensor, useBackend } from "@weft/sdk";
import { variable } from "@weft/symbol";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { countOf, open } from "./runtime.ts";

beforeAll(() => useBackend("reference"));

interface Recorded {
  input: { name: string; shape: number[]; lo: number; hi: number };
  outputs: { name: string; shape: number[]; data: number[] }[];
}

test.for([
  ["cifar_resnet20_v1", "0000"],
  ["cifar_resnet20_v2", "0000"],
  ["go_test", "0001"],
  ["lffd_head", "0000"],
])("%s matches to 1e-4", async ([name, epoch], { skip }) => {
  skip(!process.env.WEFT_CORPUS && !process.env.CI, "WEFT_CORPUS does not name the corpus");
  const path = (file: string) => join(process.env.WEFT_CORPUS ?? "", "mxnet", file);
  const { input, outputs } = JSON.parse(readFileSync(path(`expected/${name}.json`), "utf8")) as Recorded;
  const { symbol, params } = await loadCheckpoint(
    path(`${name}-symbol.json`),
    path(`${name}-${epoch}.params`),
  );

  const model = await exportOnnx(symbol.bind(params), { [input.name]: input.shape });
  expect(model.inputs).toEqual([{ name: input.name, dtype: "float32", shape: input.shape }]);
  expect(model.outputs.map((port) => port.name)).toEqual(symbol.listOutputs());
  // The layout of a convolution is ONNX's own, so there is nothing to transpose between two of them.
  expect(countOf("Transpose", model)).toBeLessThanOrEqual(outputs.length);

  const { lo, hi } = input;
  const data = Float32Array.from(
    { length: sizeOf(input.shape) },
    (_, at) => lo + ((hi - lo) * ((at * 7919) % 251)) / 250,
  );
  const results = await (await open(model))(data);
  expect(results.map(({ shape }) => shape)).toEqual(outputs.map(({ shape }) => shape));
  outputs.forEach((expected, at) => {
    const errors = expected.data.map((value, i) => Math.abs(value - results[at].data[i]));
    expect(Math.max(...errors)).toBeLessThan(1e-4);
  });
});

test("a symbol's example is a shape or a tensor, by name", async () => {
  const net = sym.FullyConnected(variable("data"), { num_hidden: 1, name: "fc" });
  const executor = net.bind({ fc_weight: tensor([[2, 3]]), fc_bias: tensor([1]) });
  const model = await exportOnnx(executor, { data: tensor([[0, 0]]) });
  expect(await (await open(model))([10, 100])).toEqual([{ shape: [1, 1], data: [321] }]);
  await expect(exportOnnx(executor, {})).rejects.toThrow("no value for data");
  await expect(exportOnnx(executor, [[1, 2]] as never)).rejects.toThrow("for each of: data");
  await expect(exportOnnx(net as never, { data: [1, 2] })).rejects.toThrow("bind");
});
