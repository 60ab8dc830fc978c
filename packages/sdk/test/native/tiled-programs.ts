"use no graph";
// The lowering picks its plan by size, cache and thread count. Small caches and many threads bring every plan
// within reach of the reference interpreter, and small whole numbers make any order of summing exact.
import { interpret } from "@weft/backend-kit";
import { NativeExecutable } from "@weft/backend-native/internal";
import { sizeOf } from "@weft/core";
import { buildGraph, printGraph } from "@weft/graph";
import { lower } from "@weft/kernel";

function diceFor(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  const below = (count) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % count;
  return { below, pick: (...choices) => choices[below(choices.length)] };
}

/** Each makes its inputs with `input(shape)`, and returns some results. */
const PROGRAMS = {
  matmul(b, input, { pick }) {
    const [m, k, n] = pick(
      [1, 700, 256],
      [3, 300, 320],
      [48, 40, 384],
      [33, 1024, 17],
      [64, 130, 128],
      [509, 9, 70],
      [100, 600, 1],
      [12, 2000, 10],
      [5, 2003, 19],
      [1, 331, 467],
      [7, 90, 1009],
    );
    const batch = pick([], [], [], [3]);
    const [transposeA, transposeB] = [pick(false, true), pick(false, true)];
    const left = input([...batch, ...(transposeA ? [k, m] : [m, k])]);
    const right = input([...batch.map((size) => pick(size, 1)), ...(transposeB ? [n, k] : [k, n])]);
    const product = b.emit({ op: "matmul", transposeA, transposeB }, [left, right]);
    const hidden = b.emit({ op: "min" }, [b.emit({ op: "add" }, [product, input([n])]), input([])]);
    const sums = b.emit({ op: "reduce", reducer: "sum", axes: [batch.length + pick(0, 1)] }, [hidden]);
    const next = input([...batch, n, pick(8, 24)]);
    return [sums, b.emit({ op: "matmul", transposeA: false, transposeB: false }, [hidden, next])];
  },

  convolution(
    b,
    input,
    { pick },
    [channels, outputs, groups] = pick([1, 32, 1], [16, 16, 1], [6, 20, 2], [24, 24, 24], [3, 10, 1]),
  ) {
    const size = [pick(1, 3, 5), pick(2, 3)];
    const window = {
      stride: [pick(1, 2, 5), pick(1, 1, 2, 5)],
      dilation: [pick(1, 2), 1],
      padding: [
        [pick(0, 2), 1],
        [1, pick(0, 3)],
      ],
      groups,
    };
    const image = input([pick(1, 4, 7), pick(12, 17), pick(12, 15), channels]);
    const filter = input([...size, channels / groups, outputs]);
    const convolved = b.emit({ op: "conv", window }, [image, filter]);
    const cotangent = b.emit({ op: "max" }, [convolved, input([outputs])]);
    return [
      b.emit({ op: "convFilter", window, size }, [image, cotangent]),
      b.emit({ op: "convInput", window, size: image.type.shape.slice(1, 3) }, [cotangent, filter]),
    ];
  },

  depthwise(b, input, dice) {
    const channels = dice.pick(32, 43, 128);
    return PROGRAMS.convolution(b, input, dice, [channels, channels, channels]);
  },

  padding(b, input, { pick }) {
    const image = input([pick(2, 5), 40, pick(33, 48), 24]);
    const window = {
      stride: [1, 1],
      dilation: [1, 1],
      padding: [
        [pick(0, 2), 1],
        [1, pick(0, 3)],
      ],
      groups: 24,
    };
    return [b.emit({ op: "conv", window }, [image, input([3, 3, 1, 24])])];
  },

  transposition(b, input, { pick }) {
    const x = input(pick([1, 96, 256], [3, 128, 80], [32, 2, 160], [2, 131, 96]));
    const turned = b.emit({ op: "transpose", perm: pick([0, 2, 1], [2, 1, 0], [1, 2, 0]) }, [x]);
    return [b.emit({ op: "add" }, [turned, input(turned.type.shape)])];
  },

  /** Layers that look alike, but may differ in a constant, in their wiring or in what they share. */
  layers(b, input, { pick }) {
    const shape = [pick(5, 96), 256];
    const [values, scalars] = [
      [input(shape), input(shape)],
      [input([]), input([])],
    ];
    const weights = [input([256, 256]), input([256, 256])];
    for (let layer = 0; layer < 10; layer++) {
      const factor = pick(
        ...scalars,
        b.constant({ dtype: "float32", shape: [], data: Float32Array.of(pick(2, 3)) }),
      );
      const product = b.emit({ op: "matmul", transposeA: false, transposeB: pick(false, false, true) }, [
        values.at(-1),
        pick(...weights),
      ]);
      const mixed = b.emit({ op: pick("add", "add", "sub") }, [
        product,
        b.emit({ op: "mul" }, [pick(...values), factor]),
      ]);
      values.push(
        b.emit({ op: "rem" }, [mixed, b.constant({ dtype: "float32", shape: [], data: Float32Array.of(7) })]),
      );
    }
    return values.slice(2);
  },

  reduction(b, input, { pick }) {
    const shape = pick(
      [1, 1, 100_003],
      [1, 40, 2048],
      [1, 5003, 24],
      [2, 3, 40_001],
      [64, 49, 32],
      [5, 2500, 9],
      [3, 1, 30_011],
    );
    const x = b.emit({ op: "mul" }, [input(shape), input(shape.slice(2))]);
    const axes = pick([0], [1], [2], [0, 1], [0, 2], [0, 1, 2]);
    const sums = b.emit({ op: "reduce", reducer: pick("sum", "sum", "max"), axes }, [x]);
    const kept = b.emit(
      { op: "reshape", shape: shape.map((size, axis) => (axes.includes(axis) ? 1 : size)) },
      [sums],
    );
    return [b.emit({ op: "sub" }, [x, kept])];
  },
};

export const KINDS = Object.keys(PROGRAMS);

/** Runs a program as lowered for a random target, and says what it got wrong, if anything. */
export function mistakeOf(runtime, kind, seed, run = runNatively) {
  const dice = diceFor(seed);
  const inputs = [];
  const graph = buildGraph(kind, [], (b) => {
    const input = (shape) => {
      const data = Float32Array.from({ length: sizeOf(shape) }, () => dice.below(5) - 2);
      inputs.push({ dtype: "float32", shape, data });
      return b.param({ dtype: "float32", shape });
    };
    return PROGRAMS[kind](b, input, dice);
  });
  const target = {
    vectorBytes: Math.min(dice.pick(16, 32, 64), runtime.target.vectorBytes),
    vectorRegisters: dice.pick(16, 32),
    l1Bytes: dice.pick(2 ** 11, 2 ** 15),
    l2Bytes: dice.pick(2 ** 14, 2 ** 16, 2 ** 19),
    threads: dice.pick(1, 2, 3, 16),
    prefetches: true,
  };

  const expected = interpret(graph, inputs);
  const wrong = run(runtime, lower(graph, target), inputs).findIndex((result, position) =>
    result.some((value, at) => value !== expected[position].data[at]),
  );
  return wrong < 0 ? undefined : `result ${wrong} on ${JSON.stringify(target)} of\n${printGraph(graph)}`;
}

function runNatively(runtime, program, inputs) {
  const executable = new NativeExecutable(runtime, program, {});
  const results = executable.run(inputs.map((array) => runtime.memory.adopt(array)));
  executable.dispose();
  return results.map((result) => result.view());
}
