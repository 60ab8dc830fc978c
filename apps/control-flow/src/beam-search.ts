// Beam search, which ends as soon as no open beam can beat the best finished one.
import {
  arange,
  argmax,
  expandDims,
  flatten,
  floorDivide,
  full,
  logSoftmax,
  max,
  type Operand,
  randn,
  set,
  take,
  type Tensor,
  topK,
  where,
} from "@weft/sdk";
import type { Example } from "./example.ts";

export const [START, END] = [0, 1];

/** The likeliest tokens from START to END, where `next[a][b]` is the log probability of b after a. END pads them. */
export function search(next: Tensor, width: number, longest: number): Tensor {
  let beams = set(full([width, longest], END, { dtype: "int32" }), [null, 0], START);
  let scores = where(arange(width) === 0, 0, -Infinity);
  let best = beams[0];
  let bestScore: Operand = -Infinity;
  for (let length = 1; length < longest && max(scores) > bestScore; length++) {
    const extended = expandDims(scores, 1) + take(next, beams.at(null, length - 1));
    const ended = take(extended, END, { axis: 1 });
    if (max(ended) > bestScore) [best, bestScore] = [beams[argmax(ended)], max(ended)];

    const { values, indices } = topK(flatten(set(extended, [null, END], -Infinity)), width);
    beams = set(take(beams, floorDivide(indices, next.length)), [null, length], indices % next.length);
    scores = values;
  }
  return best;
}

export const beamSearch: Example = () => {
  const logits = 4 * randn([64, 64]);
  const next = logSoftmax(where(arange(64) === END, logits - 16, logits));
  return () => search(next, 8, 48);
};
