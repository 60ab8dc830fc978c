// That each rule fires, and stays away where it must. That the result means the same is tested on random graphs,
// in backend-kit.
import {
  type DType,
  DYNAMIC,
  type Graph,
  type Region,
  regionsOf,
  type TensorType,
  type Value,
} from "@weft/core";
import { expect, test } from "vitest";
import { type Builder, buildGraph, printGraph, simplify, verify } from "../src/index.ts";

const type = (dtype: DType, ...shape: number[]): TensorType => ({ dtype, shape });
const PARAMS = [type("float32", 4, 6), type("float32"), type("int32"), type("bool")];
const ROW = { op: "gather", axis: 0, batchDims: 0 } as const;

interface Given {
  b: Builder;
  x: Value;
  s: Value;
  n: Value;
  c: Value;
  /** An elementwise op. A number takes the other operand's dtype. */
  op: (name: string, first: Value, ...others: (Value | number)[]) => Value;
}

function simplified(body: (given: Given) => Value | readonly Value[]): Graph {
  const graph = buildGraph("f", PARAMS, (b, [x, s, n, c]) => {
    const op: Given["op"] = (name, first, ...others) =>
      b.emit({ op: name as "add" }, [
        first,
        ...others.map((y) => (typeof y === "number" ? b.scalar(y, first.type.dtype) : y)),
      ]);
    return [body({ b, x, s, n, c, op })].flat();
  });
  const result = simplify(graph);
  verify(result);
  expect(result.results.map((value) => value.type)).toEqual(graph.results.map((value) => value.type));
  return result;
}

/** The ops but constants, with regions in braces. A loop shows its trips, and how many outputs it has. */
function outline({ nodes }: Region): string {
  const shown = nodes
    .filter(({ op }) => op !== "constant")
    .map((node) => {
      const name =
        node.op === "loop"
          ? `loop(${node.trips === DYNAMIC ? "?" : node.trips},${node.outputs.length})`
          : node.op;
      return (
        name +
        regionsOf(node)
          .map((region) => `{${outline(region)}}`)
          .join("")
      );
    });
  return shown.join(" ");
}

const columns = (b: Builder, x: Value, first: number, count: number) =>
  b.emit({ op: "slice", start: [0, first], step: [1, 1], shape: [4, count] }, [x]);
const padded = (b: Builder, x: Value, first: number, width: number) =>
  b.emit({ op: "pad", start: [0, first], step: [1, 1], shape: [4, width] }, [x, b.scalar(0, "float32")]);
const flip = (b: Builder, x: Value) => b.emit({ op: "transpose", perm: [1, 0] }, [x]);
const cast = (b: Builder, x: Value, ...dtypes: DType[]) =>
  dtypes.reduce((y, dtype) => b.emit({ op: "cast", dtype }, [y]), x);
const branch = (b: Builder, test: Value, yes: () => Value, no: () => Value) =>
  b.emitAll({ op: "if", regions: [b.region([], () => [yes()]), b.region([], () => [no()])] }, [test]);
const loop = (b: Builder, trips: number, initial: Value[], body: (params: readonly Value[]) => Value[]) =>
  b.emitAll(
    { op: "loop", trips, regions: [b.region([type("int32"), ...initial.map((x) => x.type)], body)] },
    [b.scalar(true, "bool"), ...initial],
  );

