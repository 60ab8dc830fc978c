// Switches a model to compiled steps, by replacing the methods that its loops call for each batch.
import { GraphModel } from "@tensorflow/tfjs-converter";
import * as tf from "@tensorflow/tfjs-core";
import { LayersModel, Sequential } from "@tensorflow/tfjs-layers";
import { allow, ArgumentError, describe } from "@weft/core/internal";
import { op, readFlag, readOptions } from "@weft/tensor/internal";
import { type CompileOptions, compileWith } from "../compile.ts";
import { guardFields } from "../tracing/guards.ts";
import { warnOfCaptures } from "../tracing/unconverted.ts";

/** The options of `compileModel`. */
export type CompileModelOptions = Pick<CompileOptions, "assumeConstant">;

type Step = (batch: tf.Tensor[]) => tf.Scalar[];
type Tensors = tf.Tensor | tf.Tensor[];

/** The members that TensorFlow.js declares as private. */
interface Loops {
  readonly name: string;
  readonly loss?: unknown;
  readonly metrics?: unknown;
  testFunction: Step;
  makeTrainFunction(): Step;
  makeTestFunction(): void;
  predictLoop(inputs: Tensors, batchSize?: number, verbose?: boolean): Tensors;
}

/** What `model.compile` sets, and the steps read. */
const SETTINGS = ["optimizer_", "lossFunctions", "metricsTensors", "collectedTrainableWeights"];

const switched = new WeakSet<object>();

const readModelOptions = op("compileModel", (given: CompileModelOptions | undefined) => ({
  assumeConstant: readFlag("assumeConstant", readOptions(given, ["assumeConstant"]).assumeConstant),
}));

/** Losses and metrics are given alone, in arrays, or by the name of their output. */
const leavesOf = (given: unknown): unknown[] =>
  typeof given === "object" && given !== null ? Object.values(given).flatMap(leavesOf) : [given];

function compileStep(model: Loops, name: string, step: Step, options: CompileModelOptions): Step {
  return compileWith(step, { ...options, name: `${model.name}'s ${name} step` }, (mode) => {
    guardFields(`the model ${model.name}`, model, SETTINGS);
    for (const fn of leavesOf([model.loss, model.metrics]))
      warnOfCaptures(mode, fn, `a loss or a metric of the model ${model.name}`);
  });
}

function switchLoops(model: Loops, options: CompileModelOptions): void {
  const predictLoop = model.predictLoop.bind(model);
  model.makeTestFunction();
  const { testFunction } = model;
  const train = compileStep(model, "training", model.makeTrainFunction(), options);
  const test = compileStep(model, "test", testFunction, options);
  const predict = compileWith(
    (batch: tf.Tensor[]) => [predictLoop(batch, batch[0].shape[0])].flat(),
    {
      ...options,
      name: `${model.name}'s prediction`,
    },
    () => {},
  );
  model.makeTrainFunction = () => train;
  model.makeTestFunction = () => void (model.testFunction = test);
  model.predictLoop = (given, batchSize = 32, verbose) => {
    const inputs = [given].flat();
    const [count] = inputs[0].shape;
    if (verbose || count === 0) return predictLoop(given, batchSize, verbose);
    return tf.tidy(() => {
      const batches = Array.from({ length: Math.ceil(count / batchSize) }, (_, at) => {
        const [start, size] = [at * batchSize, Math.min(batchSize, count - at * batchSize)];
        return tf.tidy(() => predict(inputs.map((input) => tf.slice(input, start, size))));
      });
      const outputs = batches[0].map((_, at) => tf.concat(batches.map((batch) => batch[at])));
      return outputs.length === 1 ? outputs[0] : outputs;
    });
  };
}

/** A sequential model hands its work to an inner one, which it makes anew whenever it is built. */
function switchSequential(model: Sequential, options: CompileModelOptions): void {
  const switchInner = (): void => {
    const inner = (model as unknown as { model?: Loops }).model;
    if (inner) switchLoops(inner, options);
  };
  const build = model.build.bind(model);
  model.build = (shape) => {
    build(shape);
    switchInner();
  };
  switchInner();
}

/** Makes a model's `fit`, `evaluate`, `predict` and their kin run compiled steps from now on, and returns it. */
export function compileModel<Model extends LayersModel | GraphModel>(
  model: Model,
  given?: CompileModelOptions,
): Model {
  const options = readModelOptions(given);
  if (switched.has(model)) return model;
  if (model instanceof Sequential) switchSequential(model, options);
  else if (model instanceof LayersModel) switchLoops(model as unknown as Loops, options);
  else if (model instanceof GraphModel) {
    const execute = model.execute.bind(model);
    const step: GraphModel["execute"] = (inputs, outputs) => execute(inputs, outputs);
    model.execute = compileWith(step, { ...options, name: "the graph model" }, () =>
      guardFields("the graph model", model, ["executor"]),
    );
  } else {
    throw new ArgumentError(
      `compileModel: expected a layers model or a graph model, but got ${describe(model)}.`,
      {
        fix: "Pass the model itself, after awaiting its loading. For a function, use compile().",
      },
    );
  }
  switched.add(model);
  return model;
}

allow(compileModel);
