import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  adam,
  BatchNorm,
  Dropout,
  encodeCheckpoint,
  getRandomState,
  type Gradients,
  jit,
  Linear,
  loadCheckpoint,
  loadCheckpointMetadata,
  mean,
  Module,
  Optimizer,
  rand,
  RandomGenerator,
  saveCheckpoint,
  saveTensors,
  setSeed,
  sgd,
  sum,
  type Tensor,
  tensor,
  useBackend,
  variable,
  zeros,
} from "@weft/sdk";
import { beforeEach, describe, expect, test } from "vitest";
import { fileOf, partsOf, temporaryFolder } from "./files.ts";
import { valuesOf, wave } from "./numbers.ts";

class Net extends Module {
  body = new Linear(3, 2);
  norm = new BatchNorm(2);
  drop = new Dropout({ rate: 0.25 });
  head: Linear;
  noise = new RandomGenerator(5);

  constructor(classes = 1) {
    super();
    this.head = new Linear(2, classes);
  }

  forward(x: Tensor) {
    const noisy = x + rand(x.shape, { generator: this.noise });
    return this.head.forward(this.drop.forward(this.norm.forward(this.body.forward(noisy))));
  }
}

function trainer(seed: number, classes = 1) {
  setSeed(seed);
  const model = new Net(classes);
  const optimizer = adam({ lr: 0.1, accumulate: 2, groups: [{ parameters: model.head, lr: 0.01 }] });
  const step = jit(() => optimizer.minimize(() => mean(model.forward(wave([4, 3], 1)) ** 2), model));
  const run = (steps: number) => {
    for (let done = 0; done < steps; done++) step();
  };
  return { model, optimizer, target: { model, optimizer }, run };
}

const valuesIn = (model: Module) => model.parameters().flatMap(valuesOf);

beforeEach(() => useBackend("reference"));

describe("resuming gives the same bits", () => {
  test.each([
    { savedAt: 3, ranBefore: 0 },
    { savedAt: 3, ranBefore: 5 },
    { savedAt: 0, ranBefore: 5 },
  ])("saved at step $savedAt, into a trainer that has taken $ranBefore", async ({ savedAt, ranBefore }) => {
    const original = trainer(1);
    original.run(savedAt);
    original.optimizer.lr = 0.05;
    original.optimizer.groups[0].lr = tensor(0.2, { dtype: "float64" });
    const saved = await encodeCheckpoint(original.target);
    original.run(4);
    const expected = await encodeCheckpoint(original.target);

    const resumed = trainer(2);
    resumed.run(ranBefore);
    await loadCheckpoint(saved, resumed.target);
    resumed.run(4);
    expect(await encodeCheckpoint(resumed.target)).toEqual(expected);
  });

  test("with a user's optimiser, whose state has its own shape and a computed start", async () => {
    class Anchored extends Optimizer {
      protected update(grads: Gradients) {
        for (const [w, grad] of grads) w.assign(w - grad / this.state(w, "firstSum", sum(grad)));
      }
    }
    const make = () => ({ w: variable(tensor([1, 3])), optimizer: new Anchored({ lr: 1 }) });
    const step = ({ w, optimizer }: ReturnType<typeof make>) => optimizer.minimize(() => sum(w * w), w);
    const [original, resumed] = [make(), make()];
    step(original);
    await loadCheckpoint(await encodeCheckpoint(original), resumed);
    step(resumed);
    expect(valuesOf(resumed.w)).toEqual([0.5625, 1.6875]);
  });

  test("with a user's optimiser that has a variable in a field, and a variable for its rate", async () => {
    class Counting extends Optimizer {
      count = variable(0);
      protected update() {
        this.count.assign(this.count + 1);
      }
    }
    const make = (lr: number) => ({ w: variable(0), optimizer: new Counting({ lr: variable(lr) }) });
    const [original, resumed] = [make(1), make(2)];
    original.optimizer.minimize(() => original.w, original.w);
    const saved = await encodeCheckpoint(original);
    await loadCheckpoint(saved, resumed);
    expect([resumed.optimizer.count.item(), Number(resumed.optimizer.lr)]).toEqual([1, 1]);
    expect((await loadCheckpoint(saved, { w: resumed.w })).unexpected).toEqual([]);
  });

  test("from a checkpoint of the first format version", async () => {
    const { target, optimizer } = trainer(2);
    const { metadata } = await loadCheckpoint(
      new URL("recorded/version-1.safetensors", import.meta.url),
      target,
    );
    expect([metadata, optimizer.steps.item(), optimizer.lr]).toEqual([{ epoch: 3, best: Infinity }, 1, 0.05]);
    expect(getRandomState().words).toEqual([1, 2, 3]);
  });
});

