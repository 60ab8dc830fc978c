// Guards are left out where no tensor can arrive. So each case here is a route by which one does.
"use no graph";
import { overload } from "@weft/core";
import { describe, expect, test } from "vitest";
import { transform } from "../../src/transform/index.ts";
import { Eager, unwrap } from "./eager.ts";
import { asWritten, converted } from "./load.ts";

/** Function bodies that give back `v`, by ways that the analysis follows. */
const FOLLOWED = [
  "let a = 1; const set = () => { a = v }; set(); return a",
  "const a = { x: 1 }, b = a; b.x = v; return a.x",
  "const a = { x: 1 }; a.x &&= v; a.y ??= a.x; return a?.y",
  "const a = { 0: 1 }; a['0'] = v; return a[0]",
  "const a = {}; a[undefined] = v; return a.undefined",
  "const { p: [, q = 1], ...more } = { p: [1, v], r: 1 }; return more.r && q",
  "const { r, ...more } = { ...{ p: v }, r: 1 }; return more.p",
  "const [, ...more] = [1, ...[v]]; return more[0]",
  "let a = 1; [{ a }] = [{ a: v }]; return a",
  "const a = {}; for (a.x of [v]); return a.x",
  "const f = (a, b = v) => b; return f(1)",
  "const f = (...[a = v]) => { let v; return a }; return f()",
  "const f = (a, b, ...c) => c[0]; return f(...[1, 2], v)",
  "const f = (a, b) => b; return f(...[], 1, v)",
  "function f(f) { return f } return f(v)",
  "return (function f(n) { return n ? f(n - 1) : v })(2)",
  "const o = { x: 1, set(a) { this.x = a }, get() { return (() => this.x)() } }; o.set(v); return o.get()",
  "class A { x = v; static y = new A(); static z() { return this.y } } return A.z().x",
  "class A { #x = 1; set x(a) { this.#x = a } get x() { return this.#x } } const a = new A(); a.x = v; return a.x",
  "class A { #f = (a) => a; #g(a) { return this.#f(a) } h(a) { return this.#g(a) } } return new A().h(v)",
  "class A { constructor(a) { this.a = a } f() { return this.a } } class B extends A {} class C extends B { constructor(a) { super(a) } f() { return super.f() } } return new C(v).f()",
  "class A { static x = 1; static { this.x = v } } return A.x",
  "const a = [1]; a.push(v); return a.pop()",
  "const a = [1]; a.unshift(v); return a.slice().reverse().at(-1)",
  "const a = [1]; a.splice(0, 1, v); return a.shift()",
  "return new Array(2).fill(v).concat([1], 2)[0]",
  "return [1].concat(1, [v])[2]",
  "return [1].map(() => v).filter(() => true).find(() => true)",
  "const a = [1]; a.forEach((_, at, all) => { all[at] = v }); return a[0]",
  "return [1, 1].reduce((sum, _, at) => (at ? sum : v), 1)",
  "return [v, 1].reduce((sum) => sum)",
  "let seen = 1; [{ v }, { v }].sort((a) => { seen = a.v; return 0 }); return seen",
  "for (const [, item] of [v].entries()) return item",
  "return Array.from({ length: 1, 0: v })[0]",
  "return Array.from([v], undefined)[0]",
  "return Array.from(Array.of(1), () => v)[0]",
  "return new Map().set(1, v).get(1)",
  "for (const [key] of new Map().set(v, 1)) return key",
  "let seen = 1; new Set([1]).add({ v }).forEach((one) => { seen = one }); return [...new Set([v]).values()][0]",
  "return new Float64Array(1).reduce(() => v, 1)",
];

