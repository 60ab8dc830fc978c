import { all, any, enumerate, filter, len, map, next, zip } from "@weft/autograph";
import { FormatError } from "@weft/core";
import { Dataset, jit, setSeed, tensor } from "@weft/sdk";
import { describe, expect, test } from "vitest";

const range = (length: number) => Array.from({ length }, (_, at) => at);
const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const json = (value: unknown) => JSON.parse(JSON.stringify(value));
const sorted = (values: number[]) => values.toSorted((a, b) => a - b);

describe.each([
  ["with random access", (length: number) => Dataset.from(range(length))],
  ["read in order", (length: number) => Dataset.from(() => range(length))],
])("a source %s", (_, numbers) => {
  test("gives what arrays would", () => {
    expect([
      ...numbers(9)
        .map((x) => x * 2)
        .filter((x) => x % 3 > 0),
    ]).toEqual([2, 4, 8, 10, 14, 16]);
    expect([...numbers(10).skip(1).shard(3, 1).take(2).repeat(2)]).toEqual([2, 5, 2, 5]);
    expect(json([...numbers(5).batch(2)])).toEqual([[0, 1], [2, 3], [4]]);
    expect(json([...numbers(3).repeat(3).batch(4, { dropRemainder: true })])).toEqual([
      [0, 1, 2, 0],
      [1, 2, 0, 1],
    ]);
    expect([...numbers(0).shuffle({ buffer: 4 }).batch(2).repeat(2)]).toEqual([]);
    expect(() => [...numbers(0).repeat()]).toThrow("there are no examples");
  });

  test("computes only the examples that are used", () => {
    const seen: number[] = [];
    const kept = [
      ...numbers(100)
        .map((x) => (seen.push(x), x))
        .shuffle({ buffer: 50 })
        .take(3),
    ];
    expect(seen).toEqual(kept);
  });

  test("is shuffled anew for each epoch and each loop, and alike after setSeed", () => {
    const shuffled = numbers(40).shuffle({ buffer: 16 });
    setSeed(1);
    const [first, second] = [[...shuffled.repeat(2)], [...shuffled.repeat(2)]];
    expect(sorted(first.slice(40))).toEqual(range(40));
    expect(first.slice(0, 40)).not.toEqual(first.slice(40));
    expect(first).not.toEqual(second);
    setSeed(1);
    expect([...shuffled.repeat(2)]).toEqual(first);
  });

  test("has each order equally often", () => {
    const counts = new Map<string, number>();
    for (const order of numbers(3).shuffle({ buffer: 3, seed: 5 }).repeat(3000).batch(3)) {
      counts.set(JSON.stringify(order), (counts.get(JSON.stringify(order)) ?? 0) + 1);
    }
    expect([...counts.values()].map((count) => Math.abs(count - 500) < 80)).toEqual(Array(6).fill(true));
  });

  test("gives each example seeds of its own, whatever the parallelism or the shard", async () => {
    const seeds = (source: Dataset<number>, parallel?: number) =>
      source.map(async (x, { seed }) => (await pause((x * 7) % 3), seed), { parallel, seed: 3 });
    const serial = await seeds(numbers(12)).repeat(2).toArray();
    expect(new Set(serial).size).toBe(24);
    expect(await seeds(numbers(12), 5).repeat(2).toArray()).toEqual(serial);
    expect(await seeds(numbers(12).shard(2, 1)).repeat(2).toArray()).toEqual(
      serial.filter((_, at) => at % 2),
    );
    const twice = numbers(1)
      .map((_, { seed }) => seed)
      .map((first, { seed }) => first === seed);
    expect([...twice]).toEqual([false]);
  });

  test("is computed once behind a cache, also by two readers at once", async () => {
    let calls = 0;
    const cached = numbers(6)
      .map((x) => (calls++, x))
      .cache();
    expect([...cached.take(2)]).toEqual([0, 1]);
    expect([...Dataset.zip([cached, cached])]).toEqual(range(6).map((x) => [x, x]));
    expect(await cached.repeat(2).prefetch(3).toArray()).toEqual([...range(6), ...range(6)]);
    expect(calls).toBe(6);
  });

  test("works with the builtins", async () => {
    expect([...enumerate(numbers(2), 5)]).toEqual([
      [5, 0],
      [6, 1],
    ]);
    expect([...map((a, b) => a + b, numbers(3), numbers(9))]).toEqual([0, 2, 4]);
    expect(map((x) => x, numbers(3))).toBeInstanceOf(Dataset);
    expect([...filter(null, numbers(3))]).toEqual([1, 2]);
    expect([...zip(numbers(1), numbers(2))]).toEqual([[0, 0]]);
    expect(() => [...zip(numbers(1), numbers(2), { strict: true })]).toThrow("differ in length");
    expect([any(numbers(1)), any(numbers(2).repeat()), all(numbers(2)), all(numbers(3).skip(1))]).toEqual([
      false,
      true,
      false,
      true,
    ]);
    expect([await any(numbers(2).prefetch(2)), await all(numbers(2).prefetch(2))]).toEqual([true, false]);
    const [plain, waiting] = [numbers(1).iterator(), numbers(1).prefetch(2).iterator()];
    expect([next(plain), next(plain, "end"), await next(waiting), await next(waiting, "end")]).toEqual([
      0,
      "end",
      0,
      "end",
    ]);
    expect(() => next(plain)).toThrow("StopIteration");
  });
});

