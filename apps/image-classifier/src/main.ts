// `npm run classify -- FOLDER`: trains a classifier on a folder of labelled images.
import { setSeed, type Tensor } from "@weft/sdk";
import { makeOptimizer, train } from "@weft/terminal";
import { Classifier } from "./classifier.ts";
import { loadImages } from "./images.ts";
import { DEFAULT_LR, readSettings } from "./settings.ts";

const settings = await readSettings();

setSeed(settings.seed);
const { classes, counts, training, heldOut, batchSize, skipped } = loadImages(settings);
const stepsInEpoch = Math.ceil(counts.training / batchSize);
const steps = settings.epochs * stepsInEpoch;
const classifier = new Classifier(settings.model, classes.length, makeOptimizer(settings, steps, DEFAULT_LR));
const batches = training.iterator();
console.error(
  `Training on ${counts.training} images of ${classes.length} classes, and holding out ${counts.heldOut}.`,
);

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
let note = "";
async function step(number: number): Promise<Tensor> {
  if (number > 0 && number % stepsInEpoch === 0) {
    const accuracy = await classifier.accuracyOn(heldOut);
    if (accuracy !== null) note = `  held out ${percent(accuracy)}`;
  }
  const batch = await batches.nextAsync();
  if (batch.done) throw new Error("The training images have run out.");
  return classifier.step(batch.value);
}

const checkpoint = await train({
  name: "classifier",
  flags: settings,
  state: { model: classifier.model, optimizer: classifier.optimizer, batches },
  facts: { classes, model: settings.model, preprocess: `${settings.decode}|${settings.testOps}` },
  steps,
  step,
  note: () => note,
});
batches.close();

const accuracy = await classifier.accuracyOn(heldOut);
if (settings.json) {
  console.log(JSON.stringify({ classes, accuracy, skipped: skipped.size, checkpoint }));
} else {
  if (skipped.size > 0) console.log(`Images skipped: ${skipped.size}.`);
  console.log(`${accuracy === null ? "" : `Held-out accuracy ${percent(accuracy)}. `}Saved ${checkpoint}.`);
}
