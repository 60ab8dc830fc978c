// Tensors move in and out of WebAssembly's memory, which is here limited to 32 MiB.
import { OutOfMemoryError } from "@weft/core";
import {
  arange,
  jit,
  matmul,
  ones,
  stack,
  sum,
  tensor,
  type Tensor,
  useBackend,
  variable,
  zeros,
} from "@weft/sdk";
import { afterEach, beforeAll, expect, test, vi } from "vitest";

const MEBIBYTE = 2 ** 18;

beforeAll(async () => {
  vi.stubEnv("WEFT_CPU_MEMORY_MB", "32");
  await useBackend("cpu");
});
afterEach(() => void vi.restoreAllMocks());

/** Makes enough garbage to push everything else out. */
function churn() {
  for (let i = 0; i < 10; i++) ones([4 * MEBIBYTE]).add(i);
}

test("more tensors than fit are all kept, and come back when they are used", () => {
  const base = arange(MEBIBYTE);
  const kept = Array.from({ length: 100 }, (_, i) => base.add(i));
  kept.forEach((one, i) => {
    const data = one.mul(2).dataSync();
    expect([data[0], data.at(-1)]).toEqual([2 * i, 2 * (MEBIBYTE - 1 + i)]);
  });
});

test("a variable that is updated in place is never read stale", () => {
  const weights = variable(zeros([1000]));
  const step = jit(() => void weights.assign(weights + 1));
  for (let i = 1; i <= 12; i++) {
    step();
    if (i % 2 === 0) expect(weights.dataSync()[999]).toBe(i);
    if (i % 3 === 0) churn();
  }
});

test("an effect may fill the memory, and run the function that it is in", () => {
  const f = jit((x: Tensor, depth: Tensor) => {
    const doubled = x * 2;
    if (depth > 0) console.log(depth);
    return sum(doubled + x);
  });
  const inner: number[] = [];
  vi.spyOn(console, "log").mockImplementation(() => {
    churn();
    inner.push(f(ones([1000]).mul(5), tensor(0)).item());
  });
  expect([f(ones([1000]), tensor(1)).item(), inner]).toEqual([3000, [15_000]]);
});

test("a call that fits only once everything has been packed still runs", () => {
  const scattered = Array.from({ length: 7 }, (_, i) => ones([4 * MEBIBYTE]).mul(i));
  const f = jit((a: Tensor, b: Tensor) => stack([a, b, a + b, a - b, a * b]));
  expect(sum(f(scattered[3], scattered[5]), { axis: 0 }).dataSync()[7]).toBe(3 + 5 + 8 - 2 + 15);
});

test.for<[string, () => unknown]>([
  ["a result", () => matmul(ones([4000, 1]), ones([1, 4000]))],
  ["inputs", () => tensor(new Float32Array(12 * MEBIBYTE)).add(tensor(new Float32Array(12 * MEBIBYTE)))],
  [
    "working memory",
    () =>
      jit((x: Tensor) => sum(matmul(matmul(x, x.transpose()), matmul(x, x.transpose()))))(ones([4000, 2])),
  ],
])("past the limit, %s: the error says so, and nothing is lost", ([, tooLarge]) => {
  const kept = ones([MEBIBYTE]).mul(3);
  expect(tooLarge).toThrow(OutOfMemoryError);
  expect(tooLarge).toThrow(/must fit WebAssembly's 32 MiB\.\n {2}at .*memory\.test\.ts:\d+.*\nUse a smaller/);
  expect(sum(kept).item()).toBe(3 * MEBIBYTE);
});

test("a list that outgrows the memory is an error, and its room is given back", () => {
  const collect = jit((count: Tensor) => {
    const rows: Tensor[] = [];
    for (let i = 0; i < count; i++) rows.push(ones([MEBIBYTE]));
    return sum(stack(rows));
  });
  for (let turn = 0; turn < 3; turn++) {
    expect(() => collect(tensor(100))).toThrow(OutOfMemoryError);
    expect(collect(tensor(6)).item()).toBe(6 * MEBIBYTE);
  }
});

test("a tensor that 32 bits cannot count is refused, although it would never be stored", () => {
  const pairs = jit((x: Tensor) => sum(x.reshape([-1, 1]) + x));
  expect(() => pairs(ones([70_000]))).toThrow(/no room for 4900000000 elements.*\n.*memory\.test\.ts/);
});
