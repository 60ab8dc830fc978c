// Every primitive's rules: derivatives to the second order against finite differences, and batching against a loop.
import {
  BINARY_OPS,
  COMPARE_OPS,
  DYNAMIC,
  type HostArray,
  isDynamic,
  type PureOperation,
  type Shape,
  UNARY_OPS,
  type Window,
} from "@weft/core";
import { buildGraph } from "@weft/graph";
import { describe, expect, test } from "vitest";
import {
  checkBatching,
  checkDerivatives,
  everyFloat64,
  examplesNear,
  filled,
  type Point,
  seeded,
  subsets,
} from "./graph-checks.ts";

/** A shape stands for floats. A size of -1 there is a list of four rows. */
type Input = Shape | HostArray;
type Case = readonly [PureOperation, ...Input[]];

const ints = (shape: Shape, ...values: number[]) => filled({ dtype: "int32", shape }, (at) => values[at]);
const bools = (shape: Shape) => filled({ dtype: "bool", shape }, (at) => at % 2);
const floats = (shape: Shape, ...values: number[]) => filled({ dtype: "float64", shape }, (at) => values[at]);
const N = DYNAMIC;
const BITWISE = ["not", "and", "or", "xor", "shl", "shr"];
const REDUCERS = ["sum", "prod", "min", "max"] as const;
const FLAGS = [false, true];
const plain: Window = {
  stride: [1, 1],
  dilation: [1, 1],
  padding: [
    [0, 0],
    [0, 0],
  ],
  groups: 1,
};
const fancy: Window = {
  stride: [2, 1],
  dilation: [1, 2],
  padding: [
    [1, 0],
    [1, 2],
  ],
  groups: 2,
};
const flip = (shape: Shape, swap: boolean) =>
  swap ? [...shape.slice(0, -2), ...shape.slice(-2).reverse()] : shape;

// prettier-ignore
const INDEXINGS: [number, number, Shape, HostArray, Shape][] = [
  [0, 0, [4, 2], ints([], 2), [2]],
  [0, 0, [4, 2], ints([2, 2], 1, 3, 1, 1), [2, 2, 2]],
  [1, 0, [2, 4, 2], ints([3], 3, 0, 3), [2, 3, 2]],
  [1, 1, [2, 4], ints([2, 3], 0, 0, 1, 2, 3, 2), [2, 3]],
  [2, 1, [2, 2, 3], ints([2, 2], 1, 1, 0, 2), [2, 2, 2]],
  [0, 0, [N, 2], ints([3], 1, 3, 1), [3, 2]],
  [1, 0, [N, 3], ints([2], 2, 2), [N, 2]],
  [1, 1, [N, 3], ints([4, 2], 2, 2, 0, 1, 1, 1, 0, 2), [N, 2]],
];

