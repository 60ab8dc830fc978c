// The short cuts that keep host code quick: where each applies, where it must not, and that nobody can tell.
"use no graph";
import { withStaging } from "@weft/core/internal";
import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import { transform } from "../../src/transform/index.ts";
import { Eager, unwrap } from "./eager.ts";
import { asWritten, converted } from "./load.ts";
import { compile } from "./toy.ts";

const guarded = (source: string, scope = {}) => converted(source, scope, { guards: true });
const codeOf = (source: string, options = {}) => transform(source, { guards: true, ...options }).code;

/** Runs a function of one number on a number and on an eager value. `boxed` is eager only once converted. */
function expectAgreement(source: string) {
  const expected = asWritten(source, { boxed: 5 })(3);
  expect(guarded(source, { boxed: 5 })(3)).toBe(expected);
  for (const given of [3, new Eager(3)])
    expect(unwrap(guarded(source, { boxed: new Eager(5) })(given))).toBe(expected);
}

/** The names in the stack trace of what a call throws, as far as the converted code goes. */
function framesOf(call: () => unknown) {
  try {
    call();
  } catch (error) {
    const frames = (error as Error).stack?.split("\n").filter((line) => line.includes("eval at"));
    return frames?.map((line) => /at (\S+)/.exec(line)?.[1]);
  }
  throw new Error("Nothing was thrown.");
}

describe("parameters that are tested at entry", () => {
  test("leave the body without guards", () => {
    const code = codeOf("export function f(a, b) { let c = a * b; while (c > a) c -= b; return c }");
    expect(code.replace(/\s+/g, " ")).toMatch(/let c = a \* b; while \(c > a\) c -= b; return c; }$/);
  });

  test.each([
    "x => { let c = x; while (c < 20) c *= x; return c }",
    "x => { x = x * boxed; return x + 1 }",
    "x => { x++; [x] = [boxed]; return x - 1 }",
    "x => { const y = x * 2; for (x of [boxed]); return x * y }",
    "x => { var x = x * boxed; return x * 2 }",
    "x => { let last = 0; const keep = (v) => { last = v * 2 }; keep(x); return last + 1 }",
    "x => (({ a }, [b], c = a) => a * b + c)({ a: x }, [2])",
    "x => ({ k: 4, times(v) { return this.k * v } }).times(x)",
    "x => new (class { #k = 2; constructor(v) { this.v = v * this.#k } })(x).v",
    "x => new (function (v) { this.v = v * 2 })(x).v",
    "x => (function (v) { return v * arguments[1] })(x, 2)",
    "x => new (function (v) { this.v = new.target ? v * 2 : 0 })(x).v",
    "x => ({ __proto__: { k: 2 }, f(v) { return super.k * v } }).f(x)",
    "x => (function* (v) { yield v * 2 })(x).next().value",
    "x => { const scale = (k) => (v) => v * k; return scale(x)(2) + scale(2)(x) + scale(2)(3) }",
    "x => { const f = (k) => { const bump = () => (k *= boxed); bump(); return k + 1 }; return f(x) + f(2) }",
    "x => { function f(k) { function g(v) { return v * k } let s = 0; for (let i = 0; i < 3; i++) s += g(i); return s } return f(x) + f(1) }",
    "x => ({ k: 4, f(v) { return [1, 2].map((w) => w * v * this.k)[1] } }).f(x)",
    "x => { const same = (s) => s, f = (v) => (v * 2, same`a`); return f(x) === f(1) }",
  ])("are right on an eager value: %s", expectAgreement);

  test("keep JavaScript's meaning and its stack for every plain value", () => {
    const source = "function twice(a, b) { if (b) b(); return a + a }";
    const fn = guarded(source);
    const values = [undefined, null, "s", 2n, true, [1], { valueOf: () => 4 }];
    expect(values.map((value) => fn(value))).toEqual(values.map((value) => asWritten(source)(value)));
    expect([fn.name, fn.length]).toEqual(["twice", 2]);
    expect(framesOf(() => fn([], 1))).toEqual(["twice"]);
  });

  test("do not include one that the function looks at first", () => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    expect(guarded('(x) => typeof x === "number" ? x * 2 : 0')(proxy)).toBe(0);
  });
});

