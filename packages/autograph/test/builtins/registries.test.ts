// A third party's class gives each builtin its own meaning.
import { ArgumentError, overload } from "@weft/core";
import { expect, test, vi } from "vitest";
import * as builtins from "../../src/index.ts";

const { convert, map, print, zip } = builtins;

class Dataset {
  *[Symbol.iterator]() {
    yield 1;
  }
}
class Shuffled extends Dataset {}
class Other extends Dataset {}

const data = new Shuffled();
const CALLS = {
  ...{ abs: [data], len: [data], range: [0, data], enumerate: [data], zip: [data, new Dataset()] },
  ...{ map: [String, data], filter: [null, data], any: [data], all: [data], next: [data, 0] },
  ...{ sorted: [data], min: [data], max: [data], int: [data], float: [data] },
};
for (const name of Object.keys(CALLS)) overload(name, Dataset)(() => `${name} of a dataset`);
for (const name of ["zip", "map"]) overload(name, Other)(() => "another");
overload(
  "print",
  Dataset,
)((values, write) => write(values.map((value) => (value === data ? "DATA" : value))));
overload("math", Dataset)((name) => (name === "Number" ? undefined : name));

test.each(Object.entries(CALLS))("%s finds the overload of an ancestor", (name, args) => {
  expect(builtins[name](...args)).toBe(`${name} of a dataset`);
});

test("zip and map use an overload only when all their iterables agree on it", () => {
  expect([...zip(data, [2])]).toEqual([[1, 2]]);
  expect([...zip(data, new Other())]).toEqual([[1, 1]]);
  expect([...map((a, b) => a + b, new Other(), data)]).toEqual([2]);
});

test("JavaScript's own functions go through the same registries, in staged and in host code", () => {
  const log = vi.spyOn(console, "log").mockImplementation(() => undefined);
  const fn = (x) => {
    console.log(1, x);
    return [Math.abs(x), Math.hypot(1, x), Number(x), Boolean(x), Number.isNaN(x), x.length];
  };
  const expected = [
    "abs of a dataset",
    "Math.hypot",
    "float of a dataset",
    "Boolean",
    "Number.isNaN",
    "len of a dataset",
  ];
  expect(convert(fn)(data)).toEqual(expected);
  expect(fn(data).slice(0, -1)).toEqual(expected.slice(0, -1));
  expect(log.mock.calls).toEqual([
    [1, "DATA"],
    [1, "DATA"],
  ]);
  log.mockRestore();
});

test("print writes to standard output, and refuses other options", () => {
  const write = vi.spyOn(process.stdout, "write").mockImplementation(() => true);
  print(data, [1, ["a"]], null);
  print({ a: 1 });
  print("config", { a: 1 }, {});
  expect(write.mock.calls.join("")).toBe("DATA [ 1, [ 'a' ] ] null\n{ a: 1 }\nconfig { a: 1 }\n");
  write.mockRestore();
  expect(() => print("text", { colour: "red" })).toThrow(ArgumentError);
});

test.each(["sorted", "min", "max", "enumerate", "zip", "int"])("%s refuses an unknown option", (name) => {
  expect(() => builtins[name]([1], { revers: true })).toThrow(/no option "revers"[^]*registries\.test\.ts/);
});

test("an integer that a number cannot hold is refused, not rounded", () => {
  expect(builtins.int("9007199254740992")).toBe(2 ** 53);
  expect(() => builtins.int("9007199254740993")).toThrow(RangeError);
});
