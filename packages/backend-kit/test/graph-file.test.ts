// The graph file, on random graphs and on damaged and lying files. It is tested here, where graphs can be run.
import { createHash } from "node:crypto";
import { FormatError, type Graph, type WeftError } from "@weft/core";
import {
  encodeGraphFile,
  printGraph,
  readGraphFile,
  type SavedGraph,
  type SavedTree,
  simplify,
  verify,
} from "@weft/graph/internal";
import { afterAll, expect, test, vi } from "vitest";
import { interpret } from "../src/index.ts";
import { randomTrial } from "../src/testing/index.ts";
import { Dice } from "../src/testing/random/dice.ts";

const SCALE = Number(process.env.WEFT_FUZZ ?? 1);
const log = vi.spyOn(console, "log").mockImplementation(() => undefined);
afterAll(() => log.mockRestore());

function savedOf(seed: number): SavedGraph {
  const { graph, inputs } = randomTrial(seed, { large: false });
  const children = graph.results.map((): SavedTree => ({ kind: "leaf", holds: "tensor" }));
  const keys = [undefined, NaN, -Infinity, null, "__proto__", true];
  return {
    graph,
    arguments: { kind: "map", keys, children: keys.map((value) => ({ kind: "static", value })) },
    result: { kind: "array", keys: [...children.keys()], children },
    weights: inputs,
    updates: [],
  };
}

const fileOf = async (seed: number) => Buffer.concat(await encodeGraphFile(savedOf(seed)));

function outcomeOf({ graph, weights }: SavedGraph) {
  try {
    return interpret(graph, weights);
  } catch (error) {
    return String(error);
  }
}

/** A file with another header and the right checksum for it, as a forger would make. */
function forged(file: Buffer, edit: (header: string) => string): Buffer {
  const end = 48 + file.readUInt32LE(12);
  const header = Buffer.from(edit(file.toString("utf8", 48, end)));
  const prefix = Buffer.from(file.subarray(0, 48));
  prefix.writeUInt32LE(header.length, 12);
  createHash("sha256").update(header).digest().copy(prefix, 16);
  return Buffer.concat([prefix, header, file.subarray(end)]);
}

test("random graphs come back the same", async () => {
  for (let seed = 0; seed < 100 * SCALE; seed++) {
    const [saved, loaded] = [savedOf(seed), await readGraphFile(await fileOf(seed))];
    const nodes = (graph: Graph) => printGraph(graph).replace(/ = (\w+)\(.*/g, " = $1");
    expect(nodes(loaded.graph)).toBe(nodes(saved.graph));
    expect([loaded.arguments, loaded.result]).toEqual([saved.arguments, saved.result]);
    expect(outcomeOf(loaded)).toEqual(outcomeOf(saved));
  }
});

test("every cut and every changed byte is noticed", async () => {
  const file = await fileOf(3);
  const stride = Math.ceil(file.length / 200);
  for (let at = 0; at < file.length; at += at < 50 ? 1 : stride) {
    await expect(readGraphFile(file.subarray(0, at))).rejects.toThrow("cut short");
    await expect(readGraphFile(file.map((byte, i) => (i === at ? byte ^ 4 : byte)))).rejects.toThrow(
      FormatError,
    );
  }
});

const region = (inner: string) => `{"params":[],"nodes":[${inner}],"results":[]}`;
const withNode = (node: string) => (header: string) => header.replace('"nodes":[', `"nodes":[${node},`);

test.each<[string, (header: string) => string]>([
  [
    "past the limit of 2147483647 bytes",
    (h) => h.replace(/"shape":\[[\d,]*\],"sha256"/, '"shape":[65536,65536],"sha256"'),
  ],
  ["cut short", (h) => h.replace(/"shape":\[[\d,]*\],"sha256"/, '"shape":[200000000],"sha256"')],
  ["not JSON", (h) => h.slice(1)],
  ['unknown field "handler"', withNode('{"op":"print","inputs":[],"template":[""],"handler":1}')],
  ["nodes[0].op should be one of", withNode('{"op":"constructor","inputs":[]}')],
  ["nodes[0].inputs[0] should be a whole number", withNode('{"op":"neg","inputs":[9999]}')],
  ["nodes[0] is not valid: add takes 2 inputs", withNode('{"op":"add","inputs":[0]}')],
  ["header.updates", (h) => h.replace('"updates":[]', '"updates":[999]')],
  ["its graph has", (h) => h.replace('"weights":[0,', '"weights":[')],
  [
    "nested more than 200",
    withNode(
      `${'{"op":"loop","trips":1,"inputs":[],"regions":[{"params":[],"nodes":['.repeat(5000)}${'],"results":[]}]}'.repeat(5000)}`,
    ),
  ],
  ["regions should be a list of 2", withNode(`{"op":"if","inputs":[0],"regions":[${region("")}]}`)],
])("a lying header is refused: %s", async (message, edit) => {
  await expect(readGraphFile(forged(await fileOf(3), edit))).rejects.toThrow(message);
});

test("other files, versions and tails are named", async () => {
  const file = await fileOf(3);
  await expect(readGraphFile(Buffer.from('{"nodes": []}'))).rejects.toThrow("not a Weft graph file");
  await expect(readGraphFile(Buffer.from(file).fill(9, 8, 9))).rejects.toThrow("version 9");
  await expect(readGraphFile(Buffer.from(file).fill(255, 12, 16))).rejects.toThrow("past the limit");
  await expect(readGraphFile(Buffer.concat([file, Buffer.of(10)]))).rejects.toThrow("1 bytes after");
});

test("a forged header is refused, or else is a valid graph", async () => {
  const dice = new Dice(1);
  const tokens = [
    "0",
    "1",
    "-1",
    "2",
    "7",
    "1e9",
    "0.5",
    "null",
    "[]",
    "{}",
    '"add"',
    '"loop"',
    '"bool"',
    "true",
    "[-1]",
  ];
  let refused = 0;
  for (let seed = 0; seed < 30 * SCALE; seed++) {
    const file = await fileOf(seed);
    for (let round = 0; round < 30; round++) {
      const lie = forged(file, (header) => {
        const { 0: old, index } = dice.pick([...header.matchAll(/(?<=[:[,])(-?\d+|"\w+"(?!:)|\[[\d,]*\])/g)]);
        return header.slice(0, index) + dice.pick(tokens) + header.slice(index + old.length);
      });
      const loaded = await readGraphFile(lie).catch((error: unknown) => error as WeftError);
      if (loaded instanceof Error) {
        expect(loaded).toBeInstanceOf(FormatError);
        refused++;
      } else verify(simplify(loaded.graph));
    }
  }
  expect(refused).toBeGreaterThan(500 * SCALE);
});
