// The corners of the primitives' specification, worked out by hand.
import {
  ARRAY_CLASS,
  Backends,
  childContainer,
  type DType,
  DYNAMIC,
  type HostArray,
  type PureOperation,
} from "@weft/core";
import { buildGraph, inferType } from "@weft/graph/internal";
import { describe, expect, test, vi } from "vitest";
import { interpret, ReferenceBackend } from "../src/index.ts";
import { conformanceTrials } from "../src/testing/index.ts";

const array = (dtype: DType, values: number[], shape = [values.length]): HostArray => ({
  dtype,
  shape,
  data: new ARRAY_CLASS[dtype](values),
});
const [MIN, MAX] = [-(2 ** 31), 2 ** 31 - 1];

const CORNERS: [PureOperation, DType, number[][], number[]][] = [
  [
    { op: "div" },
    "int32",
    [
      [7, -7, 1, MIN],
      [2, 2, 0, -1],
    ],
    [3, -3, 0, MIN],
  ],
  [
    { op: "rem" },
    "int32",
    [
      [-7, 7, 1, MIN],
      [3, -3, 0, -1],
    ],
    [-1, 1, 0, 0],
  ],
  [
    { op: "rem" },
    "float32",
    [
      [-7, -4, 1, 1],
      [3, 2, 0, Infinity],
    ],
    [-1, -0, NaN, 1],
  ],
  [
    { op: "pow" },
    "int32",
    [
      [2, -1, -1, 1, 0, 0, 2],
      [-1, -3, -2, -5, -1, 0, 32],
    ],
    [0, -1, 1, 1, 0, 1, 0],
  ],
  [
    { op: "pow" },
    "float64",
    [
      [1, NaN, -8],
      [Infinity, 0, 0.5],
    ],
    [NaN, 1, NaN],
  ],
  [
    { op: "shr" },
    "int32",
    [
      [-8, -8],
      [1, 33],
    ],
    [-4, -4],
  ],
  [{ op: "shr" }, "uint32", [[2 ** 31], [31]], [1]],
  [
    { op: "shl" },
    "uint8",
    [
      [129, 1, 1],
      [1, 8, 32],
    ],
    [2, 0, 1],
  ],
  [{ op: "abs" }, "int32", [[MIN, -1]], [MIN, 1]],
  [{ op: "neg" }, "uint8", [[1, 0]], [255, 0]],
  [{ op: "not" }, "bool", [[1, 0]], [0, 1]],
  [{ op: "not" }, "uint8", [[1]], [254]],
  [
    { op: "max" },
    "float64",
    [
      [NaN, 1, -0],
      [1, NaN, 0],
    ],
    [NaN, NaN, 0],
  ],
  [
    { op: "le" },
    "float32",
    [
      [NaN, 0],
      [NaN, -0],
    ],
    [0, 1],
  ],
  [{ op: "erf" }, "float64", [[-0, Infinity, -Infinity, NaN]], [-0, 1, -1, NaN]],
  [{ op: "cast", dtype: "int32" }, "float32", [[1e20, -1e20, NaN, -2.9]], [MAX, MIN, 0, -2]],
  [{ op: "cast", dtype: "uint8" }, "float64", [[-1, 300]], [0, 255]],
  [{ op: "cast", dtype: "uint8" }, "int32", [[-1, 300]], [255, 44]],
  [{ op: "cast", dtype: "bool" }, "float32", [[NaN, -0, 0.5]], [0, 0, 1]],
  [{ op: "bitcast", dtype: "uint32" }, "float32", [[1, -0]], [0x3f800000, 0x80000000]],
  [{ op: "reduce", reducer: "max", axes: [0] }, "int32", [[]], [MIN]],
  [{ op: "reduce", reducer: "min", axes: [0] }, "bool", [[]], [1]],
  [{ op: "reduce", reducer: "min", axes: [0] }, "float32", [[1, NaN, 0]], [NaN]],
  [{ op: "reduce", reducer: "sum", axes: [0] }, "int32", [[MAX, 1]], [MIN]],
  [{ op: "argsort", descending: false }, "float32", [[NaN, 0, Infinity, -0]], [1, 3, 2, 0]],
  [{ op: "argsort", descending: true }, "float32", [[0, NaN, -0, NaN]], [1, 3, 0, 2]],
  [
    { op: "scatter", combine: "set", axis: 0, batchDims: 0 },
    "int32",
    [
      [1, 2],
      [0, 0],
      [8, 9],
    ],
    [9, 2],
  ],
];

test.each(CORNERS)("%j on %s %j", (operation, dtype, operands, expected) => {
  const inputs = operands.map((values) => array(dtype, values));
  expect([...new ReferenceBackend().apply(operation, inputs, inferType(operation, inputs)).data]).toEqual(
    expected,
  );
});

test("importing the package registers it", async () => {
  expect(await childContainer().resolve(Backends).use("reference")).toBeInstanceOf(ReferenceBackend);
});

describe("a loop of unknown trips", () => {
  const graph = buildGraph("countdown", [{ dtype: "int32", shape: [] }], (b, [n]) => {
    const isPositive = (x: typeof n) => b.emit({ op: "lt" }, [b.scalar(0, "int32"), x]);
    const body = b.region([n.type, n.type], ([i, rest]) => {
      b.emitAll({ op: "print", template: ["trip ", ""] }, [i]);
      const less = b.emit({ op: "sub" }, [rest, b.scalar(2, "int32")]);
      return [isPositive(less), less, rest];
    });
    const [last, stack] = b.emitAll({ op: "loop", trips: DYNAMIC, regions: [body] }, [isPositive(n), n]);
    return [last, stack, b.emit({ op: "resize" }, [stack, b.scalar(4, "int32")])];
  });

  test.each([
    [5, [[-1], [5, 3, 1], [5, 3, 1, 0]], ["trip 0", "trip 1", "trip 2"]],
    [0, [[0], [], [0, 0, 0, 0]], []],
  ])("carries, stacks and prints from %d", (n, expected, lines) => {
    const log = vi.spyOn(console, "log").mockImplementation(() => undefined);
    expect(interpret(graph, [array("int32", [n], [])]).map(({ data }) => [...data])).toEqual(expected);
    expect(log.mock.calls.map((call) => call[1])).toEqual(lines);
    log.mockRestore();
  });

  test("refuses inputs of other types", () => {
    expect(() => interpret(graph, [array("float32", [1])])).toThrow(
      "takes (int32[]), but was given (float32[1])",
    );
  });
});

test.each([
  ["a negative index", "gather: index -1 is out of range for an axis of size 3"],
  ["a bad index whose result is unused", "gather: index 3 is out of range"],
  ["a run-time length of 1, which does not stretch", "add: the leading dimensions turned out to be 1 and 2"],
  ["a reshape that does not fit", "9 elements, which do not fit a shape of 2"],
  ["a negative length", "resize: the length turned out to be -1"],
  ["a length past the limit", "resize: there is no room for 6442450941 elements"],
  ["a failure", "got 7"],
])("%s is an error", (name, message) => {
  const trial = conformanceTrials(["float32", "int32", "bool"]).get(name);
  expect(() => trial && interpret(trial.graph, trial.inputs)).toThrow(message);
});
