// Conversion at run time. Functions are made from text here, so that no plugin has seen them.
import { convert, doNotConvert, toCode } from "@weft/autograph";
import { Logger, staging } from "@weft/core/internal";
import { jit, tensor, useBackend } from "@weft/sdk";
import { spawnSync } from "node:child_process";
import { beforeAll, expect, test, vi } from "vitest";

beforeAll(() => useBackend("reference"));

const unseen = (text: string) => new Function(`"use strict"; return ${text}`)();
const at = (fn, ...values: number[]) =>
  ((compiled) => values.map((x) => compiled(tensor(x)).item()))(jit(fn));

test.each([
  "(x) => x > 0 ? 1 : 2",
  "x => { if (x > 0) return 1; return 2 } ",
  "function named(x, scope = 2, ...converted) { return x > 0 ? arguments.length : scope }",
  "({ method(x) { return x > 0 ? 1 : 2 } }).method",
  "({ ['a' + 1](x) { return x > 0 ? 1 : 2 } }).a1",
  "(class { static function(x) { return x > 0 ? 1 : 2 } }).function",
])("%s is refused by jit until it is converted", (text) => {
  const fn = unseen(text);
  expect(() => at(fn, 1)).toThrow(/convert/);
  expect(at(convert(fn), 3, -3)).toEqual([1, 2]);
  expect([convert(fn)(3), convert(fn).name, convert(fn).length]).toEqual([1, fn.name, fn.length]);
});

test("the scope is live, and shared between functions", () => {
  const scope = { step: 2, total: 0, name: 0, add: undefined };
  scope.add = convert(unseen("function (x) { total += x; [name] = [{ step }.step]; return this }"), {
    scope,
  });
  const compiled = jit(
    convert(unseen("(x) => { if (x > 0) { total++; if (add(step)) throw 0 } return total }"), { scope }),
  );
  expect([1, -1].map((x) => compiled(tensor(x)).item())).toEqual([3, 3]);
  scope.step = 10;
  expect(compiled(tensor(1)).item()).toBe(14);
  expect(scope).toMatchObject({ total: 14, name: 10 });
});

test("what the text does not reach is named", () => {
  expect(() => convert(unseen("(x) => x * rate + Math.PI + (typeof maybe)"))).toThrow("{ scope: { rate } }");
  const arrow = unseen("() => this.rate");
  expect(() => convert(arrow)).toThrow("{ scope: { this: this } }");
  expect(convert(arrow, { scope: { this: { rate: 3 } } })()).toBe(3);
  expect(() => convert(unseen("({ f() { return super.f() } }).f"))).toThrow(/super/);
  expect(() => convert(unseen("(class { static #a; static f() { return this.#a } }).f"))).toThrow(/#a/);
  expect(() => convert(arrow, { scop: {} })).toThrow('no option "scop"');
  expect(() => convert(3)).toThrow("expected a function");
});

test("a class converts whole, with its parent from the scope", () => {
  const Base = convert(unseen("class { sign(x) { return x > 0 ? 1 : -1 } }"));
  const text =
    "class Scaled extends Base { #by; static of(by) { return new this(by) } constructor(by) { super(); this.#by = by } sign(x) { return super.sign(x) * this.#by } }";
  const Scaled = convert(new Function("Base", `return ${text}`)(Object), { scope: { Base } });
  expect(Scaled.of(3)).toBeInstanceOf(Base);
  expect(at((x) => Scaled.of(3).sign(x), 5, -5)).toEqual([3, -3]);
});

test("a function that the plugin has seen runs its staged body, with its own closure", () => {
  let calls = 0;
  const fn = () => [++calls, staging.weftStaging];
  expect([fn(), convert(fn)(), convert(fn.bind(null))(), fn()]).toEqual([
    [1, false],
    [2, true],
    [3, true],
    [4, false],
  ]);
  expect(() => convert(() => expect.unreachable())()).toThrow();
  expect(staging.weftStaging).toBe(false);
});

test("some functions are left alone", () => {
  const fns = [Math.abs, unseen("function* () {}"), convert(() => 1), doNotConvert(() => 1)];
  expect(fns.map((fn) => convert(fn) === fn)).toEqual([true, true, true, true]);
});

test("toCode shows the staged body", () => {
  const fn = unseen("(x) => x * 31337");
  expect(toCode(fn)).toMatch(/binary\("\*", x, 31337/);
  for (const same of [convert(fn), (x) => x * 31337]) expect(toCode(same)).toMatch(/binary\("\*", x, 31337/);
  expect(() => toCode(Math.abs)).toThrow("no source");
});

test("a thousand closures of one function convert once, and other options convert again", () => {
  const debug = vi.spyOn(Logger.prototype, "debug");
  const make = unseen("(k) => (x) => x + k + 1000");
  const results = Array.from({ length: 1000 }, (_, k) => convert(make(k), { scope: { k } })(1));
  expect([results[0], results[999]]).toEqual([1001, 2000]);
  expect(debug).toHaveBeenCalledTimes(1);
  convert(make(0), { scope: { k: 0 }, features: { lists: false } });
  expect(debug).toHaveBeenCalledTimes(2);
  debug.mockRestore();
});

test("with no loader, the cache holds a conversion only while its function lives", () => {
  const program = `
    import { convert } from "@weft/autograph";
    const make = () => (x) => x + 1;
    const collect = async () => { await new Promise(setImmediate); gc(); };
    let held = convert(make());
    await collect();
    convert(make());
    console.error(held(1));
    held = undefined;
    await collect();
    convert(make());`;
  const { stderr } = spawnSync(process.execPath, ["--expose-gc", "--input-type=module", "-e", program], {
    cwd: import.meta.dirname,
    env: { WEFT_DEBUG: "source" },
    encoding: "utf8",
  });
  expect(stderr.match(/^--- source|^2$/gm)).toEqual(["--- source", "2", "--- source"]);
});