test.each<[string, string, (given: Given) => Value | readonly Value[]]>([
  ["markers and dead code", "", ({ b, x, op }) => (op("exp", x), b.emit({ op: "stopGradient" }, [x]))],
  ["constants", "mul", ({ b, x, op }) => op("mul", x, op("sqrt", op("add", b.scalar(7, "float32"), 2)))],
  ["equal nodes", "mul add", ({ x, s, op }) => op("add", op("mul", x, s), op("mul", s, x))],
  ["neutral operands", "", ({ x, op }) => op("sub", op("add", op("div", op("mul", x, 1), 1), -0), 0)],
  [
    "x + 0, x * 0 and x - x stay",
    "add mul sub",
    ({ x, op }) => [op("add", x, 0), op("mul", x, 0), op("sub", x, x)],
  ],
  ["division by 8, but not by 3", "mul div", ({ x, op }) => [op("div", x, 8), op("div", x, 3)]],
  ["a square", "mul", ({ x, op }) => op("pow", x, 2)],
  ["negations", "sub", ({ x, s, op }) => op("add", op("neg", op("neg", x)), op("neg", s))],
  ["exact casts", "", ({ b, x, n }) => [cast(b, x, "float64", "float32"), cast(b, n, "float64", "int32")]],
  ["a cast that rounds stays", "cast cast", ({ b, n }) => cast(b, n, "float32", "int32")],
  ["chains of views", "slice", ({ b, x }) => columns(b, columns(b, flip(b, flip(b, x)), 1, 4), 1, 2)],
  [
    "a transposed operand",
    "matmul",
    ({ b, x }) => b.emit({ op: "matmul", transposeA: false, transposeB: false }, [flip(b, x), x]),
  ],
  [
    "broadcasts",
    "exp add",
    ({ b, x, s, op }) => op("add", x, op("exp", flip(b, b.emit({ op: "broadcast", shape: [6, 4] }, [s])))),
  ],
  [
    "a slice of a concat",
    "",
    ({ b, x, op }) => columns(b, b.emit({ op: "concat", axis: 1 }, [op("exp", x), x]), 6, 6),
  ],
  [
    "disjoint pads",
    "exp concat",
    ({ b, x, op }) =>
      [12, 0, 6].map((first) => padded(b, op("exp", x), first, 18)).reduce((p, q) => op("add", p, q)),
  ],
  [
    "overlapping pads stay",
    "pad pad add",
    ({ b, x, op }) => op("add", padded(b, x, 0, 9), padded(b, x, 3, 9)),
  ],
  ["a constant index", "slice reshape", ({ b, x }) => b.emit(ROW, [x, b.scalar(3, "int32")])],
  ["a dead index in range", "", ({ b, x, n, op }) => (b.emit(ROW, [x, op("and", n, 3)]), [])],
  [
    "a dead index that may fault keeps only its check",
    "gather",
    ({ b, x, n, op }) => (b.emit(ROW, [op("exp", x), n]), []),
  ],
  [
    "a constant test",
    "exp",
    ({ b, x, op }) =>
      branch(
        b,
        b.scalar(true, "bool"),
        () => op("exp", x),
        () => x,
      ),
  ],
  [
    "a cheap scalar branch",
    "neg select",
    ({ b, s, c, op }) =>
      branch(
        b,
        c,
        () => op("neg", s),
        () => s,
      ),
  ],
  [
    "a costly one stays",
    "if{exp}{}",
    ({ b, s, c, op }) =>
      branch(
        b,
        c,
        () => op("exp", s),
        () => s,
      ),
  ],
  [
    "a repeated test",
    "if{exp}{}",
    ({ b, x, c, op }) =>
      branch(
        b,
        c,
        () =>
          branch(
            b,
            c,
            () => op("exp", x),
            () => op("sin", x),
          )[0],
        () => x,
      ),
  ],
  [
    "invariant work, but not what may fault",
    "exp loop(?,1){gather add mul lt}",
    ({ b, x, n, op }) =>
      loop(b, DYNAMIC, [x], ([i, y]) =>
        [op("mul", op("add", y, b.emit(ROW, [x, n])), op("exp", x)), op("lt", i, n)].reverse(),
      ),
  ],
  [
    "dead and invariant carried values, and an unused stack",
    "loop(9,1){mul}",
    ({ b, x, c, op }) =>
      loop(b, 9, [x, x, x], ([, y, dead, same]) => [
        c,
        op("mul", y, same),
        op("sin", dead),
        same,
        op("cos", y),
      ])[0],
  ],
  [
    "a counter that is tested against a constant",
    "loop(4,1){gather} reduce",
    ({ b, x, op }) => {
      const [, rows] = loop(b, DYNAMIC, [b.scalar(0, "float64")], ([, i]) => {
        const next = op("add", i, 1);
        return [op("lt", next, 4), next, b.emit({ ...ROW, axis: 1 }, [x, cast(b, op("floor", i), "int32")])];
      });
      return b.emit({ op: "reduce", reducer: "sum", axes: [0] }, [rows]);
    },
  ],
  [
    "a counter that would wrap",
    "loop(?,1){add lt}",
    ({ b, op }) =>
      loop(b, DYNAMIC, [b.scalar(0, "uint8")], ([, i]) => [op("lt", op("add", i, 2), 255), op("add", i, 2)]),
  ],
  [
    "an index on a JavaScript number",
    "loop(3,1){add gather}",
    ({ b, x, c, op }) =>
      loop(b, 3, [], ([i]) => [c, b.emit(ROW, [x, cast(b, op("add", cast(b, i, "float64"), 1), "int32")])]),
  ],
  [
    "the greatest of equals",
    "",
    ({ b }) =>
      b.emit({ op: "reduce", reducer: "max", axes: [0] }, [
        b.emit({ op: "broadcast", shape: [99] }, [b.scalar(true, "bool")]),
      ]),
  ],
  ["a stack of a tensor's own rows", "", ({ b, x, c }) => loop(b, 4, [], ([i]) => [c, b.emit(ROW, [x, i])])],
])("%s", (_, expected, body) => {
  expect(outline(simplified(body))).toBe(expected);
});

test("sites and scopes survive", () => {
  const origin = { site: { file: "model.ts", line: 7, column: 1 }, scope: "step/forward" };
  const graph = simplified(({ b, x, op }) => b.at(origin, () => op("div", x, 2)));
  expect(graph.nodes.at(-1)).toMatchObject({ op: "mul", ...origin });
});

test("a second pass finds nothing more", () => {
  const graph = simplified(({ b, x, n, op }) => (b.emit(ROW, [x, n]), op("div", op("pow", x, 2), 4)));
  expect(printGraph(simplify(graph))).toBe(printGraph(graph));
});

test("long chains need no stack, and no quadratic time", () => {
  const graph = simplified(({ b, x, op }) => {
    let [deep, list, sum] = [x, x, padded(b, x, 0, 6 * 5001)];
    for (let i = 1; i <= 5000; i++) {
      deep = op("exp", flip(b, flip(b, deep)));
      list = b.emit({ op: "concat", axis: 1 }, [list, deep]);
      sum = op("add", sum, padded(b, deep, 6 * i, 6 * 5001));
    }
    return [list, sum, columns(b, list, 0, 1)];
  });
  expect(graph.nodes.filter(({ op }) => op === "concat").map(({ inputs }) => inputs.length)).toEqual([
    5001, 5001,
  ]);
});
