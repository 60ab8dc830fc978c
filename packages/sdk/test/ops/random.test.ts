import {
  bernoulli,
  categorical,
  cond,
  erf,
  foldIn,
  getRandomState,
  grad,
  jit,
  permutation,
  rand,
  randint,
  randn,
  randomBits,
  RandomGenerator,
  randomKey,
  setRandomState,
  setSeed,
  shape,
  shuffle,
  splitKey,
  type Tensor,
  tensor,
  truncatedNormal,
  useBackend,
} from "@weft/sdk";
import { MATH } from "@weft/tensor/internal";
import { beforeEach, describe, expect, test } from "vitest";
import { useNative } from "./backends.ts";

beforeEach(async () => {
  await useBackend("reference");
  setSeed(1);
});

const list = (x: Tensor) => [...x.dataSync()];

test("Threefry gives the known answer of Random123 for a key and counter of zeros", () => {
  const zero = randomKey(0);
  for (const run of [() => foldIn(zero, 0), jit(() => foldIn(zero, 0)), () => splitKey(zero, 1)]) {
    expect(list(run())).toEqual([0x6b200159, 0x99ba4efe]);
  }
});

test("and for a key and counter of ones", () => {
  expect(list(foldIn(randomKey(-1), -1))).toEqual([0x1cb996fc, 0xbb002be7]);
});

function drawEverything() {
  return [
    rand([300], { min: -0.3, max: 0.77 }),
    randn([300], { mean: 0.1, std: 0.3 }),
    randn([30], { dtype: "float64", mean: 0.1, std: 0.3 }),
    truncatedNormal([300], { std: 0.02 }),
    randint([30], { min: -7, max: 1000 }),
    categorical([0.1, 0.2, -1], { shape: [30] }),
    permutation(30),
    MATH.random(),
  ];
}

test("draws are the same bits eagerly and compiled, on every backend", async (context) => {
  const twoCalls = (draw: () => Tensor[]) => {
    setSeed(5);
    return [...draw(), ...draw()].map(list);
  };
  const expected = twoCalls(drawEverything);
  expect(expected[0]).not.toEqual(expected[expected.length / 2]);
  expect(twoCalls(jit(drawEverything))).toEqual(expected);
  await useNative(context);
  expect(twoCalls(drawEverything)).toEqual(expected);
  expect(twoCalls(jit(drawEverything))).toEqual(expected);
});

test("a draw of a run-time length is the one of that fixed length", () => {
  const key = randomKey(4);
  const draw = (x: Tensor) => [
    randn(shape(x), { key, mean: x }),
    bernoulli(x.sigmoid(), { key }),
    categorical(x, { key }),
    categorical(x.flatten(), { key }),
    shuffle(x, { key }),
  ];
  const [rows, mask] = [randn([5, 3]), tensor([true, true, false, true, true])];
  expect(jit(() => draw(rows.compress(mask)))().map(list)).toEqual(draw(rows.compress(mask)).map(list));
});

describe("a stream", () => {
  test("moves on only in the branch that is taken", () => {
    const maybe = jit((go: Tensor) =>
      cond(
        go,
        () => rand([]),
        () => tensor(0),
      ),
    );
    const before = getRandomState();
    maybe(tensor(false));
    expect(getRandomState()).toEqual(before);
    maybe(tensor(true));
    expect(getRandomState()).not.toEqual(before);
  });

  test("goes on from a state that was saved as JSON", () => {
    const draw = jit(() => randomBits([2]));
    draw();
    const saved = JSON.stringify(getRandomState());
    const expected = list(draw());
    setRandomState(JSON.parse(saved) as never);
    expect(list(draw())).toEqual(expected);
    for (const bad of [null, { version: 2, words: [1, 2, 3] }, { version: 1, words: [1, 2, -3] }]) {
      expect(() => setRandomState(bad as never)).toThrow(/random state/);
    }
  });

  test("does not repeat when its count wraps", () => {
    for (const draw of [() => randomBits([1]), jit(() => randomBits([1]))]) {
      setRandomState({ version: 1, words: [1, 2, 2 ** 32 - 1] });
      draw();
      expect(getRandomState().words).toEqual([1, 3, 0]);
    }
  });

  test("of a generator is its own, and a key has none", () => {
    const before = getRandomState();
    const [a, b, c] = [3, 3, 4].map((seed) => list(rand([4], { generator: new RandomGenerator(seed) })));
    expect(a).toEqual(b);
    expect(a).not.toEqual(c);
    expect(list(randn([4], { key: randomKey(3) }))).toEqual(
      list(jit((seed: number) => randn([4], { key: randomKey(seed) }))(3)),
    );
    expect(getRandomState()).toEqual(before);
  });
});

