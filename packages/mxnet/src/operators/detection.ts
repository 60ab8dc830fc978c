// Non-maximum suppression. Each box is a row, with its score, its four coordinates and perhaps its class.
import { option, type ParsedOptions } from "@weft/symbol";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import { badShape, define, derived, flag, narrow, requireRank } from "./define.ts";

const format = option.choice("corner", "center").or("corner");

const OPTIONS = {
  overlap_thresh: option.number().or(0.5),
  valid_thresh: option.number().or(0),
  topk: option.integer().or(-1),
  coord_start: option.integer({ min: 0 }).or(2),
  score_index: option.integer({ min: 0 }).or(1),
  id_index: option.integer().or(-1),
  background_id: option.integer().or(-1),
  force_suppress: flag(false),
  in_format: format,
  out_format: format,
};

type Options = ParsedOptions<typeof OPTIONS>;

const column = (boxes: Tensor, at: number): Tensor => t.take(boxes, at, { axis: 2 });

/** The two halves of the coordinates, in the other format. */
function convert([first, second]: Tensor[], from: Options["in_format"]): Tensor[] {
  if (from === "corner") return [t.mul(t.add(first, second), 0.5), t.sub(second, first)];
  return [t.sub(first, t.mul(second, 0.5)), t.add(first, t.mul(second, 0.5))];
}

function halvesOf(boxes: Tensor, { coord_start }: Options): Tensor[] {
  return [0, 2].map((at) => narrow(boxes, 2, coord_start + at, 2));
}

/** Which of the boxes, which are sorted by score, no better one that is itself kept overlaps. */
function survivors(boxes: Tensor, isValid: Tensor, options: Options): Tensor {
  const halves = halvesOf(boxes, options);
  const [low, high] = options.in_format === "corner" ? halves : convert(halves, "center");
  const areaOf = (from: Tensor, to: Tensor): Tensor => {
    const sides = t.maximum(t.sub(to, from), 0);
    return t.mul(column(sides, 0), column(sides, 1));
  };
  const areas = areaOf(low, high);
  const classes =
    options.force_suppress || options.id_index < 0 ? undefined : t.trunc(column(boxes, options.id_index));
  const ranks = t.arange(boxes.shape[1]);
  const step = (isKept: Tensor, rank: Tensor): [Tensor, null] => {
    const own = (x: Tensor): Tensor => t.expandDims(t.take(x, rank, { axis: 1 }), 1);
    const shared = areaOf(t.maximum(low, own(low)), t.minimum(high, own(high)));
    const overlap = t.div(shared, t.sub(t.add(areas, own(areas)), shared));
    const conditions = [t.greater(overlap, options.overlap_thresh), t.greater(ranks, rank), own(isKept)];
    if (classes !== undefined) conditions.push(t.equal(classes, own(classes)));
    return [t.logicalAnd(isKept, t.logicalNot(conditions.reduce((a, b) => t.logicalAnd(a, b)))), null];
  };
  return t.scan(step, isValid, ranks)[0];
}

/** The boxes that are kept come first, from the best down, and the other rows are filled with -1. */
function suppress([data]: Tensor[], options: Options): Tensor {
  const [count, width] = data.shape.slice(-2);
  const top = options.topk < 0 ? count : Math.min(count, options.topk);
  if (top === 0) return data;
  const all = t.reshape(data, [-1, count, width]);
  const isValid = (boxes: Tensor): Tensor =>
    t.logicalAnd(
      t.greater(column(boxes, options.score_index), options.valid_thresh),
      options.id_index < 0 || t.notEqual(column(boxes, options.id_index), options.background_id),
    );
  const pick = (x: Tensor, order: Tensor): Tensor =>
    t.takeAlongAxis(x, t.broadcastTo(t.expandDims(order, 2), [...order.shape, width]), { axis: 1 });

  const scores = t.where(isValid(all), column(all, options.score_index), -Infinity);
  let boxes = pick(all, narrow(t.argsort(scores, { descending: true }), 1, 0, top));
  const isKept = survivors(t.stopGradient(boxes), isValid(boxes), options);
  if (options.in_format !== options.out_format) {
    const { coord_start } = options;
    const halves = halvesOf(boxes, options);
    // MXNet leaves a box alone if its first coordinate is negative.
    const isLeft = t.less(narrow(boxes, 2, coord_start, 1), 0);
    const converted = convert(halves, options.in_format).map((half, at) => t.where(isLeft, halves[at], half));
    const after = narrow(boxes, 2, coord_start + 4, width - coord_start - 4);
    boxes = t.concat([narrow(boxes, 2, 0, coord_start), ...converted, after], { axis: 2 });
  }
  const keptFirst = t.argsort(t.cast(t.logicalNot(isKept), "int32"));
  const kept = pick(t.where(t.expandDims(isKept, 2), boxes, -1), keptFirst);
  return t.reshape(t.pad(kept, [0, [0, count - top], 0], { value: -1 }), data.shape);
}

export const DETECTION = {
  _contrib_box_nms: define({
    name: "_contrib_box_nms",
    aliases: ["_contrib_box_non_maximum_suppression"],
    inputs: ["data"],
    options: OPTIONS,
    inferShape: derived((data, { coord_start, score_index, id_index }) => {
      requireRank(data, 2, Infinity);
      const [width] = data.slice(-1);
      if (width >= 0 && width <= Math.max(coord_start + 3, score_index, id_index))
        throw badShape(data, "has rows too short for coord_start, score_index and id_index");
      return data;
    }),
    compute: suppress,
  }),
};