describe("saving", () => {
  test("takes the values at the call, and overlapping saves land in order", async () => {
    const path = join(temporaryFolder(), "runs", "1", "state.safetensors");
    const w = variable(0);
    const metadata = { step: 0 };
    const saves = [1, 2, 3].map((step) => {
      w.assign((metadata.step = step));
      return saveCheckpoint(path, { w }, { metadata });
    });
    w.assign((metadata.step = -1));
    await Promise.all(saves);
    expect([(await loadCheckpoint(path, { w })).metadata, w.item()]).toEqual([{ step: 3 }, 3]);
  });

  test("a later save that is ready sooner still lands last", async () => {
    const path = join(temporaryFolder(), "state.safetensors");
    const w = variable(0);
    await Promise.all([saveCheckpoint(path, trainer(1).target), saveTensors(path, { w: 2 })]);
    await loadCheckpoint(path, { w });
    expect(w.item()).toBe(2);
  });

  test("and loading are refused under jit, where they would happen only once", () => {
    const w = variable(0);
    expect(jit(() => void encodeCheckpoint({ w }))).toThrow("encodeCheckpoint cannot be part of");
    expect(jit(() => void loadCheckpoint("any", { w }))).toThrow("loadCheckpoint cannot be part of");
  });

  test("keeps metadata whole", async () => {
    const metadata = { best: -Infinity, losses: [NaN, 0.1], nested: { text: "é\n", none: null, flag: true } };
    const target = { w: variable(0) };
    const saved = await encodeCheckpoint(target, { metadata: { ...metadata, loss: tensor(2) } });
    expect((await loadCheckpoint(saved, target)).metadata).toEqual({ ...metadata, loss: 2 });
  });

  test("refuses what it would lose, and writes nothing", async () => {
    const path = join(temporaryFolder(), "never.safetensors");
    const { model, optimizer, run } = trainer(1);
    run(1);
    await expect(saveCheckpoint(path, { model, epoch: 3 })).rejects.toThrow('"epoch" is 3');
    await expect(saveCheckpoint(path, { optimizer })).rejects.toThrow("a variable that the target lacks");
    await expect(saveCheckpoint(path, {})).rejects.toThrow("no named variables");
    await expect(saveCheckpoint(path, { model, "model.head.bias": variable(0) })).rejects.toThrow(
      "two things",
    );
    await expect(saveCheckpoint(path, model, { metadata: { seen: new Set() } })).rejects.toThrow(
      '"metadata.seen"',
    );
    await expect(saveCheckpoint(path, model, { step: 1 } as never)).rejects.toThrow('no option "step"');
    expect(existsSync(path)).toBe(false);
  });
});

describe("loading a part", () => {
  test("a model alone leaves the optimiser's state and the random state out", async () => {
    const original = trainer(1);
    original.run(2);
    const saved = await encodeCheckpoint(original.target);
    const { model } = trainer(2);
    const random = getRandomState();
    await loadCheckpoint(saved, { model });
    expect([valuesIn(model), getRandomState()]).toEqual([valuesIn(original.model), random]);
    await loadCheckpoint(saved, { model }, { random: true });
    expect(getRandomState()).not.toEqual(random);
  });

  test("skip keeps a new head", async () => {
    const original = trainer(1);
    original.run(2);
    const saved = await encodeCheckpoint(original.target);
    const { model, target, run } = trainer(2, 7);
    const head = valuesIn(model.head);
    await loadCheckpoint(saved, target, { skip: ["model.head"] });
    expect([valuesIn(model.body), valuesIn(model.head)]).toEqual([valuesIn(original.model.body), head]);
    run(2);
    expect(valuesIn(model.head)).not.toEqual(head);
  });

  test("rename and partial load one layer, and report the rest", async () => {
    const { model } = trainer(1);
    const saved = await encodeCheckpoint({ model });
    const other = { encoder: new Linear(3, 2), extra: variable(0) };
    const { missing, unexpected } = await loadCheckpoint(saved, other, {
      partial: true,
      rename: { model: "", "model.body": "encoder" },
    });
    expect(valuesIn(other.encoder)).toEqual(valuesIn(model.body));
    expect([missing, unexpected.length, unexpected[0]]).toEqual([["extra"], 6, "model.norm.weight"]);
  });

  test("a renamed model brings its optimiser's state along", async () => {
    const original = trainer(1);
    original.run(3);
    const saved = await encodeCheckpoint(original.target);
    const { model, optimizer, target } = trainer(2);
    await loadCheckpoint(
      saved,
      { net: model, optimizer },
      { rename: (name) => name.replace(/^model/, "net") },
    );
    expect(await encodeCheckpoint(target)).toEqual(saved);
  });

  test("a tied variable is saved once, and loads from either name or from both if they agree", async () => {
    const w = variable(0);
    const path = join(temporaryFolder(), "tied.safetensors");
    const load = async (tensors: Record<string, number>) => {
      await saveTensors(path, tensors);
      await loadCheckpoint(path, { a: w, b: w });
      return w.item();
    };
    expect(Object.keys(partsOf(await encodeCheckpoint({ a: w, b: w })).header)).toEqual([
      "__metadata__",
      "a",
    ]);
    expect([await load({ b: 1 }), await load({ a: 2, b: 2 })]).toEqual([1, 2]);
    await expect(load({ a: 3, b: 4 })).rejects.toThrow('"a" and "b" differ');
  });

  test("floats change width if their values fit", async () => {
    const w = variable(zeros([1]));
    const double = (value: number) =>
      fileOf({ w: { dtype: "F64", shape: [1], data_offsets: [0, 8] } }, Float64Array.of(value));
    await loadCheckpoint(double(0.1), { w });
    expect(w.item()).toBe(Math.fround(0.1));
    await expect(loadCheckpoint(double(1e300), { w })).rejects.toThrow("1e+300, which float32 cannot hold");
  });
});