describe("distributions", () => {
  const COUNT = 20_000;
  const normalBelow = (x: number) => 0.5 + 0.5 * erf(x * Math.SQRT1_2).item();

  /** The Kolmogorov-Smirnov statistic, taken at every hundredth value. It passes 1.95 one time in a thousand. */
  function distance(draws: Tensor, below: (x: number) => number) {
    const sorted = draws.dataSync().sort();
    const gaps = Array.from({ length: COUNT / 100 }, (_, at) =>
      Math.abs(below(sorted[at * 100]) - (at * 100) / COUNT),
    );
    return Math.max(...gaps) * Math.sqrt(COUNT);
  }

  function expectShares(draws: Tensor, shares: number[]) {
    list(draws.bincount(shares.length)).forEach((count, at) => {
      expect(Math.abs(count - COUNT * shares[at])).toBeLessThanOrEqual(4 * Math.sqrt(COUNT * shares[at]));
    });
  }

  test.each(["float32", "float64"] as const)("continuous ones have their shape in %s", (dtype) => {
    expect(distance(rand([COUNT], { dtype, min: 2, max: 6 }), (x) => (x - 2) / 4)).toBeLessThan(1.95);
    expect(distance(randn([COUNT], { dtype }), normalBelow)).toBeLessThan(1.95);
    const cut = truncatedNormal([COUNT], { dtype, lower: 0, upper: Infinity });
    expect(distance(cut, (x) => 2 * normalBelow(x) - 1)).toBeLessThan(1.95);
    expect(cut.min().item()).toBeGreaterThanOrEqual(0);
  });

  test("discrete ones have their shares", () => {
    expectShares(randint([COUNT], { min: 1, max: 4 }), [0, 1 / 3, 1 / 3, 1 / 3]);
    expectShares(randint([COUNT], { max: 2 ** 32, dtype: "uint32" }).rightShift(31), [0.5, 0.5]);
    expectShares(bernoulli(0.2, { shape: [COUNT] }).cast("int32"), [0.8, 0.2]);
    const shares = [0.7, 0, 0.29, 0.01];
    expectShares(categorical(shares.map(Math.log), { shape: [COUNT] }), shares);
  });

  test("a uniform draw never reaches its upper bound, even where the sum rounds to it", () => {
    expect(
      rand([100], { min: 2 ** 23, max: 2 ** 23 + 1 })
        .max()
        .item(),
    ).toBe(2 ** 23);
  });

  test("a shuffle keeps every row", () => {
    const shuffled = shuffle(tensor([...Array(50).keys()]));
    expect(list(shuffled)).not.toEqual([...Array(50).keys()]);
    expect(list(shuffled.sort())).toEqual([...Array(50).keys()]);
  });

  test("the mean and the deviation have gradients", () => {
    const key = randomKey(2);
    const [byMean, byStd] = grad(([mean, std]: Tensor[]) => randn([5], { key, mean, std }).sum())([
      tensor(1),
      tensor(2),
    ]);
    expect([byMean.item(), byStd.item()]).toEqual([5, randn([5], { key }).sum().item()]);
  });

  test("bad parameters are refused, and cost no draw", () => {
    const before = getRandomState();
    expect(() => rand([1], { min: 2, max: 1 })).toThrow(/rand: max - min is -1/);
    expect(() => randint([1], { min: 3, max: 3 })).toThrow(/no range of int32/);
    expect(() => randint([1], { max: tensor(0) })).toThrow(/no range of int32/);
    expect(() => bernoulli(tensor([0.5, 1.5]))).toThrow(/1.5 is not a probability/);
    expect(() => categorical([NaN, 1])).toThrow(/greatest logit is NaN/);
    expect(() => truncatedNormal([1], { lower: 7, upper: 8 })).toThrow(/too little/);
    expect(() => randn([1], { key: tensor([1, 2]) })).toThrow(/is not a key/);
    expect(() => randn([1], { dtype: "int32" })).toThrow(/the dtype cannot be "int32"/);
    expect(() => setSeed(0.5)).toThrow(/setSeed: the seed cannot be 0.5/);
    expect(getRandomState()).toEqual(before);
  });
});
