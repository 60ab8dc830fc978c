// A program that needs what its backend lacks is refused at the line that needs it, before anything runs.
import { ReferenceBackend } from "@weft/backend-kit";
import { Backends, container, DTYPES } from "@weft/core";
import { cast, gelu, jit, type Operand, sum, tensor, type Tensor, useBackend } from "@weft/sdk";
import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";

const capabilities = {
  dtypes: DTYPES.filter((dtype) => dtype !== "uint8"),
  synchronous: true,
  lacks: ["loop", "erf", "reduce on int32", "print"],
};
const create = () => Object.assign(new ReferenceBackend(), { capabilities });
container.resolve(Backends).register({ name: "small", priority: -1000, create });
beforeAll(() => useBackend("small"));

const lines = readFileSync(import.meta.filename, "utf8").split("\n");
const refusal = (text: string, mark: string) =>
  new RegExp(
    `small backend lacks ${text}\\.\n  at .*lacks.test.ts:${lines.findIndex((line) => line.endsWith(`// ${mark}`)) + 1}:`,
  );

test("a primitive, eager or compiled, also inside a branch", () => {
  const f = (x: Tensor) => (sum(x) > 0 ? gelu(x) : x); // erf
  expect(() => f(tensor([1]))).toThrow(refusal("erf(, which gelu needs)?", "erf"));
  expect(() => jit(f)(tensor([-1]))).toThrow(refusal("erf, which gelu needs", "erf"));
});

test("a form of control flow, and an effect", () => {
  function halve(x: Tensor) {
    let y: Operand = x;
    while (y > 1) y /= 2; // loop
    return y;
  }
  expect(() => jit(halve)(tensor(9))).toThrow(refusal("loop", "loop"));
  const say = jit((x: Tensor) => console.log(x)); // print
  expect(() => say(tensor(1))).toThrow(refusal("print", "print"));
});

test("a primitive on one dtype, and a dtype; the rest works", () => {
  const total = jit((x: Tensor) => sum(x)); // sum
  expect(() => total(tensor([1, 2], { dtype: "int32" }))).toThrow(
    refusal("reduce on int32, which sum needs", "sum"),
  );
  expect(total(tensor([1, 2])).item()).toBe(3);
  const bytes = jit((x: Tensor) => cast(x, "uint8")); // cast
  expect(() => bytes(tensor(1))).toThrow(refusal("uint8, which cast needs", "cast"));
});
