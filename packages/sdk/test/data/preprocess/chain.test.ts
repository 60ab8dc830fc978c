import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FormatError } from "@weft/core";
import { lookup, registerTemporarily } from "@weft/registry";
import { preprocess, randn, registerKeyedOp, tensor, tokenizer } from "@weft/sdk";
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from "@zip.js/zip.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { noise } from "./pictures.ts";

/** With arrays for its tensors. */
const run = async (chain, example, place) =>
  JSON.parse(JSON.stringify(await preprocess(chain)(example, place)));

describe("examples", () => {
  test("numbers become tensors, whole ones exactly, and the rest stays", async () => {
    const given = {
      a: 3,
      b: [[0.5, 1]],
      c: 2 ** 40 + 1,
      d: true,
      e: "x",
      f: Uint8Array.of(1),
      g: { h: [[1], [2, 3]] },
    };
    const { a, b, c, d, e, f, g } = await preprocess("")(given);
    expect([a, b, c, d, g.h[1]].map(({ dtype }) => dtype)).toEqual([
      "int32",
      "float32",
      "float64",
      "bool",
      "int32",
    ]);
    expect([c.item(), e, f, given.a]).toEqual([2 ** 40 + 1, "x", given.f, 3]);
  });

  test("key, inkey and outkey", async () => {
    const example = { image: 255, x: 0 };
    expect(await run("value_range(key='x')", example)).toEqual({ image: 255, x: -1 });
    expect(await run("value_range(inkey='x')", example)).toEqual({ image: -1, x: 0 });
    expect(await run("value_range(outkey='y')", example)).toEqual({ ...example, y: 1 });
  });

  test("an op does not use up its input", async () => {
    const image = tensor([0, 255]);
    await preprocess("value_range|vgg_value_range(0, 2)")({ image });
    expect(image.toArray()).toEqual([0, 255]);
  });

  test("__proto__ is just a key", async () => {
    const result = await preprocess("copy('a', '__proto__')|flatten")({ a: { b: "c" } });
    expect(Object.keys(result)).toEqual(["a/b", "__proto__/b"]);
    await expect(run("copy('toString', 'x')", {})).rejects.toThrow(/has no "toString"/);
  });

  test.each([
    [
      "flatten(['a'])",
      { a: { b: [{ c: 1 }], t: ["x"] }, z: { y: 2 } },
      { "a/b/0/c": 1, "a/t": ["x"], z: { y: 2 } },
    ],
    ["drop('a', 'nope')", { a: 1, b: 2 }, { b: 2 }],
    [
      "setdefault('t', '')|setdefault('u', 'x')|setdefault('v', 0.5)",
      { t: [], v: [] },
      { t: [""], u: "x", v: [0.5] },
    ],
    ["concat(['a', 'b'], axis=0)", { a: [1], b: [2, 3] }, { a: [1, 2, 3], b: [2, 3] }],
    ["concat(['a', 'b', 'c'], 'a')|keep('a')", { a: ["x"], b: [], c: ["y"] }, { a: ["x", "y"] }],
    [
      "reshape((-1,), key='t')|pad_to_shape((3,), '-', 'before', key='t')",
      { t: "x" },
      { t: ["-", "-", "x"] },
    ],
    ["squeeze_last_dim(key='t')", { t: ["x"] }, { t: "x" }],
    ["lower", { text: ["ÉA", "B"] }, { text: ["Éa", "b"] }],
    ["lower(encoding='utf-8')", { text: "ÉA" }, { text: "éa" }],
    [
      "strfmt('{{{a/b}|{n} {v}}}')|keep('text')",
      {
        "a/b": "x",
        n: 0.1,
        v: [
          [1, 2],
          [3, 4],
        ],
      },
      { text: "{x|0.1 [[1 2]\n [3 4]]}" },
    ],
    ["strfmt('a {t}', 't')", { t: ["x", "y"] }, { t: ["a x", "a y"] }],
    ["lookup(['cat', 'dog'], key='t')", { t: ["dog", "cow"] }, { t: [1, -1] }],
    ["lookup({'cat': 7}, key='t')", { t: "cat" }, { t: 7 }],
  ])("%s", async (chain, example, wanted) => {
    expect(await run(chain, example)).toEqual(wanted);
  });
});

