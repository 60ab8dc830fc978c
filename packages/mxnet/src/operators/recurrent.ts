// The fused recurrent layer. Its data is `[time, batch, features]`. Its parameters are one vector: the weights of
// each layer and direction, and then their biases.
import { DYNAMIC, type Shape, sizeOf } from "@weft/core";
import { option, type ParsedOptions } from "@weft/symbol";
import { sameDType } from "@weft/symbol/internal";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import { dropout } from "./activations.ts";
import { badOptions, count, define, flag, narrow, requireRank, sized } from "./define.ts";

const GATES = { rnn_relu: 1, rnn_tanh: 1, lstm: 4, gru: 3 };

const OPTIONS = {
  state_size: count,
  num_layers: option.integer({ min: 1, max: 1024 }),
  mode: option.choice("rnn_relu", "rnn_tanh", "lstm", "gru"),
  bidirectional: flag(false),
  p: option.number({ min: 0, max: 1 }).or(0),
  state_outputs: flag(false),
  projection_size: count.or(null),
  lstm_state_clip_min: option.number().or(null),
  lstm_state_clip_max: option.number().or(null),
  lstm_state_clip_nan: flag(false),
  use_sequence_length: flag(false),
};

type Options = ParsedOptions<typeof OPTIONS>;

function sizesOf({
  state_size,
  projection_size,
  bidirectional,
  num_layers,
  mode,
}: Options): Record<"width" | "gates" | "directions" | "cells", number> {
  const directions = bidirectional ? 2 : 1;
  return {
    width: projection_size ?? state_size,
    gates: GATES[mode] * state_size,
    directions,
    cells: num_layers * directions,
  };
}

/** For each cell, the shapes of its weights for the input and the state, and of its projection if it has one. */
function weightShapes(features: number, options: Options): Shape[][] {
  const { width, gates, directions, cells } = sizesOf(options);
  return Array.from({ length: cells }, (_, cell) => [
    [gates, cell < directions ? features : width * directions],
    [gates, width],
    ...(options.projection_size === null ? [] : [[width, options.state_size]]),
  ]);
}

function parameterCount(features: number, options: Options): number {
  const { gates, cells } = sizesOf(options);
  return weightShapes(features, options)
    .flat()
    .reduce((sum, shape) => sum + sizeOf(shape), 2 * gates * cells);
}

/** One step, from what the input and the state add to the gates. The state is `[hidden]`, or `[hidden, cell]`. */
function advance(fromInput: Tensor, fromState: Tensor, [hidden, cell]: Tensor[], options: Options): Tensor[] {
  switch (options.mode) {
    case "rnn_relu":
      return [t.relu(t.add(fromInput, fromState))];
    case "rnn_tanh":
      return [t.tanh(t.add(fromInput, fromState))];
    case "gru": {
      const [x, h] = [fromInput, fromState].map((gates) => t.split(gates, 3, { axis: 1 }));
      const [reset, update] = [0, 1].map((gate) => t.sigmoid(t.add(x[gate], h[gate])));
      const candidate = t.tanh(t.add(x[2], t.mul(reset, h[2])));
      return [t.add(t.mul(t.sub(1, update), candidate), t.mul(update, hidden))];
    }
    case "lstm": {
      const [input, forget, candidate, output] = t.split(t.add(fromInput, fromState), 4, { axis: 1 });
      let next = t.add(t.mul(t.sigmoid(forget), cell), t.mul(t.sigmoid(input), t.tanh(candidate)));
      const { lstm_state_clip_min: least, lstm_state_clip_max: most } = options;
      if (least !== null && most !== null)
        next = t.clip(options.lstm_state_clip_nan ? t.where(t.isNaN(next), least, next) : next, least, most);
      return [t.mul(t.sigmoid(output), t.tanh(next)), next];
    }
  }
}

function run([data, parameters, ...rest]: Tensor[], options: Options, training: boolean): Tensor[] {
  const { gates, directions } = sizesOf(options);
  const lengths = options.use_sequence_length
    ? t.expandDims(t.cast(rest.pop() as Tensor, "int32"), 1)
    : undefined;
  let offset = 0;
  const next = (shape: Shape): Tensor =>
    t.reshape(narrow(parameters, 0, (offset += sizeOf(shape)) - sizeOf(shape), sizeOf(shape)), shape);
  const weights = weightShapes(data.shape[2], options).map((shapes) =>
    shapes.map((shape) => t.transpose(next(shape))),
  );
  const biases = weights.map(() => [next([gates]), next([gates])]);

  const finals: Tensor[][] = [];
  const runCell = (x: Tensor, cell: number): Tensor => {
    const [[ofInput, ofState, ...projection], [inputBias, stateBias]] = [weights[cell], biases[cell]];
    const step = (state: Tensor[], [fromInput, time]: Tensor[]): [Tensor[], Tensor] => {
      const after = advance(fromInput, t.add(t.matmul(state[0], ofState), stateBias), state, options);
      if (projection.length > 0) after[0] = t.matmul(after[0], projection[0]);
      if (lengths === undefined) return [after, after[0]];
      const isLive = t.less(time, lengths);
      return [after.map((part, at) => t.where(isLive, part, state[at])), t.where(isLive, after[0], 0)];
    };
    const initial = rest.map((state) => t.take(state, cell));
    const rows = [
      t.add(t.matmul(x, ofInput), inputBias),
      ...(lengths === undefined ? [] : [t.arange(x.shape[0])]),
    ];
    const [state, outputs] = t.scan(step, initial, rows, { reverse: cell % directions === 1 });
    finals.push(state);
    return outputs;
  };

  let x = data;
  for (let layer = 0; layer < options.num_layers; layer++) {
    const input = training && layer > 0 ? dropout(x, options.p) : x;
    const sides = Array.from({ length: directions }, (_, side) => runCell(input, layer * directions + side));
    x = t.concat(sides, { axis: 2 });
  }
  return options.state_outputs
    ? [x, ...rest.map((_, part) => t.stack(finals.map((state) => state[part])))]
    : [x];
}

const statesOf = ({ mode }: Options): string[] => (mode === "lstm" ? ["state", "state_cell"] : ["state"]);

export const RECURRENT = {
  RNN: define({
    name: "RNN",
    options: OPTIONS,
    inputs: (options) => [
      "data",
      "parameters",
      ...statesOf(options),
      ...(options.use_sequence_length ? ["sequence_length"] : []),
    ],
    outputs: (options) => ["output", ...(options.state_outputs ? statesOf(options) : [])],
    check: ({ mode, projection_size }) => {
      if (mode !== "lstm" && projection_size !== null)
        throw badOptions("only an lstm has a projection.", "Leave projection_size out.");
    },
    inferShape: ([data = [DYNAMIC, DYNAMIC, DYNAMIC]], options) => {
      requireRank(data, 3);
      const [time, batch, features] = data;
      const { width, directions, cells } = sizesOf(options);
      const states = statesOf(options).map((_, at) => [cells, batch, at === 0 ? width : options.state_size]);
      return {
        inputs: [data, [sized(features, () => parameterCount(features, options))], ...states, [batch]],
        outputs: [[time, batch, width * directions], ...states],
      };
    },
    inferDType: (inputs, options) => {
      const floats = inputs.slice(0, 2 + statesOf(options).length);
      return sameDType(floats, options.state_outputs ? floats.length - 1 : 1);
    },
    compute: (inputs, options, { training }) => run(inputs, options, training),
    flops: ([[time, batch], parameters]) => 2 * time * batch * sizeOf(parameters),
  }),
};
