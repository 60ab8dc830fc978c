// Gives each example of a batch a random stream of its own, branched off the generator that the function draws from.
import { stack } from "../ops/joining.ts";
import * as p from "../ops/primitives.ts";
import { isRandomState } from "../random/generator.ts";
import { threefry, wordOf } from "../random/threefry.ts";
import { type Operand, scalar, type Tensor, type Traced } from "../runtime/index.ts";
import { unwrap } from "../runtime/tensor.ts";

/** No example has this position, so the stream that it names is free for the generator to go on with. */
const AFTERWARDS = 2 ** 32 - 1;

/** A generator that the function both read and moved on. */
export interface Stream {
  /** Its positions among the captures and the writes. */
  readonly capture: number;
  readonly write: number;
  /** A state for each example, as rows. */
  readonly examples: Tensor;
  readonly next: Tensor;
}

/** A fresh state for each of the positions. */
function branchOff(state: Tensor, positions: Tensor): Tensor {
  const key = threefry([wordOf(state, 0), wordOf(state, 1)], [wordOf(state, 2), positions]);
  return stack([...key, p.mul(positions, 0)], { axis: -1 });
}

export function streamsOf({ written, variables, captures }: Traced, size: Operand): Stream[] {
  return written.flatMap((target, write) => {
    if (!target || !isRandomState(target)) return [];
    // After a draw in an outer trace, what was captured is that draw's state, and not the variable.
    const capture = captures.findIndex(
      (value, at) => variables[at] === target || unwrap(value) === unwrap(target).current,
    );
    if (capture < 0) return [];
    const state = captures[capture];
    const examples = branchOff(state, p.cast(p.iota(size), "uint32"));
    return [{ capture, write, examples, next: branchOff(state, scalar(AFTERWARDS, "uint32")) }];
  });
}
