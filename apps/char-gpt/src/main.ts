// `npm run gpt`: trains a small transformer on a text, and writes more of it.
import { ArgumentError, currentBackend, setSeed } from "@weft/sdk";
import {
  makeOptimizer,
  positiveNumber,
  program,
  readFlags,
  train,
  type TrainerFlags,
  wholeNumber,
  withTrainerFlags,
} from "@weft/terminal";
import { generate, type Sampling } from "./generate.ts";
import { CharGpt, HEADS, type Size } from "./model.ts";
import { Alphabet, mobyDick, readText } from "./text.ts";
import { meanLoss, stepper } from "./training.ts";

const LR = 0.003;
const MIN_LENGTH = 30;

interface Flags extends TrainerFlags, Size, Omit<Sampling, "stop"> {
  readonly file?: string;
  readonly encoding?: string;
  readonly steps: number;
  readonly prompt?: string;
}

const command = program("gpt")
  .description("Trains a small transformer on a text, and writes more of it.")
  .argument("[file]", "the text (default: Moby-Dick)")
  .option("--encoding <name>", "the file's, if it is not UTF-8")
  .option("--steps <count>", "how long to train", wholeNumber(1, 1e9), 2000)
  .option("--layers <count>", "transformer blocks", wholeNumber(1, 100), 4)
  .option(
    "--width <count>",
    `features of each character, a multiple of ${HEADS}`,
    wholeNumber(HEADS, 4096),
    128,
  )
  .option(
    "--context <count>",
    "characters that attention sees, if the text is long enough",
    wholeNumber(2, 4096),
    64,
  )
  .option("--prompt <text>", "what to go on from (default: the start of a line)")
  .option(
    "--length <count>",
    "the most characters to write; a full stop past half of them ends it",
    wholeNumber(1, 1e6),
    600,
  )
  .option("--top-k <count>", "how many of the likeliest characters to draw from", wholeNumber(1, 1e6), 10)
  .option("--temperature <number>", "lower is more predictable", positiveNumber, 0.8);
withTrainerFlags(command, {
  batchSize: 16,
  lr: LR,
  optimizer: "adamw(beta2=0.99, weight_decay=0.1)",
}).parse();
const flags = await readFlags<Flags>(command, "char-gpt");
const { file = mobyDick(), layers, width, steps } = flags;
if (width % HEADS !== 0) command.error(`error: --width must be a multiple of ${HEADS}.`);

const text = await readText(file, flags.encoding);
const alphabet = new Alphabet(text);
const all = alphabet.encode(text);
if (all.length < MIN_LENGTH)
  throw new ArgumentError(`${file} has ${all.length} characters.`, { fix: `Give it ${MIN_LENGTH} or more.` });
const heldOut = Math.floor(all.length / 10);
const border = all.length - heldOut;
// The held-out part must fill one window.
const context = Math.min(flags.context, heldOut - 1);
const opening = text.includes("\n") ? alphabet.encode("\n") : all.slice(0, 1);
const prompt = flags.prompt ? alphabet.encode(flags.prompt) : opening;
if (context < flags.context) console.error(`The text is short, so attention sees ${context} characters.`);
console.error(`Training on ${border.toLocaleString("en")} characters, and holding out the last tenth.`);

setSeed(flags.seed);
const started = performance.now();
const model = new CharGpt(alphabet.characters.length, { layers, width, context });
const state = { model, optimizer: makeOptimizer(flags, steps, LR) };
const step = stepper(state, all.slice(0, border), flags.batchSize);
const checkpoint = await train({
  name: "char-gpt",
  flags,
  state,
  facts: { alphabet: alphabet.characters, layers, width, context },
  steps,
  step: () => step(),
});
const loss = meanLoss(model, all.slice(border, all.length)).item();
const seconds = Math.round(performance.now() - started) / 1000;

const written = generate(model, prompt, {
  length: flags.length,
  topK: Math.min(flags.topK, alphabet.characters.length),
  temperature: flags.temperature,
  stop: alphabet.characters.indexOf("."),
});
const sample = (flags.prompt ?? "") + alphabet.decode(written);
if (flags.json)
  console.log(JSON.stringify({ backend: currentBackend().name, loss, seconds, checkpoint, sample }));
else
  console.log(
    `${sample}\n\nHeld-out loss ${loss.toFixed(3)} nats a character, after ${seconds.toFixed(0)} s. Saved ${checkpoint}.`,
  );
