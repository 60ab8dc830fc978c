import {
  adam,
  adamw,
  buffer,
  clipByGlobalNorm,
  constantRate,
  cosineDecay,
  encodeCheckpoint,
  exponentialDecay,
  freeze,
  globalNorm,
  type Gradients,
  gradients,
  jit,
  Linear,
  linearDecay,
  loadCheckpoint,
  mean,
  meanSquaredError,
  ones,
  Optimizer,
  piecewiseConstant,
  sgd,
  sum,
  type Tensor,
  tensor,
  unfreeze,
  type Update,
  useBackend,
  variable,
  type Variable,
  zeros,
} from "@weft/sdk";
import { beforeEach, describe, expect, test } from "vitest";
import { countingTraces, expectClose, type Precision, recorded, valuesOf, wave } from "./numbers.ts";

class RmsProp extends Optimizer<{ decay: number }> {
  protected update(grads: Gradients, { lr, decay }: Update<{ decay: number }>) {
    for (const [parameter, grad] of grads) {
      const meanSquare = this.state(parameter, "meanSquare");
      meanSquare.assign(decay * meanSquare + (1 - decay) * grad * grad);
      parameter.assign(parameter - (lr * grad) / (Math.sqrt(meanSquare) + 1e-8));
    }
  }
}

class Adagrad extends Optimizer {
  protected update(grads: Gradients, { lr }: Update<object>) {
    for (const [parameter, grad] of grads) {
      const total = this.state(parameter, "total", 0.25);
      total.assign(total + grad ** 2);
      parameter.assign(parameter - (lr * grad) / Math.sqrt(total));
    }
  }
}

const CASES: Record<string, (bias: Variable) => Optimizer> = {
  sgd: () => sgd({ lr: 0.1 }),
  "sgd with momentum and decay": () => sgd({ lr: 0.1, momentum: 0.8, weightDecay: 0.05 }),
  "sgd with nesterov": () => sgd({ lr: 0.1, momentum: 0.8, nesterov: true }),
  adam: () => adam({ lr: 0.1 }),
  "adam with other settings": () =>
    adam({ lr: 0.1, beta1: 0.7, beta2: 0.9, epsilon: 1e-2, weightDecay: 0.1 }),
  adamw: () => adamw({ lr: 0.1 }),
  "adamw with groups": (bias) =>
    adamw({ lr: 0.1, weightDecay: 0.3, groups: [{ parameters: [bias], lrScale: 0.2, weightDecay: 0 }] }),
  "clipping by norm": () => sgd({ lr: 0.1, clipNorm: 1.5 }),
  "clipping by value": () => sgd({ lr: 0.1, clipValue: 0.3 }),
  accumulation: () => adam({ lr: 0.1, clipValue: 0.5, accumulate: 3 }),
  "a frozen bias": (bias) => (freeze(bias), adamw({ lr: 0.1 })),
  "warm-up and cosine decay": () => adamw({ lr: cosineDecay({ lr: 0.1, steps: 12, warmup: 3, end: 0.01 }) }),
  "linear decay": () => sgd({ lr: linearDecay({ lr: 0.1, steps: 8, end: 0.02 }) }),
  "exponential decay": () => sgd({ lr: exponentialDecay({ lr: 0.1, factor: 0.8 }) }),
  "staircase decay": () => sgd({ lr: exponentialDecay({ lr: 0.1, factor: 0.5, every: 5, staircase: true }) }),
  "piecewise rates": () => sgd({ lr: piecewiseConstant({ boundaries: [2, 7], rates: [0.1, 0.05, 0.025] }) }),
  "a user's rmsprop": () => new RmsProp({ lr: 0.01 }, { decay: 0.9 }),
  "a user's adagrad": () => new Adagrad({ lr: 0.1 }),
};

