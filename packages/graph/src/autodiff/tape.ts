// What a loop saves for its backward loop. A value of static shape is stacked as a row. Lists, and the tapes of
// inner loops, differ in length from one iteration to the next: they are joined end to end, with their offsets as rows.
import { DYNAMIC, isDynamic, type Node, type NodeOf, type Region, type Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import { type Carry, extendLoop } from "../ir/extend.ts";
import { INT_SCALAR } from "../primitives/checks.ts";

export interface Tape {
  /** The forward loop, after the nodes that make its new initial values. */
  readonly nodes: Node[];
  /** Emits the number of iterations that ran. */
  count(): Value;
  /** Emits the saved values as they were at an iteration, in order. */
  read(iteration: Value): Value[];
}

export function recordTape(e: Emitter, loop: NodeOf<"loop">, forward: Region, saved: readonly Value[]): Tape {
  const before = e.block();
  const after = e.block();
  const carries: Carry[] = [];
  const rows: Value[] = [];

  const carry = (initial: () => Value, next: (param: Value) => Value): Carry => {
    const first = e.within(before, initial);
    const param = { type: first.type };
    carries.push({ initial: first, param, next: e.within(after, () => next(param)) });
    return carries[carries.length - 1];
  };
  const stack = (row: Value): ((iteration: Value) => Value) => {
    const own = forward.results.indexOf(row, forward.params.length);
    if (own >= 0) return (iteration) => e.gather(loop.outputs[own - 1], iteration);
    const at = rows.push(row) - 1;
    return (iteration) => e.gather(extended.stacks[at], iteration);
  };
  const join = (list: Value): ((iteration: Value) => Value) => {
    const at = carries.length;
    const { param } = carry(
      () => e.zeros(list.type),
      (joined) => e.emit({ op: "concat", axis: 0 }, [joined, list]),
    );
    // Measured first, so that the concat is the last use of the tape and can grow it in place.
    const [start, length] = e.within(measures, () => [e.length(param), e.length(list)]).map(stack);
    return (iteration) => {
      const positions = e.emit({ op: "iota", size: DYNAMIC }, [length(iteration)]);
      return e.gather(extended.finals[at], e.add(positions, start(iteration)));
    };
  };

  const measures = e.block();
  if (loop.trips === DYNAMIC)
    carry(
      () => e.zeros(INT_SCALAR),
      () => e.add(forward.params[0], 1),
    );
  const readers = saved.map((value) => (isDynamic(value.type.shape) ? join(value) : stack(value)));
  const extended = extendLoop(loop, [...forward.nodes, ...measures.nodes, ...after.nodes], carries, rows);
  return {
    nodes: [...before.nodes, extended.node],
    count: () => (loop.trips === DYNAMIC ? extended.finals[0] : e.scalar(loop.trips, "int32")),
    read: (iteration) => readers.map((reader) => reader(iteration)),
  };
}
