// The transformations' results are checked elsewhere, against an interpreter. These tests are about their cost.
import {
  DYNAMIC,
  formatType,
  type Graph,
  type Node,
  type Region,
  sizeOf,
  type TensorType,
  type Value,
} from "@weft/core";
import { expect, test } from "vitest";
import {
  batch,
  type Builder,
  buildGraph,
  forEachNode,
  forwardMode,
  printGraph,
  reverseMode,
  typesOf,
  verify,
} from "../src/internal.ts";

const f = (...shape: number[]): TensorType => ({ dtype: "float32", shape });
const INDEX: TensorType = { dtype: "int32", shape: [] };
const BOOL: TensorType = { dtype: "bool", shape: [] };
const matmul = { op: "matmul", transposeA: false, transposeB: false } as const;
const gather = { op: "gather", axis: 0, batchDims: 0 } as const;

function gradientOf(graph: Graph, ...params: number[]): Graph {
  const gradient = reverseMode(graph, { params, results: [0] });
  verify(gradient);
  return gradient;
}

function nodesOf(region: Region, ...ops: string[]): Node[] {
  const found: Node[] = [];
  forEachNode(region, (node) => void (ops.includes(node.op) && found.push(node)));
  return found;
}

const typesMade = (nodes: readonly Node[]) =>
  nodes.flatMap(({ outputs }) => typesOf(outputs).map(formatType));

function repeat(
  builder: Builder,
  trips: number,
  initial: Value,
  step: (state: Value, at: Value) => Value,
): readonly Value[] {
  const body = builder.region([INDEX, initial.type], ([at, state]) => [
    builder.emit({ op: "lt" }, [at, builder.scalar(9, "int32")]),
    step(state, at),
  ]);
  return builder.emitAll({ op: "loop", trips, regions: [body] }, [builder.scalar(true, "bool"), initial]);
}

test("a matmul's gradient is one matmul for each operand that needs one", () => {
  const graph = buildGraph("f", [f(2, 3), f(3, 4)], (builder, params) => [builder.emit(matmul, params)]);
  expect(gradientOf(graph, 1).nodes).toMatchObject([matmul, { op: "matmul", transposeA: true }]);
  expect(gradientOf(graph, 0, 1).nodes).toHaveLength(3);
});

test.each([
  [f(50, 1, 30), f(1, 30, 40)],
  [f(1, 40, 30), f(50, 30, 1)],
])("the gradient of a matmul with a shared operand never holds M × N × K elements", (a, b) => {
  const graph = buildGraph("f", [a, b], (builder, params) => [builder.emit(matmul, params)]);
  const sizes = gradientOf(graph, 0, 1).nodes.map(({ outputs }) => sizeOf(outputs[0].type.shape));
  expect(Math.max(...sizes)).toBe(50 * 40);
});

test("the gradient of a split is one concat", () => {
  const graph = buildGraph("f", [f(2, 12)], (builder, [x]) => {
    const parts = [8, 0, 4].map((start) =>
      builder.emit({ op: "slice", start: [0, start], step: [1, 1], shape: [2, 4] }, [x]),
    );
    return [parts.reduce((a, b) => builder.emit({ op: "mul" }, [a, b]))];
  });
  expect(nodesOf(gradientOf(graph, 0), "pad", "add", "concat")).toMatchObject([{ op: "concat" }]);
});

test("a rectifier's gradient needs only its result", () => {
  const graph = buildGraph("f", [f(8)], (builder, [x]) => {
    const zero = builder.scalar(0, "float32");
    return [builder.emit({ op: "select" }, [builder.emit({ op: "le" }, [x, zero]), zero, x])];
  });
  const used = gradientOf(graph, 0)
    .nodes.slice(graph.nodes.length)
    .flatMap(({ inputs }) => inputs);
  expect(used).toContain(graph.results[0]);
  expect(used).not.toContain(graph.params[0]);
});

