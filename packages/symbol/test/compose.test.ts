// Composing, naming, attributes and JSON, with no package but core loaded.
import { childContainer, RegistryError } from "@weft/core";
import { describe, expect, test } from "vitest";
import { asSymbol, attrScope, fromJSON, group, nameScope, operator, option } from "../src/index.ts";
import { registerOperator, SymbolGraph, useSymbolClass, variable } from "../src/index.ts";

const dense = registerOperator({
  name: "Dense",
  options: { units: option.integer({ min: 1 }), bias: option.boolean().or(true) },
  inputs: ({ bias }) => (bias ? ["data", "weight", "bias"] : ["data", "weight"]),
  inferShape: ([data], { units }) => ({
    inputs: [data, [units, data?.[1] ?? -1], [units]],
    outputs: [[data?.[0] ?? -1, units]],
  }),
  compute: () => undefined,
});
const halves = registerOperator("Halves", (x) => [x, x], { outputs: ["first", "second"] });
const [x, y] = [variable("x"), variable("y")];

describe("composing", () => {
  test("missing inputs become variables, and names are automatic", () => {
    const net = nameScope("", () => dense(dense(x, { name: "fc1", units: 8 }), { units: 2, bias: false }));
    expect(net.listArguments()).toEqual(["x", "fc1_weight", "fc1_bias", "dense0_weight"]);
    expect(net.listOutputs()).toEqual(["dense0_output"]);
  });

  test("an atomic symbol takes its operator's inputs, and is used again with fresh weights", () => {
    const net = nameScope("", () => {
      const layer = dense({ units: 4 });
      return layer.compose({ data: layer.compose(layer.compose(x), { name: "middle" }), bias: y });
    });
    expect(net.listArguments().join()).toBe(
      "x,dense0_weight,dense0_bias,middle_weight,middle_bias,dense1_weight,y",
    );
    expect(dense({ units: 4, name: "a" }).listArguments()).toEqual(["a_data", "a_weight", "a_bias"]);
  });

  test("a network composes into another, and both stay usable", () => {
    const first = dense(x, { name: "a", units: 3 });
    const second = dense(y, { name: "b", units: 2 });
    for (const both of [second.compose({ y: first }), second.compose(first)])
      expect(both.listArguments()).toEqual(["x", "a_weight", "a_bias", "b_weight", "b_bias"]);
    expect(second.listArguments()).toEqual(["y", "b_weight", "b_bias"]);
  });

  test("composing with a part of itself leaves one argument", () => {
    const a = x * 2;
    expect(
      asSymbol(y + a)
        .compose({ y: a })
        .listArguments(),
    ).toEqual(["x"]);
  });

  test("arguments are replaced all at once", () => {
    expect(
      asSymbol(x - y)
        .compose({ x: y, y: x })
        .listArguments(),
    ).toEqual(["y", "x"]);
  });

  test.each([
    ["both ways", () => dense(x, { weight: y, units: 1 }), /by position, and weight by keyword/],
    ["both ways, in a graph", () => asSymbol(x + y).compose(x, { y }), /by position, and y by keyword/],
    ["a wrong keyword", () => dense({ date: x, units: 1 }), /no input "date"[^]*data, weight, bias/],
    ["a wrong argument", () => asSymbol(x + y).compose({ z: x }), /no argument "z"[^]*are x, y/],
    ["too many", () => dense(x, x, x, x, { units: 1 }), /takes 3 inputs, but got 4/],
    ["a number", () => dense(3, { units: 1 }), /input 1 is 3, and not a symbol/],
    ["a number by keyword", () => dense({ data: 3, units: 1 }), /data is 3, and not a symbol/],
    ["a group", () => dense(halves(x), { units: 1 }), /2 outputs, where one is needed/],
    ["no option", () => dense(x), /Dense: the option units is missing/],
    ["a wrong option", () => dense(x, { units: 1, unit: 2 }), /no option "unit"[^]*units, bias/],
    ["a bad option", () => dense({ units: 1.5 }), /units is "1.5"[^]*whole number from 1/],
    ["an unknown operator", () => operator("dense"), /no operator "dense"[^]*Dense/],
    ["a number as an attribute", () => variable("v", { attrs: { a: 1 } }), /attribute "a" is 1/],
    ["a scope that awaits", () => nameScope("a", async () => 1), /neither awaits/],
    ["a branch outside buildSymbol", () => (x > 0 ? 1 : 2), /symbolic condition/],
    ["running with no engine", () => x.bind({}), /Nothing that can run a symbol/],
  ])("refuses %s", (_, compose, message) => expect(compose).toThrow(message));

  test("groups, outputs, internals and children", () => {
    const parts = halves(dense(x, { name: "fc", units: 4 }), { name: "h" });
    const [first, second] = parts;
    expect([parts.length, parts.name, group([x, parts]).name]).toEqual([2, "h", undefined]);
    expect(group([second, x, first]).listOutputs()).toEqual(["h_second", "x", "h_first"]);
    expect(parts.internals().listOutputs().join()).toBe("x,fc_weight,fc_bias,fc_output,h_first,h_second");
    expect(parts.internals().output("fc").listOutputs()).toEqual(["fc_output"]);
    expect(parts[1].listOutputs()).toEqual(parts.output("h_second").listOutputs());
    expect(parts.children().listOutputs()).toEqual(["fc_output"]);
    expect(() => parts.output("h")).toThrow(/2 outputs are called "h"/);
    expect(() => parts.output(2)).toThrow(/no output 2/);
  });

  test("the symbol class can be replaced", () => {
    class Layered extends SymbolGraph {
      dense(units) {
        return dense(this, { units });
      }
    }
    const before = useSymbolClass(Layered);
    try {
      const net = variable("v").dense(3).dense(2) * 2;
      expect(fromJSON(net.toJSON())).toBeInstanceOf(Layered);
    } finally {
      useSymbolClass(before);
    }
    expect(variable("v")).not.toBeInstanceOf(Layered);
  });

  test("a child container keeps its operators to itself", () => {
    const container = childContainer();
    const json = registerOperator("Private", (a) => a, { container })(x * 2).toJSON();
    expect(fromJSON(json, { container }).listArguments()).toEqual(["x"]);
    expect(() => operator("Private")).toThrow(RegistryError);
  });
});

