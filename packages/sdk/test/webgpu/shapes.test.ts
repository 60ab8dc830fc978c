// Large shapes and large numbers, within the least limits.
import { OutOfMemoryError } from "@weft/core";
import { cumsum, jit, ones, sum, type Tensor, tensor, transpose, useBackend } from "@weft/sdk";
import { expect, test } from "vitest";
import { numbersIn } from "../capabilities/mocks.ts";
import { AS_HARDWARE, eachTestOn, LESSER } from "./device.ts";
import { CASES, checkCase } from "./large-cases.ts";

eachTestOn(LESSER);

test.each(Object.entries(CASES))("%s", (_, large) => checkCase(large));

test("sin, cos, pow and % keep their accuracy at every size", async () => {
  const size = 4096;
  const spread = (seed: number, octaves: number) =>
    Float32Array.from({ length: size }, (_, at) => Math.sin(seed * at + 1) * 2 ** ((at % octaves) - 4));
  const [x, y] = [spread(1.7, 130), spread(0.37, 12)];
  const base = Float32Array.from(y, (_, at) => 2 ** (Math.cos(at) * Math.min(100, 120 / Math.abs(y[at]))));
  const f = jit((x: Tensor, y: Tensor, base: Tensor) => [Math.sin(x), Math.cos(x), base ** y, x % y]);
  const actual = await numbersIn(f(tensor(x), tensor(y), tensor(base)));
  const truths = [(at: number) => Math.sin(x[at]), (at: number) => Math.cos(x[at])];
  truths.push(
    (at) => base[at] ** y[at],
    (at) => x[at] % y[at],
  );
  const ulps = truths.map((truth, which) =>
    Math.max(...Array.from(x, (_, at) => Math.abs(actual[which * size + at] / truth(at) - 1) * 2 ** 23 || 0)),
  );
  expect(
    ulps.map((error, which) => error <= [4, 4, 16, 0][which]),
    ulps.join(),
  ).not.toContain(false);
});

test("division through a reciprocal is exact where the quotient is whole", async () => {
  await useBackend(AS_HARDWARE);
  const divisors = Float32Array.from({ length: 40_000 }, (_, at) => 1 + (at % 1000));
  const quotients = Array.from(divisors, (_, at) => 1 + Math.floor(at / 1000) ** 2);
  const products = divisors.map((divisor, at) => divisor * quotients[at]);
  expect(Math.fround(41 * Math.fround(1 / 41))).toBeLessThan(1);
  const actual = await numbersIn(tensor(products) / tensor(divisors));
  expect(actual.filter((quotient, at) => quotient !== quotients[at]).length).toBe(0);
});

test("the greatest divisors have quotients, and a subnormal is never rounded to 1", async () => {
  await useBackend(AS_HARDWARE);
  const f = jit((a: Tensor, b: Tensor, tiny: Tensor) => [a / b, Math.abs(Math.trunc(tiny))]);
  const [a, b] = [tensor([2 ** 127, -(2 ** 30), Infinity]), tensor([2 ** 127, 2 ** 127, 3e38])];
  expect(await numbersIn(f(a, b, tensor([1e-40, -1e-40])))).toEqual([1, -(2 ** -97), Infinity, 0, 0]);
});

test("a tensor that no buffer can hold is refused, wherever it would be", async () => {
  const column = ones([2048, 1]);
  const tooLarge = /takes 16777216 bytes, and this GPU's buffers hold at most 4194304.\n.*shapes.test.ts/;
  expect(() => column * transpose(column)).toThrow(tooLarge);
  expect(() => sum(tensor(new Float32Array(2 ** 22)))).toThrow(OutOfMemoryError);
  expect(() => jit((x: Tensor) => sum(cumsum(x * transpose(x), { axis: 1 })))(column)).toThrow(tooLarge);
  expect(await numbersIn(sum(column))).toEqual([2048]);
});
