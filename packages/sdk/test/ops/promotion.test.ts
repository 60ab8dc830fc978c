import { readFileSync } from "node:fs";
import { type DType, DTYPES } from "@weft/core";
import * as weft from "@weft/sdk";
import {
  add,
  cast,
  jit,
  less,
  multiply,
  ones,
  pow,
  stack,
  type Tensor,
  tensor,
  useBackend,
  where,
} from "@weft/sdk";
import { beforeAll, expect, test } from "vitest";
import { CASES } from "./table.ts";

const MANUAL = readFileSync(new URL("../../../../docs/tensors.md", import.meta.url), "utf8");

beforeAll(() => useBackend("reference"));

test("the manual's promotion table is the real one", () => {
  const lines = MANUAL.slice(MANUAL.indexOf("| + ")).split("\n\n")[0].split("\n");
  const [[, ...columns], , ...rows] = lines.map((line) =>
    line
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );
  expect(columns.toSorted()).toEqual(DTYPES.toSorted());
  expect(rows.length).toBeGreaterThan(DTYPES.length);
  const sample = (label: string) =>
    label.startsWith("the number") ? Number(label.split(" ")[2]) : ones([2], { dtype: label as DType });
  for (const [label, ...dtypes] of rows) {
    expect(
      columns.map((column) => add(sample(label), sample(column)).dtype),
      label,
    ).toEqual(dtypes);
    expect(
      columns.map((column) => add(sample(column), sample(label)).dtype),
      label,
    ).toEqual(dtypes);
  }
});

test("the manual lists every op, and only ops", () => {
  const families = MANUAL.slice(MANUAL.indexOf("| family")).split("\n\n")[0];
  const listed = [...families.matchAll(/`(\w+)`/g)].map(([, name]) => name);
  expect(listed.filter((name) => !(name in weft))).toEqual([]);
  expect(CASES.filter(({ op }) => !listed.includes(op))).toEqual([]);
});

const ints = (...values: number[]) => tensor(values, { dtype: "int32" });

test("a traced number is promoted as a plain one is", () => {
  const scale = jit((x: Tensor, by: number) => multiply(x, by));
  for (const by of [2, 0.5, 3]) {
    const [compiled, eager] = [scale(ints(1, 3), by), multiply(ints(1, 3), by)];
    expect([compiled.dtype, compiled.toArray()]).toEqual([eager.dtype, [by, 3 * by]]);
  }
});

test("a traced number that an integer dtype cannot hold is an error, not a wrong sum", () => {
  const shift = jit((x: Tensor, by: number) => add(x, by));
  expect(shift(ints(1), 5).toArray()).toEqual([6]);
  expect(() => shift(ints(1), 2 ** 40)).toThrow(/add: the number 1099511627776 does not fit int32/);
  expect(() => jit((n: number) => pow(ints(2), n))(-1)).toThrow(/pow: .* to the power -1/);
});

test("numbers among numbers stay exact, and then take a tensor's dtype", () => {
  const rate = (step: number) => weft.subtract(1, pow(0.999, step));
  for (const compute of [rate, jit(rate)]) {
    expect(compute(3).item()).toBe(1 - 0.999 ** 3);
    expect(multiply(tensor([1]), compute(3)).dtype).toBe("float32");
  }
  expect(stack([1, 2]).dtype).toBe("float32");
  expect(where(tensor([true]), 1, 0).dtype).toBe("float32");
});

test("a run-time list of numbers is read as exactly as an array is", () => {
  const collect = (count: number, step: number, dtype: DType) => {
    const items = [];
    for (let i = 0; i < count; i++) items.push(2 ** 24 + i * step);
    return tensor(items, { dtype });
  };
  for (const run of [collect, jit(collect)]) {
    expect(run(ints(2).at(0), 1, "int32").toArray()).toEqual([2 ** 24, 2 ** 24 + 1]);
    expect(run(ints(2).at(0), 0.5, "float64").toArray()).toEqual([2 ** 24, 2 ** 24 + 0.5]);
    expect(() => run(ints(2).at(0), 0.5, "int32")).toThrow(/16777216.5.* does not fit int32/);
  }
});

test("integers are compared with numbers exactly", () => {
  const compare = jit((x: Tensor, bound: number) => less(x, bound));
  for (const run of [less, compare]) {
    expect(run(ints(16777216, 16777217), 16777216.5).toArray()).toEqual([true, false]);
    expect(run(cast(ints(0, 255), "uint8"), 256).toArray()).toEqual([true, true]);
    expect(run(cast(ints(0), "uint32"), -1).toArray()).toEqual([false]);
  }
});

test("bitwise ops have the documented dtypes", () => {
  const bytes = tensor([1, 255], { dtype: "uint8" });
  expect(String(weft.leftShift(bytes, 8))).toBe("int32[2] [256, 65280]");
  expect(String(weft.bitwiseOr(bytes, 256))).toBe("int32[2] [257, 511]");
  expect(String(weft.bitwiseAnd(ints(-1), 0xffffffff))).toBe("int32[1] [-1]");
  expect(String(weft.bitwiseOr(tensor([-2.5, 2 ** 32 + 1024]), 0))).toBe("int32[2] [-2, 1024]");
});