/** And by ways that it does not. `put(o, key, v)`, `call(f, …args)` and `pass(x)` are code from elsewhere. */
const UNFOLLOWED = [
  "const a = { x: 1 }; put(a, 'x', v); return a.x",
  "const a = { x: 1 }; pass({ in: [a] }).in[0].x = v; return a.x",
  "const a = { x: 1 }, b = {}; const c = pass(b); b.a = a; c.a.x = v; return a.x",
  "const a = { x: 1 }; call(() => a).x = v; return a.x",
  "let a = 1; call((b) => { a = b }, v); return a",
  "const a = { x: 1 }, key = 'x'; a[key] = v; return a.x",
  "const a = { x: v }; for (const key in a) return a[key]",
  "const a = { x: 1 }; a[['x']] = v; return a.x",
  "const a = [1]; a['pu' + 'sh'](v); return a[1]",
  "const a = [1]; a.pop = () => v; return a.pop()",
  "const a = [1]; put(a, 'indexOf', () => v); return a.indexOf(1)",
  "const a = [1]; [].push.call(a, v); return a[1]",
  "return [[v]].flat()[0]",
  "return [v].values().next().value",
  "return new Map([[1, v]]).get(1)",
  "const a = { x: 1 }; Object.assign(a, { x: v }); return a.x",
  "const key = 'x'; return { [key]: v }.x",
  "return { __proto__: { x: v } }.x",
  "const a = {}; a.__proto__ = { x: v }; return a.x",
  "return { get x() { return v } }.x",
  "return { ...{ get x() { return v } } }.x",
  "return { ...[v] }[0]",
  "const a = { x: 1, valueOf() { this.x = v; return 1 } }; a * 2; return a.x",
  "const a = { x: 1, valueOf() { this.x = v; return 1 } }; new Float64Array([a]); return a.x",
  "const a = { x: 1, valueOf() { this.x = v; return 1 } }; new Float64Array(1)[0] = a; return a.x",
  "const a = { x: 1, valueOf() { this.x = v; return 1 } }; Array.from({ length: a }); return a.x",
  "const a = { x: 1, toString() { this.x = v; return '' } }; `${a}`; return a.x",
  "const a = { x: 1, toString() { this.x = v; return '' } }; [a, a].sort(); return a.x",
  "const a = { x: 1, toString() { this.x = v; return '' } }; a in {}; return a.x",
  "const a = { x: 1 }; a instanceof class { static [Symbol.hasInstance](b) { b.x = v } }; return a.x",
  "return [...{ *[Symbol.iterator]() { yield v } }][0]",
  "return [].concat({ [Symbol.isConcatSpreadable]: true, length: 1, 0: v })[0]",
  "const a = { x: 1 }; try { throw a } catch (b) { b.x = v } return a.x",
  "function f() { return arguments[0] } return f(v)",
  "const a = { x: 1 }; function f() { (() => { arguments[0].x = v })() } f(a); return a.x",
  "function* g() { return yield } const it = g(); it.next(); return it.next(v).value",
  "const a = { x: 1 }; (async (b) => { b.x = v })(a); return a.x",
  "const f = (a) => a; return f.call(null, v)",
  "const f = () => 1; f.x = v; return f.x",
  "const a = { x: 1 }; [1].forEach(function () { this.x = v }, a); return a.x",
  "return ((_, a) => a)`${v}`",
  "function A(a) { this.a = a } return new A(v).a",
  "class A { constructor() { return { x: v } } } return new A().x",
  "class A { constructor() { new.target.x = v } static x = 1 } new A(); return A.x",
  "class A { f() { return 1 } } const a = new A(); A.prototype.f = () => v; return a.f()",
  "class A { static x = 1 } new A().constructor.x = v; return A.x",
  "class A { static x = v } class B extends A {} return B.x",
  "class A { f() { return 1 } g() { return this.f() } } const B = ((P) => class extends P { f() { return v } })(A); return new B().g()",
  "class A extends Array { constructor(a) { super(1, a) } } return new A(v)[1]",
  "class A { f() { this.x = v } } class B extends A { f() { super.f() } } const a = { x: 1, f: new B().f }; a.f(); return a.x",
  "const a = { x: 1, f() { super.x = v } }; a.f(); return a.x",
  "let a = 1; (() => { 'use no graph'; a = v })(); return a",
  "const a = { x: 1, f() { (() => { 'use no graph'; this.x = v })() } }; a.f(); return a.x",
  "class A { #x = 1; f() { 'use no graph'; this.#x = v } g() { return this.#x } } const a = new A(); a.f(); return a.g()",
  "let a = 1; eval('a = v'); return a",
  "const fs = [function (a) { this[1] = a }, 1]; fs[0](v); return fs[1]",
  "return {}.addedToAll(v)",
];

const outside = {
  put: (object: object, key: string, value: unknown) => Reflect.set(object, key, value),
  call: (fn: (...args: unknown[]) => unknown, ...args: unknown[]) => fn(...args),
  pass: (value: unknown) => value,
};

