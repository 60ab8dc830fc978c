// Operators that pick by index, and those for sequences of different lengths. Indices may be floats, which are
// truncated. What one that is out of range means is part of each operator's definition.
import type { Shape } from "@weft/core";
import { option } from "@weft/symbol";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import {
  along,
  axisOf,
  axisOr,
  count,
  define,
  dtypeNamed,
  dtypeOption,
  firstDType,
  flag,
  free,
  ignored,
  indexedBy,
} from "./define.ts";
import { requireRank } from "./define.ts";

function toPositions(indices: Tensor, size: number, mode: "clip" | "wrap" | "raise"): Tensor {
  const whole = t.cast(indices, "int32");
  return mode === "clip" ? t.clip(whole, 0, size - 1) : mode === "wrap" ? t.mod(whole, size) : whole;
}

const SEQUENCE = { use_sequence_length: flag(false), axis: option.integer({ min: 0, max: 1 }).or(0) };

const sequence = {
  ...free,
  inputs: ({ use_sequence_length }: { readonly use_sequence_length: boolean }): string[] =>
    use_sequence_length ? ["data", "sequence_length"] : ["data"],
  inferDType: firstDType,
};

/** The shape of the lengths, where `axis` is time and the other of the first two is the batch. */
function lengthsShape(data: Shape | undefined, axis: number): Shape | undefined {
  if (data) requireRank(data, 2, Infinity);
  return data && [data[1 - axis]];
}

/** The time steps and the lengths, shaped to broadcast against the data. */
function stepsAndLengths(x: Tensor, lengths: Tensor, axis: number): [Tensor, Tensor] {
  const rank = x.shape.length;
  return [
    t.reshape(t.arange(x.shape[axis]), along(rank, axis)),
    t.reshape(t.cast(lengths, "int32"), along(rank, 1 - axis)),
  ];
}

function atSteps(x: Tensor, positions: Tensor, axis: number): Tensor {
  return indexedBy("sequence_length", () => t.takeAlongAxis(x, positions, { axis }));
}

export const INDEXING = {
  Embedding: define({
    ...free,
    name: "Embedding",
    aliases: ["_contrib_SparseEmbedding"],
    inputs: ["data", "weight"],
    options: {
      input_dim: count,
      output_dim: count,
      dtype: dtypeOption.or("float32"),
      sparse_grad: ignored,
      deterministic: ignored,
    },
    inferShape: ([data], { input_dim, output_dim }) => ({
      inputs: [data, [input_dim, output_dim]],
      outputs: [data && [...data, output_dim]],
    }),
    inferDType: ([, weight], { dtype }) => {
      const output = weight ?? dtypeNamed(dtype);
      return { inputs: [undefined, output], outputs: [output] };
    },
    compute: ([data, weight], { input_dim }) => t.take(weight, toPositions(data, input_dim, "clip")),
  }),

  take: define({
    ...free,
    name: "take",
    inputs: ["a", "indices"],
    options: { axis: axisOr(0), mode: option.choice("clip", "wrap", "raise").or("clip") },
    inferShape: ([a, indices], { axis }) => ({
      outputs: [a && indices && a.toSpliced(axisOf(axis, a), 1, ...indices)],
    }),
    inferDType: firstDType,
    compute: ([a, indices], { axis, mode }) => {
      const take = (): Tensor =>
        t.take(a, toPositions(indices, a.shape[axisOf(axis, a.shape)], mode), { axis });
      return mode === "raise" ? indexedBy("indices", take) : take();
    },
  }),

  pick: define({
    ...free,
    name: "pick",
    inputs: ["data", "index"],
    options: { axis: axisOr(-1), keepdims: flag(false), mode: option.choice("clip", "wrap").or("clip") },
    inferShape: ([data, index], { axis: given, keepdims }) => {
      if (!data) return { outputs: [] };
      const axis = axisOf(given, data);
      const [kept, dropped] = [data.with(axis, 1), data.length > 1 ? data.toSpliced(axis, 1) : [1]];
      return {
        inputs: [data, index?.length === data.length ? kept : dropped],
        outputs: [keepdims ? kept : dropped],
      };
    },
    inferDType: firstDType,
    compute: ([x, index], { axis: given, keepdims, mode }) => {
      const axis = axisOf(given, x.shape);
      const positions = t.reshape(toPositions(index, x.shape[axis], mode), x.shape.with(axis, 1));
      const picked = t.takeAlongAxis(x, positions, { axis });
      return keepdims || x.shape.length === 1 ? picked : t.squeeze(picked, axis);
    },
  }),

  one_hot: define({
    name: "one_hot",
    inputs: ["indices"],
    options: {
      depth: count,
      on_value: option.number().or(1),
      off_value: option.number().or(0),
      dtype: dtypeOption.or("float32"),
    },
    inferShape: ([indices], { depth }) => ({ outputs: [indices && [...indices, depth]] }),
    inferDType: (_, { dtype }) => ({ outputs: [dtypeNamed(dtype)] }),
    compute: ([indices], { depth, on_value, off_value, dtype }) => {
      const isOn = t.equal(t.expandDims(t.cast(indices, "int32"), -1), t.arange(depth));
      const [on, off] = [on_value, off_value].map((value) => t.full([], value, { dtype: dtypeNamed(dtype) }));
      return t.where(isOn, on, off);
    },
  }),

  SequenceMask: define({
    ...sequence,
    name: "SequenceMask",
    options: { ...SEQUENCE, value: option.number().or(0) },
    inferShape: ([data], { axis }, [output]) => ({
      inputs: [output, lengthsShape(data, axis)],
      outputs: [data],
    }),
    compute: ([x, lengths], { use_sequence_length, axis, value }) =>
      use_sequence_length ? t.where(t.less(...stepsAndLengths(x, lengths, axis)), x, value) : x,
  }),

  SequenceLast: define({
    ...sequence,
    name: "SequenceLast",
    options: SEQUENCE,
    inferShape: ([data], { axis }) => ({
      inputs: [data, lengthsShape(data, axis)],
      outputs: [data?.toSpliced(axis, 1)],
    }),
    compute: ([x, lengths], { use_sequence_length, axis }) => {
      if (!use_sequence_length) return t.take(x, -1, { axis });
      const last = t.sub(stepsAndLengths(x, lengths, axis)[1], 1);
      // Counted from the end, a position of -1 would pass for a valid one.
      const positions = t.where(t.less(last, 0), x.shape[axis], last);
      return t.squeeze(atSteps(x, t.broadcastTo(positions, x.shape.with(axis, 1)), axis), axis);
    },
  }),

  SequenceReverse: define({
    ...sequence,
    name: "SequenceReverse",
    options: SEQUENCE,
    inferShape: ([data], { axis }, [output]) => ({
      inputs: [output, lengthsShape(data, axis)],
      outputs: [data],
    }),
    compute: ([x, given], { use_sequence_length, axis }) => {
      if (!use_sequence_length) return t.flip(x, axis);
      const [steps, lengths] = stepsAndLengths(x, given, axis);
      const positions = t.where(t.less(steps, lengths), t.sub(t.sub(lengths, 1), steps), steps);
      return atSteps(x, t.broadcastTo(positions, x.shape), axis);
    },
  }),
};
