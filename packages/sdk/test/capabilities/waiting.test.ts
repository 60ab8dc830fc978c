// What a user sees of a backend that must be waited for.
import { BackendError, IndexError } from "@weft/core";
import { jit, sum, take, type Tensor, tensor, useBackend, variable } from "@weft/sdk";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { numbersIn, QUEUED } from "./mocks.ts";

afterEach(() => vi.restoreAllMocks());

describe.each(QUEUED)("on %s", (name) => {
  beforeEach(() => useBackend(name));

  test("a synchronous read says what to do instead", () => {
    const total = sum(tensor([1, 2]));
    const reads = [() => total.item(), () => total.toArray(), () => total.dataSync(), () => (total ? 1 : 0)];
    for (const read of reads) {
      expect(read).toThrow(BackendError);
      expect(read).toThrow(new RegExp(`${name} backend.*\n.*waiting.test.ts.*\n.*await tensor.data`));
    }
  });

  test("logs and errors arrive in order at the next read", async () => {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    const f = jit((x: Tensor, call: number) => {
      console.log("call", call, x);
      if (x < 0) throw new RangeError(`${x} is negative in call ${call}`);
      return x;
    });
    const first = f(tensor(1), 1);
    f(tensor(-2), 2);
    expect(log).not.toHaveBeenCalled();
    await expect(first.data()).rejects.toThrow(new RangeError("-2 is negative in call 2"));
    expect(log.mock.calls).toEqual([
      ["call", 1, 1],
      ["call", 2, -2],
    ]);
    expect(await numbersIn(f(tensor(3), 3))).toEqual([3]);
  });

  test("an eager op's check waits too", async () => {
    const x = tensor([1, 2, 3]);
    const pick = (index: number) => take(x, tensor([index]) * 1);
    expect(await numbersIn(pick(1))).toEqual([2]);
    for (const index of [0.5, 1.5]) {
      const picked = pick(index).data();
      await expect(picked).rejects.toThrow(IndexError);
      await expect(picked).rejects.toThrow(`the index ${index} is not a whole number`);
    }
  });

  test("a read gives the value at its call", async () => {
    const w = variable(0);
    const step = jit(() => w.assign(w + 1));
    const reads = [1, 2, 3].map(() => (step(), w.data()));
    expect((await Promise.all(reads)).map(([value]) => value)).toEqual([1, 2, 3]);
  });
});
