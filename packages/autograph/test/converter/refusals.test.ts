"use no graph";
import { container, Logger, StagingError } from "@weft/core";
import { expect, test, vi } from "vitest";
import { converted } from "./load.ts";
import { compile } from "./toy.ts";

function refusalOf(source: string, options = {}) {
  try {
    compile(converted(source, {}, options))(1);
  } catch (error) {
    expect(error).toBeInstanceOf(StagingError);
    return error as StagingError;
  }
  throw new Error("It was not refused.");
}

// The place to blame is on the second line of each.
const REFUSED = [
  ['x => { let s = "a";\nif (x > 0) s = "b"; return s.length }', /string/],
  ["x => { let f = () => 1;\nif (x > 0) f = () => 2; return f() }", /function/],
  ["x => { const m = new Map(); if (x > 0)\nm.set(1, 2); return m.size }", /Changing a Map/],
  ["x => { const it = [1, 2].values(); if (x > 0)\nit.next(); return x }", /iterator/],
  ["x => { try { if (x > 0)\nthrow new Error() } catch { return 0 } return x }", /`catch`/],
  ["x => { function* g() { if (x > 0)\nyield 1 } return [...g()] }", /`yield`/],
  [
    "x => { const f = (n) => {\nif (n <= 0) return 0; return f(n - 1) + f(n - 2) }; return f(x) }",
    /recursion/,
  ],
  ['x => { if (x > 0)\neval("1"); return x }', /eval/],
  ["x => { const a = { k: 1 }, b = x > 0 ? a : { k: 2 }; b.k++;\nreturn a.k }", /changed/],
  ["x => { const a = { k: 1 }, b = x > 0 ? a : { k: 2 };\nreturn a === b }", /same object/],
  ["x => { const o = {}; if (x > 0) o.k = 1;\nreturn Object.keys(o) }", /keys/],
  ["x => { const o = { 1: 2 };\nreturn o[x] }", /key/],
  ["x => { let n = 0;\nwhile (x > n) { loopOptions({ unroll: true }); n++ } return n }", /unrolled/],
] as const;

test.each(REFUSED)("%s", (source, cause) => {
  const error = refusalOf(source);
  expect(error.message).toMatch(cause);
  expect(error.site).toMatchObject({ file: "case.js", line: 2 });
});

test.each([
  "try { if (x > 0) m.set(1, 2) } catch { return 0 }",
  "try { if (x > 0) m.set(1, 2) } finally { return 0 }",
  "doNotConvert((f) => { try { f() } catch {} })(() => { if (x > 0) m.set(1, 2) })",
])("a refusal survives %s", (body) => {
  expect(refusalOf(`x => { const m = new Map(); ${body}; return 1 }`).message).toMatch(/Changing a Map/);
});

test.each([
  ["asserts", "x => { assert(x > 0); return x }"],
  ["lists", "x => { const a = []; if (x > 0) a.push(x); return a.length }"],
  ["logicalExpressions", "x => x > 0 && x < 2"],
])("code that needs %s is refused without it", (feature, source) => {
  expect(refusalOf(source, { features: { [feature]: false } }).message).toContain(`"${feature}"`);
});

test("a loop that passes maxIterations throws when it runs", () => {
  const compiled = compile(
    converted("x => { while (x > 0) { loopOptions({ maxIterations: 3 }); x-- } return x }"),
  );
  expect(compiled(3)).toBe(0);
  expect(() => compiled(4)).toThrow(/more than 3 times/);
});

test("a foreign callee with a branch warns once, by name, unless it is vouched for", () => {
  const write = vi.spyOn(container.resolve(Logger), "write").mockImplementation(() => {});
  const pickSign = (v: unknown) => (v ? 1 : -1);
  const vouched = (v: unknown) => (v ? v : 0);
  const straight = (v: unknown) => v;
  const source = "x => pickSign(x) + pickSign(x) + straight(x) + doNotConvert(vouched)(x)";
  compile(converted(source, { pickSign, vouched, straight }))(1);
  expect(write.mock.calls).toEqual([[expect.stringMatching(/pickSign is not converted[^]*case\.js:1/)]]);
  write.mockRestore();
});