test("len counts without reading, or says why it cannot", () => {
  const numbers = Dataset.from(range(10));
  expect(len(numbers.shard(3, 0).repeat(2).batch(3).prefetch(2))).toBe(3);
  expect(() => len(numbers.repeat())).toThrow("never ends");
  expect(() => len(numbers.filter(Boolean))).toThrow("until it is read");
});

test("parallel work is bounded and in order, and an error waits for its turn", async () => {
  let [running, most] = [0, 0];
  const work = async (x: number) => {
    most = Math.max(most, ++running);
    await pause(x === 6 ? 0 : 8 - (x % 4) * 2);
    running--;
    if (x === 6) throw new Error("six");
    return x;
  };
  const seen: number[] = [];
  const loop = async () => {
    for await (const x of Dataset.from(range(20)).map(work, { parallel: 4 })) seen.push(x);
  };
  await expect(loop()).rejects.toThrow("six");
  expect([seen, most]).toEqual([range(6), 4]);
});

test("steps that are asked for at once take turns, and leaving a loop closes the source", async () => {
  let isClosed = false;
  const counting = Dataset.from(async function* () {
    try {
      for (let at = 0; ; at++) yield at;
    } finally {
      isClosed = true;
    }
  });
  const iterator = counting.iterator();
  expect((await Promise.all(range(3).map(() => iterator.nextAsync()))).map(({ value }) => value)).toEqual([
    0, 1, 2,
  ]);
  for await (const x of counting.prefetch(4)) if (x === 2) break;
  await expect.poll(() => isClosed).toBe(true);
});

test("only invalid examples are skipped, and they are counted", async () => {
  const failing = (error: Error) =>
    Dataset.from(range(6)).map((x) => (x % 2 ? Promise.reject(error) : x), { parallel: 3 });
  const counts: number[] = [];
  expect(
    await failing(new FormatError("bad"))
      .skipInvalid((_, count) => counts.push(count))
      .toArray(),
  ).toEqual([0, 2, 4]);
  expect(counts).toEqual([1, 2, 3]);
  await expect(failing(new TypeError("a bug")).skipInvalid().toArray()).rejects.toThrow("a bug");
});

test("a batch is stacked field by field, and a tensor's truth is its value's", () => {
  const rows = Dataset.from({
    x: tensor(
      [
        [1, 2],
        [3, 4],
        [5, 6],
      ],
      { dtype: "uint8" },
    ),
    more: { label: [7, 8, 2 ** 30 + 1], name: ["a", "b", "c"], pair: range(3).map((at) => [at > 1, "t"]) },
  });
  const [batch] = rows.filter(({ x }) => x[0] > 1).batch(4, { dtypes: { "more.label": "int32" } });
  expect(json(batch)).toEqual({
    x: [
      [3, 4],
      [5, 6],
    ],
    more: {
      label: [8, 2 ** 30 + 1],
      name: ["b", "c"],
      pair: [
        [false, true],
        ["t", "t"],
      ],
    },
  });
  expect([batch.x.dtype, batch.more.label.dtype]).toEqual(["uint8", "int32"]);
});

const few = Dataset.from(range(4));

test.each([
  [() => [...few.prefetch(2)], "for await"],
  [() => few.filter(Boolean).shuffle(), "needs a buffer"],
  [() => few.shuffle().shard(2, 0), "would overlap"],
  [() => few.shard(2, 2), "numbered 0 to 1"],
  [() => few.batch(0), "batch: the size cannot be"],
  [() => few.shuffle({ bufer: 2 } as never), 'no option "bufer"'],
  [() => few.select([4]), "not a position among 4"],
  [() => few.repeat().cache(), "never ends"],
  [() => Dataset.from({ a: [1], b: [1, 2] }), '"b" has 2'],
  [() => Dataset.from(new Set().values() as never), "a function that starts an iterable"],
  [() => [...Dataset.from([{ a: [1] }, { a: [1, 2] }]).batch(2)], '"a" is float32[2] in example 1'],
  [() => [...Dataset.from([{ a: 1 }, { a: 1, b: 2 }]).batch(2)], '"b" is undefined in example 0'],
  [() => [...Dataset.from([{ a: 0.5 }]).batch(2, { dtypes: { a: "int32" } })], "0.5 does not fit int32"],
  [() => [...Dataset.from([{ a: 1 }]).batch(2, { dtypes: { b: "int32" } })], 'dtypes names "b"'],
  [
    () =>
      jit((x) => {
        for (const y of few) x += y;
        return x;
      })(tensor(1)),
    "inside a compiled function",
  ],
])("misuse %# is refused", (misuse, message) => {
  expect(misuse).toThrow(message);
});

test("a generator that cannot start over is refused, and so is next of a dataset", async () => {
  const once = range(2).values();
  const twice = Dataset.from(() => once).repeat(2);
  await expect(twice.toArray()).rejects.toThrow("the same iterator again");
  expect(() => next(Dataset.from([1]))).toThrow("dataset.iterator()");
});

test("a field of two dtypes is batched once dtypes names one", () => {
  const mixed = Dataset.from([{ x: tensor(1, { dtype: "int32" }) }, { x: tensor(1.5) }]);
  expect(() => [...mixed.batch(2)]).toThrow('{ dtypes: { "x": "float32" } }');
  expect(json([...mixed.batch(2, { dtypes: { x: "float32" } })])).toEqual([{ x: [1, 1.5] }]);
});