function check(name: string, dtype: Precision, compile: boolean) {
  const model = new Linear(3, 2, { dtype });
  model.parameters().forEach((parameter, at) => parameter.assign(wave(parameter.shape, at + 1, dtype)));
  const optimizer = CASES[name](model.parameters()[1]);
  const eager = (x: Tensor, y: Tensor) =>
    optimizer.minimize(() => meanSquaredError(model.forward(x), y), model);
  const [compiled, traces] = countingTraces(eager);
  for (let batch = 0; batch < 12; batch++) {
    (compile ? compiled : eager)(wave([4, 3], 10 + batch, dtype), wave([4, 2], 30 + batch, dtype));
  }
  // PyTorch adds 1e-6 to the norm that it clips by.
  const exact = dtype === "float64" && name !== "clipping by norm";
  expectClose(model.parameters().flatMap(valuesOf), recorded.optimizers[name], exact ? 1e-9 : 1e-5);
  expect(traces()).toBe(compile ? 1 : 0);
}

beforeEach(() => useBackend("reference"));

describe("twelve steps match PyTorch's", () => {
  test("every recorded case is checked", () =>
    expect(Object.keys(CASES)).toEqual(Object.keys(recorded.optimizers)));
  test.each(Object.keys(CASES))("%s, eagerly in float64", (name) => check(name, "float64", false));
  test.each(Object.keys(CASES))("%s, in float32 with one trace", (name) => check(name, "float32", true));
  test.each(["accumulation", "warm-up and cosine decay"])("%s, natively", async (name) => {
    await useBackend("native");
    check(name, "float32", true);
  });
});

/** A loss whose gradient is 1, so that SGD moves its parameter by exactly the learning rate. */
function slope(make: (position: Variable) => Optimizer) {
  const position = variable(tensor(0, { dtype: "float64" }));
  const optimizer = make(position);
  const [step, traces] = countingTraces(() => optimizer.minimize(() => position, [position]));
  return { position, optimizer, step, traces };
}

describe("the learning rate never goes stale", () => {
  test("when the host changes it at each of 1,000 steps", () => {
    const { position, optimizer, step, traces } = slope(() => sgd({ lr: 1 }));
    let expected = 0;
    for (let done = 0; done < 1000; done++) {
      optimizer.lr = 1 / (done + 1);
      expected -= 1 / (done + 1);
      step();
    }
    expect(position.item()).toBe(expected);
    expect(traces()).toBeLessThanOrEqual(2);
    expect(optimizer.steps.item()).toBe(1000);
  });

  test("when it is a group's, becomes a schedule, or is a variable", () => {
    const { position, optimizer, step } = slope((position) =>
      sgd({ lr: 1, groups: [{ parameters: position }] }),
    );
    const rate = variable(1000);
    const changes = [
      () => (optimizer.lr = 2),
      () => (optimizer.groups[0].lr = 10),
      () => (optimizer.groups[0].lr = (step) => 100 * step),
      () => (optimizer.groups[0].lr = rate),
      () => rate.assign(5000),
    ];
    const moves = changes.map((change) => {
      position.assign(0);
      change();
      step();
      return -position.item();
    });
    expect(moves).toEqual([2, 10, 200, 1000, 5000]);
  });

  test("when the compiled function changes it", () => {
    const { position, optimizer } = slope(() => sgd({ lr: 8 }));
    const step = jit(() => {
      if (optimizer.minimize(() => position, position) < -10) optimizer.lr = Number(optimizer.lr) / 2;
    });
    for (let done = 0; done < 5; done++) step();
    expect([position.item(), optimizer.lr]).toEqual([-30, 1]);
  });

  test("when a user's schedule branches on the step", () => {
    const { position, optimizer, step, traces } = slope(() =>
      sgd({ lr: (step) => (step < 2 ? 1 : 2 ** -step) }),
    );
    for (let done = 0; done < 4; done++) step();
    expect([position.item(), traces(), optimizer.currentLr()]).toEqual([-2.375, 1, 0.0625]);
  });

  test("a schedule gives plain numbers for plain steps", () => {
    expect([0, 1, 3, 4, 100].map(constantRate({ lr: 2, warmup: 4 }))).toEqual([0.5, 1, 2, 2, 2]);
    expect([0, 10, 50].map(cosineDecay({ lr: 2, steps: 10, end: 0.5 }))).toEqual([2, 0.5, 0.5]);
  });
});

