// What training leaves behind. The tests build the same targets, and load the fixtures into them.
import { writeFile } from "node:fs/promises";
import * as weft from "@weft/sdk";
import { adam, adamw, buffer, Module, sgd, sum, tensor, type Tensor, variable } from "@weft/sdk";
import { train } from "@weft/terminal";

/** A variable of each dtype, in each kind of container. */
class Model extends Module {
  bySgd = variable(tensor([0, 0]));
  tied = this.bySgd;
  blocks = [{ byAdam: variable(tensor([0, 0], { dtype: "float64" })) }];
  heads = new Map([["byAdamw", variable(tensor([0, 0]))]]);
  late = variable(tensor([0, 0]));
  average = buffer(tensor(0));
  counts = variable(tensor([0, 0], { dtype: "int32" }));
  hash = variable(tensor(0, { dtype: "uint32" }));
  pixels = variable(tensor([[0], [0]], { dtype: "uint8" }));
  mask = variable(tensor([false, false]));
}

/** One of each thing that a checkpoint can hold. */
export class Run {
  readonly model = new Model();
  readonly sgd = sgd({ lr: 1, momentum: 0.5 });
  readonly adam = adam({ lr: 1, groups: [{ parameters: this.model.blocks, lr: 1 }] });
  readonly adamw = adamw({ lr: weft.exponentialDecay({ lr: 0.5, factor: 0.5, every: 1 }), accumulate: 2 });
  readonly generator = new weft.RandomGenerator(0);
  readonly letters = weft.Dataset.from(["a", "b", "c", "d"]).iterator();

  get target(): Parameters<typeof weft.saveCheckpoint>[1] {
    return { ...this };
  }

  /** Each optimiser descends w² / 2, whose gradient is w. From its third step on, Adam has one more parameter. */
  step(): void {
    const { bySgd, blocks, heads, late } = this.model;
    const descend = (optimizer: weft.Optimizer, variables: weft.Variable[]): Tensor =>
      optimizer.minimize(() => sum(weft.concat(variables) ** 2) / 2, variables);
    descend(this.sgd, [bySgd]);
    descend(this.adam, this.adam.steps < 2 ? [blocks[0].byAdam] : [blocks[0].byAdam, late]);
    descend(this.adamw, [...heads.values()]);
  }
}

export async function writeCheckpoint(path: string): Promise<void> {
  const run = new Run();
  const { model } = run;
  for (const parameter of model.parameters()) parameter.assign(tensor([4, -8], { dtype: parameter.dtype }));
  model.average.assign(0.125);
  model.counts.assign(tensor([-(2 ** 31), 7], { dtype: "int32" }));
  model.hash.assign(tensor(2 ** 32 - 1, { dtype: "uint32" }));
  model.pixels.assign(tensor([[255], [1]], { dtype: "uint8" }));
  model.mask.assign(tensor([true, false]));
  run.sgd.lr = 0.25;
  run.adam.groups[0].lr = 0.5;
  for (let steps = 0; steps < 3; steps++) run.step();
  run.letters.next();
  run.generator.setSeed(11);
  weft.setSeed(7);
  weft.rand([3]);
  const metadata = { epoch: 3, best: Infinity, last: NaN, notes: { tags: ["naïve", null, true] } };
  await weft.saveCheckpoint(path, run.target, { metadata });
}

/** The names and layouts of the layers' variables are stored too. */
export class Layers extends Module {
  linear = new weft.Linear(2, 3);
  conv1d = new weft.Conv1d(2, 3, { size: 2 });
  conv2d = new weft.Conv2d(2, 3, { size: 2 });
  convTranspose1d = new weft.ConvTranspose1d(2, 3, { size: 2 });
  convTranspose2d = new weft.ConvTranspose2d(2, 3, { size: 2 });
  embedding = new weft.Embedding(3, 2);
  batchNorm = new weft.BatchNorm(2);
  layerNorm = new weft.LayerNorm(2);
  rmsNorm = new weft.RMSNorm(2);
  lstm = new weft.LSTM(2, 2);
  gru = new weft.GRU(2, 2);
  attention = new weft.MultiHeadAttention(2, { heads: 2 });
  sequential = new weft.Sequential([new weft.Linear(2, 2), weft.tanh, new weft.Linear(2, 1)]);
}

export async function writeLayers(path: string): Promise<void> {
  const layers = new Layers();
  let count = 0;
  for (const parameter of layers.parameters()) {
    const values = Float32Array.from({ length: parameter.size }, () => (((count++ * 7) % 17) - 8) / 8);
    parameter.assign(tensor(values, { shape: parameter.shape }));
  }
  layers.batchNorm.forward(tensor([1, 10, 3, 30], { shape: [2, 2] }));
  await weft.saveCheckpoint(path, layers);
}

export async function writeTensors(path: string): Promise<void> {
  await weft.saveTensors(path, {
    float32: tensor([1.5, -0, NaN, Infinity], { shape: [2, 2] }),
    float64: tensor(Math.PI, { dtype: "float64" }),
    int32: tensor([-1, 2 ** 31 - 1], { dtype: "int32" }),
    uint32: tensor([2 ** 32 - 1], { dtype: "uint32" }),
    uint8: tensor([0, 255], { dtype: "uint8" }),
    bool: tensor([true, false]),
    empty: weft.zeros([0, 3]),
  });
}

export async function writeRandomState(path: string): Promise<void> {
  const generator = new weft.RandomGenerator(42);
  weft.randomBits([5], { generator });
  await writeFile(path, JSON.stringify(generator.getState()));
}

/** Halves a weight at each step, in the loop of the sample trainers. It gives the steps that it took. */
export async function trainHalving(
  out: string,
  { steps, resume }: { steps: number; resume: boolean },
): Promise<{ taken: number[]; weight: number }> {
  const [w, optimizer, taken] = [variable(tensor(resume ? 0 : 64)), sgd({ lr: 0.5 }), [] as number[]];
  await train({
    name: "halving",
    flags: { batchSize: 1, optimizer: "sgd", seed: 0, out, resume },
    state: { w, optimizer },
    facts: { classes: ["cat", "dog"] },
    steps,
    step(number) {
      taken.push(number);
      return optimizer.minimize(() => (w * w) / 2, [w]);
    },
  });
  return { taken, weight: w.item() };
}

export async function writeTrainerRun(path: string): Promise<void> {
  await trainHalving(path, { steps: 3, resume: false });
}
