// Matrix products.
import { DYNAMIC, type Shape, ShapeError, formatShape, sizeOf } from "@weft/core";
import { mergeShapes } from "@weft/symbol/internal";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import { count, define, flag, ignored, product, requireRank } from "./define.ts";

const TRANSPOSES = { transpose_a: flag(false), transpose_b: flag(false), forward_stype: ignored };

function agreed(a: Shape, b: Shape, lhs: Shape, rhs: Shape): Shape {
  const merged = mergeShapes(a, b);
  if (merged) return merged;
  throw new ShapeError(`the shapes ${formatShape(lhs)} and ${formatShape(rhs)} cannot be multiplied.`, {
    fix: "Check transpose_a and transpose_b, and the sizes that are summed over.",
  });
}

function swapped(shape: Shape, isSwapped: boolean): Shape {
  return isSwapped ? [...shape.slice(0, -2), ...shape.slice(-2).reverse()] : shape;
}

export const PRODUCTS = {
  FullyConnected: define({
    name: "FullyConnected",
    options: { num_hidden: count, no_bias: flag(false), flatten: flag(true) },
    inputs: ({ no_bias }) => (no_bias ? ["data", "weight"] : ["data", "weight", "bias"]),
    inferShape: ([data], { num_hidden, flatten }, [output]) => {
      if (data) requireRank(data, 1, Infinity);
      const split = flatten ? 1 : -1;
      const rows = data?.slice(0, split) ?? (flatten ? [DYNAMIC] : undefined);
      // A recurrent cell's first state learns its batch size from the sum that it goes into.
      const batch = data?.map((size, axis) =>
        axis === 0 && rows?.length && size === DYNAMIC ? (output?.[0] ?? size) : size,
      );
      return {
        inputs: [batch, [num_hidden, data ? product(data.slice(split)) : DYNAMIC], [num_hidden]],
        outputs: [rows && [...rows, num_hidden]],
      };
    },
    compute: ([data, weight, bias], { flatten, no_bias }) => {
      const x = flatten ? t.reshape(data, [data.shape[0], weight.shape[1]]) : data;
      const result = t.matmul(x, t.transpose(weight));
      return no_bias ? result : t.add(result, bias);
    },
    flops: ([, weight], { no_bias }, [output]) => sizeOf(output) * (2 * weight[1] + Number(!no_bias)),
  }),

  // The last axis of the first operand meets the first axis of the second. A transpose takes the other end.
  dot: define({
    name: "dot",
    inputs: ["lhs", "rhs"],
    options: TRANSPOSES,
    inferShape: ([lhs, rhs], { transpose_a, transpose_b }) => {
      if (!lhs || !rhs) return { outputs: [] };
      [lhs, rhs].forEach((shape) => requireRank(shape, 1, Infinity));
      const [a, b] = [transpose_a ? 0 : lhs.length - 1, transpose_b ? rhs.length - 1 : 0];
      agreed([lhs[a]], [rhs[b]], lhs, rhs);
      const shape = [...lhs.toSpliced(a, 1), ...rhs.toSpliced(b, 1)];
      return { outputs: [shape.length > 0 ? shape : [1]] };
    },
    compute: ([lhs, rhs], { transpose_a, transpose_b }) => {
      const a = transpose_a ? t.moveAxis(lhs, 0, -1) : lhs;
      const b = transpose_b ? t.moveAxis(rhs, -1, 0) : rhs;
      const shape = [...a.shape.slice(0, -1), ...b.shape.slice(1)];
      const inner = b.shape[0];
      return t.reshape(
        t.matmul(t.reshape(a, [-1, inner]), t.reshape(b, [inner, -1])),
        shape.length > 0 ? shape : [1],
      );
    },
    flops: ([lhs], { transpose_a }, [output]) => 2 * sizeOf(output) * lhs[transpose_a ? 0 : lhs.length - 1],
  }),

  batch_dot: define({
    name: "batch_dot",
    inputs: ["lhs", "rhs"],
    options: TRANSPOSES,
    inferShape: ([lhs, rhs], { transpose_a, transpose_b }) => {
      if (!lhs || !rhs) return { outputs: [] };
      [lhs, rhs].forEach((shape) => requireRank(shape, 3, Infinity));
      const [a, b] = [swapped(lhs, transpose_a), swapped(rhs, transpose_b)];
      const batch = agreed(a.toSpliced(-2, 1), b.slice(0, -1), lhs, rhs).slice(0, -1);
      return { outputs: [[...batch, ...a.slice(-2, -1), ...b.slice(-1)]] };
    },
    compute: ([lhs, rhs], { transpose_a, transpose_b }) => {
      const ready = (x: Tensor, isSwapped: boolean): Tensor => (isSwapped ? t.swapAxes(x, -1, -2) : x);
      return t.matmul(ready(lhs, transpose_a), ready(rhs, transpose_b));
    },
    flops: ([lhs], { transpose_a }, [output]) => 2 * sizeOf(output) * lhs[lhs.length - (transpose_a ? 2 : 1)],
  }),
};
