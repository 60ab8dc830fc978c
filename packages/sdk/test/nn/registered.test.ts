import * as nn from "@weft/nn";
import { knows, lookup, registeredNames } from "@weft/registry";
import {
  adamw,
  cosineDecay,
  type Linear,
  type Optimizer,
  randn,
  type Sequential,
  useBackend,
  variable,
} from "@weft/sdk";
import { beforeAll, expect, test } from "vitest";

beforeAll(() => useBackend("reference"));

/** Exports that are no layer, optimiser, schedule or initialiser. Any other must be registered. */
const OTHERS =
  /^(?:Module|Optimizer|(?:load|save|encode)[A-Z]\w+|\w+(?:Loss|Error|Entropy|Divergence)|clipBy\w+|globalNorm|buffer|freeze|unfreeze|isFrozen|attention|dropout|rmsNorm)$/;
const PREFIXES = ["layers.", "optimizers.", "schedules.", "initializers."];

const snakeCase = (name: string) =>
  name.replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, "_").toLowerCase();

function messageOf(attempt: () => unknown) {
  try {
    attempt();
  } catch (error) {
    return (error as Error).message;
  }
  return "";
}

const EXPORTS = Object.entries(nn).filter(([name]) => !OTHERS.test(name));

test.each(EXPORTS)("%s is registered with all its options", (name, made) => {
  const [entry] = PREFIXES.map((prefix) => prefix + snakeCase(name)).filter((entry) => knows(entry));
  expect(entry).toBeDefined();
  if (name === "Sequential") return;
  // Both sides list what they take when they are given something else.
  const declared = /called as [\w.]+\((.*)\)/.exec(messageOf(() => lookup(entry, { bogus: 1 })))?.[1] ?? "";
  const parameters: string[] = declared.match(/\w+/g) ?? [];
  const sizes = Array(Math.max(0, made.length - 1)).fill(4);
  const attempt = () => (entry.startsWith("layers.") ? new made(...sizes, { bogus: 1 }) : made({ bogus: 1 }));
  const options = /The options are: (.*)\./.exec(messageOf(attempt))?.[1].split(", ").map(snakeCase);
  expect(parameters.slice(sizes.length).sort()).toEqual(options?.sort());
});

test("an optimiser from a string takes the steps of one from code", () => {
  const descend = (optimizer: Optimizer) => {
    const w = variable(3);
    for (let step = 0; step < 3; step++) optimizer.minimize(() => w * w, w);
    return w.item();
  };
  const named = (call: string) => lookup<Optimizer>(call, {}, { prefix: "optimizers." })();
  expect(descend(named("adamw(3e-1, weight_decay=0.1)"))).toBe(descend(adamw({ lr: 0.3, weightDecay: 0.1 })));
  expect(descend(named("adamw('cosine_decay(0.5, steps=4)', clip_norm=None)"))).toBe(
    descend(adamw({ lr: cosineDecay({ lr: 0.5, steps: 4 }) })),
  );
  expect(() => named("adamw('cosine_decy(1, 2)')")).toThrow('Did you mean "cosine_decay"?');
});

test("a chain of layers makes a model, with nested initialisers", () => {
  const model = lookup<Sequential>(
    "layers.sequential('conv2d(3, 4, 3, padding=\"same\")|gelu|max_pool2d|flatten', \"linear(16, 2, init='constant_init(0.5)')\")",
  )();
  expect(model.forward(randn([5, 4, 4, 3])).shape).toEqual([5, 2]);
  expect(new Set((model.layers[4] as Linear).weight.dataSync())).toEqual(new Set([0.5]));
  for (const name of registeredNames("layers.").filter((name) =>
    /pool2d|global|lu$|sigmoid|tanh/.test(name),
  )) {
    expect(lookup(name)()(randn([1, 2, 2, 3])).shape.at(-1)).toBe(3);
  }
});
