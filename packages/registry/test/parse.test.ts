import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CallSyntaxError, parseCall, parseChain } from "../src/index.ts";

const valueOf = (text) => parseCall(`f(${text})`).args[0];

test("a call has a name, arguments and keywords", () => {
  expect(parseCall("f(9, k=(1, 2))")).toEqual({ name: "f", args: [9], kwargs: { k: [1, 2] } });
  expect(parseCall("a.b")).toEqual({ name: "a.b", args: [], kwargs: {} });
});

test.each([
  ["[true, false, null, True, None]", [true, false, null, true, null]],
  ["-0", 0],
  ["-0.0", -0],
  ["1_0e-1", 1],
  ["-0x20000000000001", -9007199254740993n],
  [String.raw`'\x41\u00e9\101\q' r'\n' """'"""`, "AéA\\q\\n'"],
  [String.raw`'\N{greek small letter alpha}\N{LF}'`, "α\n"],
  [String.raw`b'\u00\xff'`, Uint8Array.of(92, 117, 48, 48, 255)],
  ["'''a\r\nb'''", "a\nb"],
  ["{1, True, 1.0, (2,), (2,)}", new Set([1, [2]])],
  ["{1: 'a', 1.0: 'b'}", new Map([[1, "b"]])],
])("%s is read as Python reads it", (text, value) => {
  expect(valueOf(text)).toEqual(value);
});

test.each([
  ["f(1, method=area)", 13, "If it is text, write 'area'"],
  ["f(1/255)", 4, "Nothing is evaluated"],
  ["f('😀', 'abc)", 8, "never closed"],
  ["f(a=1, a=2)", 8, "given twice"],
  ["f(a=1, 2)", 8, "follows a keyword"],
  ["f({(1, [2]): 3})", 4, "cannot be a key"],
  ["f({1: 2, 3})", 11, 'Expected ":"'],
  ["f(1,\n  012)", 3, "line 2"],
])("%j is refused at its column", (text, column, message) => {
  expect(() => parseCall(text)).toThrow(
    expect.objectContaining({ column, message: expect.stringContaining(message) }),
  );
});

test("__proto__ is just a key", () => {
  const { args, kwargs } = parseCall("f({'__proto__': {'x': 1}}, __proto__={'y': 2})");
  expect([Object.keys(args[0]), args[0].x]).toEqual([["__proto__"], undefined]);
  expect([Object.keys(kwargs), kwargs.y]).toEqual([["__proto__"], undefined]);
});

test("long and deep strings are refused", () => {
  expect(() => parseCall(`f('${"a".repeat(1e6)}')`)).toThrow("the limit is 100000");
  for (const text of [`f(${"[".repeat(9e4)}`, "(".repeat(9e4), `f(-${"(".repeat(9e4)}`]) {
    expect(() => parseCall(text)).toThrow("more than 100 deep");
  }
  expect(() => valueOf("9".repeat(9e4))).toThrow("digits");
});

test("a chain splits only at a bar outside quotes", () => {
  expect(parseChain(" a |\n b('x|y', k=1)||c # done\n").map(({ name, args }) => [name, args])).toEqual([
    ["a", []],
    ["b", ["x|y"]],
    ["c", []],
  ]);
  expect(() => parseChain("a\nb")).toThrow('Expected "|"');
});

test("JSON reads as itself", () => {
  const property = fc.property(fc.jsonValue(), (value) => {
    const text = JSON.stringify(value);
    // A whole number too large for a double's digits is exact in Python.
    fc.pre(!/\d{16}/.test(text));
    expect(JSON.stringify(valueOf(text))).toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("any text is read or refused with a place", () => {
  const piece = fc.constantFrom(..."f ( ) [ ] { } , : = ' \" \\ - . 1 0x e b r # \n True é".split(" "), " ");
  const property = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
    try {
      expect(parseCall(`f(${pieces.join("")})`).name).toBe("f");
    } catch (error) {
      expect(error).toBeInstanceOf(CallSyntaxError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

describe("big_vision's own strings", () => {
  function corpus(name, { skip }) {
    if (!process.env.WEFT_CORPUS && !process.env.CI) skip("WEFT_CORPUS does not name the corpus");
    return JSON.parse(readFileSync(join(process.env.WEFT_CORPUS, "preprocess", name), "utf8"));
  }

  function decoded(value) {
    if (Array.isArray(value)) return value.map(decoded);
    if (value === null || typeof value !== "object") return value;
    if (value.$int) return BigInt(value.$int);
    if (value.$float) return Number(value.$float.replace("inf", "Infinity"));
    if (value.$set) return new Set(decoded(value.$set));
    if (value.$dict) return new Map(decoded(value.$dict));
    if (value.$bytes) return Uint8Array.from(value.$bytes);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decoded(item)]));
  }

  test("every call is read as Python reads it", (context) => {
    for (const { input, error, name, args, kwargs } of corpus("calls.json", context).cases) {
      if (input === "f(true)") expect(valueOf("true")).toBe(true);
      else if (error || /\$complex|\$ellipsis/.test(JSON.stringify(args)))
        expect(() => parseCall(input), input).toThrow(CallSyntaxError);
      else expect(parseCall(input), input).toEqual({ name, args: decoded(args), kwargs: decoded(kwargs) });
    }
  });

  test("every real chain parses into its ops", (context) => {
    const { strings } = corpus("strings.json", context);
    expect(strings).toHaveLength(168);
    for (const { pp, ops } of strings)
      expect(
        parseChain(pp).map(({ name }) => name),
        pp,
      ).toEqual(ops);
  });
});

test("a no-break space is named, since it cannot be seen", () => {
  expect(() => parseCall("f(1,\u00a02)")).toThrow("the invisible character U+00A0. (column 5)");
});
