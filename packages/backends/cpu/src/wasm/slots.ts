// Gives locals their numbers. Those that are never alive together share one, since an engine limits how many
// a function has, and keeps room for each on its stack.
import { type Definition, type Instruction, isInstruction, Local, type ValueType } from "./syntax.ts";

export interface Slots {
  readonly numbers: ReadonlyMap<Local, number>;
  /** Of the numbers after the params'. */
  readonly types: readonly ValueType[];
}

interface Life {
  readonly local: Local;
  readonly birth: number;
  /** Where it is last used, or the loop that must end first. */
  death: { time: number };
}

export function assignSlots({ params, body }: Definition): Slots {
  const numbers = new Map(params.map((param, number) => [param, number]));
  const lives = new Map<Local, Life>();
  const loops: { start: number; time: number }[] = [];
  let time = 0;
  const visit = (part: Instruction[number]): void => {
    if (part instanceof Local && !numbers.has(part)) {
      const now = { time: ++time };
      const life = lives.get(part);
      if (!life) lives.set(part, { local: part, birth: time, death: now });
      else life.death = loops.find(({ start }) => start > life.birth) ?? now;
    } else if (isInstruction(part)) {
      const loop = part[0] === "loop" && { start: ++time, time: 0 };
      if (loop) loops.push(loop);
      // A local is set after its value is worked out.
      (part[0] === "local.set" ? part.toReversed() : part).forEach(visit);
      if (!loop) return;
      loop.time = ++time;
      loops.pop();
    }
  };
  body.forEach(visit);

  const types: ValueType[] = [];
  const free: Record<ValueType, number[]> = { i32: [], i64: [], f32: [], f64: [], v128: [] };
  const deaths = [...lives.values()].sort((a, b) => a.death.time - b.death.time);
  let dead = 0;
  for (const { local, birth } of lives.values()) {
    for (; deaths[dead].death.time < birth; dead++) {
      const gone = deaths[dead].local;
      free[gone.type].push(numbers.get(gone) ?? 0);
    }
    numbers.set(local, free[local.type].pop() ?? params.length + types.push(local.type) - 1);
  }
  return { numbers, types };
}
