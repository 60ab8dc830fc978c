// Loads the cases that recorder/record.py wrote, and compares results with them.
import { readFileSync } from "node:fs";
import type { DType } from "@weft/core";
import * as weft from "@weft/sdk";
import { isTensor, type Tensor, tensor } from "@weft/sdk";
import { expect } from "vitest";

export type Float = "float32" | "float64";

interface RecordedArray {
  /** "float" is whichever float dtype the case is run in. */
  readonly $: DType | "float";
  readonly shape: number[];
  readonly data: (number | string)[];
}

export interface Case {
  readonly op: string;
  readonly title: string;
  readonly args: unknown[];
  readonly result: unknown;
  readonly smooth: boolean;
}

function isRecordedArray(value: unknown): value is RecordedArray {
  return typeof value === "object" && value !== null && "$" in value;
}

/** A copy of a recorded tree, with each array replaced. */
function replaceArrays(value: unknown, replace: (array: RecordedArray) => unknown): unknown {
  if (isRecordedArray(value)) return replace(value);
  if (typeof value !== "object" || value === null) return value;
  if ("$number" in value) return Number(value.$number);
  if (Array.isArray(value)) return value.map((item) => replaceArrays(item, replace));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaceArrays(item, replace)]));
}

const recorded = JSON.parse(readFileSync(new URL("ops.expected.json", import.meta.url), "utf8")) as {
  cases: Omit<Case, "title">[];
};

export const CASES: readonly Case[] = recorded.cases.map((each) => {
  const args = JSON.stringify(replaceArrays(each.args, ({ $, shape }) => `${$}[${shape}]`));
  return { ...each, title: `${each.op}(${args.slice(1, -1).replaceAll('"', "")})` };
});

export function arraysIn(tree: unknown): RecordedArray[] {
  const arrays: RecordedArray[] = [];
  replaceArrays(tree, (array) => arrays.push(array));
  return arrays;
}

/** The tensors among a case's arguments, in order. */
export function inputsOf({ args }: Case, float: Float): Tensor[] {
  return arraysIn(args).map(({ $, shape, data }) =>
    tensor(data.map(Number), { shape, dtype: $ === "float" ? float : $ }),
  );
}

function tensorsIn(value: unknown): Tensor[] {
  return isTensor(value) ? [value] : Object.values(value as object).flatMap(tensorsIn);
}

/** Calls a case's op with these tensors in its arguments, and gives the tensors of its result. */
export function call({ op, args }: Case, inputs: readonly Tensor[]): Tensor[] {
  let next = 0;
  const run = (weft as unknown as Record<string, (...args: unknown[]) => unknown>)[op];
  return tensorsIn(run(...(replaceArrays(args, () => inputs[next++]) as unknown[])));
}

export interface Values {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly data: readonly number[];
}

export function valuesOf(x: Tensor): Values {
  return { dtype: x.dtype, shape: x.shape, data: [...x.dataSync()] };
}

export function expectedOf({ result }: Case, float: Float): Values[] {
  return arraysIn(result).map(({ $, shape, data }) => {
    const dtype = $ === "float" ? float : $;
    const round = dtype === "float32" ? Math.fround : Number;
    return { dtype, shape, data: data.map((value) => round(Number(value))) };
  });
}

const TOLERANCE: Partial<Record<DType, number>> = { float32: 3e-6, float64: 1e-12 };

/**
 * Dtypes, shapes, integers, NaN and infinities must be equal, and other floats close. The error is measured
 * against `floor` for values smaller than that.
 */
export function expectValues(actual: readonly Tensor[], expected: readonly Values[], floor = 1, title = "") {
  const seen = actual.map(valuesOf).map((values, at) => {
    const tolerance = TOLERANCE[values.dtype] ?? 0;
    const data = values.data.map((value, index) => {
      const wanted = expected[at]?.data[index];
      const isClose = Math.abs(value - wanted) <= tolerance * Math.max(Math.abs(wanted), floor);
      return isClose && Number.isFinite(wanted) ? wanted : value;
    });
    return { ...values, data };
  });
  expect(seen, `${title} ${JSON.stringify(seen)}`).toEqual(expected);
}

/** Sums may cancel, but a function of one element must be right in its leading digits however small it is. */
export function floorFor({ op, args, smooth }: Case): number {
  return !smooth && args.length === 1 && op !== "gelu" ? 1e-36 : 1;
}
