import { inspect } from "node:util";
import { arange, jit, ones, type Tensor, tensor, useBackend, variable, zeros } from "@weft/sdk";
import { beforeAll, expect, test } from "vitest";

beforeAll(() => useBackend("reference"));

test("a scalar looks like its number", () => {
  const scalars = [
    tensor(0.1),
    tensor(0.1, { dtype: "float64" }),
    tensor(true),
    tensor(NaN),
    tensor(16777216),
  ];
  for (const show of [inspect, String, (x: Tensor) => x.toString()]) {
    expect(scalars.map((x) => show(x))).toEqual(["0.1", "0.1", "true", "NaN", "16777216"]);
  }
  expect(tensor(255).toString(16)).toBe("ff");
});

test("a short vector takes one line", () => {
  expect(inspect({ x: tensor([1 / 3, -0, 1e-7, 2.5e20, -Infinity]) })).toBe(
    "{ x: float32[5] [0.333333, -0, 1e-7, 2.5e+20, -Infinity] }",
  );
  expect(String(variable(tensor([true, false])))).toBe("bool[2] [true, false]");
  expect(String(zeros([2, 0]))).toBe("float32[2, 0] []");
});

test("columns line up, and matrices are set apart", () => {
  expect(String(arange(-1, 11).reshape([2, 2, 3])).split("\n")).toEqual([
    "int32[2, 2, 3]",
    "[[[-1,  0,  1],",
    "  [ 2,  3,  4]],",
    "",
    " [[ 5,  6,  7],",
    "  [ 8,  9, 10]]]",
  ]);
});

test("a large tensor shows its ends, and long rows wrap", () => {
  expect(String(arange(2000))).toBe("int32[2000] [0, 1, 2, ..., 1997, 1998, 1999]");
  expect(String(ones(Array<number>(16).fill(2))).length).toBeLessThan(30_000);
  const lines = String(arange(500)).split("\n");
  expect(Math.max(...lines.map((line) => line.length))).toBeLessThanOrEqual(100);
  expect(lines.join("")).toContain("250");
});

test("a tensor with no elements to show says why", () => {
  const gone = tensor([1]);
  gone.dispose();
  expect(inspect(gone)).toBe("float32[1] (disposed)");
  const shown = jit((x: Tensor) => inspect(x));
  expect(shown(tensor([1, 2]))).toBe("float32[2] (traced)");
});
