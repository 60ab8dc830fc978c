// `npm start`: trains a convolutional network on the MNIST digits, and tests it.
import { currentBackend, type Optimizer, setSeed } from "@weft/sdk";
import { makeOptimizer, positiveNumber, ProgressBar, reportErrors, wholeNumber } from "@weft/terminal";
import { Command } from "commander";
import { loadDigits } from "./digits.ts";
import { DigitNet } from "./model.ts";
import { accuracyOf, type Settings, train } from "./training.ts";

const LR = 0.004;

const command = new Command("npm start --")
  .description("Trains a convolutional network on the MNIST digits, and tests it.")
  .option("--epochs <count>", "passes over the training digits", wholeNumber(1, 1000), 2)
  .option("--batch-size <count>", "digits in each step", wholeNumber(1, 10_000), 64)
  .option("--optimizer <call>", 'such as "adamw(3e-4, weight_decay=0.1)"', "adamw")
  .option(
    "--lr <rate>",
    `the peak of a cosine schedule, if the optimiser has no rate (default: ${LR})`,
    positiveNumber,
  )
  .option("--examples <count>", "how many training digits to use", wholeNumber(1, 60_000), 60_000)
  .option("--seed <number>", "for the first weights and the shuffles", wholeNumber(0, 2 ** 32 - 1), 0)
  .option("--json", "end with one line of JSON: { backend, accuracy, seconds }")
  .parse();
const options = command.opts<
  Settings & { optimizer: string; lr?: number; examples: number; seed: number; json?: true }
>();
if (options.batchSize > options.examples) command.error("error: --batch-size is more than --examples.");
reportErrors();

setSeed(options.seed);
const backend = currentBackend().name;
const digits = await loadDigits("train", options.examples);
console.error(`Training on ${options.examples.toLocaleString("en")} digits, on the ${backend} backend.`);
if (backend === "reference")
  console.error("That backend interprets, so this takes hours. Try --examples 640.");

const started = performance.now();
const model = new DigitNet();
const progress = new ProgressBar();
const optimizerFor = (steps: number): Optimizer => makeOptimizer(options, steps, LR);
for (const { loss, done } of train(model, digits, options, optimizerFor)) {
  if (!Number.isFinite(loss)) command.error(`\nerror: the loss became ${loss}. Try a lower learning rate.`);
  progress.update(done, `loss ${loss.toFixed(3)}`);
}
const seconds = Math.round(performance.now() - started) / 1000;

const accuracy = accuracyOf(model, await loadDigits("t10k"));
if (options.json) console.log(JSON.stringify({ backend, accuracy, seconds }));
else console.log(`Test accuracy ${(100 * accuracy).toFixed(2)}%, after ${seconds.toFixed(1)} s of training.`);
