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

const namesAfterLowering = (mode: string) => resultsOf(`${mode} function f() {${BODY}}`);

function resultsOf(source: string) {
  const options = { filename: "case.js", format: "script", runtime: "runtime" } as const;
  const { code, map } = transform(source, options);
  const lowered = lower({ code, map: JSON.stringify(map) }, "case.js", {}, { target: "es2023" }).code;
  const f = new Function("runtime", `${lowered}; return f;`)(runtime);
  return [f(), withStaging(true, f)];
}

test("lowering keeps the names of classes and functions", () => {
  const expected = ["Point", "Point", "helper", "arrow", "x1", 1, 2, 3, "Point", "nested"];
  expect(namesAfterLowering('"use strict";')).toEqual([expected, expected]);
});

test("it keeps a global's name, and tells apart names that end in digits", () => {
  const source = `"use strict"; class Event {} class Node {} class Node1 {} const y = () => 0, y1 = 0;
    function f() { using resource = null; class Event {} class Node {} class Node1 {} const y1 = 5;
      return [Event.name, Node.name, Node1.name, y() + y1] }`;
  const expected = ["Event", "Node", "Node1", 5];
  expect(resultsOf(source)).toEqual([expected, expected]);
});

test("in sloppy code, where a function in a block needs two variables, it keeps the others", () => {
  const declared = expect.any(String);
  const expected = ["Point", "Point", declared, "arrow", "x1", 1, 2, 3, "Point", declared];
  expect(namesAfterLowering("")).toEqual([expected, expected]);
});
