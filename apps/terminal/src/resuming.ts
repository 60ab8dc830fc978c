// What a checkpoint keeps about its run, beside the weights: the flags, and the loss so far.
import { isDeepStrictEqual } from "node:util";
import { ArgumentError, FormatError, loadCheckpointMetadata } from "@weft/sdk";
import type { Command } from "commander";
import { resumedPath } from "./checkpoint-paths.ts";
import type { TrainerFlags } from "./flags.ts";
import { type History, isHistory } from "./plot.ts";

const VERSION = 1;

/** What the weights mean, such as the classes, and what a step's number means, such as the batch size. */
export type Facts = Readonly<Record<string, string | number | readonly string[]>>;

interface Run {
  readonly version: number;
  readonly flags: Readonly<Record<string, unknown>>;
  readonly history: History;
}

export function metadataOf(flags: TrainerFlags, facts: Facts, history: History): Record<string, unknown> {
  const lasting = Object.entries(flags).filter(([name]) => !["out", "resume", "json"].includes(name));
  // In one order, however they were typed, so that equal runs give equal files.
  lasting.sort(([a], [b]) => (a < b ? -1 : 1));
  return { ...facts, run: { version: VERSION, flags: Object.fromEntries(lasting), history } };
}

/** A parsed command's flags and arguments, by name. With `--resume`, those that were not typed are the run's own. */
export async function readFlags<Flags extends TrainerFlags>(
  command: Command,
  trainer: string,
): Promise<Flags> {
  const typed = command.registeredArguments
    .slice(0, command.args.length)
    .map((argument, at) => [argument.name(), command.args[at]] as const);
  const flags = { ...command.opts<Flags>(), ...Object.fromEntries(typed) };
  if (!flags.resume) return flags;
  const run = await readRun(resumedPath(trainer, flags));
  const kept = Object.entries(run.flags).filter(([name]) =>
    [undefined, "default"].includes(command.getOptionValueSource(name)),
  );
  return { ...flags, ...Object.fromEntries(kept), ...Object.fromEntries(typed) };
}

/** It throws unless the run had these facts. */
export async function readRun(path: string, facts: Facts = {}): Promise<Run> {
  const metadata = await loadCheckpointMetadata(path);
  const { version, flags, history } = Object(metadata.run) as Partial<Run>;
  if (Number(version) > VERSION)
    throw new FormatError(`${path} has a run of version ${version}.`, {
      fix: "Upgrade Weft and its trainers.",
    });
  if (version !== VERSION || !flags || !isHistory(history))
    throw new FormatError(`${path} was not saved by a trainer.`, { fix: "Name another with --out." });
  const differing = Object.keys(facts).find((name) => !isDeepStrictEqual(facts[name], metadata[name]));
  if (differing === undefined) return { version, flags, history };
  throw new ArgumentError(`${path} is not of this run: its ${differing} differs.`, {
    fix: "Give the same data as the first time, and leave out the flags that changed.",
  });
}