describe("state", () => {
  /** Steps by the first gradient's mean for ever, which shows when the state got its value. */
  class Stubborn extends Optimizer {
    protected update(grads: Gradients, { lr }: Update<object>) {
      for (const [parameter, grad] of grads)
        parameter.assign(parameter - lr * this.state(parameter, "first", mean(grad)));
    }
  }

  test.each([false, true])("may start from a computed value of its own shape (compiled: %s)", (compile) => {
    const w = variable(zeros([2]));
    const optimizer = new Stubborn({ lr: 1, accumulate: 2 });
    const eager = (x: Tensor) => optimizer.minimize(() => sum(w * x), w);
    const step = compile ? jit(eager) : eager;
    for (const scale of [1, 3, 100, 100]) step(tensor([scale, 3 * scale]));
    expect(valuesOf(w)).toEqual([-8, -8]);
  });

  test("is shared by eager steps, compiled steps and a compiled loop", () => {
    const run = (drive: (step: () => Tensor) => void) => {
      const w = variable(wave([3], 1));
      const optimizer = adam({ lr: 0.1 });
      drive(() => optimizer.minimize(() => sum(w ** 4), w));
      return valuesOf(w);
    };
    const mixed = run((step) => {
      jit((count: Tensor) => {
        for (let done = 0; done < count; done++) step();
      })(tensor(3));
      step();
      jit(step)();
    });
    const eager = run((step) => Array.from({ length: 5 }, step));
    expectClose(mixed, eager, 1e-6);
  });

  test("starts afresh at each call of a function that makes its own optimiser", () => {
    const fit = (start: Tensor, count: Tensor) => {
      const w = variable(start);
      const optimizer = adam({ lr: 0.1 });
      for (let done = 0; done < count; done++) optimizer.minimize(() => sum(w ** 4), w);
      return w + 0;
    };
    const compiled = jit(fit);
    for (const number of [1, 2, 3]) {
      const args = [wave([3], number), tensor(4)] as const;
      expectClose(valuesOf(compiled(...args)), valuesOf(fit(...args)), 1e-6);
    }
  });
});

describe("what is trained", () => {
  test("freezing takes hold in a compiled step, and on a list that was taken earlier", () => {
    const model = new Linear(1, 1, { init: zeros });
    const parameters = model.parameters();
    const optimizer = sgd({ lr: 1 });
    const step = jit(() => optimizer.minimize(() => sum(model.forward(ones([1]))), parameters));
    step();
    freeze(model.weight);
    step();
    unfreeze(model);
    step();
    expect(parameters.flatMap(valuesOf)).toEqual([-2, -3]);
  });

  test("apply takes what gradients gives, and passes over buffers", () => {
    const [w, count] = [variable(tensor([3, 4])), buffer(1)];
    const { grads } = gradients(() => (count * sum(w * w)) / 2, [w]);
    expect(globalNorm(grads).item()).toBe(5);
    sgd({ lr: 1 }).apply(clipByGlobalNorm(grads, 2.5).set(count, tensor(1)));
    expect([...valuesOf(w), count.item()]).toEqual([1.5, 2, 1]);
  });

  test("zero gradients stay zero when they are clipped", () => {
    const w = variable(1);
    expect(valuesOf(clipByGlobalNorm(new Map([[w, 0]]), 1).get(w) ?? NaN)).toEqual([0]);
  });

  test("a bad rate changes nothing", () => {
    const { position, optimizer } = slope(() => adam({ lr: 1 }));
    optimizer.lr = NaN;
    expect(() => optimizer.minimize(() => position, position)).toThrow("adam: lr cannot be NaN");
    expect([position.item(), optimizer.steps.item()]).toEqual([0, 0]);
  });
});

