// Teaches an MXNet checkpoint the classes of a folder of images.
import { writeFile } from "node:fs/promises";
import { loadImages } from "@weft/image-classifier/images";
import { initializeParams, loadCheckpoint } from "@weft/mxnet";
import { mean, setSeed, type Tensor, tensor, transpose } from "@weft/sdk";
import {
  fraction,
  makeOptimizer,
  readFlags,
  train,
  type TrainerFlags,
  wholeNumber,
  withTrainerFlags,
} from "@weft/terminal";
import { Command, InvalidArgumentError } from "commander";
import { type Batch, Classifier, requireFree } from "./classifier.ts";
import { featuresOf, inputOf, withHead } from "./new-head.ts";

const DEFAULTS = { batchSize: 16, lr: 0.001 };

interface Flags extends TrainerFlags {
  readonly symbol: string;
  readonly params: string;
  readonly folder: string;
  readonly epochs: number;
  readonly export: string;
  readonly layer?: string;
  readonly size: number;
  readonly mean: number[];
  readonly std: number[];
  readonly freeze?: boolean;
  readonly flip: boolean;
  readonly holdOut: number;
  readonly skipInvalid?: boolean;
  readonly cache: boolean;
}

function perChannel(isAllowed: (value: number) => boolean): (text: string) => number[] {
  return (text) => {
    const values = text.split(",").map((part) => (part.trim() === "" ? NaN : Number(part)));
    if ([1, 3].includes(values.length) && values.every((value) => Number.isFinite(value) && isAllowed(value)))
      return values;
    throw new InvalidArgumentError("Give one number, or three with commas between them. A std is above 0.");
  };
}

async function run(command: Command): Promise<void> {
  const flags = await readFlags<Flags>(command, "fine-tuned");
  const { size, export: prefix } = flags;
  const classesFile = `${prefix}-synset.txt`;
  requireFree(prefix, classesFile);
  setSeed(flags.seed);
  const pretrained = await loadCheckpoint(flags.symbol, flags.params);
  const features = featuresOf(pretrained.symbol, flags.layer);
  const kept = features.bind(pretrained.params).params;
  const input = inputOf({ symbol: features, params: kept });
  const { classes, counts, training, heldOut, batchSize } = loadImages({
    ...flags,
    decode: `decode|resize_small(${size}, antialias=True)`,
    trainOps: `random_crop(${size})${flags.flip ? "|flip_lr" : ""}`,
    testOps: `central_crop(${size})`,
  });

  const shapes = { [input.name]: [batchSize, input.channels, size, size] };
  const symbol = withHead(features, shapes, classes.length);
  const steps = flags.epochs * Math.ceil(counts.training / batchSize);
  const [centre, spread] = [tensor(flags.mean), tensor(flags.std)];
  const prepare = (images: Tensor): Tensor => {
    const scaled = (images - centre) / spread;
    return transpose(input.channels === 1 ? mean(scaled, { axis: 3, keepDims: true }) : scaled, [0, 3, 1, 2]);
  };
  const classifier = new Classifier(symbol, initializeParams(symbol, shapes, { params: kept }), {
    optimizer: makeOptimizer(flags, steps, DEFAULTS.lr),
    prepare,
    frozen: new Set(flags.freeze ? Object.keys(kept) : []),
  });
  const [layer] = features.listOutputs();
  console.error(`Training a head on ${layer}, with ${counts.training} images of ${classes.length} classes.`);
  const batches = training.iterator();
  const checkpoint = await train({
    name: "fine-tuned",
    flags,
    state: { ...classifier.state, batches },
    facts: { classes, layer, size },
    steps,
    step: async () => classifier.step((await batches.nextAsync()).value as Batch),
  });
  batches.close();

  await classifier.export(prefix);
  await writeFile(classesFile, `${classes.join("\n")}\n`);
  const accuracy = await classifier.accuracyOn(heldOut);
  const score = accuracy === null ? "" : `Held-out accuracy ${(100 * accuracy).toFixed(1)}%. `;
  console.log(
    flags.json
      ? JSON.stringify({ classes, accuracy, layer, checkpoint, exported: prefix })
      : `${score}Saved ${prefix}-*.`,
  );
}

export function fineTuneCommand(): Command {
  const command = new Command("fine-tune")
    .description("Puts a new head on an MXNet checkpoint, and trains it on a folder of images.")
    .argument("<symbol>", "the -symbol.json file")
    .argument("<params>", "the .params file")
    .argument("<folder>", "with a subfolder of images for each class")
    .option(
      "--layer <name>",
      "the output to put the head on (default: the input of the last layer with weights)",
    )
    .option("--epochs <count>", "passes over the training images", wholeNumber(1, 100_000), 10)
    .option("--size <pixels>", "the side of the network's square input", wholeNumber(1, 4096), 224)
    .option(
      "--mean <r,g,b>",
      "taken from pixels of 0 to 255",
      perChannel(() => true),
      [123.68, 116.78, 103.94],
    )
    .option(
      "--std <r,g,b>",
      "what they are then divided by",
      perChannel((value) => value > 0),
      [58.4, 57.12, 57.38],
    )
    .option("--freeze", "train only the head")
    .option("--no-flip", "do not mirror training images")
    .option("--hold-out <share>", "the share of each class to test on", fraction, 0.2)
    .option("--skip-invalid", "pass over images that cannot be read")
    .option("--no-cache", "decode each image at each use, for a folder that is too large for memory")
    .option("--export <prefix>", "of the MXNet files to write at the end", "fine-tuned");
  return withTrainerFlags(command, DEFAULTS).action(() => run(command));
}
