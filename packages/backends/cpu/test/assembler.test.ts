import { expect, test } from "vitest";
import { compile, instantiate, reserveMemory } from "../src/runtime/engine.ts";
import { encode } from "../src/wasm/binary.ts";
import { assignSlots } from "../src/wasm/slots.ts";
import { type Definition, int, locals, repeat, set, type Wasm } from "../src/wasm/syntax.ts";
import { printModule } from "../src/wasm/text.ts";

const moduleOf = (definition: Definition) => ({ exports: [definition], table: [], isShared: false });

function run(body: Wasm[]) {
  const module = compile(encode(moduleOf({ name: "f", params: [], result: "i32", body })));
  return instantiate(module, { host: { memory: reserveMemory(0, false).linear } }).f();
}

test("integers keep their value on each side of every length of their encoding", () => {
  const sizes = [6, 13, 20, 27, 31].flatMap((bits) => [2 ** bits - 1, 2 ** bits, 2 ** bits + 1]);
  const values = [0, ...sizes, ...sizes.map((size) => -size)];
  expect(values.map((value) => run([int(value)]))).toEqual(values.map((value) => value | 0));
});

test("locals share numbers, but not with one that the next round of a loop still reads", () => {
  const [step, total, rounds, late, last] = locals("i32", "step total rounds late last");
  const body: Wasm[] = [
    ...[set(step, int(7)), set(total, int(0)), set(rounds, int(3))],
    repeat(
      [set(total, ["i32.add", total, step]), set(late, int(1)), set(rounds, ["i32.sub", rounds, late])],
      rounds,
    ),
    set(last, total),
    last,
  ];
  expect(run(body)).toBe(21);
  expect(assignSlots({ name: "f", params: [], body }).types).toHaveLength(4);
});

test("a module prints as indented text", () => {
  const [n] = locals("i32", "n");
  const body = [repeat([set(n, ["i32.sub", n, int(1)])], n)];
  expect(printModule(moduleOf({ name: "down", params: [n], body })).split("\n")).toEqual([
    "(func $down (param $n.0 i32)",
    "  (loop",
    "    (local.set $n.0 (i32.sub $n.0 1))",
    "    (br_if 0 $n.0)",
    "  )",
    ")",
  ]);
});
