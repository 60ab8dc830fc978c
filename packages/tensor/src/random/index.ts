export {
  bernoulli,
  categorical,
  permutation,
  rand,
  randint,
  randn,
  randomBits,
  shuffle,
  truncatedNormal,
} from "./distributions.ts";
export type {
  BernoulliOptions,
  CategoricalOptions,
  IntegerOptions,
  NormalOptions,
  ShuffleAxisOptions,
  TruncatedNormalOptions,
  UniformOptions,
} from "./distributions.ts";
export { getRandomState, RandomGenerator, setRandomState, setSeed } from "./generator.ts";
export type { RandomOptions, RandomState } from "./generator.ts";
export { foldIn, randomKey, splitKey } from "./keys.ts";
