// `npm run bench:data`: times JPEG decode, resize and batch beside tf.data, and fails if the batches disagree.
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { wholeNumber } from "@weft/terminal";
import { Command } from "commander";
import { WEFT } from "../contenders.ts";
import { install, programOf, whyMissing } from "../environments.ts";
import { start } from "../run.ts";
import { formatTable } from "../tables.ts";
import { median } from "../timing.ts";
import { makePhotos } from "./photos.ts";
import type { DataMeasurement } from "./time-weft.ts";

const PEER = "env-tf";
const PASSES = 3;
const LARGER = 10;
/** Of the mean difference, in levels out of 255. Both sides do the same arithmetic. */
const TOLERANCE = 0.01;

const command = new Command("npm run bench:data --")
  .description("Times JPEG decode, resize and batch beside tf.data, and checks that their results agree.")
  .option("--images <count>", "how many JPEGs to make", wholeNumber(1, 100_000), 1024)
  .option("--rounds <count>", "how many interleaved rounds to take the medians of", wholeNumber(1, 999), 3)
  .option("--install", "install TensorFlow with micromamba, in $PEERS_HOME or ~/.cache/weft-peers")
  .option("--json", "print one line of JSON instead of a table")
  .parse();
const options = command.opts<{ images: number; rounds: number; install?: true; json?: true }>();

const failure = options.install && install(PEER);
if (failure) command.error(`error: cannot install TensorFlow: ${failure}.`);
const skipped = whyMissing(PEER);
if (skipped !== undefined) console.error(`Skipping tf.data: ${skipped}.`);

const beside = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const programs = new Map([["weft", [...WEFT, beside("time-weft.ts")]]]);
if (skipped === undefined)
  programs.set("tf.data", [programOf(PEER), "-B", beside("../../python/tf_data_peer.py")]);

async function measure(name: string, folder: string, passes: number): Promise<DataMeasurement> {
  const session = start<DataMeasurement>([...(programs.get(name) ?? []), folder, String(passes)], "seconds");
  const outcome = await session.measure();
  await session.close();
  return "failure" in outcome ? command.error(`${name} failed: ${outcome.failure}`) : outcome;
}

function differenceOf(ours: DataMeasurement, theirs: DataMeasurement): number {
  if (ours.labels.join() !== theirs.labels.join() || ours.samples.length !== theirs.samples.length)
    return Infinity;
  return (
    ours.samples.reduce((sum, value, at) => sum + Math.abs(value - theirs.samples[at]), 0) /
    ours.samples.length
  );
}

const scratch = mkdtempSync(join(tmpdir(), "weft-photos-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
process.on("SIGINT", () => process.exit(130));
process.on("SIGTERM", () => process.exit(143));
const [folder, larger] = [join(scratch, "photos"), join(scratch, "larger")];
console.error(`Making ${options.images} JPEGs.`);
await makePhotos(folder, options.images, larger, LARGER);

const speedOf = ({ seconds }: DataMeasurement): number => options.images / median(seconds);
const rounds: DataMeasurement[][] = [];
for (let round = 1; round <= options.rounds; round++) {
  const measurements: DataMeasurement[] = [];
  for (const name of programs.keys()) {
    const measurement = await measure(name, folder, PASSES);
    console.error(
      `round ${round}/${options.rounds}  ${name.padEnd(9)}${speedOf(measurement).toFixed(0)} images/s`,
    );
    measurements.push(measurement);
  }
  rounds.push(measurements);
}
const results = [];
for (const [at, name] of [...programs.keys()].entries()) {
  results.push({
    name,
    imagesPerSecond: median(rounds.map((round) => speedOf(round[at]))),
    peakMegabytes: median(rounds.map((round) => round[at].peakMegabytes)),
    largerPeakMegabytes: (await measure(name, larger, 0)).peakMegabytes,
  });
}
const compared = (measureOf: (ours: DataMeasurement, theirs: DataMeasurement) => number): number[] =>
  skipped === undefined ? rounds.map(([ours, theirs]) => measureOf(ours, theirs)) : [NaN];
const ratio = median(compared((ours, theirs) => speedOf(ours) / speedOf(theirs)));
const difference = Math.max(...compared(differenceOf));

const machine = { cpu: cpus().at(0)?.model.trim(), cores: availableParallelism(), node: process.version };
if (options.json) {
  const { images, rounds } = options;
  console.log(JSON.stringify({ version: 1, machine, images, rounds, skipped, results, ratio, difference }));
} else {
  console.log(`\n${machine.cpu}, ${machine.cores} cores, Node ${machine.node}. Rounds: ${options.rounds}.\n`);
  const heading = [
    "",
    "images/s",
    ...[1, LARGER].map((factor) => `peak MB, ${factor * options.images} images`),
  ];
  const rows = results.map(({ name, ...figures }) => [
    name,
    ...Object.values(figures).map((it) => it.toFixed(0)),
  ]);
  console.log(formatTable([heading, ...rows]));
  if (skipped === undefined) {
    console.log(`\nWeft's speed, as a multiple of tf.data's: ${ratio.toFixed(2)}×`);
    console.log(`Their pixels differ by ${difference.toFixed(2)} of 255, on average.`);
  }
}
if (difference > TOLERANCE) {
  console.error(
    `The batches disagree: their labels or sizes differ, or their pixels by more than ${TOLERANCE}.`,
  );
  process.exitCode = 1;
}