describe("mistakes", () => {
  test.each([
    ["resise(3)", /Did you mean "resize"/],
    ["resize(3, antialis=True)", /Did you mean "antialias"/],
    ["resize(3, 'bilinear', False, 'image')", /at most 3 positional/],
    ["resize(2.5)", /^resize: size cannot be/],
    ["resize(3, 'cubic')", /one of "nearest"/],
    ["value_range(in_max=0)", /divide by 0/],
    ["inception_crop(area_min=0)", /0 < area_min/],
    ["strfmt('{a:3}')", /no format/],
    ["strfmt('{a')", /cannot have "{"/],
    ["tokenize(4, 'yes', inkey='t')", /no tokenizer "c4_en".*model="bytes"/s],
    ["tokenize(4, 'yes', 'bytes')", /inkey cannot be null/],
    ["choice", /key or inkey/],
  ])("%s fails when it is built", (chain, message) => {
    expect(() => preprocess(chain)).toThrow(message);
  });

  test("a failure names the example, the op and the fix", async () => {
    const failing = run("keep('x')|flip_lr", { x: 1 }, { name: "row 7" });
    await expect(failing).rejects.toThrow(/^row 7: flip_lr: the example has no "image".*Its keys are "x"/s);
    await expect(run("resize(2)", { image: Uint8Array.of(1) })).rejects.toThrow(/Put decode before/);
    await expect(run("vgg_value_range", { image: [1, 2] })).rejects.toThrow(
      /3 numbers for the channels of \[2\]/,
    );
    await expect(preprocess("")(Uint8Array.of(1))).rejects.toThrow(/not a plain object/);
    expect(() => preprocess("", { sead: 1 })).toThrow(/sead/);
  });
});

