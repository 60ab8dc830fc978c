// The settings of a run. A flag overrides the config file, which overrides the defaults.
import { ArgumentError, FormatError, messageOf } from "@weft/core";
import { textLines } from "@weft/sdk";
import {
  fraction,
  program,
  readFlags,
  type TrainerFlags,
  wholeNumber,
  withTrainerFlags,
} from "@weft/terminal";
import type { Command } from "commander";

export interface Settings extends TrainerFlags {
  readonly folder: string;
  readonly decode: string;
  readonly trainOps: string;
  readonly testOps: string;
  readonly model: string;
  readonly epochs: number;
  readonly holdOut: number;
  readonly skipInvalid?: boolean;
  readonly cache: boolean;
}

export const DEFAULT_LR = 0.003;

const block = (inputs: number, outputs: number, stride: number): string =>
  `conv2d(${inputs}, ${outputs}, 3, ${stride}, 'same', bias=False)|batch_norm(${outputs})|relu`;

const MODEL = [
  block(3, 16, 2),
  block(16, 32, 2),
  block(32, 64, 2),
  block(64, 64, 1),
  "global_avg_pool|linear(64, {classes})",
].join("|");

function commandLine(): Command {
  const command = program("classify")
    .description("Trains a classifier on a folder that has a subfolder of images for each class.")
    .argument("<folder>")
    .option("--config <file>", 'JSON with any of the settings below, as in { "batchSize": 16 }')
    .option("--decode <ops>", "what is done once to each image", "decode|resize_small(56, antialias=True)")
    .option("--train-ops <ops>", "then at each use in training", "random_crop(48)|flip_lr|value_range(-1, 1)")
    .option("--test-ops <ops>", "or in testing", "central_crop(48)|value_range(-1, 1)")
    .option("--model <layers>", "where {classes} stands for their number", MODEL)
    .option("--epochs <count>", "passes over the training images", wholeNumber(1, 100_000), 20)
    .option("--hold-out <share>", "the share of each class to test on", fraction, 0.2)
    .option("--skip-invalid", "pass over images that cannot be read, and count them")
    .option("--no-cache", "decode each image at each use, for a folder that is too large for memory");
  return withTrainerFlags(command, { batchSize: 32, lr: DEFAULT_LR });
}

export async function readSettings(): Promise<Settings> {
  const command = commandLine().parse();
  const { config } = command.opts<{ config?: string }>();
  for (const [name, value] of Object.entries(config === undefined ? {} : await readConfig(config))) {
    const option = command.options.find((it) =>
      [it.attributeName(), it.name(), it.name().replaceAll("-", "_")].includes(name),
    );
    if (!option || name === "config" || /^no.cache/.test(name)) {
      const names = command.options.map((it) => it.attributeName()).slice(1);
      throw new ArgumentError(`${config} has an unknown setting "${name}".`, {
        fix: `The settings are ${names.join(", ")}.`,
      });
    }
    const key = option.attributeName();
    if (command.getOptionValueSource(key) === "cli") continue;
    try {
      // A long chain reads better as a list of its steps.
      const given: unknown = Array.isArray(value) ? value.join("|") : value;
      const type = !option.required ? "boolean" : option.parseArg ? "number" : "string";
      if (typeof given !== type) throw new Error(`Give a ${type}.`);
      command.setOptionValueWithSource(key, option.parseArg?.(String(given), undefined) ?? given, "config");
    } catch (cause) {
      throw new ArgumentError(`"${name}" in ${config} cannot be ${JSON.stringify(value)}.`, {
        fix: messageOf(cause),
      });
    }
  }
  return readFlags<Settings>(command, "classifier");
}

const MAX_CONFIG_LINES = 10_000;

async function readConfig(path: string): Promise<object> {
  const text = (await textLines(path).take(MAX_CONFIG_LINES).toArray()).join("\n");
  const fix = 'Write one JSON object, with no comments, as in { "epochs": 5 }.';
  let config: unknown;
  try {
    config = JSON.parse(text);
  } catch (cause) {
    const before = /position (\d+)/.exec(messageOf(cause))?.[1];
    const line = before === undefined ? "" : `, line ${text.slice(0, Number(before)).split("\n").length}`;
    throw new FormatError(`${path}${line}: ${messageOf(cause)}.`, { fix });
  }
  if (typeof config === "object" && config !== null && !Array.isArray(config)) return config;
  throw new FormatError(`${path} does not hold an object.`, { fix });
}
