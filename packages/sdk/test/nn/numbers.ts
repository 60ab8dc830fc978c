// The inputs that recorded/record_pytorch.py also makes, and ways to compare results.
"use no graph";
import { readFileSync } from "node:fs";
import { jit, type Operand, tensor } from "@weft/sdk";
import { expect } from "vitest";

export type Precision = "float32" | "float64";

export const recorded: {
  layers: Record<string, { shape: number[]; output: number[]; grads: number[][] }>;
  optimizers: Record<string, number[]>;
} = JSON.parse(readFileSync(new URL("recorded/pytorch.json", import.meta.url), "utf8"));

export function wave(shape: readonly number[], number: number, dtype: Precision = "float32") {
  const length = shape.reduce((a, b) => a * b, 1);
  const values = Array.from({ length }, (_, at) => Math.sin(1.7 * number + 0.9 * at + 0.05 * at ** 2));
  return tensor(values, { shape, dtype });
}

export const valuesOf = (x: Operand) => [...tensor(x).dataSync()];

export function expectClose(actual: readonly number[], expected: readonly number[], tolerance: number) {
  const isClose = (value: number, at: number) =>
    Math.abs(value - expected[at]) <= tolerance * (1 + Math.abs(expected[at]));
  expect(actual.map((value, at) => (isClose(value, at) ? expected[at] : value))).toEqual(expected);
}

/** `jit(f)`, and how often it has traced. This file is not converted, or the count would go up at each call. */
export function countingTraces<Args extends unknown[], Result>(f: (...args: Args) => Result) {
  let traces = 0;
  const compiled = jit((...args: Args) => {
    traces++;
    return f(...args);
  });
  return [compiled, () => traces] as const;
}
