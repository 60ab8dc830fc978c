// Kernels that make a tensor from its attributes, or from little else.
import { util } from "@tensorflow/tfjs-core";
import type {
  FillAttrs,
  LinSpaceAttrs,
  MultinomialAttrs,
  OneHotAttrs,
  RangeAttrs,
} from "@tensorflow/tfjs-core";
import { type DType, ShapeError } from "@weft/core";
import { softmax } from "@weft/tensor";
import { checkValues, op, primitives as p } from "@weft/tensor/internal";
import { asFloat, filled, floatTable, indexTable, tabulate } from "./arrays.ts";
import type { Inputs, Kernels } from "./kernel.ts";
import { searchRows } from "./ordering.ts";

export const CREATION: Kernels = {
  BroadcastArgs: op("broadcastArgs", ({ s0, s1 }: Inputs) => {
    const rank = Math.max(s0.shape[0], s1.shape[0]);
    const [a, b] = [s0, s1].map((sizes) => p.pad(sizes, [[rank - sizes.shape[0], 0]], 1));
    checkValues(p.or(p.eq(a, b), p.or(p.eq(a, 1), p.eq(b, 1))), a, {
      kind: ShapeError,
      problem: ["the size ", " does not broadcast with the other shape's."],
      fix: "Sizes must be equal, or one of them 1.",
    });
    return p.select(p.eq(a, 1), b, a);
  }),
  Fill: (_, { shape, value, dtype }: FillAttrs) =>
    filled(shape.map(Number), Number(value), (dtype ?? util.inferDtype(value)) as DType),
  LinSpace: (_, { start, stop, num }: LinSpaceAttrs) =>
    floatTable(tabulate(num, (at) => (at === 0 ? Number(start) : start + (at * (stop - start)) / (num - 1)))),
  /** `uniforms` has one draw from [0, 1) for each sample. */
  Multinomial({ logits, uniforms }, { normalized }: MultinomialAttrs) {
    const chances = normalized ? asFloat(logits) : softmax(logits);
    const bounds = p.narrow(p.cumulate(chances, "sum", 1, false), 1, 0, logits.shape[1] - 1);
    return searchRows(bounds, uniforms, "right");
  },
  OneHot({ indices }, { depth, onValue, offValue, dtype }: OneHotAttrs) {
    const isOn = p.eq(p.reshape(indices, [...indices.shape, 1]), p.iota(Number(depth)));
    return p.select(isOn, filled([], onValue, dtype as DType), Number(offValue));
  },
  OnesLike: ({ x }) => filled(x.shape, 1, x.dtype),
  Range(_, { start, stop, step, dtype }: RangeAttrs) {
    // With the default step, a range may run downwards too.
    const stride = stop < start && step === 1 ? -1 : step;
    const count = Math.max(Math.ceil((stop - start) / stride), 0);
    const values = tabulate(count, (at) => start + at * stride);
    return dtype === "int32" ? indexTable(values) : floatTable(values);
  },
  ZerosLike: ({ x }) => filled(x.shape, 0, x.dtype),
};

/** These kernels read nothing of their input but its type. */
export const IGNORE_VALUES: ReadonlySet<string> = new Set(["OnesLike", "ZerosLike"]);
