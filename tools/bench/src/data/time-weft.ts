// Times Weft on a folder of JPEGs and prints a line of JSON, as python/tf_data_peer.py does.
// Usage: time-weft.ts FOLDER PASSES
import { availableParallelism } from "node:os";
import { imageFolder, preprocess, type Tensor } from "@weft/sdk";

export interface DataMeasurement {
  /** Of each pass but the first, which warms up and gives the samples. */
  readonly seconds: readonly number[];
  readonly peakMegabytes: number;
  /** From the first batches: their labels, and some of their pixels. */
  readonly labels: readonly number[];
  readonly samples: readonly number[];
}

const SAMPLED_BATCHES = 16;
const SAMPLE_STRIDE = 4999;

const [folder, passes] = process.argv.slice(2);
const batches = imageFolder(folder)
  .map(preprocess<{ image: Tensor; label: Tensor }>("decode|resize(224)"), {
    parallel: 4 * availableParallelism(),
  })
  .batch(32)
  .prefetch(2);

const [seconds, labels, samples]: number[][] = [[], [], []];
for await (const [at, { image, label }] of batches.enumerate()) {
  if (at >= SAMPLED_BATCHES) continue;
  const pixels = image.dataSync();
  labels.push(...label.dataSync());
  for (let offset = 0; offset < pixels.length; offset += SAMPLE_STRIDE) samples.push(pixels[offset]);
}
for (let pass = 0; pass < Number(passes); pass++) {
  const started = performance.now();
  for await (const batch of batches) void batch;
  seconds.push((performance.now() - started) / 1000);
}
const peakMegabytes = process.resourceUsage().maxRSS / 1024;
console.log(JSON.stringify({ seconds, peakMegabytes, labels, samples } satisfies DataMeasurement));
