// LeNet, composed from symbols and trained on the MNIST digits.
import { type Digits, loadDigits } from "@weft/mnist/digits";
import { initializeParams, sym } from "@weft/mxnet";
import { currentBackend, expandDims, permutation, setSeed, take } from "@weft/sdk";
import { type Sym, variable } from "@weft/symbol";
import { makeOptimizer, wholeNumber } from "@weft/terminal";
import { Command } from "commander";
import { type Batch, Classifier, requireFree, type TrainingFlags, withTrainingFlags } from "./classifier.ts";

const DEFAULTS = { epochs: 2, batchSize: 64, lr: 0.004 };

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

function* shuffled({ images, labels }: Digits, size: number): Generator<Batch> {
  for (const count = labels.shape[0]; ;) {
    const order = permutation(count);
    for (let start = 0; start + size <= count; start += size) {
      const chosen = order.slice(start, start + size);
      yield { image: take(images, chosen), label: take(labels, chosen) };
    }
  }
}

function* inOrder({ images, labels }: Digits, size: number): Generator<Batch> {
  for (let start = 0; start < labels.shape[0]; start += size)
    yield { image: images.slice(start, start + size), label: labels.slice(start, start + size) };
}

async function run(flags: TrainingFlags & { readonly examples: number }, command: Command): Promise<void> {
  const { batchSize, examples, out } = flags;
  if (batchSize > examples) command.error("error: --batch-size is more than --examples.");
  if (out !== undefined) requireFree(out);
  setSeed(flags.seed);
  const backend = currentBackend().name;
  const digits = await loadDigits("train", examples);
  console.error(`Training on ${examples.toLocaleString("en")} digits, on the ${backend} backend.`);

  const started = performance.now();
  const symbol = lenet();
  const steps = flags.epochs * Math.floor(examples / batchSize);
  const classifier = new Classifier(symbol, initializeParams(symbol, { data: [batchSize, 1, 28, 28] }), {
    optimizer: makeOptimizer(flags, steps, DEFAULTS.lr),
    prepare: (images) => expandDims(images / 255, 1),
  });
  await classifier.train(shuffled(digits, batchSize), steps);
  const seconds = Math.round(performance.now() - started) / 1000;

  if (out !== undefined) await classifier.save(out);
  const accuracy = (await classifier.accuracyOn(inOrder(await loadDigits("t10k"), 500))) ?? 0;
  if (flags.json) console.log(JSON.stringify({ backend, accuracy, seconds }));
  else
    console.log(`Test accuracy ${(100 * accuracy).toFixed(2)}%, after ${seconds.toFixed(1)} s of training.`);
}

export function lenetCommand(): Command {
  return withTrainingFlags(new Command("lenet"), DEFAULTS)
    .description("Trains a LeNet on the MNIST digits, and tests it.")
    .option("--examples <count>", "how many training digits to use", wholeNumber(1, 60_000), 60_000)
    .option("--out <prefix>", "save PREFIX-symbol.json and PREFIX-0000.params")
    .action(run);
}
