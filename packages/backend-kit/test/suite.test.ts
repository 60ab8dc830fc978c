// The suite itself: it passes what is right, however that rounds, and catches what is wrong. Since the compiled mode
// compares a simplified graph with its original, this proves `simplify` too. WEFT_FUZZ multiplies the counts.
import { type Graph, type HostArray, type Node, UNARY_OPS, BINARY_OPS } from "@weft/core";
import { forEachNode, verify } from "@weft/graph";
import { describe, expect, test } from "vitest";
import { ReferenceBackend } from "../src/index.ts";
import { Interpreter } from "../src/reference/interpreter.ts";
import type { PureNode } from "../src/reference/lengths.ts";
import { copyOf } from "../src/reference/walk.ts";
import { checkTrial, randomTrial, runConformance, testBackend } from "../src/testing/index.ts";

const SCALE = Number(process.env.WEFT_FUZZ ?? 1);

/** The reference backend, with a say in each result. */
function altered(change: (node: PureNode, result: HostArray, inputs: readonly HostArray[]) => void) {
  class Altering extends Interpreter {
    protected override compute(node: PureNode, inputs: readonly HostArray[]) {
      const result = super.compute(node, inputs);
      change(node, result, inputs);
      return result;
    }
  }
  const compile = (graph: Graph) => ({
    run: (inputs: HostArray[]) => new Altering().run(graph, inputs).map(copyOf),
  });
  return Object.assign(new ReferenceBackend(), { compile });
}

async function countJudged(backend: ReferenceBackend, first: number, count: number) {
  let judged = 0;
  for (let seed = first; seed < first + count; seed++) {
    judged += Number(await checkTrial(backend, randomTrial(seed, { large: false })));
  }
  return judged;
}

describe("the reference backend", () => testBackend(() => new ReferenceBackend(), { test, graphs: 8 }));

test("simplified random graphs do what their originals do", async () => {
  expect(await countJudged(new ReferenceBackend(), 100, 800 * SCALE)).toBeGreaterThan(770 * SCALE);
});

test("random graphs are valid, and use every primitive", () => {
  const seen = new Set<Node["op"]>();
  for (let seed = 0; seed < 300; seed++) {
    const { graph } = randomTrial(seed, { large: false });
    verify(graph);
    forEachNode(graph, ({ op }) => seen.add(op));
  }
  expect([...seen]).toEqual(expect.arrayContaining([...UNARY_OPS, ...BINARY_OPS]));
  expect(seen.size).toBe(58);
});

test("a backend that rounds otherwise raises no false alarm", async () => {
  const sloppy = altered((node, { dtype, data }, [x]) => {
    const epsilon = dtype === "float32" ? 2 ** -23 : 2 ** -52;
    if (["exp", "log", "sin", "tanh", "erf", "pow"].includes(node.op) && dtype.startsWith("float")) {
      data.forEach((value, i) => (data[i] = value * (1 + (i % 2 ? 3 : -3) * epsilon)));
    } else if (node.op === "reduce" && node.reducer === "sum" && data.length === 1) {
      data[0] = 0;
      for (const value of x.data.toReversed()) data[0] += value;
    }
  });
  expect(await countJudged(sloppy, 0, 300 * SCALE)).toBeGreaterThan(270 * SCALE);
});

test.each<[string, Parameters<typeof altered>[0]]>([
  ["matmul", ({ op }, { data }) => op === "matmul" && data.length > 16 && data.fill(0, -1)],
  ["exp", ({ op }, { data }) => op === "exp" && (data[0] *= 1.00001)],
  ["neg", ({ op }, { data }) => op === "neg" && data.forEach((value, i) => (data[i] = value + 0))],
  ["convInput", ({ op }, { data }) => op === "convInput" && data.reverse()],
])("a bug in %s is caught, and shown in a small graph", async (op, bug) => {
  const error = await countJudged(altered(bug), 0, 500).then(String, String);
  const [shown] = error.split("The backend gets it simplified");
  expect(shown).toContain(` = ${op}(`);
  expect(shown.match(/ = \w+\(/g)?.length).toBeLessThan(5);
});

test("a result that shares its input's storage is caught", async () => {
  const compile = (graph: Graph) => ({ run: (inputs: HostArray[]) => new Interpreter().run(graph, inputs) });
  await expect(countJudged(Object.assign(new ReferenceBackend(), { compile }), 0, 50)).rejects.toThrow(
    "shares its storage",
  );
});

test.each<[string, object]>([
  ["only", { only: /no such case/ }],
  ["modes", { modes: [] }],
  ["modes", { modes: ["jit"] }],
  ["graphs", { graphs: NaN }],
  ["seed", { seed: -1 }],
])("options that would lose cases are refused: %s in %o", async (name, options) => {
  await expect(runConformance(() => new ReferenceBackend(), options)).rejects.toThrow(`run with ${name}: `);
});
