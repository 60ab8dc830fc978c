import {
  cursor,
  DTypeError,
  DYNAMIC,
  formatType,
  type Graph,
  GraphError,
  type Operation,
  ShapeError,
  type TensorType,
} from "@weft/core/internal";
import { describe, expect, test } from "vitest";
import {
  Builder,
  buildGraph,
  canFault,
  freeValues,
  hasEffects,
  inferTypes,
  printGraph,
  verify,
} from "../src/internal.ts";

const N = DYNAMIC;
const f = (...shape: number[]): TensorType => ({ dtype: "float32", shape });
const i = (...shape: number[]): TensorType => ({ dtype: "int32", shape });
const BOOL: TensorType = { dtype: "bool", shape: [] };
const matmul = { op: "matmul", transposeA: false, transposeB: false } as const;
const window = {
  stride: [2, 2],
  dilation: [1, 1],
  padding: [
    [1, 1],
    [0, 0],
  ],
  groups: 1,
} as const;

describe("type rules", () => {
  test.each<[Operation, TensorType[], string]>([
    [{ op: "add" }, [f(2, 1, 3), f(4, 1)], "float32[2, 4, 3]"],
    [{ op: "lt" }, [f(N, 1), f(5, 3)], "bool[?, 3]"],
    [{ ...matmul, transposeA: true }, [f(N, 3), f(N, 2)], "float32[3, 2]"],
    [matmul, [f(1, 2, 3), f(7, 3, 4)], "float32[7, 2, 4]"],
    [{ op: "conv", window }, [f(N, 5, 5, 3), f(3, 3, 3, 8)], "float32[?, 3, 2, 8]"],
    [{ op: "concat", axis: 0 }, [f(2, 3), f(N, 3)], "float32[?, 3]"],
    [{ op: "gather", axis: 2, batchDims: 1 }, [f(2, 3, 4, 5), i(2, 6)], "float32[2, 3, 6, 5]"],
    [{ op: "reduce", reducer: "max", axes: [0] }, [f(N, 3)], "float32[3]"],
    [{ op: "slice", start: [4], step: [-2], shape: [3] }, [f(5)], "float32[3]"],
  ])("%j", (operation, inputs, expected) => {
    expect(inferTypes(operation, inputs).map(formatType)).toEqual([expected]);
  });

  test.each<[Operation, TensorType[], typeof ShapeError, string]>([
    [{ op: "add" }, [f(2, 3), f(4)], ShapeError, "add: the shapes [2, 3] and [4] do not broadcast"],
    [{ op: "mul" }, [f(N), f(2, 3)], ShapeError, "mul: the shapes [?] and [2, 3]"],
    [matmul, [f(2, 3), f(4, 5)], ShapeError, "matmul: the shapes [2, 3] and [4, 5]"],
    [{ ...matmul, transposeB: true }, [f(2, 3), f(N, 3)], ShapeError, "only the first dimension"],
    [{ op: "conv", window }, [f(1, 5, 5, 3), f(3, 3, 2, 8)], ShapeError, "[1, 5, 5, 3] and [3, 3, 2, 8]"],
    [{ op: "reshape", shape: [N, 4] }, [f(2, 3)], ShapeError, "[2, 3] and [?, 4]"],
    [{ op: "concat", axis: 1 }, [f(N, 1), f(2, 1), f(3, 1)], ShapeError, "[2, 1] and [3, 1]"],
    [{ op: "slice", start: [3], step: [-2], shape: [3] }, [f(5)], ShapeError, "does not lie inside [5]"],
    [{ op: "transpose", perm: [0, 0] }, [f(2, 2)], ShapeError, "no order"],
    [{ op: "add" }, [f(), i()], DTypeError, "float32[] and int32[]"],
    [{ op: "exp" }, [i(2)], DTypeError, "exp takes floats"],
    [{ op: "gather", axis: 0, batchDims: 0 }, [f(2), f()], DTypeError, "must be int32"],
    [{ op: "neg" }, [], GraphError, "takes 1 inputs"],
    [{ op: "toString" } as unknown as Operation, [], GraphError, "no primitive"],
  ])("refuses %j", (operation, inputs, kind, message) => {
    expect(() => inferTypes(operation, inputs)).toThrow(kind);
    expect(() => inferTypes(operation, inputs)).toThrow(message);
  });
});

