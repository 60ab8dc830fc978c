// `npm run classify -- FOLDER`: trains a classifier on a folder of labelled images.
import { existsSync } from "node:fs";
import { ArgumentError } from "@weft/core";
import { loadCheckpoint, saveCheckpoint, setSeed } from "@weft/sdk";
import { makeOptimizer, ProgressBar, reportErrors } from "@weft/terminal";
import { Classifier } from "./classifier.ts";
import { loadImages } from "./images.ts";
import { DEFAULT_LR, readSettings } from "./settings.ts";

reportErrors();
// npm runs a script in the repository's root, but paths are typed for the folder that it was started in.
if (process.env.npm_lifecycle_event === "classify") process.chdir(process.env.INIT_CWD ?? ".");
const settings = await readSettings();
const { out, epochs } = settings;
if (existsSync(out) && !settings.resume) {
  throw new ArgumentError(`${out} is there already.`, {
    fix: "Pass --resume, name another with --out, or remove it.",
  });
}

setSeed(settings.seed);
const { classes, counts, training, heldOut, batchSize, skipped } = loadImages(settings);
const stepsInEpoch = Math.ceil(counts.training / batchSize);
const steps = epochs * stepsInEpoch;
const classifier = new Classifier(settings.model, classes.length, makeOptimizer(settings, steps, DEFAULT_LR));
const batches = training.iterator();
const state = { model: classifier.model, optimizer: classifier.optimizer, batches };
const resumedAt = settings.resume ? Number((await loadCheckpoint(out, state)).metadata.step) : 0;
console.error(
  `Training on ${counts.training} images of ${classes.length} classes, and holding out ${counts.heldOut}.`,
);

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
const { decode, testOps, model } = settings;
const progress = new ProgressBar();
let accuracy = resumedAt < steps ? null : await classifier.accuracyOn(heldOut);
let step = resumedAt;
for await (const batch of batches) {
  if (step++ >= steps) break;
  const loss = classifier.step(batch).item();
  if (!Number.isFinite(loss))
    throw new ArgumentError(`The loss became ${loss}.`, { fix: "Try a lower learning rate." });
  if (step % stepsInEpoch === 0) {
    accuracy = await classifier.accuracyOn(heldOut);
    const metadata = { step, classes, model, preprocess: `${decode}|${testOps}` };
    await saveCheckpoint(out, state, { metadata });
  }
  const note = `loss ${loss.toFixed(3)}${accuracy === null ? "" : `  held out ${percent(accuracy)}`}`;
  progress.update((step - resumedAt) / (steps - resumedAt), note);
}
batches.close();

if (settings.json) {
  console.log(JSON.stringify({ classes, accuracy, skipped: skipped.size, checkpoint: out }));
} else {
  if (skipped.size > 0) console.log(`Images skipped: ${skipped.size}.`);
  console.log(`${accuracy === null ? "" : `Held-out accuracy ${percent(accuracy)}. `}Saved ${out}.`);
}
