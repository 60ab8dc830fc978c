// Searches, conditions and comparisons in host code: right on eager values, and JavaScript's own on the rest.
"use no graph";
import { overload } from "@weft/core/internal";
import { runInNewContext } from "node:vm";
import { describe, expect, test, vi } from "vitest";
import { Eager, unwrap } from "./eager.ts";
import { asWritten, converted } from "./load.ts";
import { compile } from "./toy.ts";

const guarded = (source: string, scope = {}) => converted(source, scope, { guards: true });
const plainly = (value: unknown): unknown => (Array.isArray(value) ? value.map(plainly) : unwrap(value));

const ITEMS = [4, 0, 7, 2, 7];

/** The same items and value, with every choice of which are eager. */
function expectAgreement(source: string) {
  const fn = guarded(source);
  for (const value of [7, 0, 3]) {
    const expected = asWritten(source)(ITEMS, value);
    for (let mask = 0; mask < 2 ** ITEMS.length; mask++) {
      const items = ITEMS.map((item, at) => ((mask >> at) & 1 ? new Eager(item) : item));
      expect(plainly(fn(items, value))).toEqual(expected);
    }
    expect(plainly(fn(ITEMS, new Eager(value)))).toEqual(expected);
  }
}

describe("a search", () => {
  const CALLBACKS = [
    "(v) => v > x",
    "(v) => v",
    "(v) => !v",
    "(v) => v === x",
    "(v) => v > 1 && v < x",
    "(v) => v - 7 || x",
    "(v, at) => (at > 1 ? v > x : v)",
    "function (v) { if (v > 5) return v - 7; return v * x }",
  ];
  const METHODS = ["filter", "some", "every", "find", "findLastIndex"];

  test.each(CALLBACKS)("tests what %s gives, written in place or named", (callback) => {
    const calls = (given: string) => METHODS.map((method) => `xs.${method}(${given})`).join(", ");
    expectAgreement(`(xs, x) => [${calls(callback)}]`);
    expectAgreement(`(xs, x) => { const f = ${callback}; return [${calls("f")}, xs.filter(f, {})] }`);
  });

  test.each([
    "(xs, x) => [xs.includes(x), xs.indexOf(x), xs.lastIndexOf(x)]",
    "(xs, x) => [xs.indexOf(xs.indexOf(x) + 2), xs.includes((() => x)())]",
    "(xs) => xs.filter(Boolean)",
  ])("finds numbers among eager values: %s", expectAgreement);

  test.each([
    "[[NaN].includes(NaN), [NaN].indexOf(NaN), [-0].indexOf(0), [, 1].indexOf(1), [, 1].includes(undefined)]",
    "[[null, {}, 2].indexOf(2), ['2'].includes(2), '123'.indexOf(2), Uint8Array.of(1, 2).indexOf(2), [].indexOf(0)]",
    "Object.assign([1], { indexOf: (...all) => all }).indexOf(1)",
    "((log) => [(log.push('of'), [5]).indexOf((log.push('for'), 5)), log])([])",
    "((f) => ({ filter: (given) => given === f }).filter(f))(() => 1)",
    "((f) => [3].filter(f))(function () { return this === undefined && arguments.length === 3 })",
  ])("is JavaScript's own on plain values: %s", (source) => {
    expect(guarded(source)).toEqual(asWritten(source));
  });

  test("works where the function's source is sent", () => {
    const fn = guarded("(xs, f) => [xs.indexOf(2), xs.filter(f).length, xs ? 1 : 0, xs === f]");
    expect(runInNewContext(`(${fn})([1, 2], (v) => v > 1)`)).toEqual([1, 1, 1, false]);
  });
});

describe("conditions and comparisons of objects", () => {
  const source = "(a, b) => [a ? 1 : 0, !a, a && 2, a === b, b === a, a !== a]";

  test("read no property of a proxy, and take a revoked one", () => {
    const read = vi.fn();
    const { proxy, revoke } = Proxy.revocable({}, { get: read, has: read });
    const expected = asWritten(source)(proxy, 0);
    expect(guarded(source)(proxy, 0)).toEqual(expected);
    revoke();
    expect(guarded(source)(proxy, 0)).toEqual(expected);
    expect(read).not.toHaveBeenCalled();
  });

  test.each([[0], [null], [{}]])("see an eager value on either side of %s", (other) => {
    expect(plainly(guarded(source)(new Eager(0), other))).toEqual(asWritten(source)(0, other));
  });

  test("see a class with a parent, and leave the language's own parents as they are", () => {
    class Base {
      isOn = false;
    }
    class Derived extends Base {}
    class Empty extends Set {}
    for (const type of [Derived, Empty]) overload("truth", type)(() => false);
    const test = guarded("(x) => (x ? 1 : 0)");
    expect([new Derived(), new Empty(), new Base(), new Set(), new Eager(0)].map(test)).toEqual([
      0, 0, 1, 1, 0,
    ]);
    expect(Object.getPrototypeOf(Set.prototype)).toBe(Object.prototype);
  });
});

describe("the switch", () => {
  test.each([
    "(weftSwitch) => (weftSwitch > 2 ? 1 : 2)",
    "(x) => { const weftSwitchOn = {}; while (x > 2) return 1; return 2 }",
    "(weft\\u0053witch) => (weft\\u0053witch > 2 ? 1 : 2)",
  ])("is not hidden by a variable of its name: %s", (source) => {
    expect([3, 1].map((x) => compile(guarded(source))(x))).toEqual([1, 2]);
  });
});
