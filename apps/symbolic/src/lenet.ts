// LeNet, composed from symbols and trained on the MNIST digits.
import { type Digits, loadDigits, shuffledBatches } from "@weft/mnist/digits";
import { initializeParams, sym } from "@weft/mxnet";
import { currentBackend, expandDims, setSeed, take, type Tensor } from "@weft/sdk";
import { type Sym, variable } from "@weft/symbol";
import {
  makeOptimizer,
  readFlags,
  train,
  type TrainerFlags,
  wholeNumber,
  withTrainerFlags,
} from "@weft/terminal";
import { Command } from "commander";
import { type Batch, Classifier, requireFree } from "./classifier.ts";

const DEFAULTS = { batchSize: 64, lr: 0.004 };

interface Flags extends TrainerFlags {
  readonly epochs: number;
  readonly examples: number;
  readonly export?: string;
}

/** No size of a weight is written here: they all follow from the data's shape. */
function lenet(): Sym {
  let net = variable("data");
  for (const [at, num_filter] of [16, 32].entries()) {
    net = sym.Convolution(net, { name: `conv${at + 1}`, kernel: [5, 5], num_filter });
    net = sym.Pooling(net, { pool_type: "max", kernel: [2, 2], stride: [2, 2] });
    net = sym.Activation(net, { act_type: "relu" });
  }
  net = sym.relu(sym.FullyConnected(sym.Flatten(net), { name: "fc1", num_hidden: 128 }));
  net = sym.FullyConnected(net, { name: "fc2", num_hidden: 10 });
  return sym.SoftmaxOutput(net, { name: "softmax", normalization: "batch", smooth_alpha: 0.1 });
}

function* inOrder({ images, labels }: Digits, size: number): Generator<Batch> {
  for (let start = 0; start < labels.shape[0]; start += size)
    yield { image: images.slice(start, start + size), label: labels.slice(start, start + size) };
}

async function run(command: Command): Promise<void> {
  const flags = await readFlags<Flags>(command, "lenet");
  const { batchSize, examples, export: prefix } = flags;
  if (batchSize > examples) command.error("error: --batch-size is more than --examples.");
  if (prefix !== undefined) requireFree(prefix);
  setSeed(flags.seed);
  const backend = currentBackend().name;
  const { images, labels } = await loadDigits("train", examples);
  console.error(`Training on ${examples.toLocaleString("en")} digits, on the ${backend} backend.`);

  const started = performance.now();
  const symbol = lenet();
  const steps = flags.epochs * Math.floor(examples / batchSize);
  const classifier = new Classifier(symbol, initializeParams(symbol, { data: [batchSize, 1, 28, 28] }), {
    optimizer: makeOptimizer(flags, steps, DEFAULTS.lr),
    prepare: (bytes) => expandDims(bytes / 255, 1),
  });
  const batchAt = shuffledBatches(examples, flags);
  const step = (number: number): Tensor => {
    const chosen = batchAt(number);
    return classifier.step({ image: take(images, chosen), label: take(labels, chosen) });
  };
  const checkpoint = await train({
    name: "lenet",
    flags,
    state: classifier.state,
    facts: { examples, batchSize },
    steps,
    step,
  });
  const seconds = Math.round(performance.now() - started) / 1000;

  if (prefix !== undefined) await classifier.export(prefix);
  const accuracy = (await classifier.accuracyOn(inOrder(await loadDigits("t10k"), 500))) ?? 0;
  if (flags.json) console.log(JSON.stringify({ backend, accuracy, seconds, checkpoint }));
  else
    console.log(
      `Test accuracy ${(100 * accuracy).toFixed(2)}%, after ${seconds.toFixed(1)} s of training. Saved ${checkpoint}.`,
    );
}

export function lenetCommand(): Command {
  const command = new Command("lenet")
    .description("Trains a LeNet on the MNIST digits, and tests it.")
    .option("--epochs <count>", "passes over the training digits", wholeNumber(1, 1000), 2)
    .option("--examples <count>", "how many training digits to use", wholeNumber(1, 60_000), 60_000)
    .option("--export <prefix>", "save PREFIX-symbol.json and PREFIX-0000.params");
  return withTrainerFlags(command, DEFAULTS).action(() => run(command));
}
