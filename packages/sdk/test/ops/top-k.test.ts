// `topK` of a long axis sorts only a few of its blocks, and must still give the start of a stable sort.
import { compress, jit, type Tensor, tensor, topK } from "@weft/sdk";
import { expect, test } from "vitest";
import { onEachBackend } from "../serving/backends.ts";

const SIZE = 333;
const scattered = (i: number) => Math.imul(i + 1, 0x9e3779b1) >>> 8;
const rowOf = (valueAt: (i: number) => number) => Array.from({ length: SIZE }, (_, i) => valueAt(i));

const FLOAT_ROWS = [
  rowOf(scattered),
  rowOf((i) => i),
  rowOf((i) => (scattered(i) % 100 === 0 ? NaN : scattered(i) % 150)),
  rowOf((i) => [-0, 0][scattered(i) % 2]),
  rowOf((i) => (i > 330 ? Infinity : NaN)),
  rowOf((i) => (i === 332 ? NaN : -Infinity)),
];
const BYTE_ROWS = [rowOf(() => 0), rowOf(() => 255), rowOf((i) => scattered(i) % 256)];

function leaders(row: number[], k: number, largest: boolean) {
  const rank = (a: number, b: number) => +Number.isNaN(a) - +Number.isNaN(b) || +(a > b) - +(a < b);
  return [...row.keys()].sort((i, j) => rank(row[i], row[j]) * (largest ? -1 : 1)).slice(0, k);
}

onEachBackend(() => {
  test.each([true, false])("largest: %s", (largest) => {
    const [floats, bytes] = [tensor(FLOAT_ROWS), tensor(BYTE_ROWS, { dtype: "uint8" })];
    const expected = (rows: number[][], k: number) => rows.map((row) => leaders(row, k, largest));
    for (const k of [0, 1, 5]) {
      expect(topK(floats, k, { largest }).indices.toArray()).toEqual(expected(FLOAT_ROWS, k));
      expect(topK(bytes.T, k, { largest, axis: 0 }).indices.T.toArray()).toEqual(expected(BYTE_ROWS, k));
    }
    const ofKeptRows = jit((x: Tensor, kept: Tensor) => topK(compress(x, kept), 5, { largest }).indices);
    const kept = tensor(FLOAT_ROWS.map((_, at) => at > 0));
    expect(ofKeptRows(floats, kept).toArray()).toEqual(expected(FLOAT_ROWS.slice(1), 5));
  });
});
