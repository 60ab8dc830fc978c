// The text of a direct `eval` is staged like the code around it.
import { grad, jit, tensor } from "@weft/sdk";
import { expect, test } from "vitest";
import { on } from "./backends.ts";
import { agree, agreeWithState, each } from "./compare.ts";
import { watchMessages } from "./watch.ts";

on("reference");

/* eslint-disable @typescript-eslint/no-unused-vars, no-unused-private-class-members, prefer-const -- Only the texts use these variables. */

test.each([
  "x * 2 + y",
  "x > 1 ? x : -y",
  "x && y",
  "Math.max(x, y) + Math.abs(x)",
  "if (x > 1) y = x * 10; y",
  "if (x > 1) y++; else box.v += x; 0",
  "if (x > 1) 5; else 7",
  "1; if (x > 1) 5",
  "let n = 0; while (n < x) n += 2; n",
  "var n = 0; do n += 1; while (n < x)",
  "a: for (let i = 0; i < 4; i++) { i * x; if (i > x) break a; i + 100 }",
  "switch (x) { case 0: 10; break; case 3: 20; default: 30 }",
  "try { x + 1 } finally { 9 }",
  "try { 1; throw x } catch { }",
  "do { try { 1 } finally { x + 2; break } } while (false)",
  "function twice(v) { return v > 1 ? v * 2 : 0 } twice(x) + half(x)",
  "[1, 2].map((k) => k * x)",
  "this.k * arguments[0]",
  "eval('if (x > 1) y = 4; x * y')",
  "if (x > 1) throw new RangeError(`${x} is large`); console.log(x)",
  "if (x > 1) y = 5; typeof y + typeof missing",
  "'use strict'",
  "",
  "let x = 8; x",
  "return 1",
  "x +",
])("agrees with JavaScript: %s", (text) => {
  const half = (v: number) => (v > 0 ? v / 2 : 1);
  function run(this: unknown, x: number) {
    let y = 2;
    const box = { v: 1 };
    const value = eval(text);
    return [value ?? -1, y, box.v];
  }
  agree((x) => run.call({ k: 5 }, x), ...each(3, 0, 1, 7));
});

test("outside state is read afresh, and its properties are written", () => {
  agreeWithState(
    () => {
      let count = 0;
      const state = { total: 0 };
      return [(x) => eval("state.total += x * ++count"), () => [count, state.total]];
    },
    ...each(3, 1, 4),
  );
});

test.each([
  "kept = x * 2",
  "if (x > 1) { kept += 1; bump(); } else { bump(); kept += 5; }",
  "if (x > 2) throw new RangeError('large'); kept++",
  "try { kept = x; throw 1 } catch {}",
])("an outside variable is written as by other staged code: %s", (text) => {
  agreeWithState(
    () => {
      let kept = 1;
      const bump = () => (kept *= 3);
      const run = (x: number) => {
        [1].map((kept) => kept);
        eval(text);
        return x;
      };
      return [run, () => [kept]];
    },
    ...each(3, 1, 4, 2),
  );
});

test("a variable that only a text assigns to does not go stale", () => {
  const make = (offset: number) => {
    let scale = 1;
    return [jit((x: number) => x * scale + offset), (text: string) => eval(text)] as const;
  };
  const [compiled, run] = make(0);
  const results = ["", "scale = 2", "offset = 10"].map((text) => (run(text), compiled(tensor(3)).item()));
  expect(results).toEqual([3, 6, 16]);
});

test("closures that it makes share variables with the code around it, and with each other", () => {
  agree(
    (x) => {
      let [mine, theirs] = [0, 0];
      const add = eval("() => { mine += 1; theirs += 1 }");
      const triple = eval("() => { theirs *= 3 }");
      for (let turn = 0; turn < x; turn++) {
        add();
        mine *= 2;
        if (turn > 0) triple();
      }
      return [mine, theirs];
    },
    ...each(3, 0, 1),
  );
});

test.each([
  "() => i",
  "(i++, () => i * 10)",
  "() => (i += x)",
  "eval('() => i + j')",
  "(j += x, () => j)",
  "(class { static #k = 1; static f = () => i + this.#k }).f",
])("each iteration has its own variables for a text: %s", (text) => {
  agree(
    (x) => {
      const made: (() => number)[] = [];
      for (let i = 0, j = 5; made.push(eval(text)), i < 6; made.push(() => i + j), i++) {
        if (i === 2) continue;
        for (let k = 0; k < 2; k++) made.push(eval("() => k + i"));
        made.push(eval(text));
        if (i >= 4) break;
      }
      return [...made, ...made].map((f) => f() * x);
    },
    ...each(3, 0),
  );
});

test("each iteration has its own variables for a closure that opts out", () => {
  function* closures(x: number) {
    for (let i = 0, total = 0; i < 9; i++) {
      if (x > i) total += x;
      yield () => {
        "use no graph";
        return [i, total];
      };
    }
  }
  agree(
    (x) => {
      const [a, b, c] = closures(x);
      return [a(), b(), c()];
    },
    ...each(3, 0, 1),
  );
});

test("a recorded loop hands such a variable on", () => {
  agree(
    (x) => {
      let total = 0;
      for (let i = 0; i < x; i++) {
        const read = () => {
          "use no graph";
          return i;
        };
        if (total > 2) i += 1;
        total += read();
        if (total > 20) return -total;
      }
      return total;
    },
    ...each(3, 0, 7, 30),
  );
});

test("it is differentiated, and a refusal in it names the call", () => {
  expect(jit(grad((x: number) => eval("x > 0 ? x * x : 0")))(tensor(3)).item()).toBe(6);
  expect(() => jit((x: number) => eval("\n\nx > 0 ? 1 : 0"))(tensor([1, 2]))).toThrow(
    /scalar[^]*direct-eval\.test\.ts:\d\d/,
  );
});

test("what only the engine can evaluate still runs", () => {
  class Box {
    #size = 4;
    scaled(x: number) {
      return x * eval("this.#size");
    }
  }
  agree((x) => new Box().scaled(x), ...each(1, 2));
});

test("a branch in a text that runs as written is warned of once", () => {
  class Box {
    #size = 4;
    pick(x: number) {
      return eval("x ? this.#size : 7") + eval("this.#size") + eval("x ? 1 : 2");
    }
  }
  const messages = watchMessages();
  const compiled = jit((x: number) => new Box().pick(x));
  for (const x of [0, 1]) compiled(tensor(x));
  expect(messages).toEqual([expect.stringMatching(/same side[^]*direct-eval\.test\.ts:\d+/)]);
});

test("an inner text sees variables that are named like the converter's", () => {
  const [$f, $w, $file, weftRuntime, weftRun, weftCompletion] = [1, 2, 3, 4, 5, 6];
  const inner = "x > 1 ? $f + $w + weftRuntime : $file * x + weftRun * weftCompletion";
  agree((x) => eval("eval(inner)"), ...each(3, 1));
});
