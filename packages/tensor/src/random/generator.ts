// Generators: a key and a count of draws, held in a variable. Like any variable it moves on at each call of a
// compiled function, and only in the branch that is taken, so compiled and eager code draw the same numbers.
import { ArgumentError, describe, FormatError, refuseNewer } from "@weft/core/internal";
import { readInteger } from "../ops/arguments.ts";
import { holds } from "../ops/host-values.ts";
import { op, opError } from "../ops/op.ts";
import * as p from "../ops/primitives.ts";
import type { Sizes } from "../ops/sizes.ts";
import {
  constant,
  isVariable,
  outsideTrace,
  type Tensor,
  variable,
  type Variable,
} from "../runtime/index.ts";
import { unwrap } from "../runtime/tensor.ts";
import { readKey } from "./keys.ts";
import { runsOnHost, threefryOnHost, wordOf, type Words, wordsFrom } from "./threefry.ts";

/** A generator's position, as JSON. */
export interface RandomState {
  readonly version: 1;
  /** The two words of the key, and the number of draws. */
  readonly words: readonly number[];
}

const LAST_COUNT = 2 ** 32 - 1;

/** The variables that hold generators' states. */
const states = new WeakSet<object>();

function vector(words: readonly number[]): Tensor {
  return constant({ dtype: "uint32", shape: [words.length], data: Uint32Array.from(words) });
}

/** The seed is scrambled into the key, so that a stream shares nothing with `randomKey(seed)` or a nearby seed's. */
function initialState(given: number): Tensor {
  const seed = readInteger("the seed", given);
  const key = [new Uint32Array(1), new Uint32Array(1)] as const;
  threefryOnHost([Math.floor(seed / 2 ** 32), seed % 2 ** 32], LAST_COUNT, LAST_COUNT, key);
  return vector([key[0][0], key[1][0], 0]);
}

/** Counts a draw. When the count wraps it carries into the key, so a stream does not repeat. */
function advanced(state: Tensor): Tensor {
  if (runsOnHost()) {
    const [first, second, count] = state.dataSync();
    return vector([first, second + Number(count === LAST_COUNT), count + 1]);
  }
  return p.add(state, p.select(p.eq(wordOf(state, 2), LAST_COUNT), vector([0, 1, 1]), vector([0, 0, 1])));
}

let stateOf: (generator: RandomGenerator) => Variable;

/** A stream of random draws of its own: pass it as `{ generator }`. */
export class RandomGenerator {
  readonly #state: Variable;

  static {
    stateOf = (generator) => generator.#state;
  }

  constructor(seed: number) {
    this.#state = variable(op("RandomGenerator", initialState)(seed));
    states.add(unwrap(this.#state));
  }

  /** Starts the stream again from a whole number. */
  setSeed(seed: number): void {
    this.#state.assign(op("setSeed", initialState)(seed));
  }

  /** The stream's position, as JSON. */
  getState(): RandomState {
    return { version: 1, words: [...this.#state.dataSync()] };
  }

  /** Goes on from where `getState` was called. */
  setState(state: RandomState): void {
    const { version, words } = (state ?? {}) as Partial<RandomState>;
    refuseNewer("The random state", version, 1);
    const isWord = (word: unknown): boolean => typeof word === "number" && holds("uint32", word);
    if (version !== 1 || !Array.isArray(words) || words.length !== 3 || ![...words].every(isWord)) {
      throw new FormatError("The random state is not one of version 1 with three 32-bit words.", {
        fix: "Give what getRandomState() or getState() returned.",
      });
    }
    this.#state.assign(vector(words));
  }
}

const defaultGenerator = outsideTrace(() => new RandomGenerator(0));
export const defaultRandomState = stateOf(defaultGenerator);

/** Starts the default stream again from a whole number. Until then its seed is 0. */
export function setSeed(seed: number): void {
  defaultGenerator.setSeed(seed);
}

/** The position of the default stream, as JSON. */
export function getRandomState(): RandomState {
  return defaultGenerator.getState();
}

/** The position that a stream has at this call, on any backend. */
export async function readRandomState(generator = defaultGenerator): Promise<RandomState> {
  return { version: 1, words: [...(await stateOf(generator).data())] };
}

/** Makes the default stream go on from where `getRandomState` was called. */
export function setRandomState(state: RandomState): void {
  defaultGenerator.setState(state);
}

/** Whether a variable is the state of a generator. */
export function isRandomState(value: unknown): boolean {
  return isVariable(value) && states.has(unwrap(value));
}

/** Where a draw comes from. With neither, from the default stream. */
export interface RandomOptions {
  /** From `randomKey`. The same key gives the same draw. */
  readonly key?: Tensor;
  /** A stream to draw from and move on. */
  readonly generator?: RandomGenerator;
}

/** Two random words for each element. It counts as one draw, whatever the shape. */
export function drawWords(sizes: Sizes, { key, generator }: RandomOptions): Words<Tensor> {
  if (key !== undefined && generator !== undefined) {
    throw opError(ArgumentError, "there is both a key and a generator.", "Give one of them.");
  }
  if (key !== undefined) return wordsFrom(readKey(key), sizes);
  if (generator !== undefined && !(generator instanceof RandomGenerator)) {
    throw opError(
      ArgumentError,
      `${describe(generator)} is not a generator.`,
      "Make one with new RandomGenerator(seed).",
    );
  }
  const state = stateOf(generator ?? defaultGenerator);
  const words = wordsFrom(state, sizes);
  state.assign(advanced(state));
  return words;
}
