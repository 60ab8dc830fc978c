// What is recorded for common code: `if/N` joins N values, and `loop/N` carries N.
"use no graph";
import { expect, test } from "vitest";
import { converted } from "./load.ts";
import { compile } from "./toy.ts";

test.each([
  ["x => { while (x > 1) x /= 2; return x }", "loop/1()"],
  ["x => { let e = 9; while (e > 1) e = e / 2 + x / 9; return e }", "loop/1()"],
  ["x => { if (x > 0) return 1; return 2 }", "if/1()()"],
  ["x => { if (x > 0) return 1; if (x < -5) return 2; return 3 }", "if/1()(if/1()())"],
  ["x => { let s = 0; for (let i = 0; i < 100; i++) s += x; return s }", "counted loop/2()"],
  ["x => { let s = 0; for (let i = 0; i < 5; i++) s += x; return s }", ""],
  ["x => { let s = 0; for (let i = 0; i < 100; i++) s += i; return s + x }", ""],
  ["x => { for (let i = 0; i < 9; i++) { if (x > 50) break; x *= 2 } return x }", "loop/2(if/3()())"],
  [
    "n => { let t = 0; for (let i = 1; i <= n; i++) { let x = i; while (x !== 1) { x = x % 2 === 0 ? x / 2 : 3 * x + 1; t++ } } return t }",
    "loop/2(loop/2(if/1()()))",
  ],
])("%s", (source, outline) => {
  const compiled = compile(converted(source));
  compiled(3);
  expect(compiled.outline).toBe(outline);
});

test("outside state is guarded, also where native code reads it", () => {
  const [config, sizes] = [{ scale: 2 }, [1, 2]];
  const source = "x => x * config.scale + Math.max(...sizes) + Object.keys(config).length";
  const compiled = compile(converted(source, { config, sizes }));
  expect([compiled(1), compiled(1), compiled.traces]).toEqual([5, 5, 1]);
  config.scale = 3;
  expect(compiled(1)).toBe(6);
  sizes.push(10);
  expect(compiled(1)).toBe(14);
  Object.assign(config, { other: 0 });
  expect(compiled(1)).toBe(15);
});

test("appending to an outside array needs no new trace", () => {
  const history: number[] = [];
  const compiled = compile(converted("x => { if (x > 0) history.push(x); return x }", { history }));
  [1, -1, 2, 3].forEach((x) => compiled(x));
  expect([history, compiled.traces]).toEqual([[1, 2, 3], 1]);
});
