// `npm start`: trains a convolutional network on the MNIST digits, and tests it.
import { currentBackend, setSeed } from "@weft/sdk";
import {
  makeOptimizer,
  program,
  readFlags,
  train,
  type TrainerFlags,
  wholeNumber,
  withTrainerFlags,
} from "@weft/terminal";
import { loadDigits } from "./digits.ts";
import { DigitNet } from "./model.ts";
import { accuracyOf, stepper } from "./training.ts";

const LR = 0.004;

interface Flags extends TrainerFlags {
  readonly epochs: number;
  readonly examples: number;
}

const command = program("start")
  .description("Trains a convolutional network on the MNIST digits, and tests it.")
  .option("--epochs <count>", "passes over the training digits", wholeNumber(1, 1000), 2)
  .option("--examples <count>", "how many training digits to use", wholeNumber(1, 60_000), 60_000);
withTrainerFlags(command, { batchSize: 64, lr: LR }).parse();
const flags = await readFlags<Flags>(command, "mnist");
const { examples, batchSize } = flags;
if (batchSize > examples) command.error("error: --batch-size is more than --examples.");

setSeed(flags.seed);
const backend = currentBackend().name;
const digits = await loadDigits("train", examples);
console.error(`Training on ${examples.toLocaleString("en")} digits, on the ${backend} backend.`);
if (backend === "reference")
  console.error("That backend interprets, so this takes hours. Try --examples 640.");

const started = performance.now();
const steps = flags.epochs * Math.floor(examples / batchSize);
const state = { model: new DigitNet(), optimizer: makeOptimizer(flags, steps, LR) };
const step = stepper(state, digits, flags);
const checkpoint = await train({ name: "mnist", flags, state, facts: { examples, batchSize }, steps, step });
const seconds = Math.round(performance.now() - started) / 1000;

const accuracy = accuracyOf(state.model, await loadDigits("t10k"));
if (flags.json) console.log(JSON.stringify({ backend, accuracy, seconds, checkpoint }));
else
  console.log(
    `Test accuracy ${(100 * accuracy).toFixed(2)}%, after ${seconds.toFixed(1)} s of training. Saved ${checkpoint}.`,
  );
