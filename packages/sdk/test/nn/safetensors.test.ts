import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FormatError } from "@weft/core";
import { loadTensors, saveTensors, tensor, type Tensor, useBackend } from "@weft/sdk";
import { beforeEach, expect, test } from "vitest";
import { fileOf, temporaryFolder } from "./files.ts";
import { valuesOf } from "./numbers.ts";

const recordedFile = (name: string) => new URL(`recorded/${name}.safetensors`, import.meta.url);

const contentsOf = (tensors: Map<string, Tensor>) =>
  Object.fromEntries([...tensors].map(([name, x]) => [name, [x.dtype, x.shape, valuesOf(x)]]));

beforeEach(() => useBackend("reference"));

test("reads each of Weft's dtypes as the Python package wrote it, and writes the same bytes", async () => {
  const { tensors, metadata } = await loadTensors(recordedFile("own-types"));
  expect(metadata).toEqual({ note: "from Python" });
  expect(contentsOf(tensors)).toEqual({
    double: ["float64", [2], [0.1, -1e300]],
    empty: ["float32", [0, 3], []],
    matrix: ["float32", [2, 2], [1.5, -0, Infinity, NaN]],
    unsigned: ["uint32", [1], [4294967295]],
    scalar: ["int32", [], [-7]],
    "bytes é": ["uint8", [3], [0, 255, 3]],
    flags: ["bool", [2], [1, 0]],
  });
  const path = join(temporaryFolder(), "again.safetensors");
  await saveTensors(path, tensors, { metadata });
  expect(readFileSync(path)).toEqual(readFileSync(recordedFile("own-types")));
});

test("converts the types that Weft lacks", async () => {
  expect(contentsOf((await loadTensors(recordedFile("converted-types"))).tensors)).toEqual({
    half: ["float32", [8], [1, -2.5, 65504, 2 ** -14, 2 ** -24, -0, -Infinity, NaN]],
    brain: ["float32", [5], [1, -3.140625, 2 ** 127, 2 ** -133, NaN]],
    long: ["int32", [1, 3], [-(2 ** 31), 2 ** 31 - 1, 0]],
    short: ["int32", [2], [-32768, 5]],
    tiny: ["int32", [1], [-128]],
  });
});

test("any text is just a name", async () => {
  const names = ["__proto__", "constructor", "", 'a"\n\\b', "7", '\\"' + "[".repeat(200)];
  const path = join(temporaryFolder(), "names.safetensors");
  await saveTensors(path, new Map(names.map((name, at) => [name, tensor(at)])));
  const { tensors } = await loadTensors(path);
  expect(names.map((name) => tensors.get(name)?.item())).toEqual([0, 1, 2, 3, 4, 5]);
});

test("every truncation of a file is refused", async () => {
  const whole = readFileSync(recordedFile("own-types"));
  for (let length = 0; length < whole.length; length++) {
    await expect(loadTensors(whole.subarray(0, length))).rejects.toThrow(/cut short|has only/);
  }
});

test("a changed byte gives tensors or a FormatError, and nothing else", async () => {
  const whole = readFileSync(recordedFile("own-types"));
  let refusals = 0;
  for (let at = 0; at < whole.length; at++) {
    for (const byte of [0xff, 0x39]) {
      await loadTensors(Uint8Array.from(whole).fill(byte, at, at + 1)).catch((error) => {
        expect(error).toBeInstanceOf(FormatError);
        refusals++;
      });
    }
  }
  expect(refusals).toBeGreaterThan(whole.length);
});

const entry = (dtype: unknown, shape: unknown, ...offsets: unknown[]) => ({
  dtype,
  shape,
  data_offsets: offsets,
});
const FOUR = new Uint8Array(4);

// prettier-ignore
test.each<[string, Uint8Array, string]>([
  ["a huge header", Buffer.alloc(16, 0x7f), "claims a header of 9187201950435737471 bytes"],
  ["a Git LFS pointer", Buffer.from("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"],
  ["a PyTorch file", Buffer.from("PK\x03\x04\0\0\x08\x08"), "zip archive"],
  ["an error page", Buffer.from("\n<!DOCTYPE html>"), "a web page"],
  ["no JSON", fileOf("{oops"), "not JSON"],
  ["deep JSON", fileOf("[".repeat(200_000) + "]".repeat(200_000)), "nested too deep"],
  ["an array", fileOf([]), "not a JSON object"],
  ["metadata that is no text", fileOf({ __metadata__: { a: 1 } }), "not a table of strings"],
  ["a null entry", fileOf({ a: null }), '"a" has no dtype'],
  ["a negative size", fileOf({ a: entry("F32", [-1, -1], 0, 4) }, FOUR), "not a list of sizes"],
  ["reversed offsets", fileOf({ a: entry("F32", [1], 4, 0) }, FOUR), "not a start and an end"],
  ["a shape past its bytes", fileOf({ a: entry("F32", [1e9], 0, 4) }, FOUR), "but is given 4 bytes"],
  ["bytes past the file", fileOf({ a: entry("F32", [1e9], 0, 4e9) }, FOUR), "cut short"],
  ["a vast empty tensor", fileOf({ a: entry("F32", [0, 1e15], 0, 0) }), "the limit is 2147483647 elements"],
  ["too many axes", fileOf({ a: entry("F32", Array(33).fill(1), 0, 4) }, FOUR), "33 axes"],
  ["an overlap", fileOf({ a: entry("F32", [1], 0, 4), b: entry("F32", [1], 0, 4) }, FOUR), "overlaps"],
  ["a gap", fileOf({ a: entry("U8", [2], 2, 4) }, FOUR), 'a gap before "a"'],
  ["trailing bytes", fileOf({ a: entry("U8", [1], 0, 1) }, FOUR), "3 bytes after"],
  ["an unknown type", fileOf({ a: entry("F8_E4M3", [4], 0, 4) }, FOUR), 'the type "F8_E4M3"'],
  ["a bool of 2", fileOf({ a: entry("BOOL", [2], 0, 2) }, Uint8Array.of(1, 2)), "is 2, which bool cannot hold"],
  ["a wide I64", fileOf({ a: entry("I64", [2], 0, 16) }, BigInt64Array.of(0n, 2n ** 31n)),
    'element 1 of "a" is 2147483648, which int32 cannot hold'],
])("refuses %s", async (_, bytes, message) => {
  await expect(loadTensors(bytes)).rejects.toThrow(message);
});

test("a large file that lies is refused from its header, with its path and the caller's line", async () => {
  const path = join(temporaryFolder(), "large.safetensors");
  writeFileSync(path, fileOf({ a: entry("F64", [2e9], 0, 16e9) }));
  truncateSync(path, 2 ** 30);
  const before = process.memoryUsage().arrayBuffers;
  await expect(loadTensors(path)).rejects.toThrow(
    /large.safetensors: it is cut short.*\n {2}at .*safetensors.test.ts/,
  );
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(2 ** 24);
});
