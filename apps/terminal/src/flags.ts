// The flags that trainers share, and parsers of flags' values, for Commander.
import { type Command, InvalidArgumentError } from "commander";

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function positiveNumber(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("Give a number above 0, such as 0.003.");
}

export function fraction(text: string): number {
  if (text.trim() !== "" && Number(text) >= 0 && Number(text) < 1) return Number(text);
  throw new InvalidArgumentError("Give a number from 0 to below 1, such as 0.2.");
}

/** The flags that every trainer has. */
export interface TrainerFlags {
  readonly batchSize: number;
  readonly optimizer: string;
  readonly lr?: number;
  readonly seed: number;
  readonly out?: string;
  readonly resume?: boolean;
  readonly json?: boolean;
}

/** Adds the shared flags after a trainer's own. */
export function withTrainerFlags(
  command: Command,
  defaults: { batchSize: number; lr: number; optimizer?: string },
): Command {
  const rate = `the peak of a cosine schedule, if the optimiser has no rate (default: ${defaults.lr})`;
  return command
    .option("--batch-size <count>", "examples in each step", wholeNumber(1, 10_000), defaults.batchSize)
    .option("--optimizer <call>", 'such as "adamw(3e-4, weight_decay=0.1)"', defaults.optimizer ?? "adamw")
    .option("--lr <rate>", rate, positiveNumber)
    .option(
      "--seed <number>",
      "for the first weights and the order of the examples",
      wholeNumber(0, 2 ** 32 - 1),
      0,
    )
    .option("--out <file>", "the checkpoint (default: a new file in runs/)")
    .option("--resume", "go on from --out, or from the latest run in runs/, with its flags")
    .option("--json", "end with one line of JSON");
}
