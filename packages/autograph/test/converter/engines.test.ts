// Prologues and guards are spelled to suit the engine. Every spelling must mean the same.
"use no graph";
import { withStaging } from "@weft/core/internal";
import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import * as runtime from "../../src/runtime/index.ts";
import { ENGINE } from "../../src/transform/engine.ts";
import { transform } from "../../src/transform/index.ts";
import type { InternalOptions } from "../../src/transform/options.ts";
import { Eager, unwrap } from "./eager.ts";
import { asWritten, converted } from "./load.ts";
import { compile } from "./toy.ts";

const PROGRAMS = [
  "x => ((a, b, c, d, e) => (a > 2 ? a * b - c : d / e))(x, 2, 3, 4, 5)",
  "x => ((a, b, c) => { var a, c = c * 2; return a > 2 ? a + c : b })(x, 2, 3)",
  "x => ((a, b, c) => { function a() { return b } return a() * c })(1, x, 3)",
  "x => ({ k: x, f(a, b) { return this.k > 2 ? this.k * a : b - this.k } }).f(2, 3)",
  "x => ({ k: x, f(a, b) { const g = () => this.k * a; return g() + b * this.k } }).f(2, 3)",
  "x => ({ k: x, f(a) { return { k: 7, g() { return this.k } }.g() * this.k * a } }).f(2)",
  "x => ({ k: x, n: 'g', f(a) { return { [this.n]() { return 7 } }.g() * this.k * a } }).f(2)",
  "x => ({ k: x, f(a) { class A { k = 7; j = this.k; static { this.s = 5 } } return new A().j * A.s * this.k * a } }).f(2)",
  "x => ({ __proto__: { f() { return this.k } }, k: x, f(a, b) { return super.f() * this.k * a + b } }).f(2, 3)",
  "x => { function P(a, b) { this.v = a > 2 ? a * b : b } return new P(x, 2).v }",
  "x => { function f(a) { return this.k * a } return f.call({ k: x }, 2) }",
  "x => { class P { constructor(a, b) { this.a = a; this.b = b; this.c = 0 } } const p = new P(x, 2); if (x > 2) p.c++; return p.a * p.b + p.c }",
  "x => { class P { constructor(a) { this.a = a } } class Q extends P { set a(v) { this.b = v > 2 ? v : 9 } } return new Q(x).b }",
  "x => { class P { constructor(a) { this.a = a } } class Q extends P { constructor(a, b) { if (b) super(a); this.b = b * this.a } } return new Q(x, 2).b }",
  "x => { const o = { v: x }, k = 3; return (() => (o.v / 2) * k - -o.v)() }",
  "x => { const [k, b] = [x, 1], f = (v) => v * k + b; return f(2) + f(x) }",
  "x => { let sum = x; const add = (o) => (sum += o.v * x); add({ v: 2 }); return add({ v: x }) }",
  "x => ((v) => v[0] * v[1] - v[0])([x, 2])",
  "x => ((o) => (o.a > o.b !== o.b > o.c ? o.a : 7))({ a: x, b: 2, c: 0 })",
  "x => { const o = { a: x, b: 2 }; for (;;) return (o.a > o.b) * o.b + !o.a + o.b }",
];

describe.each([{}, { hasRoom: true }, { isRecent: true }, { hasRoom: true, isRecent: true }])(
  "for the engine %j",
  (engine) => {
    const guarded = (source: string, scope = {}) =>
      converted(source, scope, { guards: true, [ENGINE]: engine });

    test.each(PROGRAMS)("plain, eager and staged values agree: %s", (source) => {
      const inputs = [3, 1, 3];
      const expected = inputs.map((x) => asWritten(source)(x));
      const fn = guarded(source);
      expect(inputs.map((x) => fn(x))).toEqual(expected);
      expect(inputs.map((x) => unwrap(fn(new Eager(x))))).toEqual(expected);
      const compiled = compile(fn);
      expect(inputs.map((x) => compiled(x))).toEqual(expected);
    });

    test.each([
      "() => { let c = 1; const f = (o) => o.a * 2 + c; return f({ a: { valueOf: () => (c = 5) } }) }",
      "() => { let c = 1; const a = [{ valueOf: () => (c = 5) }]; const [b] = JSON.parse('[2]'); return a.at(0) * b + c }",
      "() => { const log = [], v = (n) => ({ valueOf: () => log.push(n) }); return [((o) => o.a * o.b - o.c)(Object({ a: v(1), b: v(2), c: v(3) })), log] }",
      "() => [null, undefined, 'a', [2], new Date(5), true].map((v) => ((o) => o.v + o.v)(Object({ v })))",
      "() => ['a', 2n, undefined, true].map((v) => ((a, k) => [a + a, k[0] + k[0], v + v])(...Object([v, [v]])))",
    ])("objects are coerced as in JavaScript: %s", (source) => {
      expect(guarded(source)()).toEqual(asWritten(source)());
    });

    test.each(["eval('var a')", "{ function a() {} }"])(
      "sloppy code keeps its parameter after %s",
      (text) => {
        const source = `function f(a, b, c) { ${text}; return a * c + b }`;
        const { code } = transform(source, {
          format: "script",
          runtime: "runtime",
          [ENGINE]: engine,
        } as InternalOptions);
        const f = new Function("runtime", `${code}; return f`)(runtime);
        expect(withStaging(true, () => f(2, 3, 4))).toBe(11);
      },
    );

    test("a function runs where its source is sent", () => {
      const fn = guarded("(o, a, b) => (o.v * a > b ? o.v + o.w : 0)");
      expect(runInNewContext(`(${fn})({ v: 2, w: [1] }, 3, 4)`)).toBe("21");
    });

    test("a function apart from its file is staged too", () => {
      const apart = new Function(`return ${guarded("(x) => (x > 2 ? x * 2 : 0)")}`)();
      expect([3, 1].map((x) => compile(apart)(x))).toEqual([6, 0]);
    });

    test("the switch is seen at every trace, however many there have been", () => {
      const makers = ["() => () => 0", "() => { for (;;) return () => 0 }"].map((source) => guarded(source));
      const areStaged = () => makers.map((make) => !/weftSwitch/.test(String(make())));
      for (let turn = 0; turn < 100; turn++)
        expect([withStaging(true, areStaged), areStaged()].flat()).toEqual([true, true, false, false]);
    });
  },
);
