// Small fixed trials: each primitive on each dtype's corner values, each fault and each form of control flow.
// A trial has many results, so that one compile tests many primitives.
import {
  ARRAY_CLASS,
  BINARY_OPS,
  bytesOf,
  COMPARE_OPS,
  type DType,
  DYNAMIC,
  isFloat,
  type Shape,
  UNARY_OPS,
  type Value,
  type Window,
} from "@weft/core";
import { typesOf } from "@weft/graph/internal";
import { Dice, edgeValues } from "./random/dice.ts";
import { Draft } from "./random/draft.ts";
import { takes } from "./random/primitives.ts";
import type { Trial } from "./trial.ts";

type Build = (draft: Draft, dtype: DType) => readonly Value[];

function given(draft: Draft, dtype: DType, shape: Shape, values: readonly number[]): Value {
  return draft.param({ dtype, shape, data: new ARRAY_CLASS[dtype](values) });
}

function any(draft: Draft, dtype: DType, shape: Shape, edges = 0): Value {
  return draft.param(draft.dice.array({ dtype, shape }, edges));
}

const int = (draft: Draft, value: number): Value => given(draft, "int32", [], [value]);
const list = (draft: Draft, length: number): Value =>
  draft.emit({ op: "resize" }, any(draft, "float32", [4, 3]), int(draft, length));
const ROWS = { axis: 0, batchDims: 0 };

const WINDOWS: readonly Window[] = [
  {
    stride: [1, 1],
    dilation: [1, 1],
    padding: [
      [1, 1],
      [1, 1],
    ],
    groups: 1,
  },
  {
    stride: [2, 3],
    dilation: [2, 1],
    padding: [
      [0, 2],
      [3, 0],
    ],
    groups: 2,
  },
];

const FOR_EACH_DTYPE: Record<string, Build> = {
  elementwise(draft, dtype) {
    const edges = edgeValues(dtype);
    const [x, y] = [[edges.length], [edges.length, 1]].map((shape) => given(draft, dtype, shape, edges));
    const words = draft.dtypes.filter((other) => bytesOf(other) === 4 && bytesOf(dtype) === 4);
    return [
      ...UNARY_OPS.filter((op) => takes(op)(dtype)).map((op) => draft.emit({ op }, x)),
      ...[...BINARY_OPS, ...COMPARE_OPS]
        .filter((op) => takes(op)(dtype))
        .map((op) => draft.emit({ op }, y, x)),
      ...draft.dtypes.map((other) => draft.emit({ op: "cast", dtype: other }, x)),
      ...words.map((other) => draft.emit({ op: "bitcast", dtype: other }, x)),
      draft.emit({ op: "select" }, any(draft, "bool", [edges.length]), x, y),
    ];
  },
  layout(draft, dtype) {
    const x = any(draft, dtype, [3, 5, 9], 0.2);
    const lattice = { start: [2, 1, 8], step: [-1, 2, -3] };
    const part = draft.emit({ op: "slice", ...lattice, shape: [2, 2, 3] }, x);
    return [
      part,
      draft.emit({ op: "pad", ...lattice, shape: [3, 5, 9] }, part, any(draft, dtype, [])),
      draft.emit({ op: "reshape", shape: [27, 5] }, draft.emit({ op: "transpose", perm: [2, 0, 1] }, x)),
      draft.emit({ op: "broadcast", shape: [2, 3, 17] }, any(draft, dtype, [3, 1])),
      draft.emit({ op: "concat", axis: 1 }, x, any(draft, dtype, [3, 0, 9]), any(draft, dtype, [3, 2, 9])),
    ];
  },
  "reductions and sorting"(draft, dtype) {
    const [x, empty] = [any(draft, dtype, [5, 19], 0.03), any(draft, dtype, [2, 0])];
    const reducers = dtype === "bool" ? (["min", "max"] as const) : (["sum", "prod", "min", "max"] as const);
    const ties = any(draft, dtype, [2, 40], 0.7);
    return [
      ...reducers.flatMap((reducer, at) => [
        ...[[0], [1]].map((axes) => draft.emit({ op: "reduce", reducer, axes }, x)),
        draft.emit({ op: "reduce", reducer, axes: [1] }, empty),
        draft.emit({ op: "cumulate", reducer, axis: at % 2, reverse: at < 2 }, x),
      ]),
      ...[false, true].map((descending) => draft.emit({ op: "argsort", descending }, ties)),
    ];
  },
  indexing(draft, dtype) {
    const x = any(draft, dtype, [2, 4, 3], 0.2);
    const indices = given(draft, "int32", [2, 3], [3, 0, 3, 1, 1, 2]);
    return [0, 1].flatMap((batchDims) => {
      const picked = draft.emit({ op: "gather", axis: 1, batchDims }, x, indices);
      const combine = dtype === "bool" || batchDims === 0 ? "set" : "add";
      return [
        picked,
        draft.emit(
          { op: "scatter", combine, axis: 1, batchDims },
          x,
          indices,
          any(draft, dtype, picked.type.shape),
        ),
      ];
    });
  },
  contractions(draft, dtype) {
    if (dtype === "bool") return [];
    const products = [false, true].map((flip) => {
      const [a, b] = flip
        ? [
            [2, 9, 7],
            [1, 17, 9],
          ]
        : [
            [13, 5],
            [5, 33],
          ];
      return draft.emit(
        { op: "matmul", transposeA: flip, transposeB: flip },
        any(draft, dtype, a),
        any(draft, dtype, b),
      );
    });
    const convolutions = (isFloat(dtype) ? WINDOWS : []).flatMap((window) => {
      const [image, filter] = [
        any(draft, dtype, [2, 6, 7, 4]),
        any(draft, dtype, [3, 2, 4 / window.groups, 10]),
      ];
      const output = draft.emit({ op: "conv", window }, image, filter);
      const cotangent = any(draft, dtype, output.type.shape);
      return [
        output,
        draft.emit({ op: "convInput", window, size: [6, 7] }, cotangent, filter),
        draft.emit({ op: "convFilter", window, size: [3, 2] }, image, cotangent),
      ];
    });
    return [...products, ...convolutions];
  },
};

