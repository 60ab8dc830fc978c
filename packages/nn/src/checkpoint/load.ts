// Loading has three phases, so that a bad file changes nothing: match the header's names and types with the
// target, read the matched tensors, and only then assign them, all in one turn of the event loop.
import {
  ArgumentError,
  checkOptions,
  describe,
  isRecord,
  quote,
  readingFile,
  RESUME,
  userSite,
} from "@weft/core/internal";
import { setRandomState, type Tensor } from "@weft/tensor";
import { constant, isTracing } from "@weft/tensor/internal";
import { checkFlag } from "../arguments.ts";
import { isPlainRate, stateOf } from "../optimizers/optimizer.ts";
import { type CheckpointTarget, contentsOf } from "./contents.ts";
import { readManifest } from "./manifest.ts";
import { type Match, matchContents, type Naming, type OptimizerMatch } from "./matching.ts";
import { SafetensorsReader } from "./safetensors.ts";
import { refuseStaging } from "./staging.ts";

/** The options of `loadCheckpoint`. */
export interface LoadCheckpointOptions {
  /** Loads what matches, and reports the missing and unexpected names instead of refusing them. */
  readonly partial?: boolean;
  /** Parts of the target to leave as they are, by their dotted paths, such as a new head. */
  readonly skip?: readonly string[];
  /** The target's name for a name in the file: a table of dotted prefixes, or a function. */
  readonly rename?: Readonly<Record<string, string>> | ((name: string) => string);
  /** Whether to restore the random state. By default it is restored when an optimiser is. */
  readonly random?: boolean;
}

/** What `loadCheckpoint` found besides the variables. */
export interface LoadCheckpointResult {
  /** What the checkpoint was saved with. */
  readonly metadata: Readonly<Record<string, unknown>>;
  /** Names in the target that the file lacks. */
  readonly missing: readonly string[];
  /** Names in the file that the target lacks. */
  readonly unexpected: readonly string[];
}

/** Loads a checkpoint, or any safetensors file, into a target. If it throws, nothing has changed. */
export async function loadCheckpoint(
  from: string | URL | Uint8Array | ArrayBuffer,
  target: CheckpointTarget,
  options: LoadCheckpointOptions = {},
): Promise<LoadCheckpointResult> {
  if (isTracing()) return refuseStaging("loadCheckpoint");
  const site = userSite();
  checkOptions("loadCheckpoint", options, ["partial", "skip", "rename", "random"]);
  const contents = contentsOf("loadCheckpoint", target);
  const naming = namingOf(options);
  if (options.random !== undefined) checkFlag("loadCheckpoint", "random", options.random);

  const { manifest, matches, values } = await readingFile(from, async (source) => {
    const reader = await SafetensorsReader.open(source, site);
    const manifest = readManifest(reader);
    const matches = matchContents(reader, manifest, contents, naming);
    if (options.random && !manifest.random) {
      throw reader.error("it has no random state", "Leave out the random option.");
    }
    const values = new Map<Match, Tensor>();
    for (const match of [...matches.variables.values(), ...matches.optimizers.flatMap(partsOf)]) {
      values.set(match, await readMatch(reader, match));
    }
    return { manifest, matches, values };
  });

  const moves = [...matches.iterators].map(([iterator, position]) => iterator[RESUME](position));
  for (const move of moves) move();
  const valueOf = (match: Match): Tensor => values.get(match) as Tensor;
  if (manifest.random && (options.random ?? matches.optimizers.length > 0)) setRandomState(manifest.random);
  for (const [generator, state] of matches.generators) generator.setState(state);
  for (const [variable, match] of matches.variables) variable.assign(valueOf(match));
  for (const match of matches.optimizers) restoreOptimizer(match, valueOf);
  return { metadata: manifest.metadata, missing: matches.missing, unexpected: matches.unexpected };
}

