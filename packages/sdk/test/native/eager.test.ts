// Eager kernels on shapes that cross their blocks and tiles, and the promise that none starts the compiler.
import { interpret } from "@weft/backend-kit";
import { NativeBackend } from "@weft/backend-native";
import { type HostArray, Logger, type PureOperation, type Shape, sizeOf, type Window } from "@weft/core";
import { buildGraph, inferType } from "@weft/graph/internal";
import { afterEach, expect, test, vi } from "vitest";
import { need } from "./toolchains.ts";

afterEach(() => void vi.unstubAllEnvs());

/** Small whole numbers, whose sums are exact in any order. */
function floats(...shape: number[]): HostArray {
  const data = Float32Array.from(
    { length: sizeOf(shape) },
    (_, i) => (Math.imul(i + shape.length, 0x9e3779b1) >>> 29) - 3,
  );
  return { dtype: "float32", shape, data };
}

function indices(shape: Shape, limit: number): HostArray {
  return {
    dtype: "int32",
    shape,
    data: Int32Array.from({ length: sizeOf(shape) }, (_, i) => (i * 7) % limit),
  };
}

type Call = [PureOperation, ...HostArray[]];

function convolutions(window: Window, image: HostArray, filter: HostArray): Call[] {
  const cotangent = floats(...inferType({ op: "conv", window }, [image, filter]).shape);
  return [
    [{ op: "conv", window }, image, filter],
    [{ op: "convInput", window, size: [image.shape[1], image.shape[2]] }, cotangent, filter],
    [{ op: "convFilter", window, size: [filter.shape[0], filter.shape[1]] }, image, cotangent],
  ];
}

const plain: Window = {
  stride: [1, 1],
  dilation: [1, 1],
  padding: [
    [0, 0],
    [0, 0],
  ],
  groups: 1,
};
const matmul = (transposeA = false, transposeB = false): PureOperation => ({
  op: "matmul",
  transposeA,
  transposeB,
});
const sum = (...axes: number[]): PureOperation => ({ op: "reduce", reducer: "sum", axes });

/** One for each family of float32. */
const FIRST: Call[] = [
  [{ op: "neg" }, floats()],
  [{ op: "iota", size: 1 }],
  [sum(0), floats(2)],
  [{ op: "argsort", descending: false }, floats(2)],
  [matmul(), floats(1, 1), floats(1, 1)],
];

const LATER: Call[] = [
  [{ op: "sub" }, floats(70_001), floats()],
  [{ op: "sub" }, floats(3, 1, 5, 1, 2, 1, 19), floats(4, 1, 3, 1, 2, 1)],
  [{ op: "lt" }, floats(4000, 1), floats(1, 21)],
  [{ op: "transpose", perm: [2, 1, 0] }, floats(67, 5, 301)],
  [{ op: "slice", start: [300, 1], step: [-1, 2], shape: [290, 250] }, floats(301, 503)],
  [{ op: "concat", axis: 1 }, floats(900, 3), floats(900, 0), floats(900, 99)],
  [{ op: "iota", size: 70_001 }],
  [sum(0), floats(70_001)],
  [sum(0), floats(131, 1030)],
  [sum(0, 2, 4), floats(130, 2, 3, 1, 2100)],
  [{ op: "reduce", reducer: "max", axes: [1] }, floats(3, 0, 2)],
  [{ op: "cumulate", reducer: "sum", axis: 1, reverse: true }, floats(2, 70, 520)],
  [{ op: "argsort", descending: true }, floats(9, 1025)],
  [{ op: "gather", axis: 1, batchDims: 1 }, floats(2, 50, 37), indices([2, 1000], 50)],
  [
    { op: "scatter", axis: 1, batchDims: 0, combine: "add" },
    floats(4, 50, 37),
    indices([600], 50),
    floats(4, 600, 37),
  ],
  [matmul(), floats(245, 259), floats(259, 67)],
  [matmul(true, true), floats(2, 130, 129), floats(1, 261, 130)],
  [matmul(), floats(2, 1, 5, 7), floats(1, 3, 7, 2)],
  ...convolutions(
    {
      ...plain,
      padding: [
        [1, 1],
        [1, 1],
      ],
    },
    floats(2, 13, 12, 30),
    floats(3, 3, 30, 17),
  ),
  ...convolutions(
    {
      stride: [3, 2],
      dilation: [2, 2],
      padding: [
        [4, 0],
        [1, 5],
      ],
      groups: 3,
    },
    floats(2, 14, 11, 6),
    floats(4, 2, 2, 9),
  ),
  [matmul(), floats(250, 301), floats(301, 1)],
  [matmul(), floats(2, 3, 8235), floats(2, 8235, 1)],
  [matmul(false, true), floats(2, 1, 1, 45), floats(1, 3, 250, 45)],
  [matmul(), floats(19, 1, 1), floats(19, 1, 1)],
  ...convolutions({ ...plain, groups: 11 }, floats(2, 15, 14, 11), floats(3, 2, 1, 11)),
  ...convolutions({ ...plain, stride: [3, 2], groups: 270 }, floats(1, 7, 6, 270), floats(2, 3, 1, 270)),
  ...convolutions({ ...plain, stride: [4, 5] }, floats(1, 11, 3, 2), floats(2, 1, 2, 3)),
];

function start() {
  const programs: string[] = [];
  const logger = Object.assign(new Logger(), {
    debug: (_stage: string, name: string) => programs.push(name),
  });
  const backend = new NativeBackend(logger);
  backend.start();
  const apply = ([operation, ...inputs]: Call) =>
    backend.read(
      backend.apply(
        operation,
        inputs.map((input) => backend.upload(input)),
        inferType(operation, inputs),
      ),
    );
  return { programs, apply };
}

test("new shapes, ranks and broadcasts need no new program", (context) => {
  need(context, "cc");
  vi.stubEnv("WEFT_THREADS", "3");
  const { programs, apply } = start();
  FIRST.forEach(apply);
  expect(programs).toHaveLength(FIRST.length);
  for (const [operation, ...inputs] of LATER) {
    const graph = buildGraph(
      "one",
      inputs.map(({ dtype, shape }) => ({ dtype, shape })),
      (builder, params) => [builder.emit(operation, params)],
    );
    const [expected] = interpret(graph, inputs);
    const { data } = apply([operation, ...inputs]);
    const wrong = expected.data.findIndex((value, i) => value !== data[i]);
    expect(
      wrong,
      `${JSON.stringify(operation)} on ${inputs.map(({ shape }) => shape.join("x")).join(", ")}`,
    ).toBe(-1);
  }
  expect(programs).toHaveLength(FIRST.length);
});

test("long float32 sums stay accurate", (context) => {
  need(context, "cc");
  const { apply } = start();
  const length = 3_000_000;
  const data = new Float32Array(2 * length).fill(0.1);
  const calls: Call[] = [
    [sum(1), { dtype: "float32", shape: [2, length], data }],
    [sum(0), { dtype: "float32", shape: [length, 2], data }],
    [
      { op: "cumulate", reducer: "sum", axis: 1, reverse: true },
      { dtype: "float32", shape: [2, length], data },
    ],
  ];
  for (const call of calls) expect(Math.abs(apply(call).data[0] / (length * data[0]) - 1)).toBeLessThan(5e-6);
});
