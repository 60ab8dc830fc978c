import { type Donation, type DType, DTYPES, sameType, type Value, WeftError } from "@weft/core";
import { usedValues } from "@weft/graph";
import type { Trial } from "../trial.ts";
import * as control from "./control.ts";
import { Dice } from "./dice.ts";
import { Draft, type Recipe, Unfit } from "./draft.ts";
import * as primitives from "./primitives.ts";

/** What a random graph may hold. */
export interface RandomGraphOptions {
  /** They include float32, int32, uint32 and bool. The default is all. */
  readonly dtypes?: readonly DType[];
  /** Whether the tensors are large enough to be shared among threads. By default, one seed's in 16 are. */
  readonly large?: boolean;
}

const DEEPEST_REGION = 2;

/** Each recipe, and how often it is picked. */
const RECIPES: readonly (readonly [Recipe, number])[] = [
  [primitives.unary, 8],
  [primitives.binary, 20],
  [primitives.select, 4],
  [primitives.nestedSelects, 1],
  [primitives.cast, 3],
  [chain(primitives.cast), 2],
  [
    chain(primitives.broadcast, primitives.reshape, primitives.transpose, primitives.slice, primitives.pad),
    4,
  ],
  [primitives.iota, 1],
  [primitives.broadcast, 3],
  [primitives.reshape, 5],
  [primitives.transpose, 4],
  [primitives.slice, 4],
  [primitives.pad, 2],
  [primitives.sumOfPads, 1],
  [primitives.concat, 3],
  [primitives.resize, 1],
  [primitives.length, 1],
  [primitives.reduce, 8],
  [primitives.cumulate, 2],
  [primitives.argsort, 1],
  [primitives.gatherOrScatter, 5],
  [primitives.matmul, 6],
  [primitives.convolution, 3],
  [(draft) => (draft.depth < DEEPEST_REGION ? control.branch(draft, grow) : []), 4],
  [(draft) => (draft.depth < DEEPEST_REGION ? control.loop(draft, grow) : []), 5],
  [control.print, 2],
  [control.fail, 1],
  [control.marker, 1],
];

/** A few of these recipes in a row, each on the result of the last. */
function chain(...recipes: Recipe[]): Recipe {
  return (draft) => {
    let last = draft.choose();
    for (let links = draft.dice.between(2, 4); links > 0; links--) {
      draft.focus = last;
      [last] = [draft.dice.pick(recipes)(draft)].flat();
    }
    return last;
  };
}

const WHEEL = RECIPES.flatMap(([recipe, weight]) => new Array<Recipe>(weight).fill(recipe));

function grow(draft: Draft, steps: number): void {
  for (let step = 0; step < steps; step++) {
    try {
      draft.pool.push(...[draft.dice.pick(WHEEL)(draft)].flat());
    } catch (error) {
      // The type rules refuse choices that do not fit. What was made before that stays, unused.
      if (!(error instanceof WeftError || error instanceof Unfit)) throw error;
    }
  }
}

/** A valid graph with inputs, always the same for a seed. It may hold markers, and may fault or fail. */
export function randomTrial(seed: number, options: RandomGraphOptions = {}): Trial {
  const { dtypes = DTYPES, large = seed % 16 === 15 } = options;
  const dice = new Dice(seed);
  const draft = new Draft(dice, dtypes, large ? 100_000 : dice.pick([1, 30, 300, 300, 2000]));
  if (large) {
    const shape = dice.pick([[70_001], [261, 259], [3, 150, 129], [2, 37, 41, 24], [4099, 17], [9, 8200]]);
    draft.pool.push(draft.param(dice.array({ dtype: draft.dtype(), shape })));
  }
  grow(draft, large ? dice.between(2, 7) : dice.between(2, 18));

  // Most values that nothing uses are results, so that little is dead; a few others are too, params among them.
  const { params, nodes } = draft.builder.root;
  const used = new Set(nodes.flatMap(usedValues));
  const results = draft.pool.filter((value) => dice.chance(used.has(value) ? 0.08 : 0.85));
  if (results.length > 0 && dice.chance(0.15)) results.push(dice.pick(results));
  const graph = draft.builder.finish(`seed${seed}`, results);
  return { graph, inputs: draft.inputs, donations: randomDonations(dice, params, results) };
}

function randomDonations(dice: Dice, params: readonly Value[], results: readonly Value[]): Donation[] {
  const free = dice.shuffled([...params.keys()]);
  return results.flatMap(({ type }, result) => {
    const at = free.findIndex((param) => sameType(params[param].type, type));
    return at >= 0 && dice.chance(0.7) ? [{ param: free.splice(at, 1)[0], result }] : [];
  });
}
