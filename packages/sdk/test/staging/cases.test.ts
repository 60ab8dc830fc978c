// Control flow that other systems have got wrong, on both backends.
/* eslint-disable no-var, no-useless-assignment -- The fixtures are about these. */
import { jit, type Operand, randn, stack, sum, type Tensor, tensor, variable } from "@weft/sdk";
import { describe, expect, test } from "vitest";
import { on } from "./backends.ts";
import { plainly } from "./observe.ts";
import { oneOrTwo } from "./unrelated-helper.ts";
import { watchGraphs } from "./watch.ts";

const run = (fn: (x: Tensor) => unknown, x: number | number[]) => plainly(jit(fn)(tensor(x)));

describe.each(["reference", "cpu", "native"] as const)("on the %s backend", (backend) => {
  on(backend);

  test("a boolean that flips in a branch is compared by value", () => {
    const trade = (xs: Tensor) => {
      let held = false;
      let p = 0;
      for (const x of xs) {
        if (x > 0) {
          p += held === false ? -x : x;
          held = !held;
        }
      }
      return p;
    };
    expect(run(trade, [1, 3])).toBe(2);
  });

  test("a list grows in a loop of unknown length", () => {
    const total = (n: Tensor) => {
      const a = [];
      for (let i = 0; i < n; i++) a.push(i);
      return sum(stack(a));
    };
    expect(run(total, 5)).toBe(10);
  });

  test("a staged throw raises the user's error at the call", () => {
    const checked = jit((n: Tensor) => {
      if (n < 3) throw new RangeError("too few");
      return n;
    });
    expect(checked(tensor(3)).item()).toBe(3);
    expect(() => checked(tensor(2))).toThrow(new RangeError("too few"));
  });

  test("a closure sees its own iteration", () => {
    const total = (xs: Tensor) => {
      let r = 0;
      for (const j of xs) {
        const g = (k: number) => j * k;
        r += g(1);
      }
      return r;
    };
    expect(run(total, [1, 2, 3])).toBe(6);
  });

  test("a break leaves only the inner loop", () => {
    const count = (xs: Tensor) => {
      let n = 0;
      for (const x of xs) {
        n++;
        for (const _ of [0, 1]) if (x > 0) break;
      }
      return n;
    };
    expect(run(count, [1, 2, 3])).toBe(3);
  });

  test("each iteration has its own let", () => {
    const multiples = (x: Tensor) => {
      const fs = [];
      for (let i = 0; i < 3; i++) fs.push(() => i * x);
      return fs.map((f) => f());
    };
    expect(run(multiples, 2)).toEqual([0, 2, 4]);
  });

  test("Math.round and % mean what they do on numbers", () => {
    const round = jit((x: Tensor) => Math.round(x));
    expect(round(tensor([2.5, -2.5])).toArray()).toEqual([3, -2]);
    expect(round(tensor(0.49999999999999994, { dtype: "float64" })).item()).toBe(0);
    expect(run((x: Operand) => (x %= 3), -7)).toBe(-1);
  });

  test("the target of a compound assignment is evaluated once", () => {
    const bump = (x: Tensor) => {
      const a: Operand[] = [x, x];
      let i = 0;
      a[i++] += 1;
      return [a[0], i];
    };
    expect(run(bump, 1)).toEqual([2, 1]);
  });

  test("var is hoisted out of a branch", () => {
    const pick = (x: Tensor) => {
      if (x > 0) var v = 1;
      else v = 2;
      return v;
    };
    expect(run(pick, -1)).toBe(2);
  });

  test("a captured setting does not go stale", () => {
    const config = { scale: 2 };
    const scaled = jit((x: Tensor) => x * config.scale);
    expect(scaled(tensor(1)).item()).toBe(2);
    config.scale = 3;
    expect(scaled(tensor(1)).item()).toBe(3);
  });

  test("a helper in a file that imports nothing is staged", () => {
    expect(run((x) => oneOrTwo(x), -3)).toBe(2);
  });

  test("an optimiser that counts its steps, with a scheduled rate, compiles at most twice", () => {
    class Optimiser {
      step = 0;
      lr = 0.1;
      update(w: Operand) {
        this.step++;
        return w - (this.lr * w) / this.step;
      }
    }
    const [staged, plain] = [new Optimiser(), new Optimiser()];
    const graphs = watchGraphs();
    const update = jit((w: Tensor) => staged.update(w));
    let [w, expected] = [tensor(1, { dtype: "float64" }), 1];
    for (let step = 0; step < 1000; step++) {
      if (step % 7 === 6) staged.lr = plain.lr = (step % 5) / 4;
      w = update(w);
      expected = plain.update(expected);
    }
    expect([w.item(), staged.step]).toEqual([expected, 1000]);
    expect(graphs.length).toBeLessThanOrEqual(2);
  });

  test("outside jit, operators and conditions work on eager tensors", () => {
    const EOS = 3;
    let token: Operand = tensor(0, { dtype: "int32" });
    let steps = 0;
    while (token !== EOS && steps++ < 10) token += 1;
    expect(steps).toBe(3);
    const done = tensor(false);
    expect(done ? "done" : "not yet").toBe("not yet");
    const w = variable(randn([2, 50]) * 0.02);
    expect(w.shape).toEqual([2, 50]);
    expect(Math.max(...w.dataSync())).toBeLessThan(0.2);
  });
});
