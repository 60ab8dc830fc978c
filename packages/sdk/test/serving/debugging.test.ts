import {
  adam,
  checkNaN,
  exp,
  grad,
  jit,
  log,
  matmul,
  NaNError,
  ones,
  type Operand,
  precompile,
  profile,
  sqrt,
  stack,
  sum,
  tensor,
  type Tensor,
  variable,
  where,
  zeros,
} from "@weft/sdk";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { onEachBackend, thisLine, thrownBy } from "./backends.ts";

onEachBackend((backend) => {
  test("precompile runs nothing, and leaves nothing for the call to trace", async () => {
    const calls = variable(0);
    const count = (x: Tensor) => {
      calls.assign(calls + 1);
      return sum(x);
    };
    const f = jit(count, { retrace: false });
    await Promise.all([2, 3].map((size) => precompile(f, [zeros([size])])));
    expect(calls.item()).toBe(0);
    expect([f(ones([2])).item(), f(ones([3])).item(), calls.item()]).toEqual([2, 3, 2]);
    expect(() => f(ones([4]))).toThrow("would be traced again");
    await expect(precompile(count, [zeros([1])])).rejects.toThrow("a function that jit returned");
  });

  /** With a constant that no cache has seen. */
  const newFunction = (offset = tensor(Math.random()).item()) =>
    [jit((x: Tensor) => x + offset), offset] as const;

  test("a call need not wait for precompile", async () => {
    const [f, offset] = newFunction();
    const ready = precompile(f, [zeros([])]);
    expect(f(tensor(0)).item()).toBe(offset);
    await ready;
  });

  if (backend === "native") {
    test("the event loop turns while the compiler works", async () => {
      let turned = false;
      setImmediate(() => (turned = true));
      await precompile(newFunction()[0], [zeros([])]);
      expect(turned).toBe(true);
    });
  }

  test("a profile counts each kernel's calls, by line, compiled and eager", async () => {
    const line = thisLine();
    const square = jit((x: Tensor) => matmul(x, x));
    const x = ones([32, 32]);
    const report = await profile(async () => {
      for (let i = 0; i < 3; i++) expect(square(x).dataSync()[0]).toBe(32);
      await Promise.resolve();
      exp(x);
    });
    const callsAt = (at: number) =>
      report.kernels.filter(({ site }) => site?.line === at).map(({ calls }) => calls);
    expect(new Set(callsAt(line + 1))).toEqual(new Set([3]));
    expect(callsAt(line + 6)).toEqual([1]);
    expect(report.milliseconds).toBeGreaterThan(0);
    expect(String(report)).toContain(`debugging.test.ts:${line + 1}\n`);
    await expect(profile(() => Promise.reject(new Error("mine")))).rejects.toThrow("mine");
    expect((await profile(() => undefined)).kernels).toEqual([]);
  });

  describe("with checkNaN on", () => {
    beforeEach(() => checkNaN(true));
    afterEach(() => checkNaN(false));

    function expectBlame(action: () => unknown, op: string, line: number) {
      const error = thrownBy(action);
      expect(error).toBeInstanceOf(NaNError);
      expect(error).toMatchObject({ message: expect.stringContaining(op), site: { line } });
    }

    test("a masked NaN is passed over, and the one that gets out is found", () => {
      const line = thisLine();
      const f = (x: Tensor, shift: number) => {
        const safe = where(x > 0, sqrt(x), 0);
        const unsafe = log(x + shift);
        return sum(safe + exp(unsafe));
      };
      for (const run of [f, jit(f)]) {
        expect(run(tensor([-1, 4]), 2).item()).toBeCloseTo(9);
        expectBlame(() => run(tensor([-1, 4]), 0).item(), "log made the first NaN", line + 3);
      }
      checkNaN(false);
      expect(jit(f)(tensor([-1, 4]), 0).item()).toBeNaN();
    });

    test("it is found in a late trip of a loop, in a branch and through a list", () => {
      const line = thisLine();
      const f = jit((start: Tensor, trips: Tensor) => {
        const seen: Operand[] = [];
        let x: Operand = start;
        for (let i = 0; i < trips; i++) {
          if (i > 0) x = log(x);
          seen.push(x * 2);
        }
        return stack(seen);
      });
      expect(f(tensor(2), tensor(3)).shape).toEqual([3]);
      expectBlame(() => f(tensor(2), tensor(6)), "log", line + 5);
    });

    test("a gradient's NaN has its forward line, and the step changes no weight", () => {
      const w = variable(zeros([2]));
      const optimizer = adam({ lr: 0.1 });
      const line = thisLine();
      const norm = (x: Tensor) => sqrt(sum(x * x));
      expectBlame(() => jit(() => optimizer.minimize(() => norm(w), [w]))(), "first NaN", line + 1);
      expectBlame(() => grad(norm)(zeros([2])).toArray(), "first NaN", line + 1);
      expect(w.toArray()).toEqual([0, 0]);
    });

    test("a NaN that came in is told from one that was made", () => {
      const double = jit((x: Tensor) => x * 2);
      expect(() => double(tensor([NaN]))).toThrow("held a NaN already");
      const [made, line] = [sqrt(tensor([-1])), thisLine()];
      expectBlame(() => double(made), "sqrt", line);
    });
  });
});
