// Recipes for branches, loops, effects and markers. `grow` fills a region with further random nodes.
import { DYNAMIC, isDynamic, sameType, sizeOf, type TensorType, type Value } from "@weft/core";
import { typesOf } from "@weft/graph/internal";
import type { Draft, Recipe } from "./draft.ts";

export type Grow = (draft: Draft, steps: number) => void;

/** The latest value of a type, as a rule, so that a region gives what it computed. */
function resultOf(draft: Draft, type: TensorType): Value {
  const same = draft.pool.filter((value) => sameType(value.type, type));
  if (same.length === 0 || draft.dice.chance(0.15)) return draft.obtain(type.dtype, type.shape);
  return draft.dice.pick(same.slice(draft.dice.chance(0.7) ? -1 : 0));
}

export function branch(draft: Draft, grow: Grow): readonly Value[] {
  const { dice } = draft;
  const test = draft.test();
  const first = draft.region([], () => {
    grow(draft, dice.between(0, 3));
    return dice.several(0, 3, () => draft.choose());
  });
  const second = draft.region([], () => {
    grow(draft, dice.between(0, 3));
    return first.results.map(({ type }) => resultOf(draft, type));
  });
  return draft.add({ op: "if", regions: dice.chance(0.5) ? [first, second] : [second, first] }, [test]);
}

/** What a carried value becomes: a longer list, an updated row, a running total, or any other of its type. */
function next(draft: Draft, carried: Value): Value {
  const { dice } = draft;
  const { dtype, shape } = carried.type;
  if (isDynamic(shape)) {
    if (dice.chance(0.3)) return draft.emit({ op: "resize" }, resultOf(draft, carried.type), draft.below(6));
    return draft.emit(
      { op: "concat", axis: 0 },
      carried,
      draft.obtain(dtype, shape.with(0, dice.between(1, 2))),
    );
  }
  if (shape[0] > 0 && dice.chance(0.25)) {
    const write = { op: "scatter", combine: "set", axis: 0, batchDims: 0 } as const;
    return draft.emit(write, carried, draft.below(shape[0]), draft.obtain(dtype, shape.slice(1)));
  }
  const other = resultOf(draft, carried.type);
  return dtype !== "bool" && dice.chance(0.4) ? draft.emit({ op: "add" }, carried, other) : other;
}

/** It is counted, or tests its iteration or a counter of its own against a bound, and may leave early too. */
export function loop(draft: Draft, grow: Grow): readonly Value[] {
  const { dice, builder } = draft;
  const trips = dice.chance(0.4) ? dice.between(0, 5) : DYNAMIC;
  const dtype = dice.pick(draft.dtypes.filter((name) => name !== "bool"));
  const [from, step, count] = [dice.between(9, 11), dice.pick([1, 1, 2, -1]), dice.between(1, 4)];
  const initial = [builder.scalar(from, dtype), ...dice.several(0, 3, () => draft.choose())];
  const go = dice.chance(0.7) ? builder.scalar(dice.chance(0.95), "bool") : draft.test();
  const bound = dice.chance(0.5) ? draft.int(count) : draft.below(5);
  const rows =
    trips > 0 && dice.chance(0.5) ? draft.obtain(draft.dtype(), [trips, ...dice.shape(20)]) : undefined;

  const body = draft.region(typesOf([bound, ...initial]), ([iteration, counter, ...carried]) => {
    draft.pool.push(iteration, counter, ...carried);
    if (rows) draft.pool.push(draft.emit({ op: "gather", axis: 0, batchDims: 0 }, rows, iteration));
    grow(draft, dice.between(1, 5));
    const advanced = dice.chance(0.7)
      ? draft.emit({ op: "add" }, counter, builder.scalar(step, dtype))
      : draft.emit({ op: "sub" }, counter, builder.scalar(-step, dtype));
    const end = builder.scalar(from + count * step, dtype);
    const tests = [
      () => draft.emit({ op: "lt" }, iteration, bound),
      () => {
        // In an unsigned dtype the difference wraps, which ends the loop sooner.
        const number = (value: number): Value => builder.scalar(value, dtype);
        const scaled = draft.emit({ op: "mul" }, draft.cast(iteration, dtype), number(dice.between(1, 3)));
        const shifted = draft.emit({ op: dice.pick(["add", "sub"]) }, scaled, number(dice.between(0, 2)));
        draft.pool.push(draft.cast(shifted, "int32"));
        return draft.emit({ op: "lt" }, shifted, number(count));
      },
      () => draft.emit({ op: "not" }, draft.emit({ op: "eq" }, advanced, end)),
      () => draft.emit({ op: dice.pick(["lt", "le"]) }, ...(step > 0 ? [advanced, end] : [end, advanced])),
    ];
    const again = dice.pick(tests)();
    return [
      dice.chance(0.2) ? draft.emit({ op: "and" }, again, draft.test()) : again,
      advanced,
      ...carried.map((value) => next(draft, value)),
      ...dice.several(0, 2, () =>
        draft.choose(({ shape }) => !isDynamic(shape) && 4 * sizeOf(shape) <= draft.room),
      ),
    ];
  });
  return draft.add({ op: "loop", trips, regions: [body] }, [go, ...initial]);
}

export const print: Recipe = (draft) =>
  draft.add(
    { op: "print", template: [`print ${draft.builder.size}`] },
    draft.dice.several(0, 2, () => draft.choose()),
  );

/** A check that seldom fails. */
export const fail: Recipe = (draft) => {
  const test = draft.emit({ op: "eq" }, draft.below(6), draft.int(0));
  const effect = { op: "fail", errorName: "RangeError", template: [`fail ${draft.builder.size}`] } as const;
  const regions = [draft.region([], () => draft.add(effect, [])), draft.region([], () => [])] as const;
  return draft.add({ op: "if", regions }, [test]);
};

export const marker: Recipe = (draft) => {
  const x = draft.choose();
  if (draft.dice.chance(0.5)) return draft.add({ op: "stopGradient" }, [x]);
  const forward = draft.region([x.type], ([y]) => [draft.emit({ op: "eq" }, y, y)]);
  const [{ type }] = forward.results;
  const backward = draft.region([x.type, type, type], ([y]) => [y]);
  return draft.add({ op: "customGradient", regions: [forward, backward] }, [x]);
};