describe("lookup in a file", () => {
  function file(text, name = "table.txt") {
    const folder = mkdtempSync(join(tmpdir(), "weft-lookup-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, name), text);
    return JSON.stringify(join(folder, name));
  }

  test("by line, or by pair, with a BOM and CRLF", async () => {
    expect(await run(`lookup(${file("\ufeffa\r\nb\r\n")}, key='t')`, { t: ["a", "b", ""] })).toEqual({
      t: [0, 1, -1],
    });
    expect(await run(`lookup(${file("a,b,5\n\nc, -2")}, sep=',', key='t')`, { t: ["a,b", "c"] })).toEqual({
      t: [5, -2],
    });
  });

  test("by position in an .npz file's array of strings", async () => {
    const header = "{'descr': '|S2', 'fortran_order': False, 'shape': (2,), }\n";
    const npy = Buffer.from(`\x93NUMPY\x01\0${String.fromCharCode(header.length)}\0${header}abc\0`, "latin1");
    const archive = new ZipWriter(new Uint8ArrayWriter(), { level: 0 });
    await archive.add("names.npy", new Uint8ArrayReader(Uint8Array.from(npy)));
    const path = file(await archive.close(), "table.npz");
    expect(await run(`lookup(${path}, 'names', key='t')`, { t: ["c", "ab"] })).toEqual({ t: [1, 0] });
  });

  test("a bad table is not blamed on the example", async () => {
    const error = await run(`lookup(${file("a,1\nb,x")}, sep=',', key='t')`, { t: "a" }).catch(
      (thrown) => thrown,
    );
    expect(error.message).toMatch(/line 2 of .*table.txt/);
    expect(error).not.toBeInstanceOf(FormatError);
    await expect(run(`lookup(${file("a\na")}, key='t')`, { t: "a" })).rejects.toThrow(/both 0 and 1/);
    await expect(run(`lookup(${file("")}, key='t')`, { t: "a" })).rejects.toThrow(/is empty/);
  });
});

describe("randomness", () => {
  const CHAIN = "random_crop(4)|flip_lr|choice(3, key='list')";
  const example = () => ({ image: noise(30, 30), list: [...Array(30).keys()] });
  const show = (result) => JSON.stringify(result);

  test("depends on the example's place, and not on order or overlap", async () => {
    const places = [0, 1, 2, 3, 4, 5].map((seed) => ({ seed: seed * 2 ** 32 }));
    const chain = preprocess(CHAIN);
    const together = (await Promise.all(places.map((place) => chain(example(), place)))).map(show);
    for (const at of [4, 0, 5])
      expect(show(await preprocess(CHAIN)(example(), places[at]))).toBe(together[at]);
    expect(new Set(together).size).toBe(6);
  });

  test("changes with the chain's seed, the index, the epoch and each uncounted call", async () => {
    const chain = preprocess(CHAIN);
    const results = [
      chain(example()),
      chain(example()),
      chain(example(), 9),
      chain(example(), { index: 9, epoch: 1 }),
    ];
    results.push(preprocess(CHAIN, { seed: 1 })(example(), 9));
    expect(new Set((await Promise.all(results)).map(show)).size).toBe(5);
  });

  test("choice picks the same entries of each list, in their order", async () => {
    const counts = new Set();
    for (let seed = 0; seed < 30; seed++) {
      const lists = { a: [0, 1, 2, 3], b: ["0", "1", "2", "3"] };
      const { a_, b_ } = await run("choice((1, 3), inkey=['a', 'b'], outkey='{key}_')", lists, { seed });
      expect(b_).toEqual([...new Set(a_)].sort().map(String));
      counts.add(a_.length);
    }
    expect([...counts].sort()).toEqual([1, 2, 3]);
    expect(await run("choice(5, 'a', True)", { a: [1, 2] })).toEqual({ a: [1, 2] });
    await expect(run("choice(5, 'a')", { a: [1, 2] })).rejects.toThrow(/too few.*fewer_ok/s);
    await expect(run("choice(key=['a', 'b'])", { a: [1], b: [1, 2] })).rejects.toThrow(/differ in length/);
  });

  test.each([
    ["epochs", (epoch) => ({ index: 3, epoch })],
    ["visits to an _id", () => undefined],
  ])("choice_no_replacement goes through all entries before any repeats, by %s", async (_, placeOf) => {
    const [chain, picks] = [preprocess("choice_no_replacement('t')"), []];
    for (let turn = 0; turn < 14; turn++)
      picks.push((await chain({ _id: 7, t: [..."abcdefg"] }, placeOf(turn))).t);
    const rounds = [picks.slice(0, 7), picks.slice(7)];
    expect(rounds.map((round) => round.toSorted().join(""))).toEqual(["abcdefg", "abcdefg"]);
    expect(rounds[0]).not.toEqual(rounds[1]);
  });
});

describe("tokens", () => {
  test.each([
    ["3, 'none'", { a: [3, 0, 0], aa: [3, 3, 0], aaaa: [3, 3, 3] }],
    ["3, 'yes'", { A: [3, 1, 0], aa: [3, 3, 1], aaa: [3, 3, 3] }],
    ["3, 'sticky', pad_value='</s>'", { a: [3, 1, 1], aaa: [3, 3, 1], aaaaa: [3, 3, 1] }],
    ["3, 'sticky', add_bos=True, pad_value=-1", { "": [2, 1, -1], aa: [2, 3, 1] }],
  ])("tokenize(%s)", async (args, cases) => {
    for (const [text, labels] of Object.entries(cases))
      expect(await run(`tokenize(${args}, model="chars('a')", inkey='text')`, { text })).toEqual({
        text,
        labels,
      });
  });

  test("a list of texts is sampled, or kept", async () => {
    const chain = (samples) => `tokenize(2, 'none', 'bytes', sample_if_multi=${samples}, key='t')`;
    expect(await run(chain(false), { t: ["a", "é"] })).toEqual({
      t: [
        [100, 0],
        [0xc3 + 3, 0xa9 + 3],
      ],
    });
    expect(await run(chain(true), { t: ["a", "a"] })).toEqual({ t: [100, 0] });
    expect(await run(chain(true), { t: [] })).toEqual({ t: [0, 0] });
  });

  test.each(["bytes", "chars", "chars('\ufeff aé😀')"])("%s reads back what it wrote", (name) => {
    const model = tokenizer(name);
    const tokens = model.encode("\ufeffé 😀a");
    expect(model.decode(tensor([2, ...tokens, 0, 1, 5]).dataSync())).toBe("\ufeffé 😀a");
    expect(() => model.decode([model.vocabSize])).toThrow(/not among/);
  });

  test("a character outside the alphabet needs a stand-in", () => {
    expect(() => tokenizer("chars('ab')").encode("c")).toThrow(/"c" is not in the alphabet/);
    expect(tokenizer("chars(unknown='?')", { alphabet: "abba" }).encode("bc")).toEqual([4, 5]);
  });
});

describe("users' ops", () => {
  test("a keyed op gets tensors, the keys' convention and draws of its own", async () => {
    registerKeyedOp(
      "test_jitter",
      { params: "scale=1, **rest" },
      ({ scale }) =>
        (x, { key }) =>
          x.add(randn(x.shape, { key }).mul(scale)),
    );
    const chain =
      "central_crop(1)|test_jitter(outkey='a')|test_jitter(outkey='b')|test_jitter(0, key='image')";
    const result = await run(chain, { image: [[[5]]] }, { seed: 1 });
    expect(new Set([result.a, result.b, result.image].flat(3)).size).toBe(3);
    expect(result.image).toEqual([[[5]]]);
    expect(await run(chain, { image: [[[5]]] }, { seed: 1 })).toEqual(result);
  });

  test("an op on the whole example may be temporary, asynchronous, and built on another", async () => {
    const thumbnail = () => async (example, context) => {
      example.count = 2;
      return lookup("preprocess_ops.resize(1)")()(example, context);
    };
    const entries = {
      "preprocess_ops.thumbnail": thumbnail,
      "preprocess_ops.forgetful": () => () => undefined,
    };
    await registerTemporarily(entries, async () => {
      const given = { image: [[[1.5], [2.5]]] };
      expect(await run("thumbnail", given)).toEqual({ image: [[[2]]], count: 2 });
      expect(given).not.toHaveProperty("count");
      await expect(run("forgetful", {})).rejects.toThrow(/^forgetful: the op returned undefined/);
    });
  });
});
