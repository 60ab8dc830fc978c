// MXNet's files, as written here byte by byte, whole and damaged.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FormatError } from "@weft/core";
import { initializeParams, loadCheckpoint, loadParams, loadSymbol, saveCheckpoint, sym } from "@weft/mxnet";
import { rand, tensor, useBackend } from "@weft/sdk";
import { buildSymbol, variable } from "@weft/symbol";
import { afterAll, beforeAll, describe, expect, test } from "vitest";

const folder = mkdtempSync(join(tmpdir(), "weft-mxnet-"));
const paths = [join(folder, "net-symbol.json"), join(folder, "net-0000.params")];
beforeAll(() => useBackend("reference"));
afterAll(() => rmSync(folder, { recursive: true }));

const bytes = (...parts) =>
  Buffer.concat(parts.flat(9).map((part) => Buffer.from(part.buffer, part.byteOffset, part.byteLength)));
const words = (...values) => Uint32Array.from(values);
const longs = (...values) => BigInt64Array.from(values, BigInt);
const floats = (...values) => Float32Array.from(values);
const shape = (...sizes) => [words(sizes.length), longs(...sizes)];
const [V1, V2, V3] = [0xf993fac8, 0xf993fac9, 0xf993faca];
const dense = (sizes, type, data, magic = V2) => [words(magic, 0), shape(...sizes), words(1, 0, type), data];
const file = (arrays, names = arrays.map((_, at) => `arg:a${at}`)) =>
  bytes(
    longs(0x112, 0, arrays.length),
    arrays,
    longs(names.length),
    names.map((name) => [longs(name.length), Buffer.from(name)]),
  );
const byRows = (row) => [
  words(V2, 1),
  shape(1, 2),
  shape(2, 2),
  words(1, 0, 0, 6),
  shape(1),
  floats(5, 6),
  longs(row),
];
const json = (document) => Buffer.from(JSON.stringify(document));
const refusal = (message) =>
  expect.objectContaining({ name: "FormatError", message: expect.stringMatching(message) });

describe("parameters", () => {
  test.each([
    ["the oldest layout", [words(2, 1, 2, 2, 3, 0), floats(1, 2)], [[1, 2]], "float32"],
    [
      "the first with a number",
      [words(V1), shape(2), words(1, 0, 1), Float64Array.of(0.1, 2)],
      [0.1, 2],
      "float64",
    ],
    ["a scalar", dense([], 0, floats(7), V3), 7, "float32"],
    ["float16", dense([2], 2, Uint16Array.of(0x3c00, 0xc100)), [1, -2.5], "float32"],
    ["bfloat16", dense([1], 12, Uint16Array.of(0xc020)), [-2.5], "float32"],
    ["int8", dense([1], 5, Int8Array.of(-3)), [-3], "int32"],
    ["int64", dense([1], 6, longs(-3)), [-3], "int32"],
    [
      "sparse rows",
      byRows(1),
      [
        [0, 0],
        [5, 6],
      ],
      "float32",
    ],
    [
      "compressed rows",
      [
        words(V2, 2),
        shape(1),
        shape(2, 2),
        words(1, 0, 0, 6),
        shape(3),
        words(6),
        shape(1),
        floats(5),
        longs(0, 1, 1),
        longs(1),
      ],
      [
        [0, 5],
        [0, 0],
      ],
      "float32",
    ],
  ])("%s", async (_, array, values, dtype) => {
    const { a0, a1 } = await loadParams(file([array, dense([1], 0, floats(9))]));
    expect([a0.toArray(), a0.dtype, a1.item()]).toEqual([values, dtype, 9]);
  });

  const one = dense([1], 0, floats(1));

  test.each([
    ["a huge count", bytes(longs(0x112, 0, 2 ** 60)), /claims \d+ arrays/],
    ["a huge shape", file([dense([2 ** 40], 0, floats(1))]), /claims the shape/],
    [
      "more elements than bytes",
      file([dense([2 ** 30], 0, floats(1))]),
      /cut short: array 1 of 1 needs 4294967296 bytes/,
    ],
    ["a negative size", file([dense([-1, -1], 0, floats(1))]), /claims the shape/],
    ["a huge rank", file([words(2 ** 30)]), /claims \d+ axes/],
    ["an unknown dtype", file([dense([1], 99, floats(1))]), /unknown dtype 99/],
    ["an int64 past int32", file([dense([1], 6, longs(2 ** 40))]), /does not fit int32/],
    ["a row outside its array", file([byRows(2)]), /positions of array 1/],
    ["too few names", file([one, one], ["a"]), /2 arrays, but 1 names/],
    ["one name twice", file([one, one], ["arg:a", "aux:a"]), /two arrays called "a"/],
    ["more after its end", bytes(file([one]), words(0)), /4 bytes follow/],
    ["another format", json({ nodes: [], heads: [] }), /does not start as/],
  ])("%s is refused", (_, given, message) => expect(loadParams(given)).rejects.toEqual(refusal(message)));
});