// prettier-ignore
const CASES: Case[] = [
  ...UNARY_OPS.flatMap((op): Case[] => BITWISE.includes(op) ? [[{ op }, ints([2], 5, -2)]] : [[{ op }, [2, 3]], [{ op }, [N]]]),
  [{ op: "abs" }, floats([2], -1.5, 2)],
  ...[...BINARY_OPS, ...COMPARE_OPS].flatMap((op): Case[] => BITWISE.includes(op)
    ? [[{ op }, ints([2, 1], 5, -2), ints([2], 1, 3)]]
    : [[{ op }, [2, 1, 3], [2, 1]], [{ op }, [], [3]], [{ op }, [N, 1], [1, 2]], [{ op }, [4], [N]]]),
  [{ op: "rem" }, floats([2], -7.3, 7.3), floats([2], 2.1, -2.1)],
  [{ op: "select" }, bools([2, 1]), [3], []],
  [{ op: "select" }, bools([4]), [N], [4]],
  [{ op: "cast", dtype: "int32" }, [3]],
  [{ op: "bitcast", dtype: "uint32" }, ints([2], -1, 4)],
  [{ op: "broadcast", shape: [2, 3, 2] }, [3, 1]],
  [{ op: "broadcast", shape: [N, 2] }, [2], ints([], 3)],
  [{ op: "broadcast", shape: [N, 2] }, [N, 1], ints([], 4)],
  [{ op: "reshape", shape: [3, 2] }, [2, 3]],
  [{ op: "reshape", shape: [N, 4] }, [N, 2]],
  [{ op: "reshape", shape: [2, 4] }, [N, 2]],
  [{ op: "transpose", perm: [2, 0, 1] }, [2, 3, 4]],
  [{ op: "slice", start: [3, 1], step: [-2, 1], shape: [2, 2] }, [4, 3]],
  [{ op: "slice", start: [0, 1], step: [1, 1], shape: [N, 2] }, [N, 3]],
  [{ op: "pad", start: [1, 3], step: [2, -1], shape: [4, 5] }, [2, 3], []],
  [{ op: "pad", start: [0, 1], step: [1, 1], shape: [N, 4] }, [N, 2], []],
  [{ op: "concat", axis: 1 }, [2, 1], [2, 3], [2, 0]],
  [{ op: "concat", axis: 0 }, [N, 2], [1, 2], [N, 2]],
  [{ op: "concat", axis: 0 }, [2], [N]],
  [{ op: "concat", axis: 1 }, [N, 2], [4, 1]],
  [{ op: "resize" }, [3, 2], ints([], 5)],
  [{ op: "resize" }, [N, 2], ints([], 2)],
  [{ op: "length" }, [3, 2]],
  [{ op: "argsort", descending: true }, [2, 4]],
  ...REDUCERS.flatMap((reducer): Case[] => [
    [{ op: "reduce", reducer, axes: [0, 2] }, [2, 3, 2]],
    [{ op: "reduce", reducer, axes: [0, 1] }, [N, 2]],
    [{ op: "reduce", reducer, axes: [1] }, [N, 2]],
    [{ op: "reduce", reducer, axes: [0] }, [1]],
    ...FLAGS.flatMap((reverse): Case[] => [
      [{ op: "cumulate", reducer, axis: 1, reverse }, [2, 4, 2]],
      [{ op: "cumulate", reducer, axis: 0, reverse }, [N, 2]],
      [{ op: "cumulate", reducer, axis: 1, reverse }, [N, 3]],
    ]),
  ]),
  [{ op: "reduce", reducer: "prod", axes: [1] }, floats([2, 3], 2, 0, 3, 0, 0, 4)],
  [{ op: "cumulate", reducer: "prod", axis: 0, reverse: false }, floats([4], 2, 0, 3, 0)],
  ...INDEXINGS.flatMap(([axis, batchDims, shape, indices, picked]): Case[] => [
    [{ op: "gather", axis, batchDims }, shape, indices],
    [{ op: "scatter", combine: "add", axis, batchDims }, shape, indices, picked],
    [{ op: "scatter", combine: "set", axis, batchDims }, shape, indices, picked],
  ]),
  ...FLAGS.flatMap((transposeA) => FLAGS.flatMap((transposeB) =>
    [[[2, 3], [3, 4]], [[2, 2, 3], [1, 3, 4]], [[1, 2, 2, 3], [3, 1, 3, 4]], [[N, 2, 3], [1, 3, 2]]].map(([a, b]): Case =>
      [{ op: "matmul", transposeA, transposeB }, flip(a, transposeA), flip(b, transposeB)]))),
  [{ op: "matmul", transposeA: false, transposeB: true }, [N, 3], [2, 3]],
  [{ op: "matmul", transposeA: true, transposeB: false }, [N, 3], [N, 2]],
  [{ op: "matmul", transposeA: false, transposeB: false }, [3, 4], [N, 2]],
  [{ op: "matmul", transposeA: true, transposeB: true }, [N, 3], [2, 4]],
  [{ op: "conv", window: plain }, [N, 3, 3, 1], [2, 2, 1, 2]],
  [{ op: "conv", window: fancy }, [2, 4, 3, 4], [2, 2, 2, 2]],
  [{ op: "convInput", window: fancy, size: [4, 3] }, [2, 2, 4, 2], [2, 2, 2, 2]],
  [{ op: "convFilter", window: fancy, size: [2, 2] }, [2, 4, 3, 4], [2, 2, 4, 2]],
];

function pointOf([operation, ...given]: Case, random: () => number): Point {
  const inputs = given.map((input) =>
    "data" in input
      ? input
      : filled(
          { dtype: "float64", shape: input.map((size) => (size === N ? 4 : size)) },
          () => 0.5 + 1.3 * random(),
        ),
  );
  const graph = buildGraph(operation.op, inputs, (builder, params) => {
    const operands = params.map((param, at) => {
      const input = given[at];
      return "data" in input || !isDynamic(input)
        ? param
        : builder.emit({ op: "resize" }, [param, builder.scalar(4, "int32")]);
    });
    const result = builder.emit(operation, operands);
    // Lists do not batch, so the result's rows are counted out.
    return [
      isDynamic(result.type.shape)
        ? builder.emit({ op: "reshape", shape: result.type.shape.with(0, 12) }, [
            builder.emit({ op: "resize" }, [result, builder.scalar(12, "int32")]),
          ])
        : result,
    ];
  });
  return { graph, inputs };
}

describe.each(CASES.map((entry, seed) => ({ entry, seed, name: JSON.stringify(entry) })))(
  "$name",
  ({ entry, seed }) => {
    test("has the right first and second derivatives, by any of its inputs", () => {
      const random = seeded(seed);
      const point = pointOf(entry, random);
      const { params, results } = everyFloat64(point.graph);
      for (const chosen of subsets(params.length)) {
        const derivatives = checkDerivatives(point, random, {
          params: chosen.map((at) => params[at]),
          results,
        });
        expect(derivatives).toHaveLength(2);
        for (const derivative of derivatives) expect(checkDerivatives(derivative, random)).toHaveLength(2);
      }
    });

    test("batches over any of its inputs", () => {
      const random = seeded(seed);
      const { graph, inputs } = pointOf(entry, random);
      for (const mapped of subsets(inputs.length))
        checkBatching(graph, examplesNear(inputs, mapped, random), mapped);
    });
  },
);
