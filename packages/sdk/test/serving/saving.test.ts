import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  adam,
  grad,
  jit,
  Linear,
  loadFunction,
  matmul,
  mean,
  type Operand,
  precompile,
  rand,
  saveFunction,
  stack,
  stopGradient,
  sum,
  take,
  tensor,
  type Tensor,
  useBackend,
  variable,
  vmap,
  zeros,
} from "@weft/sdk";
import { beforeEach, expect, test, vi } from "vitest";
import { temporaryFolder } from "../nn/files.ts";
import { useOrSkip } from "./backends.ts";

const newPath = () => join(temporaryFolder(), "f.weft");

async function reloaded<Args extends unknown[], Result>(fn: (...args: Args) => Result, ...examples: Args) {
  const path = newPath();
  await saveFunction(path, fn, examples);
  return loadFunction<Args, Result extends number ? Tensor : Result>(path);
}

beforeEach(() => useBackend("reference"));

test("weights, branches, loops and lists are saved on one backend and run on another", async (context) => {
  const weight = variable(
    tensor([
      [1, 2],
      [3, 4],
    ]),
  );
  const doublings = (x: Tensor) => {
    let y: Operand = matmul(x, weight);
    const totals: Operand[] = [0];
    while (sum(y) < 50) {
      y = y * 2;
      totals.push(sum(y));
    }
    return stack(totals);
  };
  const path = newPath();
  await saveFunction(path, doublings, [zeros([1, 2])]);
  weight.assign(0);
  expect(readdirSync(dirname(path))).toEqual(["f.weft"]);
  expect(readFileSync(path, "latin1")).not.toContain(import.meta.dirname);

  await useOrSkip("native", context);
  const loaded = await loadFunction(readFileSync(path));
  await precompile(loaded, [zeros([1, 2])]);
  expect(loaded(tensor([[1, 1]])).toArray()).toEqual([0, 20, 40, 80]);
  expect(loaded(tensor([[9, 9]])).toArray()).toEqual([0]);
});

test("trees keep their form, numbers are inputs, and other values are fixed", async () => {
  const f = ({ x, scale }: { x: Tensor; scale: number }, mode: string) =>
    new Map([[mode, [x * scale, null]]]);
  const loaded = await reloaded(f, { x: zeros([2]), scale: 2 }, "fast");
  const x = tensor([1, 2]);
  expect(JSON.stringify([...loaded({ scale: 0.5, x }, "fast")])).toBe('[["fast",[[0.5,1],null]]]');

  const loosely = loaded as (...args: unknown[]) => unknown;
  expect(() => loaded({ x, scale: 1 }, "slow")).toThrow('arguments[1] should be "fast", but is "slow"');
  expect(() => loaded({ x: zeros([3]), scale: 1 }, "fast")).toThrow(
    "arguments[0].x should be a tensor float32[2]",
  );
  expect(() => loaded({ x: zeros([2], { dtype: "int32" }), scale: 1 }, "fast")).toThrow(
    "but is a tensor int32[2]",
  );
  expect(() => loosely({ x }, "fast")).toThrow('the keys ("x", "scale")');
});

test("a number that shapes or dtypes depend on is checked", async () => {
  const sized = await reloaded((n: number) => zeros([2, n]), 3);
  expect(sized(3).shape).toEqual([2, 3]);
  expect(() => Reflect.apply(sized, undefined, [])).toThrow("should be an array of 1, but is an array of 0");
  expect(() => sized(4)).toThrow("should be 3, but is 4");

  const counts = tensor([1, 3], { dtype: "int32" });
  const scaled = await reloaded((k: number) => counts * k, 2);
  expect(scaled(5).toArray()).toEqual([5, 15]);
  expect(() => scaled(0.5)).toThrow("a whole number");
});

test("a loaded training step goes on as the original does, with variables of its own", async () => {
  const model = new Linear(2, 1);
  const optimizer = adam({ lr: 0.1 });
  const step = jit((x: Tensor) => optimizer.minimize(() => mean(model.forward(x) ** 2), model.parameters()));
  const x = tensor([[1, 2]]);
  const loaded = await reloaded(step, x);
  const losses = (f: typeof loaded) => [1, 2, 3].map(() => f(x).item());
  const fromFile = losses(loaded);
  expect(new Set(fromFile).size).toBe(3);
  expect(losses(step)).toEqual(fromFile);
});

test("it draws afresh at each call", async () => {
  const loaded = await reloaded(() => rand([4]));
  expect(loaded().toArray()).not.toEqual(loaded().toArray());
});

test("it can be differentiated and mapped, and stopGradient still holds", async () => {
  const loaded = await reloaded((x: Tensor) => x * stopGradient(x), tensor(0));
  expect(vmap(grad(loaded))(tensor([2, 5])).toArray()).toEqual([2, 5]);
});

test("logs, throws and faults survive", async () => {
  const loaded = await reloaded(
    (i: Tensor) => {
      console.log("at", i);
      if (i < 0) throw new RangeError("negative");
      return take(tensor([7, 8]), i);
    },
    tensor(0, { dtype: "int32" }),
  );
  const at = (i: number) => loaded(tensor(i, { dtype: "int32" }));
  const log = vi.spyOn(console, "log").mockImplementation(() => undefined);
  expect(at(1).item()).toBe(8);
  expect(log.mock.calls.flat()).toContain("at 1");
  expect(() => at(-1)).toThrow(RangeError);
  expect(() => at(2)).toThrow(/index 2 is out of range.*\n.*saving\.test\.ts:\d+/);
  log.mockRestore();
});

test("what a file cannot hold is refused, and the old file stays", async () => {
  const path = newPath();
  await saveFunction(path, () => 1, []);
  const before = readFileSync(path);
  const state = { calls: 0 };
  await expect(saveFunction(path, () => state.calls++, [])).rejects.toThrow(/changes .*calls/);
  await expect(saveFunction(path, () => () => 1, [])).rejects.toThrow("the result holds a function");
  await expect(saveFunction(path, (_: Date) => 1, [new Date()])).rejects.toThrow("an instance of Date");
  await expect(saveFunction(path, (x: Tensor) => x, zeros([1]) as never)).rejects.toThrow("must be an array");
  await expect(saveFunction(path, (xs: Tensor[]) => xs.pop(), [[zeros([1])]])).rejects.toThrow(
    "changes its arguments",
  );
  await expect(saveFunction(path, (x: Tensor) => x, [variable(1)])).rejects.toThrow("is a variable");
  expect(state.calls).toBe(0);
  expect(readFileSync(path)).toEqual(before);
  await expect(loadFunction(`${path}.missing`)).rejects.toThrow("no such file");
  await expect(loadFunction(before.subarray(0, -1))).rejects.toThrow("cut short");
});

test("of two saves to one path, the later stays, though the earlier has more to encode", async () => {
  const [path, large] = [newPath(), zeros([2 ** 21])];
  await Promise.all([saveFunction(path, () => take(large, 0), []), saveFunction(path, () => tensor(2), [])]);
  expect((await loadFunction<[], Tensor>(path))().item()).toBe(2);
});
