// Sizes that the conformance suite is too small for: those that take several workgroups, rounds or dispatches.
import * as weft from "@weft/sdk";
import { jit, type Operand, type Tensor, tensor, useBackend } from "@weft/sdk";
import { expect } from "vitest";
import { numbersIn } from "../capabilities/mocks.ts";

const { argsort, concat, conv2d, cumsum, grad, layerNorm, matmul, max, softmax, sum, take, transpose } = weft;

/** Small whole numbers, so that every sum is exact in any order. */
function whole(shape: number[], seed: number, range = 7) {
  const values = Float32Array.from({ length: shape.reduce((a, b) => a * b, 1) }, (_, at) => {
    return ((Math.imul(at + 1, 0x9e3779b1 + 2 * seed) >>> 12) % range) - (range >> 1);
  });
  return tensor(values, { shape });
}

const picks = (x: Tensor, rows: number) => weft.cast(Math.abs(x) % rows, "int32");

type Case = [shapes: number[][], f: (...x: Tensor[]) => unknown, range?: number];

export const CASES: Record<string, Case> = {
  "a product with large tiles and a bias": [
    [[384, 20], [20, 1024], [1024]],
    (a, b, c) => weft.relu(matmul(a, b) + c),
  ],
  "a ragged product of transposes": [
    [
      [37, 70],
      [45, 37],
    ],
    (a, b) => matmul(transpose(a), transpose(b)),
  ],
  "a long product with a small result, of prime depth": [
    [
      [12, 2053],
      [2053, 8],
    ],
    (a, b) => matmul(a, b),
  ],
  "deep products, whose tiles are sliced": [
    [
      [37, 133],
      [133, 45],
      [128, 70],
      [3, 128],
    ],
    (a, b, c, d) => [weft.relu(matmul(a, b)), matmul(transpose(c), transpose(d))],
  ],
  "many tiny products": [
    [
      [500, 3, 3],
      [500, 3, 2],
    ],
    (a, b) => matmul(a, b),
  ],
  "the gradient of a strided convolution's filter": [
    [
      [3, 3, 4, 8],
      [8, 24, 24, 4],
    ],
    (w, x) => grad((w: Tensor) => sum(conv2d(x, w, { stride: 2, padding: "same" })))(w),
  ],
  "reductions in two rounds": [
    [[100_003], [3001, 12]],
    (a, b) => [sum(a), sum(b, { axis: 0 }), max(b, { axis: 0 })],
  ],
  "reductions over axes that are apart": [
    [[40, 6, 100]],
    (x) => [sum(x, { axis: [0, 2] }), max(x, { axis: 1 })],
  ],
  "rows in shared memory": [
    [
      [70, 520],
      [13, 37],
    ],
    (x, y) => [softmax(layerNorm(x)), softmax(y, { axis: 0 })],
  ],
  "rows too long for shared memory": [[[2, 9000]], (x) => softmax(x) * 1000],
  "long running sums": [[[70_001], [300, 5]], (a, b) => [cumsum(a), cumsum(b, { axis: 0 })]],
  "a stable sort of long rows": [[[3, 1500]], (x) => argsort(x), 101],
  "a scatter with many repeats": [
    [[50, 8], [9000], [9000, 8]],
    (table, at, g) => grad((t: Tensor) => sum(take(t, picks(at, 50)) * g))(table),
    101,
  ],
  "more tensors than can be bound": [
    Array.from({ length: 20 }, () => [80]),
    (...xs) => [xs.reduce((total: Operand, x) => total * -1 + x, 0), concat(xs)],
  ],
  "more scalars than can be bound": [
    Array.from({ length: 20 }, () => []),
    (...xs) => [xs.reduce((total: Operand, x) => total * -1 + x, 0), xs.map((x) => x + 1)],
  ],
  "more workgroups than one dimension has": [[[100_001]], (x) => x * 2 + 1],
};

/** Holds the current backend to the cpu backend. */
export async function checkCase([shapes, f, range]: Case) {
  const run = () => numbersIn(jit(f)(...shapes.map((shape, seed) => whole(shape, seed, range))));
  const actual = await run();
  await useBackend("cpu");
  const expected = await run();
  expect(actual.length).toBe(expected.length);
  const wrong = expected.findIndex((value, at) => !(Math.abs(value - actual[at]) <= 1e-5));
  expect(wrong, `${actual[wrong]} should be ${expected[wrong]}`).toBe(-1);
}