/** The metadata that a checkpoint was saved with, such as the sizes to make its model from. It reads no tensor. */
export async function loadCheckpointMetadata(
  from: string | URL | Uint8Array | ArrayBuffer,
): Promise<Readonly<Record<string, unknown>>> {
  if (isTracing()) return refuseStaging("loadCheckpointMetadata");
  const site = userSite();
  return readingFile(
    from,
    async (source) => readManifest(await SafetensorsReader.open(source, site)).metadata,
  );
}

function partsOf({ counters, slots }: OptimizerMatch): Match[] {
  return [...counters.values(), ...slots];
}

async function readMatch(reader: SafetensorsReader, { entries, dtype, isCount }: Match): Promise<Tensor> {
  const [first, ...ties] = entries;
  const array = await reader.read(first, dtype);
  if (isCount && array.data[0] < 0) throw reader.error(`${quote(first.name)} is negative`);
  for (const tie of ties) {
    const { data } = await reader.read(tie, dtype);
    if (data.every((value, at) => Object.is(value, array.data[at]))) continue;
    throw reader.error(
      `${quote(first.name)} and ${quote(tie.name)} differ, but go to one variable`,
      "Untie them in the model, or rename only one of them to it.",
    );
  }
  return constant(array);
}

function restoreOptimizer(match: OptimizerMatch, valueOf: (match: Match) => Tensor): void {
  const { optimizer, saved, counters, slots } = match;
  const state = stateOf(optimizer);
  state.reset();
  for (const [counter, found] of counters) counter.assign(valueOf(found));
  for (const found of slots) {
    const value = valueOf(found);
    const slot = state.slotFor(found.parameter, found.slot, value);
    slot.value.assign(value);
    slot.startedIn.assign(state.generation);
    slot.ownType = saved.ownTypes.includes(found.slot);
  }
  const steps = counters.get(state.counters.steps);
  if (steps && valueOf(steps).item() > 0) state.restoreFounders(slots);
  // A rate that the program changed as it went is state too. A schedule or a variable stays.
  const owners = [optimizer, ...optimizer.groups];
  saved.rates.slice(0, owners.length).forEach((rate, at) => {
    const { lr } = owners[at];
    if (rate !== null && (lr === undefined || isPlainRate(lr))) owners[at].lr = rate;
  });
}

function isUnder(name: string, prefix: string): boolean {
  return prefix === "" || name === prefix || name.startsWith(`${prefix}.`);
}

function namingOf({ partial = false, skip = [], rename = {} }: LoadCheckpointOptions): Naming {
  if (!Array.isArray(skip) || skip.some((prefix) => typeof prefix !== "string")) {
    throw new ArgumentError(`loadCheckpoint: skip must be an array of names, but it is ${describe(skip)}.`);
  }
  return {
    partial: checkFlag("loadCheckpoint", "partial", partial),
    isSkipped: (name) => skip.some((prefix: string) => isUnder(name, prefix)),
    rename: typeof rename === "function" ? checkedRenamer(rename) : prefixRenamer(rename),
  };
}

function checkedRenamer(rename: (name: string) => unknown): (name: string) => string {
  return (name) => {
    const renamed = rename(name);
    if (typeof renamed === "string") return renamed;
    throw new ArgumentError(`loadCheckpoint: rename gave ${describe(renamed)} for ${quote(name)}.`, {
      fix: "Return a name for each name. To leave some out, use skip or partial.",
    });
  };
}

/** The longest prefix wins. The empty one stands for the root, on either side. */
function prefixRenamer(table: unknown): (name: string) => string {
  if (!isRecord(table) || Object.values(table).some((to) => typeof to !== "string")) {
    throw new ArgumentError("loadCheckpoint: rename must be a function, or an object of names.");
  }
  const prefixes = Object.keys(table).sort((a, b) => b.length - a.length);
  return (name) => {
    const prefix = prefixes.find((candidate) => isUnder(name, candidate));
    if (prefix === undefined) return name;
    const rest = prefix === "" ? name : name.slice(prefix.length + 1);
    return [table[prefix], rest].filter((part) => part !== "").join(".");
  };
}