function halving(): Graph {
  return buildGraph("halve", [f(), f()], (builder, [x, floor]) => {
    const body = builder.region([i(), f()], ([, y]) => {
      const half = builder.emit({ op: "mul" }, [y, builder.scalar(0.5, "float32")]);
      return [builder.emit({ op: "lt" }, [floor, half]), half, y];
    });
    return builder.emitAll({ op: "loop", trips: N, regions: [body] }, [builder.scalar(true, "bool"), x]);
  });
}

describe("the builder", () => {
  test("stamps nodes with the running line, and copies with their own", () => {
    const site = { file: "model.ts", line: 7, column: 1 };
    Object.assign(cursor, { site, scope: "step" });
    const graph = buildGraph("f", [f()], (builder, [x]) => [builder.emit({ op: "neg" }, [x])]);
    Object.assign(cursor, { site: undefined, scope: undefined });
    const copy = buildGraph("g", [f()], (builder, params) => builder.inline(graph, params));
    expect(copy.nodes).toMatchObject([{ op: "neg", site, scope: "step" }]);
  });

  test("inlines one region twice", () => {
    const inner = halving();
    const graph = buildGraph("twice", [f()], (builder, [x]) =>
      builder.inline(inner, [builder.inline(inner, [x, x])[0], x]),
    );
    verify(graph);
    expect(graph.nodes.map(({ op }) => op)).toEqual(["constant", "loop", "constant", "loop"]);
  });

  test("leaves nothing of a block that is dropped", () => {
    const builder = new Builder();
    const x = builder.param(f());
    const trial = builder.within(builder.block(), () => builder.emit({ op: "neg" }, [x]));
    expect(builder.finish("f", [x]).nodes).toEqual([]);
    expect(() => verify(builder.finish("f", [trial]))).toThrow("used where it is not defined");
  });
});

test("traversal sees into regions", () => {
  const graph = buildGraph("f", [BOOL, f(3), i()], (builder, [test, x, at]) => {
    const nothing = builder.region([], () => []);
    const printing = builder.region([], () => builder.emitAll({ op: "print", template: ["", ""] }, [x]));
    const reading = builder.region([], () => [
      builder.emit({ op: "gather", axis: 0, batchDims: 0 }, [x, at]),
    ]);
    expect(freeValues(reading)).toEqual([x, at]);
    builder.emitAll({ op: "if", regions: [nothing, printing] }, [test]);
    return builder.emitAll(
      { op: "if", regions: [reading, builder.region([], () => [builder.scalar(0, "float32")])] },
      [test],
    );
  });
  expect(graph.nodes.map(hasEffects)).toEqual([true, false]);
  expect(graph.nodes.map(canFault)).toEqual([false, true]);
});

describe("the verifier", () => {
  const graph = halving();
  const [start, loop] = graph.nodes;
  const inside = "regions" in loop ? loop.regions[0].results[1] : graph.params[0];

  test.each<[string, Partial<Graph>]>([
    ["used where it is not defined", { nodes: [loop, start] }],
    ["used where it is not defined", { results: [inside] }],
    ["defined twice", { nodes: [start, start, loop] }],
    ["the outputs should be (bool[]), not (float32[])", { nodes: [{ ...start, outputs: [{ type: f() }] }] }],
    ["the body's params should be", { nodes: [start, { ...loop, inputs: [...start.outputs] }] }],
    ["not static", { params: [{ type: f(N) }] }],
  ])("says %s", (message, damage) => {
    expect(() => verify({ ...graph, ...damage })).toThrow(GraphError);
    expect(() => verify({ ...graph, ...damage })).toThrow(message);
  });
});

test("the printer shows one node a line", () => {
  expect(printGraph(halving()).split("\n")).toEqual([
    "graph halve(%0: float32[], %1: float32[]) {",
    "  %2: bool[] = constant(true)",
    "  %3: float32[], %4: float32[?] = loop(%2, %0, trips=?) (%5: int32[], %6: float32[]) => {",
    "    %7: float32[] = constant(0.5)",
    "    %8: float32[] = mul(%6, %7)",
    "    %9: bool[] = lt(%1, %8)",
    "    yield %9, %8, %6",
    "  }",
    "  return %3, %4",
    "}",
  ]);
});
