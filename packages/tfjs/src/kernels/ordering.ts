// Kernels that sort, search or choose. Where the size of a result depends on the values, the kernel reads a count,
// which a trace cannot.
import type * as tf from "@tensorflow/tfjs-core";
import { sizeOf } from "@weft/core";
import { argmax, argsort, type Tensor, topK, whileLoop } from "@weft/tensor";
import { isTracing, primitives as p, refuse } from "@weft/tensor/internal";
import { asFloat, asNumber, axesOf, filled, upcast } from "./arrays.ts";
import type { Inputs, Kernels } from "./kernel.ts";

/** For each value, how many elements of its row of `sorted` go before it. It settles one bit at each step. */
export function searchRows(sorted: Tensor, values: Tensor, side: "left" | "right"): Tensor {
  const length = sorted.shape[1];
  let passed = filled(values.shape, 0, "int32");
  for (let bit = 31 - Math.clz32(length); bit >= 0; bit--) {
    const trial = p.add(passed, 2 ** bit);
    const element = p.gather(sorted, p.sub(p.min(trial, length), 1), 1, 1);
    const precedes = (side === "left" ? p.lt : p.le)(element, values);
    passed = p.select(p.and(precedes, p.le(trial, length)), trial, passed);
  }
  return passed;
}

function readSize(count: Tensor, name: string, fix: string): number {
  if (!isTracing()) return count.item();
  throw refuse(`The size of the result of ${name} depends on the values, so it cannot be compiled.`, fix);
}

function unique({ x }: Inputs, attributes: tf.UniqueAttrs): Tensor[] {
  const [axis] = axesOf(attributes.axis, x.shape);
  const count = x.shape[axis];
  if (count === 0) return [x, filled([0], 0, "int32")];
  const rows = p.reshape(p.moveAxis(asNumber(x), axis, 0), [count, sizeOf(x.shape) / count]);
  // Stable sorts by each column bring equal rows together, with the earliest of them first.
  let order = p.iota(count);
  for (let column = 0; column < rows.shape[1]; column++) {
    const keys = p.reshape(p.narrow(rows, 1, column, 1), [count]);
    order = p.gather(order, argsort(p.gather(keys, order, 0)), 0);
  }
  const sorted = p.gather(rows, order, 0);
  const [earlier, later] = [0, 1].map((start) => p.narrow(sorted, 0, start, count - 1));
  const areAlike = p.or(p.eq(earlier, later), p.not(p.or(p.eq(earlier, earlier), p.eq(later, later))));
  const repeats = p.pad(p.reduce(areAlike, "min", [1]), [[1, 0]], 0);
  const leaders = p.gather(order, p.cumulate(p.select(repeats, 0, p.iota(count)), "max", 0, false), 0);
  const firstLike = p.scatter(order, order, leaders, "set", 0);
  const isFirst = p.cast(p.eq(firstLike, p.iota(count)), "int32");
  const size = readSize(p.reduce(isFirst, "sum", [0]), "unique", "Call it outside the compiled function.");
  const kept = p.narrow(argsort(isFirst, { descending: true }), 0, 0, size);
  const ranks = p.sub(p.cumulate(isFirst, "sum", 0, false), 1);
  return [p.gather(x, kept, axis), p.gather(ranks, firstLike, 0)];
}

/** Gives a function from a box's position to its intersection over union with each box. */
function overlapsOf(boxes: Tensor): (position: Tensor) => Tensor {
  const corners = [0, 2].map((start) => p.narrow(boxes, 1, start, 2));
  const [low, high] = [p.min(corners[0], corners[1]), p.max(corners[0], corners[1])];
  const areas = p.reduce(p.sub(high, low), "prod", [1]);
  return (position) => {
    const [start, end] = [p.max(low, p.gather(low, position, 0)), p.min(high, p.gather(high, position, 0))];
    const shared = p.reduce(p.max(p.sub(end, start), 0), "prod", [1]);
    const union = p.sub(p.add(areas, p.gather(areas, position, 0)), shared);
    return p.select(p.lt(0, shared), p.div(shared, union), 0);
  };
}

type Suppression = tf.NonMaxSuppressionV3Attrs &
  Partial<tf.NonMaxSuppressionV4Attrs & tf.NonMaxSuppressionV5Attrs>;

/** The chosen boxes and their scores, padded with zeros, and how many there are. */
function suppress({ boxes, scores }: Inputs, attributes: Suppression): Record<string, Tensor> {
  const { maxOutputSize, iouThreshold, scoreThreshold, softNmsSigma = 0 } = attributes;
  const eligible = (values: Tensor): Tensor => p.select(p.lt(scoreThreshold, values), values, -Infinity);
  const start = {
    left: eligible(asFloat(scores)),
    chosen: filled([maxOutputSize], 0, "int32"),
    chosenScores: filled([maxOutputSize], 0, "float32"),
    count: filled([], 0, "int32"),
  };
  if (scores.shape[0] === 0) return start;
  const overlaps = overlapsOf(asFloat(boxes));
  return whileLoop(
    ({ left, count }) => p.and(p.lt(count, maxOutputSize), p.lt(-Infinity, p.reduce(left, "max", [0]))),
    ({ left, chosen, chosenScores, count }) => {
      const best = argmax(left);
      const overlap = overlaps(best);
      const faded =
        softNmsSigma > 0 ? p.mul(left, p.exp(p.mul(p.mul(overlap, overlap), -0.5 / softNmsSigma))) : left;
      const isOut = p.or(p.le(iouThreshold, overlap), p.eq(p.iota(left.shape[0]), best));
      return {
        left: p.select(isOut, -Infinity, eligible(faded)),
        chosen: p.scatter(chosen, count, best, "set", 0),
        chosenScores: p.scatter(chosenScores, count, p.gather(left, best, 0), "set", 0),
        count: p.add(count, 1),
      };
    },
    start,
  );
}

function unpadded(padded: Tensor, count: Tensor): Tensor {
  const fix =
    "Use nonMaxSuppressionPadded with padToMaxOutputSize, or call it outside the compiled function.";
  return p.narrow(padded, 0, 0, readSize(count, "nonMaxSuppression", fix));
}

export const ORDERING: Kernels = {
  NonMaxSuppressionV3(inputs, attributes: Suppression) {
    const { chosen, count } = suppress(inputs, attributes);
    return unpadded(chosen, count);
  },
  NonMaxSuppressionV4(inputs, attributes: Suppression) {
    const { chosen, count } = suppress(inputs, attributes);
    return [attributes.padToMaxOutputSize ? chosen : unpadded(chosen, count), count];
  },
  NonMaxSuppressionV5(inputs, attributes: Suppression) {
    const { chosen, chosenScores, count } = suppress(inputs, attributes);
    return [unpadded(chosen, count), unpadded(chosenScores, count)];
  },
  SearchSorted: ({ sortedSequence, values }, { side }: tf.SearchSortedAttrs) =>
    searchRows(...upcast(sortedSequence, values), side),
  TopK({ x }, { k }: tf.TopKAttrs) {
    const { values, indices } = topK(asNumber(x), k);
    return [p.cast(values, x.dtype), indices];
  },
  Unique: unique,
};
