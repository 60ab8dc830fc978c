// From a folder to batches for training and for testing.
import { ArgumentError, type FormatError } from "@weft/core";
import { Dataset, imageFolder, type ImageFolder, preprocess, type Tensor } from "@weft/sdk";
import type { Settings } from "./settings.ts";

type ImageSettings = Pick<
  Settings,
  "folder" | "decode" | "trainOps" | "testOps" | "batchSize" | "holdOut" | "seed" | "skipInvalid" | "cache"
>;

export interface Batch {
  readonly image: Tensor;
  readonly label: Tensor;
}

export interface Images {
  readonly classes: readonly string[];
  readonly counts: { readonly training: number; readonly heldOut: number };
  /** Full batches, for ever. */
  readonly training: Dataset<Batch>;
  readonly heldOut: Dataset<Batch>;
  readonly batchSize: number;
  /** The messages of the images that were passed over. */
  readonly skipped: ReadonlySet<string>;
}

const PARALLEL = 8;

/** Holds out the same share of each class, at least one image if it has two, and never all of them. */
function split(
  { labels, classes }: ImageFolder,
  { holdOut, seed }: ImageSettings,
): Record<"training" | "heldOut", number[]> {
  const members = classes.map((): number[] => []);
  for (const position of Dataset.from([...labels.keys()]).shuffle({ seed }))
    members[labels[position]].push(position);
  const held = ({ length }: number[]): number =>
    holdOut === 0 ? 0 : Math.min(length - 1, Math.max(1, Math.round(holdOut * length)));
  return {
    training: members.flatMap((positions) => positions.slice(held(positions))),
    heldOut: members.flatMap((positions) => positions.slice(0, held(positions))),
  };
}

export function loadImages(settings: ImageSettings): Images {
  const folder = imageFolder(settings.folder);
  const { classes } = folder;
  if (classes.length < 2) {
    throw new ArgumentError(`${settings.folder} has only one class, "${classes[0]}".`, {
      fix: "Name the folder that holds a subfolder of images for each class.",
    });
  }
  const { training, heldOut } = split(folder, settings);
  const batchSize = Math.min(settings.batchSize, training.length);
  const skipped = new Set<string>();
  const report = ({ message }: FormatError): void => {
    if (!settings.skipInvalid)
      throw new ArgumentError(message, { fix: "Or pass --skip-invalid to pass over such images." });
    if (!skipped.has(message)) console.error(`Skipping ${message.split("\n")[0]}`);
    skipped.add(message);
  };

  const decoded = (positions: number[]): Dataset<object> => {
    const images = folder.select(positions).map(preprocess(settings.decode));
    return settings.cache ? images.cache() : images;
  };
  const prepared = (images: Dataset<object>, ops: string): Dataset<Batch> => {
    const ready = images.map(preprocess(ops), { parallel: PARALLEL });
    return ready.skipInvalid(report).map(({ image, label }) => ({ image, label }) as Batch);
  };
  return {
    classes,
    counts: { training: training.length, heldOut: heldOut.length },
    training: prepared(decoded(training).shuffle(), settings.trainOps).repeat().batch(batchSize),
    heldOut: prepared(decoded(heldOut), settings.testOps).batch(batchSize),
    batchSize,
    skipped,
  };
}
