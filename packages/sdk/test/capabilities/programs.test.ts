// Whole programs on each mock, against the reference backend.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { max, min, sorted } from "@weft/autograph";
import {
  adam,
  adamw,
  arange,
  cosineDecay,
  crossEntropy,
  exponentialDecay,
  foldIn,
  grad,
  jit,
  Linear,
  linspace,
  loadCheckpoint,
  mean,
  type Operand,
  type Optimizer,
  orthogonalInit,
  piecewiseConstant,
  randint,
  randn,
  randomKey,
  saveCheckpoint,
  setSeed,
  sgd,
  stack,
  sum,
  take,
  type Tensor,
  tensor,
  useBackend,
  vmap,
} from "@weft/sdk";
import { afterAll, describe, expect, test } from "vitest";
import { ALL, numbersIn } from "./mocks.ts";

const folder = mkdtempSync(join(tmpdir(), "weft-capabilities-"));
afterAll(() => rmSync(folder, { recursive: true }));

function newtonSqrt(a: Tensor) {
  let x: Operand = a;
  while (Math.abs(x * x - a) > 1e-5 * a) x = (x + a / x) / 2;
  return x;
}

function weighted(x: Tensor) {
  let total: Operand = 0;
  for (let i = 0; i < x.length && x[i] > 0; i++) total += (x[i] * x[i]) / (i + 1);
  return total;
}

function trainer(optimizer: Pick<Optimizer, "minimize">) {
  const model = new Linear(3, 2);
  const labels = tensor([0, 1, 1, 0]);
  const step = () => optimizer.minimize(() => crossEntropy(model.forward(randn([4, 3])), labels), model);
  return { model, step };
}

function training(make: () => Pick<Optimizer, "minimize">, isCompiled: boolean) {
  return () => {
    const { model, step } = trainer(make());
    const run = isCompiled ? jit(step) : step;
    return [[run(), run(), run(), run()], model.parameters()];
  };
}

const scheduled = () => adamw({ lr: cosineDecay({ lr: 0.1, steps: 5, warmup: 2 }), clipNorm: 1 });
const accumulating = () => sgd({ lr: exponentialDecay({ lr: 0.1, factor: 0.5 }), accumulate: 2 });

const PROGRAMS: Record<string, () => unknown> = {
  "eager ops": () => {
    const x = tensor([1, 2, 3]);
    return [mean(x * 2 + 0.5), take(x, tensor([2, 0])), linspace(0, 1, 5), arange(0.5, 3, 0.75)];
  },
  "random draws": () => [randn([3]), randint([4], { min: -5, max: 9 }), foldIn(randomKey(2 ** 40 + 3), -7)],
  "keys and bounds from traced numbers": () =>
    [7, -1, 2 ** 31 - 1].map(
      jit((n: number) => randint([3], { max: (n & 15) + 1, key: foldIn(randomKey(1), n) })),
    ),
  "Math.random": () => {
    const draw = jit(() => [Math.random(), Math.floor(Math.random() * 100)]);
    return [draw(), draw()];
  },
  "a loop and its gradient": () => [jit(newtonSqrt)(tensor(2)), jit(grad(newtonSqrt))(tensor(2))],
  "an eager gradient through a loop with a counter": () => grad(weighted)(tensor([1, 2, 3, -1])),
  "vmap over a counter": () => {
    const halvings = (x: Operand) => {
      let count = 0;
      for (; x > 1; x /= 2) count++;
      return count;
    };
    return [vmap(halvings)(tensor([1, 9, 100])), jit(vmap(halvings))(tensor([1, 9, 100]))];
  },
  "a list of numbers": () =>
    jit((x: Tensor) => {
      const found: number[] = [];
      for (let i = 0; i < x.length; i++) if (x[i] > 0) found.push(i / 2);
      return [stack(found), sum(stack(found)), found.length, found[1], Math.max(found.pop() ?? 0, 1)];
    })(tensor([1, -1, 2, 3])),
  "a sorted list of numbers": () =>
    jit((x: Tensor) => {
      const found: number[] = [];
      for (let i = 0; i < x.length; i++) if (x[i] > 0) found.push(2 ** 25 - i);
      return [tensor(sorted(found), { dtype: "int32" }), max(found), min(found)];
    })(tensor([1, 1, -2, 3])),
  "a schedule on plain steps": () => {
    const stairs = piecewiseConstant({ boundaries: [2], rates: [1, 0.1] });
    const cosine = cosineDecay({ lr: 1, steps: 9, warmup: 2 });
    return [0, 3].map((step) => [stairs(step), cosine(step)]);
  },
  "an orthogonal matrix": () => orthogonalInit({ gain: 2 })([6, 4]),
  "eager Adam": training(() => adam({ lr: 0.1 }), false),
  "compiled Adam": training(() => adam({ lr: 0.1 }), true),
  "an eager schedule": training(scheduled, false),
  "a compiled schedule": training(scheduled, true),
  "eager accumulation": training(accumulating, false),
  "compiled accumulation": training(accumulating, true),
  "a checkpoint, taken while steps go on": async () => {
    const path = join(folder, "run.safetensors");
    const optimizer = adam({ lr: 0.1 });
    const { model, step } = trainer(optimizer);
    const run = jit(step);
    run();
    const saving = saveCheckpoint(path, { model, optimizer });
    const unbroken = run();
    await saving;
    await loadCheckpoint(path, { model, optimizer });
    const resumed = run();
    expect(await numbersIn(resumed)).toEqual(await numbersIn(unbroken));
    return [resumed, model.parameters()];
  },
};

async function outcome(backend: string, program: () => unknown) {
  await useBackend(backend);
  setSeed(1);
  return numbersIn(await program());
}

describe.each(Object.entries(PROGRAMS))("%s", (_, program) => {
  let expected: number[] | undefined;

  test.each(ALL)("on %s", async (name) => {
    expected ??= await outcome("reference", program);
    expect(await outcome(name, program)).toEqual(
      expected.map((value) => expect.closeTo(value, 4) as unknown),
    );
  });
});