/** Counts up to a run-time bound; swaps two carried values, grows a list, stacks a row and prints in a branch. */
function busyLoop(draft: Draft, bound: number): readonly Value[] {
  const limit = int(draft, bound);
  const initial = [any(draft, "float32", [3]), any(draft, "float32", [3]), list(draft, 1)];
  const body = draft.region(typesOf([limit, ...initial]), ([i, a, b, rows]) => {
    const sum = draft.emit({ op: "add" }, a, b);
    const say = draft.region([], () => draft.add({ op: "print", template: ["odd"] }, [i, rows]));
    const isOdd = draft.cast(draft.emit({ op: "and" }, i, draft.int(1)), "bool");
    draft.add({ op: "if", regions: [say, draft.region([], () => [])] }, [isOdd]);
    const longer = draft.emit(
      { op: "concat", axis: 0 },
      rows,
      draft.emit({ op: "reshape", shape: [1, 3] }, sum),
    );
    return [draft.emit({ op: "lt" }, draft.emit({ op: "add" }, i, draft.int(1)), limit), b, a, longer, sum];
  });
  const go = draft.emit({ op: "lt" }, draft.int(0), limit);
  return draft.add({ op: "loop", trips: DYNAMIC, regions: [body] }, [go, ...initial]);
}

const ONCE: Record<string, (draft: Draft) => readonly Value[]> = {
  "params, constants and repeats as results"(draft) {
    const x = any(draft, "float32", [5]);
    const y = draft.emit({ op: "neg" }, x);
    return [
      x,
      y,
      x,
      y,
      draft.builder.constant(draft.dice.array(x.type)),
      draft.emit({ op: "iota", size: 9 }),
    ];
  },
  "depthwise convolutions of many channels"(draft) {
    return WINDOWS.flatMap((plain) => {
      const window = { ...plain, groups: 35 };
      const [image, filter] = [
        any(draft, "float32", [2, 6, 7, 35], 0.01),
        any(draft, "float32", [3, 2, 1, 35], 0.02),
      ];
      const output = draft.emit({ op: "conv", window }, image, filter);
      const cotangent = any(draft, "float32", output.type.shape);
      return [
        output,
        draft.emit({ op: "convInput", window, size: [6, 7] }, cotangent, filter),
        draft.emit({ op: "convFilter", window, size: [3, 2] }, image, cotangent),
      ];
    });
  },
  "names that would break generated code"(draft) {
    const text = '*/ "\\\n#error ??/ %s`${x}\0é\\';
    const origin = { site: { file: text, line: 1, column: 1 }, scope: text };
    const x = any(draft, "float32", [5]);
    return [draft.builder.at(origin, () => draft.builder.emit({ op: "exp" }, [x]))];
  },
  "run-time dimensions"(draft) {
    const [x, none] = [list(draft, 6), list(draft, 0)];
    const length = draft.emit({ op: "length" }, x);
    return [
      draft.emit(
        { op: "mul" },
        x,
        draft.emit({ op: "broadcast", shape: [DYNAMIC, 3] }, any(draft, "float32", [3]), length),
      ),
      draft.emit({ op: "gather", ...ROWS }, x, draft.emit({ op: "iota", size: DYNAMIC }, length)),
      draft.emit({ op: "matmul", transposeA: true, transposeB: false }, x, x),
      draft.emit({ op: "reshape", shape: [DYNAMIC, 2] }, x),
      draft.emit({ op: "reshape", shape: [2, 9] }, x),
      draft.emit({ op: "concat", axis: 0 }, none, x, any(draft, "float32", [2, 3])),
      draft.emit({ op: "reduce", reducer: "max", axes: [0] }, none),
    ];
  },
  "loops of no trips and of many": (draft) => [...busyLoop(draft, 0), ...busyLoop(draft, 70)],
  "a negative index": (draft) => [
    draft.emit({ op: "gather", ...ROWS }, any(draft, "float32", [3]), int(draft, -1)),
  ],
  "an index past the end, after a print"(draft) {
    const x = any(draft, "float32", [3]);
    draft.add({ op: "print", template: ["before"] }, [x]);
    const changed = draft.emit(
      { op: "scatter", combine: "set", ...ROWS },
      x,
      int(draft, 3),
      any(draft, "float32", []),
    );
    draft.add({ op: "print", template: ["after"] }, []);
    return [changed];
  },
  "a bad index whose result is unused"(draft) {
    draft.emit({ op: "gather", ...ROWS }, any(draft, "float32", [3, 2]), given(draft, "int32", [2], [0, 3]));
    return [];
  },
  "a run-time length of 1, which does not stretch": (draft) => [
    draft.emit({ op: "add" }, list(draft, 1), list(draft, 2)),
  ],
  "a reshape that does not fit": (draft) => [
    draft.emit({ op: "reshape", shape: [DYNAMIC, 2] }, list(draft, 3)),
  ],
  "a negative length": (draft) => [list(draft, -1)],
  "a length past the limit": (draft) => [list(draft, 2 ** 31 - 1)],
  "a failure": (draft) =>
    draft.add({ op: "fail", errorName: "RangeError", template: ["got ", ""] }, [int(draft, 7)]),
};

/** The fixed trials by name, for a backend with these dtypes. */
export function conformanceTrials(dtypes: readonly DType[]): Map<string, Trial> {
  const trials = new Map<string, Trial>();
  const add = (name: string, build: (draft: Draft) => readonly Value[]): void => {
    const draft = new Draft(new Dice(trials.size), dtypes, Infinity);
    const graph = draft.builder.finish(name, build(draft));
    if (graph.nodes.length > 0) trials.set(name, { graph, inputs: draft.inputs });
  };
  for (const [name, build] of Object.entries(FOR_EACH_DTYPE)) {
    for (const dtype of dtypes) add(`${name} on ${dtype}`, (draft) => build(draft, dtype));
  }
  for (const [name, build] of Object.entries(ONCE)) add(name, build);
  return trials;
}
