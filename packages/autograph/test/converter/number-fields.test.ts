// A field for a number starts as one, but only where nobody can tell.
"use no graph";
import { withStaging } from "@weft/core/internal";
import { build, type Plugin } from "esbuild";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { describe, expect, onTestFinished, test } from "vitest";
import plugin from "../../src/bundlers/esbuild.ts";
import { transform } from "../../src/transform/index.ts";
import { asWritten, converted } from "./load.ts";

/** The fields that the converter gives a first value. */
function seededIn(source: string, filename = "case.js") {
  const { code } = transform(source, { filename });
  return [...code.matchAll(/^\s*(#?\w+) = 0;$/gm)].map(([, name]) => name);
}

describe("a field with no value", () => {
  test.each([
    ["x; y; constructor(v) { this.x = v * 2; this.y = this.x + 1 }", ["x", "y"]],
    ["x; y; constructor(x) { this.x = this.y = x } get sum() { return this.x + this.y }", ["x", "y"]],
    ["#n; constructor(v) { if (v < 0) throw v; this.#n = v } next() { return this.#n++ }", ["#n"]],
    ["x; items = []; constructor(v) { this.items.push(v); this.x = -v }", ["x"]],
    ["x; y; constructor(v) { this.x = v * 2; this.reset(); this.y = v * 2 }", ["x"]],
    ["next; constructor(next) { this.next = next }", []],
    ["static x; constructor(v) { this.x = v * 2 }", []],
    ["x; constructor(v) { <this.Part />; this.x = v * 2 }", []],
    ["@watched x; constructor(v) { this.x = v * 2 }", []],
  ])("starts as a number in { %s }: %j", (members, names) => {
    expect(seededIn(`class A { ${members} }`, "case.jsx")).toEqual(names);
  });

  // In each, `see` or the result would show a field that had started as a number.
  test.each([
    "x; constructor(v) { see(this.x); this.x = v * 2 }",
    "x; constructor(v) { this.x = (see(this.x), v * 2) }",
    "x; constructor(v) { this.x ??= v * 2 }",
    "x; constructor(v) { this.x += v * 2 }",
    "x; constructor(v) { if (v > 9) this.x = v * 2 }",
    "x; constructor(v) { v > 9 && (this.x = v * 2) }",
    "x; constructor(v) { if (v) return; this.x = v * 2 }",
    "x; constructor(v) { try { this.x = v.a.b * 2 } catch {} }",
    "x; constructor(v) { see({ ...this }); this.x = v * 2 }",
    "x; constructor(v) { see(this['x']); this.x = v * 2 }",
    "x; constructor(v, w = see(this.x)) { this.x = v * 2 }",
    "x; constructor(v) { this.show(); this.x = v * 2 } show() { see(this.x) }",
    "x; constructor(v) { this.#show(); this.x = v * 2 } #show() { see(this.x) }",
    "x; constructor(v) { this.y = 1; this.x = v * 2 } set y(v) { see(this.x) }",
    "x; constructor(v) { this.x = this.y * v } get y() { return see(this.x) }",
    "x; constructor(v) { show(); this.x = v * 2; function show() {} const f = () => this.x; see(f()) }",
    "x; constructor(v) { const f = () => this.x; see(f()); this.x = v * 2 }",
    "x; constructor(v) { see(eval('this.x')); this.x = v * 2 }",
    "x; constructor(v) { see(super.hasOwnProperty('x'), { ...super.valueOf() }); this.x = v * 2 }",
    "x; y = this.x; constructor(v) { this.x = v * 2 }",
    "x; ['y'] = this.x; constructor(v) { this.x = v * 2 }",
    "x; f = () => this.x; constructor(v) { see((0, this.f)()); this.x = v * 2 }",
    "x; f = () => this.x; x; constructor(v) { see((0, this.f)()); this.x = v * 2 }",
    "f = () => this.x; x; constructor(v) { see((0, this.f)()); this.x = v * 2 }",
    "x; f = show; constructor(v) { this.f(); this.x = v * 2 }",
    "x; f = show; constructor(v) { this.f?.(); this.x = v * 2 }",
    "x; f = show; constructor(v) { this.f``; this.x = v * 2 }",
    "x; z = this.y; y = 1; constructor(v) { this.x = v * 2 } get y() { return see(this.x) }",
    "x; y = 1; constructor(v) { delete this.y; this.y; this.x = v * 2 } get y() { return see(this.x) }",
    "x; y = (this.x = 2 * 3); x; constructor(v) {}",
    "x; y = () => (this.x = 2 * 3); constructor(v) {}",
    "x; constructor(v) { ({ x: this.x = see(this.x) } = {}); this.x = v * 2 }",
  ])("is undefined wherever it can be seen: %s", (members) => {
    const source = `() => { const seen = [], see = (...all) => seen.push(all);
      function show() { see(this.x) }
      return [new (class { ${members} })(3).x, seen] }`;
    const expected = asWritten(source)();
    expect(converted(source)()).toEqual(expected);
    expect(withStaging(true, converted(source))).toEqual(expected);
  });

  const TYPED = `class A { y: number; x: number; #z: number; constructor(v: number) { this.x = v * 2; this.y = v * 3; this.#z = -v } }
    const seen: number[] = [];
    new (class extends A { set x(v: number) { seen.push(v) } })(1);
    Object.assign(globalThis, { result: JSON.stringify([new A(1), seen]) });`;

  test("keeps no value in TypeScript that another compiler may be given, unless it is private", () => {
    expect(seededIn(TYPED, "case.ts")).toEqual(["#z"]);
  });

  test.each([undefined, { compilerOptions: { useDefineForClassFields: false } }])(
    "means what it does without the plugin, in a bundle with the settings %j",
    async (tsconfigRaw) => {
      const folder = mkdtempSync(join(tmpdir(), "weft-fields-"));
      onTestFinished(() => rmSync(folder, { recursive: true }));
      writeFileSync(join(folder, "main.ts"), TYPED);
      const bundle = async (plugins: Plugin[]) => {
        const options = { entryPoints: [join(folder, "main.ts")], bundle: true, tsconfigRaw, plugins };
        return (await build({ ...options, write: false })).outputFiles[0].text;
      };
      const [plain, weft] = [await bundle([]), await bundle([plugin({ trim: false })])];
      expect(runInNewContext(`${weft}; result`)).toBe(runInNewContext(`${plain}; result`));
      expect(/\by = 0;\s+x = 0;/.test(weft)).toBe(!tsconfigRaw);
    },
  );

  test("is undefined to a parent that has kept the object", () => {
    const source = `() => { let kept; class P { constructor() { kept = this } }
      return new (class extends P { x; constructor() { super(); this.x = (kept.x ?? 5) * 2 } })().x }`;
    expect(converted(source)()).toBe(10);
  });
});
