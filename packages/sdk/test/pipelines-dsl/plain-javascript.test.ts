// Places where JavaScript looks at a value with no operator to convert. Each agrees with it, or is refused.
import { BUILD_PIPELINE } from "@weft/core/internal/pipeline";
import { component, constant, forEach, graphComponent, pipeline, when } from "@weft/pipelines-dsl";
import { join } from "node:path";
import { inspect, isDeepStrictEqual } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import * as z from "zod";
import { expectEverywhere, outcomeOf } from "./agreement.ts";

const inputs = {
  text: z.string(),
  count: z.int().optional(),
  owner: z.object({ label: z.string().nullable() }),
  xs: z.array(z.number()),
  grid: z.array(z.array(z.number())),
  rows: z.array(z.object({ a: z.int() })),
  config: z.object({ a: z.int(), b: z.string().optional() }),
  bag: z.record(z.string(), z.unknown()),
};
type Inputs = z.output<z.ZodObject<typeof inputs>>;
type Body = (given: Inputs) => object;

const ARGUMENTS: Inputs[] = [
  {
    text: "adam",
    owner: { label: null },
    xs: [4, 5, 6],
    grid: [[1], [], [2, 3]],
    rows: [],
    config: { a: 1 },
    bag: { k: [7] },
  },
  {
    text: "?",
    count: 2,
    owner: { label: "sgd" },
    xs: [4, 5, 6],
    grid: [],
    rows: [],
    config: { a: 2, b: "+" },
    bag: { k: 7 },
  },
];

const orZero = (count?: number) => count ?? 0;

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test.each<[string, Body]>([
  [
    "a table is read with a run-time key",
    ({ text, owner: { label }, count }) => {
      const rates: Record<string, number> = { adam: 0.001, sgd: 0.1 };
      const table = new Map<unknown, number>(Object.entries(rates));
      const known = new Set([2, undefined]);
      return {
        values: [rates[text] ?? -1, table.get(text) ?? -1, table.get(label) ?? -1],
        has: known.has(count),
      };
    },
  ],
  [
    "an absent argument has its method's default",
    ({ xs, count, config, text }) => ({
      part: xs.slice(1, count),
      one: xs.at(count as number),
      all: [text, 1].join(config.b),
    }),
  ],
  [
    "join leaves out what is missing",
    ({ text, owner: { label }, count }) => ({ text: [label, text, count].join("-") }),
  ],
  [
    "a value of any type may be an array",
    ({ bag, grid }) => ({
      isArray: Array.isArray(bag.k),
      joined: ([0] as unknown[]).concat(bag.k),
      twice: [1, 2].flatMap(() => bag.k),
      flat: grid.flat(),
    }),
  ],
  [
    "keys that are always there can be tested and spread",
    (given) => {
      const { count, ...rest } = { ...given, more: 1 };
      return { has: ["text" in given, "other" in given], text: { more: 0, ...rest }.text, count: count ?? 0 };
    },
  ],
  ["a default for what is always there does no harm", ({ text = "x", config: { a = 9 } }) => ({ text, a })],
])("%s", async (_, body) => {
  const definition = pipeline({ name: "test", inputs }, body);
  for (const args of ARGUMENTS)
    await expectEverywhere(
      definition,
      args as never,
      outcomeOf(() => body(args)),
    );
});

test("a value that may be missing stays so in a graph component, an explicit function and a list", async () => {
  const definition = pipeline({ name: "test", inputs }, ({ count, xs, owner, text }) => {
    const labels = [...xs].map(String) as (string | null)[];
    labels.push(owner.label);
    const list = text === "adam" ? null : xs;
    return {
      inGraph: graphComponent(orZero)(count),
      copied: constant(count) ?? -1,
      chosen: when(
        list,
        () => "some",
        () => "none",
      ),
      last: labels.map((label) => label ?? "nobody").at(-1),
    };
  });
  const expected = [
    { inGraph: 0, copied: -1, chosen: "none", last: "nobody" },
    { inGraph: 2, copied: 2, chosen: "some", last: "sgd" },
  ];
  for (const [at, outputs] of expected.entries())
    await expectEverywhere(definition, ARGUMENTS[at] as never, { status: "succeeded", outputs });
});

const orFive = graphComponent((count: number = 5) => count);
const separatorOf = ({ b = "," }: Inputs["config"]) => b;

test.each<[string, Body, RegExp]>([
  ["a default of the body's", ({ count = 5 }) => ({ count }), /cannot fill in "count"/],
  ["a nested default", ({ config: { b = "," } }) => ({ b }), /cannot fill in "b"/],
  ["a helper's default", ({ config }) => ({ b: separatorOf(config) }), /cannot fill in "b"/],
  ["a callback's default", ({ config }) => ({ all: forEach([config], separatorOf) }), /cannot fill in "b"/],
  ["a graph component's default", ({ count }) => ({ count: orFive(count) }), /cannot fill in "count"/],
  ["a boxed boolean", ({ text }) => ({ is: new Boolean(text).valueOf() }), /new Boolean/],
  ["a spread over defaults", (given) => ({ n: { count: 5, ...given }.count }), /has the key "count"/],
  ["Object.assign over defaults", (given) => Object.assign({ count: 5 }, given), /has the key "count"/],
  ["a test for a key", (given) => ({ has: "count" in given }), /has the key "count"/],
  ["a test of a copy", (given) => ({ has: Object.hasOwn({ ...given }, "count") }), /has the key "count"/],
  ["a list of keys", (given) => ({ n: Object.entries(given).length }), /has the key "count"/],
  ["the identity of items", ({ rows }) => ({ rest: rows.filter((row) => row !== rows[0]) }), /by value/],
  ["the position of an object", ({ rows }) => ({ at: rows.indexOf(rows[0]) }), /by value/],
  ["a library's test", ({ xs }) => ({ isEmpty: isDeepStrictEqual(xs, []) }), /cannot see a value/],
  ["a library's text", ({ text }) => ({ text: inspect(text) }), /cannot see a value/],
  ["a library's TypeError", ({ text }) => ({ path: join("out", text) }), /cannot see a value/],
  ["a schema's check", ({ text }) => ({ fits: z.string().safeParse(text).success }), /cannot see a value/],
  [
    "a failure that a catch would miss",
    ({ text }) => {
      try {
        return { value: JSON.parse(text) };
      } catch {
        return {};
      }
    },
    /no `catch` can see it/,
  ],
])("%s is refused", (_, body, problem) => {
  vi.spyOn(console, "warn").mockImplementation(() => {});
  const build = () => pipeline({ name: "test", inputs }, body)[BUILD_PIPELINE]();
  expect(build).toThrow(problem);
  expect(build).toThrow(/plain-javascript\.test\.ts:\d+/);
});

test("a secret's value is kept out of the spec", () => {
  vi.stubEnv("TOKEN", "open-sesame");
  const send = component({ name: "send", inputs: { text: z.string() }, secrets: ["TOKEN"], run() {} });
  const building = (body: () => unknown) => () =>
    pipeline({ name: "test" }, () => void body())[BUILD_PIPELINE]();
  expect(building(() => send({ text: `Bearer ${process.env.TOKEN}` }))).toThrow("the secret TOKEN");
  expect(building(() => send({ text: "" }).with({ env: { COPY: "open-sesame" } }))).toThrow(
    "the secret TOKEN",
  );
  expect(building(() => send({ text: "TOKEN" }))).not.toThrow();
});
