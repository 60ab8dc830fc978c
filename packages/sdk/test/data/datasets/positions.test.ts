import { FormatError } from "@weft/core";
import {
  adam,
  Dataset,
  encodeCheckpoint,
  jit,
  Linear,
  loadCheckpoint,
  meanSquaredError,
  randn,
  setSeed,
  useBackend,
} from "@weft/sdk";
import fc from "fast-check";
import { expect, test } from "vitest";

const range = (length: number) => Array.from({ length }, (_, at) => at);
type Numbers = Dataset<number>;

const STAGES: Record<string, (data: Numbers, n: number) => Numbers> = {
  map: (data) => data.map((x, { seed }) => (x * 31 + (seed % 1000)) % 9973),
  parallel: (data, n) => data.map(async (x) => x + 1, { parallel: n }),
  filter: (data, n) => data.filter((x, { seed }) => (x + seed) % (n + 2) > 0),
  shuffle: (data, n) => data.shuffle({ buffer: n * n }),
  shuffleAll: (data) => data.shuffle({ buffer: Infinity }),
  batch: (data, n) => data.batch(n).map((batch) => batch.dataSync().reduce((a, b) => (a * 7 + b) % 9973)),
  repeat: (data) => data.repeat(2),
  take: (data, n) => data.take(n * 6),
  skip: (data, n) => data.skip(n),
  cache: (data) => data.cache(),
  prefetch: (data, n) => data.prefetch(n),
  zip: (data) => Dataset.zip([data, data.skip(1)], { strict: false }).map(([a, b]) => (a * 3 + b) % 9973),
  enumerate: (data) => data.enumerate().map(([at, x]) => at + x),
  skipInvalid: (data) =>
    data
      .map((x) => (x % 5 ? x : Promise.reject(new FormatError("bad", { site: null }))))
      .skipInvalid(() => {}),
};

test("any pipeline resumes exactly from each of its positions", async () => {
  const stages = fc.array(fc.tuple(fc.constantFrom(...Object.keys(STAGES)), fc.integer({ min: 1, max: 4 })), {
    maxLength: 6,
    size: "max",
  });
  const property = fc.asyncProperty(fc.nat(24), fc.boolean(), stages, async (length, isStream, stages) => {
    const build = () =>
      stages.reduce(
        (data, [name, n]) => STAGES[name](data, n),
        isStream ? Dataset.from(() => range(length)).shard(2, 1) : Dataset.from(range(length)),
      );
    const whole = build().iterator({ seed: length });
    const [examples, positions] = [[] as number[], [JSON.stringify(whole.getState())]];
    for await (const example of whole) {
      examples.push(example);
      positions.push(JSON.stringify(whole.getState()));
    }
    expect(build().length ?? examples.length).toBe(examples.length);
    for (const [at, position] of positions.entries()) {
      const resumed = build().iterator({ seed: 99 });
      resumed.setState(JSON.parse(position));
      const rest = [];
      for await (const example of resumed) rest.push([example, JSON.stringify(resumed.getState())]);
      expect(rest).toEqual(examples.map((example, at) => [example, positions[at + 1]]).slice(at));
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 200 * Number(process.env.WEFT_FUZZ ?? 1) });
});

test("a position is small, and resuming computes nothing that was passed", () => {
  let calls = 0;
  const data = Dataset.from(() => range(20_000))
    .map((x) => (calls++, x))
    .shuffle({ buffer: 1000 })
    .repeat();
  const [first, second] = [data.iterator(), data.iterator()];
  for (let at = 0; at < 35_000; at++) first.next();
  expect(JSON.stringify(first.getState()).length).toBeLessThan(200);
  second.setState(first.getState());
  calls = 0;
  expect(second.next()).toEqual(first.next());
  expect(calls).toBe(2);
});

test("a position survives a change of parallelism, and is refused by another pipeline", async () => {
  const data = Dataset.from(range(9)).shuffle();
  const [first, second] = [data.prefetch(5).iterator(), data.iterator()];
  await first.nextAsync();
  const position = first.getState();
  second.setState(position);
  expect(second.next()).toEqual(await first.nextAsync());
  for (const other of [data.batch(2), Dataset.from(range(8)).shuffle(), Dataset.from(range(9))]) {
    expect(() => other.iterator().setState(position)).toThrow("but this dataset is");
  }
  expect(() => second.setState({ ...position, version: 2 })).toThrow("has version 2");
  expect(() => second.setState({ ...position, state: -1 })).toThrow("damaged");
});

test("training that is resumed from a checkpoint ends with the same bits", async () => {
  await useBackend("reference");
  setSeed(0);
  const data = Dataset.from({ x: randn([20, 2]), y: randn([20, 1]) })
    .repeat()
    .shuffle({ buffer: 7 });
  const start = (seed: number, batchSize = 3) => {
    setSeed(seed);
    const state = {
      model: new Linear(2, 1),
      optimizer: adam({ lr: 0.1 }),
      batches: data.batch(batchSize).prefetch(4).iterator(),
    };
    const step = jit(({ x, y }) =>
      state.optimizer.minimize(() => meanSquaredError(state.model.forward(x), y), state.model),
    );
    const train = async (steps: number) => {
      for (let done = 0; done < steps; done++) step((await state.batches.nextAsync()).value);
      return state.model.weight.toArray();
    };
    return { state, train };
  };
  const [first, second, other] = [start(1), start(2), start(3, 4)];
  await first.train(8);
  const saved = await encodeCheckpoint(first.state);
  await loadCheckpoint(saved, second.state);
  expect(await second.train(8)).toEqual(await first.train(8));

  const before = await other.train(0);
  await expect(loadCheckpoint(saved, other.state)).rejects.toThrow("batch(3), but this dataset is");
  expect(await other.train(0)).toEqual(before);
  expect(await loadCheckpoint(saved, { model: other.state.model })).toMatchObject({ unexpected: [] });
});
