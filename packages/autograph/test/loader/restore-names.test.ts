"use no graph";
import { withStaging } from "@weft/core/internal";
import { expect, test } from "vitest";
import { lower } from "../../src/compile/lower.ts";
import * as runtime from "../../src/runtime/index.ts";
import { transform } from "../../src/transform/index.ts";

const BODY = `
  using resource = null;
  class Point { static own() { return Point; } }
  function helper() {}
  const arrow = () => 1, Symbol = () => 2, _stack = () => 3, x1 = () => 4;
  let inner;
  { class Point {} function nested() {} inner = [Point.name, nested.name]; }
  return [Point.name, Point.own().name, helper.name, arrow.name, x1.name, { arrow }.arrow(), Symbol(), _stack(), ...inner];`;

function namesAfterLowering(mode: string) {
  const options = { filename: "case.js", format: "script", runtime: "runtime" } as const;
  const { code, map } = transform(`${mode} function f() {${BODY}}`, options);
  const lowered = lower({ code, map: JSON.stringify(map) }, "case.js", {}, { target: "es2023" }).code;
  const f = new Function("runtime", `${lowered}; return f;`)(runtime);
  return [f(), withStaging(true, f)];
}

test("lowering keeps the names of classes and functions", () => {
  const expected = ["Point", "Point", "helper", "arrow", "x1", 1, 2, 3, "Point", "nested"];
  expect(namesAfterLowering('"use strict";')).toEqual([expected, expected]);
});

test("in sloppy code, where a function in a block needs two variables, it keeps the others", () => {
  const declared = expect.any(String);
  const expected = ["Point", "Point", declared, "arrow", "x1", 1, 2, 3, "Point", declared];
  expect(namesAfterLowering("")).toEqual([expected, expected]);
});
