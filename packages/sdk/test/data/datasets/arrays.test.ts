// The recorded files are NumPy's own: see recorded/record_numpy.py.
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { idxRows, loadIdx, loadNpy, loadNpz, npyRows } from "@weft/sdk";
import { expect, test } from "vitest";

const recorded = (name: string) => new URL(`recorded/${name}`, import.meta.url);
const COUNTS = Array.from({ length: 24 }, (_, at) => at);

test("every number type, in both byte orders and both layouts, reads as in NumPy", async () => {
  const facts: Record<string, [number[], string]> = JSON.parse(
    readFileSync(recorded("numbers.json"), "utf8"),
  );
  const arrays = await loadNpz(recorded("numbers.npz"));
  expect(Object.keys(arrays)).toEqual(Object.keys(facts));
  for (const [name, [shape, text]] of Object.entries(facts)) {
    const values = text === "" ? [] : text.split(" ").map((word) => Number(word.replace("inf", "Infinity")));
    expect([arrays[name].shape, [...arrays[name].dataSync()]], name).toEqual([shape, values]);
  }
  expect(["bool", "u1", "i8", "f2", "f8"].map((name) => arrays[name].dtype)).toEqual([
    "bool",
    "uint8",
    "int32",
    "float32",
    "float64",
  ]);
});

test.each(["rows.npy", "fortran-3.npy"])("%s reads whole and by rows, gzipped too", async (name) => {
  for (const from of [recorded(name), gzipSync(readFileSync(recorded(name)))]) {
    const [whole, rows] = [await loadNpy(from), await npyRows(from)];
    expect([whole.shape, [...whole.dataSync()], rows.length]).toEqual([[2, 3, 4], COUNTS, 2]);
    expect((await rows.toArray()).map((row) => row.toArray())).toEqual(whole.toArray());
  }
});

test("what a tensor cannot hold is refused by name, or read on request", async () => {
  const load = (name: string, options = {}) => loadNpz(recorded("others.npz"), { only: [name], ...options });
  await expect(load("wide")).rejects.toThrow(/"wide" in .*element 1 is 2147483648, which does not fit int32/);
  expect((await load("wide", { dtype: "float64" })).wide.toArray()).toEqual([1, 2 ** 31]);
  expect(await load("words", { strings: true })).toEqual({ words: ["a", "größe", "🧵"] });
  expect(await load("bytes", { strings: true })).toEqual({ bytes: ["ab", "c"] });
  const refusals = {
    complex: '"<c16"',
    pickled: "pickled",
    records: "records",
    words: "strings",
    lost: 'no array "lost"',
  };
  for (const [name, message] of Object.entries(refusals)) await expect(load(name)).rejects.toThrow(message);
});

function idx(code: number, shape: number[], data: Iterable<number>) {
  const header = Buffer.alloc(4 + 4 * shape.length);
  header.set([code, shape.length], 2);
  shape.forEach((size, axis) => header.writeUInt32BE(size, 4 + 4 * axis));
  return Buffer.concat([header, Uint8Array.from(data)]);
}

test("IDX is big-endian, and may be gzipped", async () => {
  const file = idx(0x0b, [2, 2], [0, 1, 1, 0, 255, 255, 128, 0]);
  for (const from of [file, gzipSync(file)]) {
    expect((await loadIdx(from)).toArray()).toEqual([
      [1, 256],
      [-1, -32768],
    ]);
    expect((await (await idxRows(from)).skip(1).toArray())[0].toArray()).toEqual([-1, -32768]);
  }
  expect((await loadIdx(idx(0x0d, [1], [0x3f, 0xc0, 0, 0]))).toArray()).toEqual([1.5]);
});

const bomb = (shape: number[]) => gzipSync(Buffer.concat([idx(8, shape, []), Buffer.alloc(2 ** 23)]));

/** An archive whose directory gives its first array another size. */
function claiming(size: number) {
  const archive = readFileSync(recorded("numbers.npz"));
  archive.writeUInt32LE(size, archive.indexOf("PK\x01\x02") + 24);
  return archive;
}

test.each([
  ["a lying header", () => loadIdx(idx(8, [2 ** 30, 2 ** 30], [1])), "but it has 13"],
  ["a lying gzipped header", () => loadIdx(gzipSync(idx(8, [2 ** 30], [1]))), "needs 1073741832 bytes"],
  ["a gzip bomb past the limit", () => loadIdx(bomb([2 ** 23]), { maxBytes: 1000 }), "the limit is 1000"],
  ["a gzip bomb behind a small header", () => loadIdx(bomb([4])), "goes on past"],
  ["a cut gzip file", () => loadIdx(bomb([2 ** 20]).subarray(0, 1030)), /damaged|goes on past/],
  ["another format", () => loadIdx(recorded("rows.npy")), "not an IDX file"],
  ["an archive for an array", () => loadNpy(recorded("numbers.npz")), "loadNpz"],
  ["an array for an archive", () => loadNpz(recorded("rows.npy")), "not a sound NPZ"],
  [
    "a huge NPY header",
    () => loadNpy(Buffer.from("\x93NUMPY\x02\0\xff\xff\xff\xff", "latin1")),
    "limit is 10000",
  ],
  ["an archive past the limit", () => loadNpz(recorded("numbers.npz"), { maxBytes: 1000 }), "inflates to"],
  ["an archive that claims too much", () => loadNpz(claiming(2 ** 30)), "more than it can hold"],
  ["an archive that claims too little", () => loadNpz(claiming(130)), "not a sound NPZ"],
  ["a missing file", () => loadNpy("no-such.npy"), "Cannot read no-such.npy"],
])("%s is refused", async (_, load, message) => {
  await expect(load()).rejects.toThrow(message);
});

test("a changed byte in an archive is noticed", async () => {
  const archive = readFileSync(recorded("others.npz"));
  archive[archive.indexOf("\x93NUMPY", 0, "latin1") + 128] ^= 2;
  await expect(loadNpz(archive, { only: ["wide"], dtype: "float64" })).rejects.toThrow("not a sound NPZ");
});

test.each([1, 4, 5])("so is one in an array's name, %i from its end", async (back) => {
  const archive = readFileSync(recorded("numbers.npz"));
  archive[archive.lastIndexOf(".npy") + 4 - back] ^= 64;
  await expect(loadNpz(archive)).rejects.toThrow("not a sound NPZ");
});