describe("a file that does not fit changes nothing", () => {
  type Parts = ReturnType<typeof partsOf>;
  const inManifest = (change: (manifest: Parts["header"]) => unknown) => (parts: Parts) => {
    const manifest = JSON.parse(parts.header.__metadata__.weft);
    change(manifest);
    parts.header.__metadata__.weft = JSON.stringify(manifest);
  };
  const move = (from: string, to: string) => (parts: Parts) => {
    parts.header[to] = parts.header[from];
    Reflect.deleteProperty(parts.header, from);
  };
  const STATE = "optimizer/mean/model.body.weight";

  // prettier-ignore
  test.each<[string, (parts: Parts) => unknown, string]>([
    ["a cut", (parts) => (parts.data = parts.data.subarray(0, -1)), "cut short"],
    ["another name", move("model.norm.runningMean", "model.mean"), 'the file lacks "model.norm.runningMean", and the target lacks "model.mean"'],
    ["another shape", ({ header }) => header["model.body.weight"].shape.reverse(), "F32[2, 3] there, and float32[3, 2]"],
    ["another dtype", ({ header }) => (header["model.head.bias"].dtype = "I32"), "I32[1] there, and float32[1]"],
    ["state of another shape", ({ header }) => (header[STATE].shape = [6]), "F32[6] there"],
    ["state of no parameter", move(STATE, "optimizer/mean/nothing"), "belongs to no parameter"],
    ["lost state", move(STATE, "elsewhere"), "should have 20 tensors, but has 19"],
    ["no counter", move("optimizer/steps", "optimizer/stops"), "no count of steps"],
    ["a negative counter", ({ header, data }) => data.writeInt32LE(-1, header["optimizer/steps"].data_offsets[0]), "is negative"],
    ["a later version", inManifest((manifest) => (manifest.version = 2)), "version 2, and this Weft reads version 1"],
    ["another optimiser", inManifest((manifest) => (manifest.optimizers[0].kind = "sgd")), `is "sgd", and the target's is "adam"`],
    ["other groups", inManifest((manifest) => manifest.optimizers[0].rates.pop()), "0 parameter groups"],
    ["a negative rate", inManifest((manifest) => (manifest.optimizers[0].rates[0] = -1)), "optimisers is malformed"],
    ["no optimiser", inManifest((manifest) => (manifest.optimizers = [])), 'the file lacks "optimizer"'],
    ["too many optimisers", inManifest((manifest) => (manifest.optimizers = Array(257).fill(manifest.optimizers[0]))), "the limit is 256"],
    ["a bad random state", inManifest((manifest) => manifest.random.words.pop()), "random state is malformed"],
    ["a broken manifest", ({ header }) => (header.__metadata__.weft = "[".repeat(1e5) + "]".repeat(1e5)), "nested too deep"],
  ])("%s", async (_, damage, message) => {
    const original = trainer(1);
    original.run(2);
    const parts = partsOf(await encodeCheckpoint(original.target));
    damage(parts);
    const { target } = trainer(2);
    const before = await encodeCheckpoint(target);
    await expect(loadCheckpoint(fileOf(parts.header, parts.data), target)).rejects.toThrow(message);
    expect(await encodeCheckpoint(target)).toEqual(before);
  });

  test("even partial loading needs one name to match", async () => {
    const { model } = trainer(1);
    const saved = await encodeCheckpoint({ model, optimizer: sgd({ lr: 1 }) });
    await expect(loadCheckpoint(saved, model, { partial: true })).rejects.toThrow(
      "such as { model } or model",
    );
  });
});

test("the metadata can be read before there is a model", async () => {
  const metadata = { width: 3, best: Infinity };
  const bytes = await encodeCheckpoint(new Linear(3, 1), { metadata });
  expect(await loadCheckpointMetadata(bytes)).toEqual(metadata);
  await expect(loadCheckpointMetadata(bytes.slice(0, -1))).rejects.toMatchObject({ name: "FormatError" });
});
