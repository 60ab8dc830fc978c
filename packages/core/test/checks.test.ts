import { runInNewContext } from "node:vm";
import { afterEach, expect, test, vi } from "vitest";
import {
  checkInteger,
  checkOptions,
  describe,
  flagSetting,
  FormatError,
  refuseNewer,
} from "../src/internal.ts";

afterEach(() => vi.unstubAllEnvs());

test("options are a plain object of known names, from any realm", () => {
  for (const given of [{ axis: 1 }, runInNewContext("({ axis: 1 })")]) {
    expect(checkOptions("sum", given, ["axis"])).toBe(given);
  }
  expect(checkOptions("sum", undefined, ["axis"])).toEqual({});
  expect(() => checkOptions("sum", { dim: 1 }, ["axis"])).toThrow(
    /^sum: there is no option "dim"[^]*: axis\.$/,
  );
  for (const given of [null, 1, [1], new Map()]) {
    expect(() => checkOptions("sum", given as object, ["axis"])).toThrow("the options must be an object");
  }
});

test("a whole number is held to its range", () => {
  expect(checkInteger("f", "n", -0, 0, 3)).toBe(0);
  for (const given of [-1, 4, 1.5, NaN, "1"]) {
    expect(() => checkInteger("f", "n", given, 0, 3)).toThrow("Give a whole number from 0 to 3.");
  }
});

test("describing a value reads none of its properties", () => {
  const watched = new Proxy(new Date(), { get: () => expect.unreachable() });
  expect([watched, Object.create(null), "a\nb", 1n].map(describe)).toEqual([
    "an instance of Date",
    "an object",
    '"a\\nb"',
    "1",
  ]);
  expect(describe("x".repeat(1e6)).length).toBeLessThan(100);
});

test("only a later version is refused as one", () => {
  expect(() => refuseNewer("a.bin", 2, 1)).toThrow(FormatError);
  expect(() => refuseNewer("a.bin", 2, 1)).toThrow(/a\.bin has version 2[^]*Upgrade Weft/);
  for (const version of [1, 0, undefined, "2"]) expect(() => refuseNewer("a.bin", version, 1)).not.toThrow();
});

test("a switch in the environment is on, off or refused", () => {
  const read = (text: string) => (vi.stubEnv("WEFT_EAGER", text), flagSetting("WEFT_EAGER"));
  expect(["1", "TRUE", "0", "false", ""].map(read)).toEqual([true, true, false, false, false]);
  expect(() => read("yes")).toThrow('WEFT_EAGER is "yes"');
});
