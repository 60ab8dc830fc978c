// What the conformance suite cannot see: that the model itself fails at the right line, and the limits of the format.
import { interpret } from "@weft/backend-kit";
import { conformanceTrials } from "@weft/backend-kit/testing";
import { DTYPES, type HostArray, type Value, type WeftError } from "@weft/core";
import { type Builder, buildGraph, withoutPrints } from "@weft/graph/internal";
import { graphToOnnx } from "@weft/onnx";
import { expect, test } from "vitest";
import { open } from "./runtime.ts";

const trials = conformanceTrials(DTYPES);

test.each([
  "a negative index",
  "an index past the end, after a print",
  "a bad index whose result is unused",
  "a run-time length of 1, which does not stretch",
  "a reshape that does not fit",
  "a negative length",
  "a length past the limit",
])("%s fails by the check of its own line", async (name) => {
  const { graph: noisy, inputs } = trials.get(name) ?? expect.unreachable();
  const graph = { ...noisy, ...withoutPrints(noisy) };
  const expected = await Promise.resolve()
    .then(() => interpret(graph, inputs))
    .then(
      () => expect.unreachable(),
      (error: WeftError) => error,
    );
  const run = await open(graphToOnnx(graph));
  await expect(run(...inputs)).rejects.toThrow(
    new RegExp(`'${expected.name}: .* at random:${expected.site?.line}:1`),
  );
});

test("a bit cast is exact on every exponent, both ways", async () => {
  const words = Array.from({ length: 512 }, (_, top) =>
    [0, 1, 0x400001, 0x7fffff].map((low) => (top << 23) | ((top & 255) === 255 ? 0 : low)),
  ).flat();
  const bits: HostArray = { dtype: "int32", shape: [words.length], data: Int32Array.from(words) };
  const floats: HostArray = { ...bits, dtype: "float32", data: new Float32Array(bits.data.buffer) };
  const graph = buildGraph("bits", [bits, floats], (builder, [a, b]) => [
    builder.emit({ op: "bitcast", dtype: "float32" }, [a]),
    builder.emit({ op: "bitcast", dtype: "int32" }, [b]),
  ]);
  const results = await (await open(graphToOnnx(graph)))(bits, floats);
  expect(results.map(({ data }) => data)).toEqual([[...floats.data], words]);
});

function nested(depth: number) {
  const descend = (builder: Builder, go: Value, levels: number): readonly Value[] => {
    if (levels === 0) return [builder.scalar(7, "int32")];
    const deeper = builder.region([], () => descend(builder, go, levels - 1));
    const regions = [deeper, builder.region([], () => [builder.scalar(levels, "int32")])] as const;
    const site = { file: "deep.ts", line: depth - levels + 1, column: 1 };
    return builder.at({ site }, () => builder.emitAll({ op: "if", regions }, [go]));
  };
  return buildGraph("deep", [{ dtype: "bool", shape: [] }], (builder, [go]) => descend(builder, go, depth));
}

test("regions nest as deep as a runtime reads, and one more is refused at its line", async () => {
  expect((await (await open(graphToOnnx(nested(30))))(1))[0].data).toEqual([7]);
  expect(() => graphToOnnx(nested(31))).toThrow(/nested over 30 deep.\n {2}at deep.ts:31:1/);
});

test("a chain of 100,000 nodes is exported without overflowing the stack", () => {
  const graph = buildGraph("chain", [{ dtype: "float32", shape: [2] }], (builder, [x]) => {
    let last = x;
    for (let step = 0; step < 100_000; step++) last = builder.emit({ op: "tanh" }, [last]);
    return [last];
  });
  expect(Buffer.from(graphToOnnx(graph).bytes).toString("latin1").split("\x22\x04Tanh").length - 1).toBe(
    100_000,
  );
});