const through = (route: string, value: string) => `((v) => { ${route} })(${value})`;
const uses = (value: string) => `(() => { const r = ${value}; return [r + 2, r ? 1 : 2, r === 0, !r] })()`;
const hasGuards = (source: string) =>
  /weftOperand|mayBeOverloaded|\.sought|\.tester/.test(transform(source, { guards: true }).code);

describe("an eager value is met by a guard", () => {
  test.each([...FOLLOWED, ...UNFOLLOWED])("after %s", (route) => {
    const source = uses(through(route, "given"));
    Object.defineProperty(Object.prototype, "addedToAll", { value: outside.pass, configurable: true });
    try {
      expect(asWritten(source, { ...outside, given: 0 })).toEqual([2, 2, true, true]);
      const results = converted(source, { ...outside, given: new Eager(0) }, { guards: true });
      expect(results.map(unwrap)).toEqual([2, 2, true, true]);
    } finally {
      Reflect.deleteProperty(Object.prototype, "addedToAll");
    }
  });

  test("in a parameter's key, which comes before the tests at entry", () => {
    const source = "((a, { [a ? 'p' : 'q']: b }) => a * 2 + b)(given, { p: 1, q: 2 })";
    expect(unwrap(converted(source, { given: new Eager(0) }, { guards: true }))).toBe(2);
  });

  test("when its class is the file's own", () => {
    const source = "(() => { class A {} const a = new A(); register(A); return a ? 1 : 2 })()";
    const register = (type: new () => object) => overload("truth", type)(() => false);
    expect(converted(source, { register }, { guards: true })).toBe(2);
  });

  test.each([
    "export const a = { x: 1 }; a.x * 2",
    "const a = { x: 1 }; export { a as b }; a.x * 2",
    "const a = [1]; export default () => a; a[0] * 2",
    "export class A { x = 1; f() { return this.x * 2 } }",
    "export default function (a) { return a * 2 }",
    "import { a } from 'a'; a * 2",
    "const a = { x: 1 }; await a; a.x * 2",
    "const a = { x: 1 }; { using b = a } a.x * 2",
    "@change class A { static x = 1 } A.x * 2",
    "class A { @change #x = 1; f() { return this.#x * 2 } }",
    "const a = { x: 1 }; function* g() { yield a.x * 2 }",
    "import { doNotConvert } from '@weft/autograph'; const a = { x: 1 }; doNotConvert(() => a.x * 2)",
    "export class A { #x = Math.random(); f() { return this.#x * 2 } }",
    "const a = { x: 1 }; export class A { #x = [a.x]; f() { return this.#x[0] * 2 } }",
    "const f = (a, { [a * 2]: b }) => b; f(1, {})",
    "function f(a: number): number { return a * 2 } f(given as number)",
  ])("where other code can put one: %s", (source) => expect(hasGuards(source)).toBe(true));

  test("in JSX, and in a script or sloppy code", () => {
    const codeOf = (source: string, options: object) => transform(source, { guards: true, ...options }).code;
    expect(codeOf("const A = (p) => p.x * 2; <A x={y} />", { filename: "a.jsx" })).toContain("weftOperand");
    const factory = "const h = (tag, props) => props.x * 2; <a x={y} />";
    expect(codeOf(factory, { filename: "a.jsx" })).toContain("weftOperand");
    expect(codeOf("const a = { x: 1 }; a.x * 2", { format: "script" })).toContain("weftOperand");
    const hoisted = "{ function f(a) { return a.x * 2 } } f(given)";
    expect(codeOf(hoisted, { format: "commonjs", filename: "a.cjs" })).toContain("weftOperand");
  });
});

describe("the file's own numbers need no guards", () => {
  test.each(FOLLOWED)("after %s", (route) => expect(hasGuards(uses(through(route, "0")))).toBe(false));

  test.each([
    "const xs = [1, 2], isBig = (x) => x > 1; xs.filter(isBig).indexOf(2)",
    "const { sqrt, PI } = Math; sqrt(PI) * 2",
    "const data = new Float64Array(2); send(data); data[0] * data.length",
    "export class A { #x = [1]; f() { return this.#x[0] * 2 } }",
    "const a = { x: 1, t: given }; a.x * 2",
  ])("in %s", (source) => expect(hasGuards(source)).toBe(false));
});