describe("results of the file's own functions", () => {
  test("need no guards when they are made of numbers", () => {
    const code = codeOf(
      "const sq = (v) => v * v; function one() { return 1 } export const y = sq(2) + one()",
    );
    expect(code).toContain("y = sq(2) + one();");
  });

  test.each([
    "x => { const sq = (v) => v * v; return sq(x) + sq(2) }",
    "x => { const sq = (v) => v * v; return sq(...[x]) + 1 }",
    "x => { const same = (v) => v; return same(x) + 1 }",
    "x => { const f = (v = boxed) => v * 2; return f() + 1 }",
    "x => { function f(v) { if (v > 1) return boxed; return 1 } return f(2) + 1 }",
    "x => { function f() { try { return 1 } finally { return boxed } } return f() + 1 }",
    "x => { function f() { return 1 } f = () => boxed; return f() + 1 }",
    "x => { function f() { return 1 } eval('f = () => boxed'); return f() + 1 }",
    "x => { function f() { return g() } function g() { return boxed } return f() + 1 }",
    "x => { function f() { 'use no graph'; return boxed } return f() + 1 }",
  ])("are guarded when they may not be: %s", expectAgreement);

  test("are guarded when other code can replace the function", () => {
    const script = { format: "script", runtime: "runtime" };
    expect(codeOf("function f() { return 1 } y = f() + 1", script)).toContain("weftOperand");
    const hoisted =
      "(function () { function f() { return 1 } { function f() { return z } } return f() + 1 })";
    expect(codeOf(hoisted, script)).toContain("weftOperand");
  });
});

describe("a function's twin", () => {
  const FIBONACCI = "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }";

  test.each([
    [FIBONACCI, true],
    ["export const f = (n) => n > 0 ? f(n - 1) : 0", true],
    ["const sq = (v) => v * v; for (let i = 0; i < 9; i++) sq(i)", true],
    ["function f(n) { return n > 0 && g(n - 1) } function g(n) { return n > 0 && f(n - 1) }", true],
    ["const sq = (v) => v * v; sq(2)", false],
    ["const sq = (v) => v * v; for (const v of all) sq(v)", false],
    ["const sq = (v) => v * v; function* g() { for (;;) yield sq(2) }", false],
    ["export function f(n, a) { return n > 0 ? f(a[n], a) : 0 }", false],
    ["function f(n) { return n > 0 ? f(n - 1) : f }", false],
    ["const f = (n) => n > 0 ? f(n - 1) : this", false],
    ["const f = (k) => (v) => v * k; for (;;) f(2)", true],
    ["const f = (k) => () => f(k); for (;;) f(2)", false],
    ["const f = () => () => { 'use no graph'; return f }; for (;;) f()", false],
    ["let f = (n) => n > 0 ? f(n - 1) : 0; f = g", false],
    ["async function f(n) { return n > 0 ? f(n - 1) : 0 }", false],
  ])("is made for %s: %s", (source, isMade) => {
    expect(codeOf(source).includes("$twin")).toBe(isMade);
  });

  test.each([
    `x => { ${FIBONACCI} return fib(x + 4) }`,
    "x => { const f = (v) => v * x; let s = 0; for (let i = 0; i < 4; i++) s += f(i) + f(x); return s }",
    "x => { function f(n) { return n > 0 ? g(n - 1) : x } function g(n) { return f(n - 1) * 2 } return f(x) }",
    "x => { const f = (n, a) => n > 0 ? a[0] * f(n - 1, a) : boxed; return f(3, [x]) }",
    "x => { const make = (k) => { const f = (n) => n > 0 ? f(n - 1) : k; return f }; const a = make(x); make(9); return a(2) }",
  ])("is right on an eager value: %s", expectAgreement);

  test("is not used in a trace", () => {
    const source = "x => { const f = (n) => n > 0 ? f(n - 1) + (x > 2 ? 1 : 2) : 0; return f(3) }";
    expect([1, 5].map((x) => compile(guarded(source))(x))).toEqual([6, 3]);
  });

  test("makes closures that a trace can call", () => {
    const source = `(() => { const step = (v) => (v > 2 ? 1 : 2), make = (k) => (v) => step(v) * k;
      for (;;) return make(3) })()`;
    expect([1, 5].map((x) => compile(guarded(source))(x))).toEqual([6, 3]);
  });

  test.each([
    "() => { for (let i = 0; i < 2; i++) sq(i); const sq = (v) => v * v }",
    "() => { const f = (v) => sq(v); for (let i = 0; i < 2; i++) f(i); const sq = (v) => v * v }",
  ])("is not called before the function exists: %s", (source) => {
    expect(guarded(source)).toThrow(ReferenceError);
  });

  test("does not show in a stack trace", () => {
    const source = "(() => { const down = (n) => n > 0 ? down(n - 1) : null.end; return down })()";
    expect(framesOf(() => guarded(source)(2))).toEqual(["down", "down", "down"]);
  });

  test("is not needed where the function's source is sent", () => {
    const fn = guarded(`(() => { ${FIBONACCI} return fib })()`);
    expect(runInNewContext(`(${fn})(10)`)).toBe(55);
  });

  test.each(["function sq(v) { return v * v }", "const sq = (v) => v * v"])(
    "is not needed by a loop whose source is sent, with or without %s",
    (callee) => {
      const sum = guarded(`(() => { ${callee};
        return (n) => { let s = 0; for (let i = 0; i < n; i++) s += sq(i) + sq(1); return s } })()`);
      expect(String(sum)).toContain("$twin");
      expect([sum(4), runInNewContext(`${callee}; (${sum})(4)`)]).toEqual([18, 18]);
      expect(runInNewContext(`const none = (${sum})(0); ${callee}; none`)).toBe(0);
      expect(() => runInNewContext(`(${sum})(1)`)).toThrow("sq is not defined");
    },
  );

  test("calls the functions in it directly", () => {
    const source = `() => { function outer(n) { function inner(v) { return v > 1 ? null.end : v }
      for (let i = 0; i < n; i++) inner(i) } for (;;) outer(3) }`;
    expect(framesOf(guarded(source))?.slice(0, 2)).toEqual(["inner", "outer"]);
  });

  test.each(["((a = CLASS) => a.sum + x)()", "Number(Object.keys({ [CLASS.sum]() {} })[0]) + x"])(
    "is found by a loop outside any body: %s",
    (use) => {
      const made = "(class { static sum = 0; static { for (let i = 0; i < 3; i++) this.sum += sq(i) } })";
      expectAgreement(`x => { const sq = (v) => v * v; return ${use.replace("CLASS", made)} }`);
    },
  );

  test.each(["return CLASS", "return (() => { for (;;) return CLASS })()"])(
    "is not needed by a class whose source is sent: %s",
    (end) => {
      const sq = "function sq(v) { return v * v }";
      const made = guarded(`(() => { ${sq} for (let i = 0; i < 2; i++) sq(i);
        ${end.replace("CLASS", "class { v = sq(3) }")} })()`);
      expect(runInNewContext(`${sq}; new (${made})().v`)).toBe(9);
    },
  );

  test("is found by a loop in a constructor, before and after super()", () =>
    expectAgreement(`x => { const sq = (v) => v * v; class A { constructor(v) { this.v = v } }
      class B extends A { constructor(v) { for (let i = 0; i < 3; i++) v += sq(i); super(v); while (v-- > 0) this.v += sq(2) } }
      return new B(x).v }`));
});

