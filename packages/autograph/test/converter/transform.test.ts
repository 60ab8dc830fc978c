"use no graph";
import { cursor, withStaging } from "@weft/core/internal";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import * as runtime from "../../src/runtime/index.ts";
import { transform } from "../../src/transform/index.ts";
import { Eager, unwrap } from "./eager.ts";
import { converted } from "./load.ts";

test.each([
  "x => -x * 2 + x",
  "x => { let n = 0; while (x !== 0) { x--; n++ } return n }",
  "x => { const o = { k: x }; o.k += 1; o.k++; return o.k }",
  "x => { let s = 0; for (const v of [x, x]) s += v; return s }",
  "x => (x - 3 && 1) || (!x ? 5 : 6)",
  "x => { switch (x) { case 3: return 1; default: return 2 } }",
  "(x, y = x * 2) => new (class { z = y + 1 })().z",
])("host code is right on an eager value: %s", (source) => {
  const fn = converted(source, {}, { guards: true });
  expect(unwrap(fn(new Eager(3)))).toBe(fn(3));
});

test("guards keep JavaScript's meaning for null, undefined, strings and proxies", () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const fn = converted(
    "(a, b, c, p) => { let u; return [a * 2, b + 1, c + c, c < c, u - 1, p === p, p ? 1 : 0, p === 1] }",
    {},
    { guards: true },
  );
  expect(fn(undefined, null, "s", proxy)).toEqual([NaN, 1, "ss", false, NaN, true, 1, false]);
});

test("a function whose source is sent elsewhere still runs there", () => {
  const fn = converted(
    "(o, n = 1 + o.k) => { if (o && o !== n) return [1, 2].map((v) => v * n + new Date(5) * 1) }",
    {},
    { guards: true },
  );
  expect([...runInNewContext(`(${fn})({ k: 1 })`)]).toEqual([7, 9]);
});

test("code does not double with each level of nesting", () => {
  const sizeAt = (depth: number) =>
    transform(`${"(x) => x + (".repeat(depth)}1${")(x)".repeat(depth)}`).code.replace(/\s/g, "").length;
  expect(sizeAt(16) / sizeAt(8)).toBeLessThan(4.5);
});

test("staged code keeps the cursor on the user's line and in the user's functions", () => {
  const where = () => `${cursor.scope} ${cursor.site?.line}`;
  const source = "function outer() { const inner = () =>\nwhere(); return [inner(),\nwhere()] }";
  expect(withStaging(true, converted(source, { where }))).toEqual(["outer/inner 2", "outer 3"]);
  const unnamed = converted(source, { where }, { features: { nameScopes: false } });
  expect(withStaging(true, unnamed)).toEqual(["undefined 2", "undefined 3"]);
  expect(cursor).toEqual({ site: undefined, scope: undefined });
});

test("types are removed, and what they generate is staged", () => {
  const source =
    "((): number => { enum E { A = 2 } class P<T> { constructor(readonly k: T) {} } return new P(E.A).k! as number })";
  expect(withStaging(true, converted(source, {}, { filename: "case.ts" }))).toBe(2);
});

test("a file or a function can opt out, and only a file that uses Weft is guarded", () => {
  expect(transform('"use no graph"; export const f = (x) => x * 2').code).not.toContain("weft");
  expect(transform('export function f(x) { "use no graph"; return x * 2 }').code).not.toContain("weft");
  const host = (prefix: string) => transform(`${prefix}; export const y = globalThis.x * 2`).code;
  expect(host("")).not.toContain("binary");
  expect(host('"use graph"')).toContain("binary");
  expect(host('import type { Tensor } from "@weft/sdk"')).toContain("binary");
});

test("bad input is refused with its place", () => {
  expect(() => transform("let a;\nlet = = 1", { filename: "bad.ts" })).toThrow(/bad\.ts:2:/);
  expect(() => transform("", { feature: {} } as object)).toThrow(/no option "feature"/);
  expect(() => transform("", { features: { list: false } } as object)).toThrow(
    /features: there is no option "list"/,
  );
});

test("a call of a private method has no assignment to it, of which bundlers warn", () => {
  const { code } = transform("class A { #m() {} f(a) { this.#m(); this.#m?.(); a?.#m(); } }");
  expect(code).not.toMatch(/#m =/);
});

test("code from a newer converter is refused", () => {
  const { code } = transform("() => 1", { format: "script", runtime: "runtime" });
  const load = new Function("runtime", code.replace(/version: \d+/, "version: 99"));
  expect(() => load(runtime)).toThrow(/input\.ts has version 99[^]*Upgrade Weft/);
});
