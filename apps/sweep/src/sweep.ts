// The pipeline. The `for` fans out, and the `while` is decided as the run goes.
import { pipeline } from "@weft/pipelines-dsl";
import * as z from "zod";
import { exportModel, pickBest, prepare, train } from "./components.ts";

export default pipeline(
  {
    name: "sweep",
    description:
      "Finds a learning rate for MNIST, and trains on with it until the accuracy reaches a target.",
    inputs: {
      rates: z.array(z.number().positive()).min(1).default([0.0003, 0.003, 0.03]),
      target: z.number().min(0).max(1).default(0.93),
      examples: z.int().min(50).max(60_000).default(10_000),
      maxEpochs: z.int().min(1).default(10),
    },
  },
  ({ rates, target, examples, maxEpochs }) => {
    const { training, validation } = prepare({ examples }).outputs;

    const scores = [];
    const models = [];
    for (const lr of rates) {
      const trial = train({ training, validation, lr }).outputs;
      scores.push(trial.accuracy);
      models.push(trial.model);
    }
    const best = pickBest({ rates, scores, models }).outputs;

    let { model, accuracy } = best;
    let epochs = 1;
    while (accuracy < target && epochs < maxEpochs) {
      ({ model, accuracy } = train({ training, validation, lr: best.lr, from: model }).outputs);
      epochs++;
    }

    return {
      scores,
      lr: best.lr,
      epochs,
      accuracy,
      weights: exportModel({ model, accuracy }).outputs.weights,
    };
  },
);
