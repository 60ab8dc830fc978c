"use no graph";
import { container, isAllowed, Logger } from "@weft/core/internal";
import { expect, onTestFinished, test, vi } from "vitest";
import * as runtime from "../../src/runtime/index.ts";
import { transform } from "../../src/transform/index.ts";
import { compile } from "./toy.ts";

test.each([
  ["lodash", "lodash", true],
  ["lodash", "lodash/fp", true],
  ["lodash", "lodash-es", false],
  ["lodash.get", "lodash-get", false],
  ["@acme/*", "@acme/maths/deep", true],
  ["@acme/*", "@acmes/maths", false],
  ["d3-*", "d3-scale", true],
  ["./vendor/*", "./vendor/a.js", true],
  ["c++(x)", "c++(x)", true],
])("the pattern %s, on %s: %s", (pattern, specifier, isMatch) => {
  const { code } = transform(`import { f } from "${specifier}"; export const g = (x) => f(x);`, {
    allow: [pattern],
  });
  expect(code.includes("allowed: [() => f]")).toBe(isMatch);
});

test("an allowed module's variables are still followed", () => {
  const source = 'import { rate } from "./settings.js"; export const g = (x) => x * rate;';
  expect(transform(source, { allow: ["*"] }).code).toContain("$w.read($_rate");
});

test.each([[[]], [["lib"]]])("a module that is required, with the allowlist %j", (allow) => {
  const warn = vi.spyOn(container.resolve(Logger), "warnOnce").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const pick = (x: unknown) => (x ? x : 0);
  const lib = Object.defineProperties({}, { __esModule: { value: true }, pick: { get: () => pick } });
  const { code } = transform('const lib = require("lib"); return (x) => lib.pick(x);', {
    filename: "case.js",
    format: "commonjs",
    allow,
  });
  compile(new Function("require", code)((name: string) => (name === "lib" ? lib : runtime)))(1);
  expect([isAllowed(pick), warn.mock.calls.length]).toEqual(allow.length > 0 ? [true, 0] : [false, 1]);
});

test.each([["lodash"], [[/lodash/]], [[""]]])("allow: %s is refused", (allow) => {
  expect(() => transform("", { allow: allow as never })).toThrow(/array of import specifiers/);
});

test("a verbosity that is no level names where it came from", () => {
  vi.stubEnv("WEFT_VERBOSITY", "yes");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(() => transform("")).toThrow('WEFT_VERBOSITY cannot be "yes"');
  expect(() => transform("", { verbosity: 3 })).toThrow("verbosity cannot be 3");
});