test.each([10, DYNAMIC])(
  "a recurrent cell of %d steps tapes little, and its weight's gradient is one matmul",
  (trips) => {
    const graph = buildGraph("f", [f(8, 8), f(10, 4, 8), f(4, 8)], (builder, [w, xs, start]) =>
      repeat(builder, trips, start, (h, at) => {
        const mixed = builder.emit(matmul, [h, builder.emit({ op: "transpose", perm: [1, 0] }, [w])]);
        const gate = builder.emit({ op: "add" }, [
          builder.emit({ op: "tanh" }, [mixed]),
          builder.scalar(1, "float32"),
        ]);
        const x = builder.emit(gather, [xs, at]);
        return builder.emit({ op: "mul" }, [builder.emit({ op: "mul" }, [gate, x]), gate]);
      }),
    );
    const gradient = gradientOf(graph, 0, 1);
    const [forward, backward] = nodesOf(gradient, "loop");
    const rows = trips === DYNAMIC ? "?" : trips;
    // The state and the tanh. The input's row and the sum are worked out again.
    expect(typesMade([forward]).filter((type) => type.startsWith(`float32[${rows}, `))).toHaveLength(2);
    const inside = (...ops: string[]) => typesMade(nodesOf({ ...gradient, nodes: [backward] }, ...ops));
    expect(inside("matmul")).toEqual(["float32[4, 8]"]);
    expect(inside("scatter", "add", "broadcast").filter((type) => type === "float32[10, 4, 8]")).toHaveLength(
      1,
    );
    expect(typesMade(gradient.nodes.filter(({ op }) => op === "matmul"))).toEqual(["float32[8, 8]"]);
  },
);

test("a look-up in a branch in a loop adds to its table's gradient in place", () => {
  const graph = buildGraph("f", [f(100, 10), f(), BOOL], (builder, [table, start, test]) =>
    repeat(builder, DYNAMIC, start, (sum, at) => {
      const adding = builder.region([], () => {
        const flat = builder.emit({ op: "reshape", shape: [1000] }, [table]);
        return [builder.emit({ op: "add" }, [sum, builder.emit(gather, [flat, at])])];
      });
      return builder.emitAll({ op: "if", regions: [adding, builder.region([], () => [sum])] }, [test])[0];
    }),
  );
  const gradient = gradientOf(graph, 0);
  const large: string[] = [];
  forEachNode({ ...gradient, nodes: nodesOf(gradient, "loop") }, ({ op, outputs }) => {
    if (outputs.some(({ type }) => sizeOf(type.shape) === 1000)) large.push(op);
  });
  expect(large).toEqual(["loop", "if", "scatter"]);
});

test("of a growing list, only the length is taped", () => {
  const graph = buildGraph("f", [f(1, 5)], (builder, [x]) => {
    const empty = builder.emit({ op: "resize" }, [x, builder.scalar(0, "int32")]);
    const [list] = repeat(builder, DYNAMIC, empty, (items) =>
      builder.emit({ op: "concat", axis: 0 }, [items, x]),
    );
    return [builder.emit({ op: "reduce", reducer: "sum", axes: [0, 1] }, [list])];
  });
  expect(typesMade(nodesOf(gradientOf(graph, 0), "loop").slice(0, 1))).toEqual([
    "float32[?, 5]",
    "int32[]",
    "int32[?]",
  ]);
});

test("examples that share a weight make one matmul, and no loop", () => {
  const graph = buildGraph("f", [f(4, 3), f(3, 1)], (builder, params) => [builder.emit(matmul, params)]);
  expect(typesMade(nodesOf(batch(graph, { size: 50, params: [1] }).region, "matmul", "loop"))).toEqual([
    "float32[50, 4]",
  ]);
});

test("a chain of 100,000 nodes, in a loop too, overflows no stack", () => {
  const graph = buildGraph("f", [f()], (builder, [x]) =>
    repeat(builder, 2, x, (start) => {
      let y = start;
      for (let link = 0; link < 100_000; link++)
        y = builder.emit({ op: link % 1000 === 0 ? "sin" : "neg" }, [y]);
      return y;
    }),
  );
  const results = [
    gradientOf(graph, 0),
    forwardMode(graph, { params: [0], results: [0] }),
    batch(graph, { size: 2, params: [0] }).region,
  ];
  expect(results.map((result) => nodesOf(result, "sin").length)).toEqual([100, 100, 100]);
  expect(printGraph(graph).split("\n").length).toBeGreaterThan(100_000);
});
