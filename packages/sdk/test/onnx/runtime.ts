// Runs exported models in the real ONNX Runtime.
import type { HostArray } from "@weft/core";
import type { OnnxModel } from "@weft/onnx";
import { InferenceSession, Tensor } from "onnxruntime-node";

const QUIET = { logSeverityLevel: 4 } as const;

export async function open({ bytes, inputs, outputs }: OnnxModel) {
  const session = await InferenceSession.create(bytes, { ...QUIET, intraOpNumThreads: 1 });
  return async (...values: (number | ArrayLike<number> | HostArray)[]) => {
    const feeds = inputs.map(({ name, dtype, shape }, at) => {
      const value = values[at];
      const data = typeof value === "number" ? [value] : Array.from("data" in value ? value.data : value);
      return [name, new Tensor(dtype as "float32", data, shape)];
    });
    const results = await session.run(Object.fromEntries(feeds), QUIET);
    return outputs.map(({ name }) => ({
      shape: [...results[name].dims],
      data: Array.from(results[name].data as Float32Array),
    }));
  };
}

/** The greatest difference, relative to the size of the expected number where that is over 1. */
export function distance(actual: ArrayLike<number>, expected: ArrayLike<number>) {
  if (actual.length !== expected.length) return Infinity;
  return Array.from(expected).reduce(
    (most, value, at) =>
      Object.is(value, actual[at])
        ? most
        : Math.max(most, Math.abs(value - actual[at]) / Math.max(1, Math.abs(value))),
    0,
  );
}

/** How often an operator is among a model's nodes: its name, after the tag and length of a node's fourth field. */
export function countOf(op: string, { bytes }: OnnxModel) {
  return (
    Buffer.from(bytes)
      .toString("latin1")
      .split(`\x22${String.fromCharCode(op.length)}${op}`).length - 1
  );
}