describe("names and attributes", () => {
  test("scopes nest, and end even after an error", () => {
    const net = nameScope("a_", () =>
      nameScope("b_", () => dense(dense(x, { units: 1 }), { name: "c", units: 1 })),
    );
    expect(net.listArguments().join()).toBe("x,a_b_dense0_weight,a_b_dense0_bias,a_b_c_weight,a_b_c_bias");
    expect(() => nameScope("lost_", () => dense(x))).toThrow();
    expect(dense(x, { name: "d", units: 1 }).name).toBe("d");
  });

  test("an atomic symbol keeps the scope that it was made in", () => {
    const [named, unnamed] = nameScope("in_", () => [dense({ name: "fc", units: 1 }), dense({ units: 1 })]);
    const names = [named, named.compose(x), unnamed.compose(x), nameScope("out_", () => unnamed.compose(x))];
    expect(names.map(({ name }) => name)).toEqual(["in_fc", "in_fc", "in_dense0", "out_dense0"]);
  });

  test("the nearest attribute wins, and setting one makes a new symbol", () => {
    const net = attrScope({ stage: "1", owner: "me" }, () =>
      attrScope({ stage: "2" }, () => dense(x, { name: "fc", units: 3, attrs: { owner: "you" } })),
    );
    expect(net.listAttrs()).toEqual({ stage: "2", owner: "you", units: "3" });
    expect(net.internals().output("fc_weight").attr("stage")).toBe("2");
    expect([net.withAttrs({ stage: "3" }).attr("stage"), net.attr("stage")]).toEqual(["3", "2"]);
    expect(net.attr("constructor")).toBeUndefined();
    expect(() => net.withAttrs({ units: "4" })).toThrow(/option of Dense/);
  });

  test("an automatic name never shares a loaded layer's weights", () => {
    const make = (input) => dense(input, { units: 2 });
    const json = nameScope("", () => make(x)).toJSON();
    const stacked = nameScope("", () => make(fromJSON(json)));
    expect(stacked.listArguments()).toHaveLength(5);
    const early = nameScope("", () => make(y));
    expect(() => early.compose({ y: fromJSON(json) }).listArguments()).toThrow(/both called "dense0_weight"/);
  });

  test("names that objects have by birth are ordinary", () => {
    const net = asSymbol(variable("__proto__") + variable("constructor"));
    const { args } = fromJSON(JSON.stringify(net)).inferShape(
      JSON.parse('{"__proto__": [2], "constructor": [1]}'),
    );
    expect(Object.entries(args)).toEqual([
      ["__proto__", [2]],
      ["constructor", [1]],
    ]);
  });
});

