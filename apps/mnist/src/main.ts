// `npm start`: trains a convolutional network on the MNIST digits, and tests it.
import { currentBackend, setSeed } from "@weft/sdk";
import { Command, InvalidArgumentError } from "commander";
import { loadDigits } from "./digits.ts";
import { DigitNet } from "./model.ts";
import { ProgressBar } from "./progress.ts";
import { accuracyOf, type Settings, train } from "./training.ts";

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

function positiveNumber(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("Give a number above 0, such as 0.003.");
}

const command = new Command("npm start --")
  .description("Trains a convolutional network on the MNIST digits, and tests it.")
  .option("--epochs <count>", "passes over the training digits", wholeNumber(1, 1000), 2)
  .option("--batch-size <count>", "digits in each step", wholeNumber(1, 10_000), 64)
  .option("--lr <rate>", "the highest learning rate", positiveNumber, 0.004)
  .option("--examples <count>", "how many training digits to use", wholeNumber(1, 60_000), 60_000)
  .option("--seed <number>", "for the first weights and the shuffles", wholeNumber(0, 2 ** 32 - 1), 0)
  .option("--json", "end with one line of JSON: { backend, accuracy, seconds }")
  .parse();
const options = command.opts<Settings & { examples: number; seed: number; json?: true }>();
if (options.batchSize > options.examples) command.error("error: --batch-size is more than --examples.");

setSeed(options.seed);
const backend = currentBackend().name;
const digits = loadDigits("train", options.examples);
console.error(`Training on ${options.examples.toLocaleString("en")} digits, on the ${backend} backend.`);
if (backend === "reference")
  console.error("That backend interprets, so this takes hours. Try --examples 640.");

const started = performance.now();
const model = new DigitNet();
const progress = new ProgressBar();
for (const { loss, done } of train(model, digits, options)) {
  if (!Number.isFinite(loss)) command.error(`\nerror: the loss became ${loss}. Try a lower --lr.`);
  progress.update(done, `loss ${loss.toFixed(3)}`);
}
const seconds = Math.round(performance.now() - started) / 1000;

const accuracy = accuracyOf(model, loadDigits("t10k"));
if (options.json) console.log(JSON.stringify({ backend, accuracy, seconds }));
else console.log(`Test accuracy ${(100 * accuracy).toFixed(2)}%, after ${seconds.toFixed(1)} s of training.`);