describe("symbols", () => {
  const data = { op: "null", name: "data", inputs: [] };
  const load = (...nodes) => loadSymbol(json({ nodes: [data, ...nodes], heads: [[nodes.length, 0]] }));
  const after = (at, op, fields) => ({ op, name: "fwd", inputs: [[at, 0]], ...fields });

  test.each(["param", "attr", "attrs"])("options in %s, old names, and a name used twice", async (key) => {
    const symbol = await load(
      after(0, "_MulScalar", { [key]: { scalar: "1e+02" } }),
      after(1, "_RMinusScalar", { [key]: { scalar: "1" } }),
    );
    expect(
      symbol
        .bind()
        .forward({ data: tensor([2]) })[0]
        .toArray(),
    ).toEqual([-199]);
    expect(() => symbol.internals().output("fwd_output")).toThrow(/Pick by position: 1, 2/);
  });

  test("before 0.9.5, argmax with an axis of -1 is of the whole tensor", async () => {
    const symbol = await load(after(0, "argmax", { param: { axis: "-1" } }));
    expect(symbol.inferShape({ data: [2, 3] }).outputs).toEqual([[1]]);
  });

  test.each([
    [
      "unknown operators",
      [after(0, "Zeta"), after(1, "Custom"), after(2, "Zeta")],
      /2 operators.*"Custom", "Zeta"\./,
    ],
    [
      "an unknown option",
      [after(0, "Activation", { attrs: { act_type: "relu", gain: "2" } })],
      /no option "gain"/,
    ],
    ["a cycle", [after(2, "relu"), after(1, "relu")], /cycle/],
    [
      "a count that lies",
      [after(0, "Concat", { attrs: { num_args: "2000000000" } })],
      /num_args is "2000000000"/,
    ],
    ["missing weights", [after(0, "FullyConnected", { attrs: { num_hidden: "2" } })], /has 1 inputs/],
    ["no operator", [{ name: "what", inputs: [] }], /operator of node 1/],
  ])("%s is refused", (_, nodes, message) => expect(load(...nodes)).rejects.toEqual(refusal(message)));

  test("a file in another encoding is refused, as is one with nodes of a later Weft", async () => {
    const document = { nodes: [{ op: "null", name: "entrée", inputs: [] }], heads: [[0, 0]] };
    await expect(loadSymbol(Buffer.from(JSON.stringify(document), "latin1"))).rejects.toThrow("not UTF-8");
    const later = { ...document, attrs: { weft_symbol_version: ["int", 2] } };
    await expect(loadSymbol(json(later))).rejects.toThrow("Upgrade Weft");
  });

  test("a chain of 100,000 nodes loads, infers and saves", async () => {
    const nodes = Array.from({ length: 100_000 }, (_, at) =>
      after(at, "Activation", { attrs: { act_type: "relu" } }),
    );
    const chain = await loadSymbol(json({ nodes: [data, ...nodes], heads: [[100_000, 0]] }));
    // The shape is known only at the far end, and has to travel all the way back.
    const symbol = sym.elemwise_add(chain, variable("known"));
    expect(symbol.inferShape({ known: [2, 3] }).args.data).toEqual([2, 3]);
    expect(symbol.inferDType({ data: "float64" }).outputs).toEqual(["float64"]);
    await saveCheckpoint(...paths, { symbol, params: {} });
    expect(JSON.parse(readFileSync(paths[0], "utf8")).nodes).toHaveLength(100_003);
  });
});

describe("a checkpoint", () => {
  const normed = sym.BatchNorm(
    sym.Convolution(variable("data", { dtype: "float32" }), {
      kernel: [2, 2],
      num_filter: 2,
      attrs: { lr_mult: "2" },
    }),
  );
  const symbol = buildSymbol(() => (sym.sum(normed) > 0 ? normed * 100 : -normed));
  const save = async () => {
    const params = initializeParams(symbol, { data: [1, 1, 3, 3] });
    await saveCheckpoint(...paths, { symbol, params });
    return params;
  };

  test("round-trips", async () => {
    const params = await save();
    const loaded = await loadCheckpoint(...paths);
    const inputs = { data: rand([1, 1, 3, 3]) };
    expect(loaded.symbol.bind(loaded.params).forward(inputs)[0].toArray()).toEqual(
      symbol.bind(params).forward(inputs)[0].toArray(),
    );
    expect(readFileSync(paths[1], "latin1")).toMatch(
      /arg:convolution\d+_weight[^]*aux:batchnorm\d+_moving_var/,
    );
    await expect(loadCheckpoint(paths[0], file([dense([1], 0, floats(1))]))).rejects.toEqual(
      refusal(/None of the parameters/),
    );
  });

  test("cut short or with a byte changed, each file loads or gets a clear error", async () => {
    await save();
    for (const [path, load] of [
      [paths[0], loadSymbol],
      [paths[1], loadParams],
    ]) {
      const whole = readFileSync(path);
      for (let at = 0; at < whole.length; at += 3) {
        await expect(load(whole.subarray(0, at))).rejects.toThrow(FormatError);
        await load(whole.with(at, whole[at] ^ (1 << (at % 8)))).catch((error) =>
          expect(error).toBeInstanceOf(FormatError),
        );
      }
    }
  });
});
