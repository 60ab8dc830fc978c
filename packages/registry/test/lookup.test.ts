import { childContainer } from "@weft/core";
import { expect, test } from "vitest";
import { knows, lookup, register, registeredNames, registerTemporarily } from "../src/index.ts";

const echo = (args) => args;
register("ops.resize", { params: "size, method='bilinear', *, antiAlias=False, seed?" })(echo);
register("ops.keep", { params: "first, *keys, **masks" })(echo);

test("arguments bind by position and keyword, with defaults", () => {
  expect(lookup("ops.resize(8, anti_alias=True)")()).toStrictEqual({
    size: 8,
    method: "bilinear",
    antiAlias: true,
  });
  expect(lookup(" keep(1, 2, 3, a=4)", {}, { prefix: "ops." })()).toEqual({
    first: 1,
    keys: [2, 3],
    masks: { a: 4 },
  });
});

test("extra keywords override, and a required one may come last", () => {
  expect(lookup("ops.resize(8, 'area')", { size: 9, method: "cubic" })({ method: "nearest" })).toMatchObject({
    size: 9,
    method: "nearest",
  });
  expect(lookup("ops.resize")({ size: 3 }).size).toBe(3);
});

test.each([
  ["ops.resize()", 'needs "size"'],
  ["ops.resize(1, 2, 3)", "at most 2 positional arguments, but got 3"],
  ["ops.resize(1, size=2)", 'two values for "size"'],
  ["ops.resize(1, antiAlias=True, anti_alias=False)", 'two values for "antiAlias"'],
  ["ops.resize(1, metod='area')", 'Did you mean "method"?'],
  ["ops.resize(1, constructor=1)", 'no keyword "constructor"'],
  ["ops.resise(1)", 'Did you mean "ops.resize"?'],
  ["keep", 'Did you mean "ops.keep"?'],
])("%s is refused", (call, message) => {
  expect(() => lookup(call)()).toThrow(message);
});

test("a default is fresh at each call", () => {
  register("grows", { params: "items=[]" })(({ items }) => items.push(1));
  expect([lookup("grows")(), lookup("grows")()]).toEqual([1, 1]);
});

test("a duplicate is refused unless it is to replace", () => {
  register("twice")(() => 1);
  expect(() => register("twice")(() => 2)).toThrow("registered already");
  register("twice", { replace: true })(() => 3);
  expect(lookup("twice")()).toBe(3);
});

test("bad names and parameters are refused when they are registered", () => {
  expect(() => register("my-op")(echo)).toThrow("column 3");
  expect(() => register("f()")(echo)).toThrow("not a name");
  expect(() => register("g", { params: "a, a" })(echo)).toThrow("declared twice");
  expect(knows("g")).toBe(false);
});

test("classes and static methods register with a decorator", () => {
  @register("shapes.box", { params: "side" })
  class Box {
    side;
    constructor({ side }) {
      this.side = side;
    }

    @register("shapes.unit")
    static unit() {
      return new this({ side: 1 });
    }
  }
  expect([lookup("shapes.box(2)")(), lookup("shapes.unit")()]).toStrictEqual([
    new Box({ side: 2 }),
    Box.unit(),
  ]);
  expect(registeredNames("shapes.")).toEqual(["shapes.box", "shapes.unit"]);
});

test("a temporary entry lasts for a block or a callback, however that ends", async () => {
  {
    using _ = registerTemporarily({ brief: { params: "x", create: echo } });
    expect(lookup("brief(1)")()).toEqual({ x: 1 });
  }
  expect(knows("brief")).toBe(false);
  const fail = () => {
    throw new Error(`known: ${knows("brief")}`);
  };
  expect(() => registerTemporarily({ brief: echo }, fail)).toThrow("known: true");
  await expect(registerTemporarily({ brief: echo }, () => Promise.resolve().then(fail))).rejects.toThrow(
    "known: true",
  );
  expect(knows("brief")).toBe(false);
});

test("a temporary entry may not shadow, and then none of its kind is added", () => {
  expect(() => registerTemporarily({ fresh: echo, "ops.keep": echo })).toThrow("shadow");
  expect([knows("fresh"), knows("ops.keep(1)")]).toEqual([false, true]);
});

test("a child container keeps its entries to itself", () => {
  const container = childContainer();
  register("mine", { container })(echo);
  expect([knows("mine", { container }), knows("ops.keep", { container }), knows("mine")]).toEqual([
    true,
    true,
    false,
  ]);
});

test.each([
  [() => register("misspelt", { param: "size" }), /register: there is no option "param"/],
  [() => register("listed", { params: ["size"] })(() => 1), /params cannot be/],
  [() => registerTemporarily({ one: { make: () => 1 } }), /there is no option "make"/],
  [() => lookup("one", {}, { prefx: "a." }), /lookup: there is no option "prefx"/],
  [() => knows("one", "a."), /knows: the options must be an object/],
  [() => registerTemporarily({ one: () => 1 }, () => lookup("one")(3)), /the keywords cannot be/],
])("a wrong option is refused: %#", (call, message) => {
  expect(call).toThrow(message);
});