describe("JSON", () => {
  test.each([100, 0.1, -0, NaN, -Infinity, 1e-300])("%d times x keeps its number", (number) => {
    const loaded = fromJSON(JSON.stringify(asSymbol(number * x)));
    expect(Number(loaded.children()[0].attr("value"))).toBe(number);
  });

  const good = () =>
    halves(dense(x, { name: "fc", units: 4, attrs: { note: "é\n" } }), { name: "h" }).toJSON();

  test("it round-trips", () => expect(fromJSON(JSON.stringify(good())).toJSON()).toEqual(good()));

  test.each([
    ["a cycle", (json) => (json.nodes[3].inputs[0] = [4, 0]), /does not come before it, as in a cycle/],
    ["a node that is its own input", (json) => (json.nodes[3].inputs[0] = [3, 0]), /cycle/],
    ["a missing node", (json) => (json.heads[0] = [99, 0]), /node that does not exist/],
    ["a missing output", (json) => (json.heads[0] = [4, 2]), /output 2 of node "h"/],
    [
      "too few inputs",
      (json) => json.nodes[3].inputs.pop(),
      /has 2 inputs, and Dense takes data, weight, bias/,
    ],
    ["a bad option", (json) => (json.nodes[3].options.units = "many"), /"fc".*units is "many"/],
    ["a number for text", (json) => (json.nodes[3].options.units = 4), /not all strings/],
    ["a variable with inputs", (json) => (json.nodes[1].inputs = [[0, 0]]), /variable, but has inputs/],
    ["no heads", (json) => (json.heads = []), /no outputs/],
    ["a null node", (json) => (json.nodes[0] = null), /node 0 is null/],
    ["stray regions", (json) => (json.nodes[3].regions = [good()]), /region/],
    [
      "a stray parameter",
      (json) => (json.nodes[0] = { op: "js.parameter", name: "p", options: { index: "0" } }),
      /region/,
    ],
    ["a later version", (json) => (json.version = 2), /has version 2/],
    [
      "unknown operators",
      (json) => ([json.nodes[3].op, json.nodes[4].op] = ["B", "A"]),
      /2 operators.*"A", "B"/,
    ],
  ])("it refuses %s", (_, damage, message) => {
    const json = good();
    damage(json);
    expect(() => fromJSON(json)).toThrow(
      expect.objectContaining({ name: "FormatError", message: expect.stringMatching(message) }),
    );
  });

  test("a chain of 100,000 nodes composes, saves, loads and infers", () => {
    let chain = x;
    for (let count = 0; count < 100_000; count++) chain = -chain;
    const loaded = fromJSON(JSON.stringify(dense(chain, { name: "fc", units: 3 }))).compose({ x: y });
    expect(loaded.toJSON().nodes).toHaveLength(100_004);
    expect(loaded.inferShape({ y: [5, 7] }).args.fc_weight).toEqual([3, 7]);
  });
});
