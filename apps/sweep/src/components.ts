// The sweep's steps, each with its typed inputs and outputs.
import { component, Dataset, Model } from "@weft/pipelines-dsl";
import { copyFile } from "node:fs/promises";
import * as z from "zod";

/** Loaded only by the tasks that use it, so that building the pipeline is quick. */
const learning = (): Promise<typeof import("./learning.ts")> => import("./learning.ts");

/** Tasks run side by side, and one thread each gives the same bits on any number of cores. */
const env = { WEFT_THREADS: "1" };

export const prepare = component({
  name: "prepare",
  description: "Takes digits to train on, and others to validate on.",
  inputs: { examples: z.int() },
  outputs: { training: Dataset, validation: Dataset },
  env,
  run: async ({ examples }, { outputs }) => {
    const { writeDigits } = await learning();
    await writeDigits(outputs.training.path, "train", examples);
    await writeDigits(outputs.validation.path, "t10k", 2000);
    outputs.training.metadata.examples = examples;
  },
});

export const train = component({
  name: "train",
  description: "Trains for one epoch, from scratch or from a checkpoint.",
  inputs: { training: Dataset, validation: Dataset, lr: z.number(), from: Model.optional() },
  outputs: { model: Model, accuracy: z.number() },
  env,
  retries: 1,
  timeout: "PT10M",
  run: async ({ lr }, { inputs, outputs }) => {
    const { trainEpoch } = await learning();
    const { training, validation, from } = inputs;
    const files = {
      training: training.path,
      validation: validation.path,
      from: from?.path,
      to: outputs.model.path,
    };
    outputs.model.metadata.lr = lr;
    return { accuracy: await trainEpoch({ ...files, lr }) };
  },
});

export const pickBest = component({
  name: "pick-best",
  inputs: { rates: z.array(z.number()), scores: z.array(z.number()), models: Model.array() },
  outputs: { lr: z.number(), accuracy: z.number(), model: Model },
  env,
  run: async ({ rates, scores }, { inputs, outputs }) => {
    const best = scores.indexOf(Math.max(...scores));
    await copyFile(inputs.models[best].path, outputs.model.path);
    return { lr: rates[best], accuracy: scores[best] };
  },
});

export const exportModel = component({
  name: "export",
  description: "Writes the weights as a plain safetensors file.",
  inputs: { model: Model, accuracy: z.number() },
  outputs: { weights: Model },
  env,
  run: async ({ accuracy }, { inputs, outputs }) => {
    await (await learning()).writeWeights(inputs.model.path, outputs.weights.path);
    outputs.weights.metadata.accuracy = accuracy;
  },
});