describe("a constructor that starts with super()", () => {
  const subclass = (constructor: string) =>
    `x => { const log = []; const note = (v) => (log.push(log.length), v);
      const o = new Child(x, 2, note); return [o.sum, o.field, o.own, log.length] }`.replace(
      /^/,
      `(() => { class Parent { constructor(a, b = 1) { this.sum = a > 2 ? a + b : 0 } }
        class Child extends Parent { field = this.sum * 2; constructor${constructor} } return `,
    ) + " })()";

  test.each([
    ["(a, b) { super(a, b); this.own = a > 2 ? this.field : b }", true],
    ["(a, b, note) { super(note(a > 2 ? a : b), note(7)); this.own = note(new.target.name.length) }", true],
    ["(...all) { super(...all); if (all[0] > 2) all[1] = 9; this.own = all[1] }", true],
    ["(a) { super(a); return { sum: this.sum + arguments[1] } }", true],
    ["(a, b) { super(a, b++); this.own = b }", false],
    ["(a) { super(a, later()); function later() { return 4 } }", false],
    ["(a, b) { const c = a * b; super(c) }", false],
    ["(a) { super(a); try { super(a) } catch { this.own = 1 } }", false],
  ])("stages as it runs: %s", (constructor, isDirect) => {
    const source = subclass(constructor);
    expect(/"object"\) \{\s*\$w\.created\(super/.test(codeOf(source))).toBe(isDirect);
    for (const x of [1, 5]) {
      const expected = asWritten(source)(x);
      expect(withStaging(true, () => guarded(source)(x))).toEqual(expected);
      expect(compile(guarded(source))(x)).toEqual(expected);
    }
  });
});
