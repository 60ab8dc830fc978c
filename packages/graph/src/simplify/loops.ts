// The rules for `loop`. Hoisting is the writer's, and dropping what nobody reads is prune.ts's.
import { DYNAMIC, type NodeOf, type Region, sameType, type TensorType, type Value } from "@weft/core";
import { typesOf } from "../ir/infer.ts";
import { Counters, type Progression } from "./counters.ts";
import type { Pass } from "./rewrite.ts";
import type { Writer } from "./writer.ts";

export function rewriteLoop(node: NodeOf<"loop">, [go, ...initial]: readonly Value[], pass: Pass): Value[] {
  const { writer } = pass;
  const counters = new Counters(node, initial, pass);
  const starts = writer.uniform(go);
  let { trips } = node;
  if (trips === DYNAMIC && starts !== undefined) trips = starts ? counters.trips() : 0;
  if (trips !== node.trips || trips === 0 || trips === 1) writer.changed = true;

  const outputs =
    trips === 0 || trips === 1
      ? unroll(node.regions[0], trips, initial, pass)
      : writeLoop(node.regions[0], trips, go, initial, counters, pass);
  if (trips === node.trips) return outputs;
  // The stacks keep their types, because a run-time dimension never stretches.
  const length = writer.scalar(trips, "int32");
  return outputs.map((output, at) =>
    at < initial.length ? output : writer.emit({ op: "resize" }, [output, length]),
  );
}

function stacked({ dtype, shape }: TensorType, trips: number): TensorType {
  return { dtype, shape: [trips, ...shape] };
}

function unroll(body: Region, trips: 0 | 1, initial: readonly Value[], { writer, inline }: Pass): Value[] {
  if (trips === 0) {
    const rows = body.results.slice(1 + initial.length);
    return [...initial, ...rows.map(({ type }) => writer.filled(0, stacked(type, 0)))];
  }
  const [, ...results] = inline(body, [writer.scalar(0, "int32"), ...initial]);
  return results.map((result, at) =>
    at < initial.length ? result : writer.reshape(result, stacked(result.type, 1).shape),
  );
}

function writeLoop(
  body: Region,
  trips: number,
  go: Value,
  initial: readonly Value[],
  counters: Counters,
  { source, writer, inline }: Pass,
): Value[] {
  // A value need not be carried if it never changes, or if it follows from the iteration.
  const slots = initial.map((first, at) => {
    const [param, next] = [body.params[at + 1], body.results[at + 1]];
    const counter = trips === DYNAMIC ? undefined : counters.of(param);
    const isInvariant = next === param || source.lookUp(next) === first;
    return { first, param, next, isInvariant, counter: counter?.lasts(trips) ? counter : undefined };
  });
  const carried = slots.filter((slot) => !slot.isInvariant && !slot.counter);
  const positions = new Map(carried.map((slot, at) => [slot, at]));
  const firsts = carried.map((slot) => slot.first);
  if (carried.length < slots.length) writer.changed = true;
  const always = writer.scalar(1, "bool");

  const valuesAt = (iteration: () => Value, values: readonly Value[]): Value[] =>
    slots.map((slot) => {
      if (slot.counter) return counterAt(iteration(), slot.counter, slot.first.type, writer);
      return slot.isInvariant ? slot.first : values[positions.get(slot) ?? -1];
    });

  const region = writer.region("loop", typesOf([body.params[0], ...firsts]), ([iteration, ...params]) => {
    if (trips !== DYNAMIC) writer.assumeRange(iteration, [0, trips - 1]);
    carried.forEach(({ first, param, next }, at) => {
      const update = source.definition(next);
      const accumulates = update?.op === "add" && update.inputs.includes(param);
      if (accumulates && writer.hasNoNegativeZero(first)) writer.assumeNoNegativeZero(params[at]);
    });
    const [again, ...results] = inline(body, [iteration, ...valuesAt(() => iteration, params)]);
    const kept = results.filter((_, at) => at >= slots.length || positions.has(slots[at]));
    return [trips === DYNAMIC ? again : always, ...kept];
  });

  const outputs = writer.append({ op: "loop", trips, regions: [region] }, [
    trips === DYNAMIC ? go : always,
    ...firsts,
  ]);
  const stacks = new Map<Value, Value>();
  return [
    ...valuesAt(() => writer.scalar(trips, "int32"), outputs),
    ...region.results.slice(1 + carried.length).map((row, at) => {
      const stack =
        stacks.get(row) ?? stackWithoutLoop(row, region, trips, writer) ?? outputs[carried.length + at];
      stacks.set(row, stack);
      const range = writer.range(row);
      if (range) writer.assumeRange(outputs[carried.length + at], range);
      return stack;
    }),
  ];
}

function counterAt(
  iteration: Value,
  { first, step }: Progression,
  { dtype }: TensorType,
  writer: Writer,
): Value {
  const distance = writer.emit({ op: "mul" }, [iteration, writer.scalar(step, "int32")]);
  return writer.emit({ op: "cast", dtype }, [
    writer.emit({ op: "add" }, [distance, writer.scalar(first, "int32")]),
  ]);
}

/** The stack of a row that is always the same, or that is itself one row after another of some tensor. */
function stackWithoutLoop(row: Value, body: Region, trips: number, writer: Writer): Value | undefined {
  if (trips === DYNAMIC) return undefined;
  const type = stacked(row.type, trips);
  if (writer.isOutside(row)) return writer.broadcast(row, type.shape);
  const [iteration] = body.params;
  if (row === iteration) return writer.emit({ op: "iota", size: trips }, []);
  const read = writer.producer(row, "gather");
  if (read?.axis !== 0 || read.inputs[1] !== iteration) return undefined;
  const [rows] = read.inputs;
  return writer.isOutside(rows) && sameType(rows.type, type) ? rows : undefined;
}