// prettier-ignore
test.each<[(w: Variable) => unknown, string]>([
  [() => adam({} as never), "adam: lr cannot be undefined"],
  [() => adam(0.1 as never), "the options must be an object"],
  [() => adam({ lr: 1, momentum: 0.9 } as never), 'adam: there is no option "momentum"'],
  [(w) => adamw({ lr: 1, groups: [{ parameters: w, beta2: 1 }] }), "adamw: beta2 cannot be 1"],
  [(w) => sgd({ lr: 1, groups: [{ parameters: w }, { parameters: [w] }] }), "in an earlier group too"],
  [() => sgd({ lr: 1, nesterov: true }), "nesterov needs a momentum"],
  [() => sgd({ lr: 1, accumulate: 0 }), "accumulate cannot be 0"],
  [(w) => sgd({ lr: 1 }).minimize(sum(w) as never, w), "expected a function that computes the loss"],
  [(w) => sgd({ lr: 1 }).minimize(() => sum(w), undefined as never), "expected variables or modules"],
  [(w) => sgd({ lr: 1 }).minimize(() => sum(w), { w, b: ones([2]) }), 'a tensor float32[2] at "b"'],
  [(w) => sgd({ lr: 1 }).minimize(() => sum(w), []), "no parameter to train"],
  [(w) => sgd({ lr: 1 }).apply([w] as never), "expected gradients, but got an array"],
  [(w) => sgd({ lr: 1 }).apply(new Map([[w, ones([1])]])), "the shape [2], and its gradient [1]"],
  [() => cosineDecay({ lr: 1, steps: 5, warmup: 5 }), "leaves none of the 5 steps"],
  [() => piecewiseConstant({ boundaries: [5, 2], rates: [1, 1, 1] }), "boundary 1 cannot be 2"],
])("refusal %#: $1", (action, message) => expect(() => action(variable(ones([2])))).toThrow(message));

describe.each([
  ["eager", (step: () => Tensor) => step],
  ["compiled", (step: () => Tensor) => jit(step)],
])("a parameter that is unfrozen later, %s", (_, prepare) => {
  function run() {
    const [early, late] = [variable(tensor([1, 2])), variable(tensor([3, -4]))];
    const optimizer = adam({ lr: 0.1 });
    const step = prepare(() => optimizer.minimize(() => sum(early ** 2 + late ** 4), [early, late]));
    const train = (count: number) => {
      for (let done = 0; done < count; done++) step();
      return [...late.dataSync()];
    };
    return { late, train, target: { early, late, optimizer } };
  }

  function unfrozenAfter(count: number) {
    const made = run();
    freeze(made.late);
    made.train(count);
    unfreeze(made.late);
    return made;
  }

  test("moves as it would under a new Adam", () => {
    expect(unfrozenAfter(20).train(3)).toEqual(run().train(3));
  });

  test("keeps its count through a checkpoint, whatever the target has done before", async () => {
    for (const [source, target] of [
      [unfrozenAfter(5), run()],
      [run(), unfrozenAfter(5)],
    ]) {
      source.train(2);
      target.train(3);
      await loadCheckpoint(await encodeCheckpoint(source.target), target.target);
      expect(target.train(2)).toEqual(source.train(2));
      expect(await encodeCheckpoint(target.target)).toHaveLength(
        (await encodeCheckpoint(source.target)).length,
      );
    }
  });

  test("starts afresh when a load skips it", async () => {
    const [source, target] = [run(), run()];
    source.train(20);
    await loadCheckpoint(await encodeCheckpoint(source.target), target.target, { skip: ["late"] });
    expect(target.train(3)).toEqual(run().train(3));
  });
});
