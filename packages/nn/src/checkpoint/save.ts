import { ArgumentError, checkOptions, type HostArray, quote, writeFileDurably } from "@weft/core/internal";
import { equal, isTensor, type Tensor } from "@weft/tensor";
import { isTracing, readRandomState } from "@weft/tensor/internal";
import { isPlainRate, type Optimizer, stateOf } from "../optimizers/optimizer.ts";
import { type CheckpointTarget, type Contents, contentsOf, formatStateName } from "./contents.ts";
import { encodeMetadata, type SavedOptimizer, writeManifest } from "./manifest.ts";
import { encodeSafetensors } from "./safetensors.ts";
import { refuseStaging } from "./staging.ts";
import { copyToHost } from "./tensors.ts";

/** The options of `saveCheckpoint` and `encodeCheckpoint`. */
export interface SaveCheckpointOptions {
  /** Anything else that resuming needs, such as the epoch. It is JSON, but may hold NaN and infinities. */
  readonly metadata?: Readonly<Record<string, unknown>>;
}

/**
 * Saves the target's variables and optimisers, and the random state, all as they are at the call. The file is
 * replaced whole or not at all, and is on the disk when the promise settles.
 */
export async function saveCheckpoint(
  path: string | URL,
  target: CheckpointTarget,
  options: SaveCheckpointOptions = {},
): Promise<void> {
  if (isTracing()) return refuseStaging("saveCheckpoint");
  await writeFileDurably(path, encode("saveCheckpoint", target, options));
}

/** The bytes that `saveCheckpoint` would write, for a browser or a network. */
export async function encodeCheckpoint(
  target: CheckpointTarget,
  options: SaveCheckpointOptions = {},
): Promise<Uint8Array> {
  if (isTracing()) return refuseStaging("encodeCheckpoint");
  const chunks = await encode("encodeCheckpoint", target, options);
  const bytes = new Uint8Array(chunks.reduce((total, chunk) => total + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

async function encode(
  caller: string,
  target: CheckpointTarget,
  options: SaveCheckpointOptions,
): Promise<Uint8Array[]> {
  const { metadata = {} } = checkOptions(caller, options, ["metadata"]);
  const contents = contentsOf(caller, target);
  const copiedMetadata = encodeMetadata(metadata);
  const variables = new Map([...contents.variables].map(([variable, [name]]) => [name, variable]));
  const positions = [...contents.iterators].map(([name, iterator]) => [name, iterator.getState()] as const);
  // Nothing is awaited until every part has been read.
  const [arrays, random, generators, ...optimizers] = await Promise.all([
    copyToHost(variables),
    readRandomState(),
    Promise.all(
      [...contents.generators].map(async ([name, own]) => [name, await readRandomState(own)] as const),
    ),
    ...[...contents.optimizers].map(([name, optimizer]) => copyOptimizer(caller, name, optimizer, contents)),
  ]);
  for (const { state } of optimizers) for (const [name, array] of state) arrays.set(name, array);
  const manifest = {
    optimizers: optimizers.map(({ saved }) => saved),
    random,
    generators: Object.fromEntries(generators),
    positions: positions.length > 0 ? Object.fromEntries(positions) : undefined,
    metadata: copiedMetadata,
  };
  return encodeSafetensors(arrays, writeManifest(manifest));
}

async function copyOptimizer(
  caller: string,
  name: string,
  optimizer: Optimizer,
  { variables }: Contents,
): Promise<{ saved: SavedOptimizer; state: Map<string, HostArray> }> {
  const { counters, slots, generation } = stateOf(optimizer);
  const values = new Map<string, Tensor>();
  const started = new Map<string, Tensor>();
  const ownTypes = new Set<string>();
  for (const [slot, count] of Object.entries(counters)) {
    values.set(formatStateName({ optimizer: name, slot }), count);
  }
  for (const [parameter, named] of slots) {
    const names = variables.get(parameter);
    if (!names) {
      throw new ArgumentError(`${caller}: ${quote(name)} has state for a variable that the target lacks.`, {
        fix: "Save all that the optimiser has trained with it, or make a new optimiser when you replace a layer.",
      });
    }
    for (const [slot, { value, ownType, startedIn, startsInGraph }] of named) {
      const key = formatStateName({ optimizer: name, slot, parameter: names[0] });
      values.set(key, value);
      if (ownType) ownTypes.add(slot);
      if (startsInGraph) started.set(key, equal(startedIn, generation));
    }
  }
  const reads = [optimizer, ...optimizer.groups].map(async ({ lr }) => {
    if (!isPlainRate(lr)) return null;
    return isTensor(lr) ? (await lr.data())[0] : lr;
  });
  const [state, flags, ...rates] = await Promise.all([copyToHost(values), copyToHost(started), ...reads]);
  for (const [key, { data }] of flags) if (data[0] === 0) state.delete(key);
  return {
    saved: { name, kind: optimizer.kind, rates, tensors: state.size, ownTypes: [...ownTypes] },
    state,
  };
}
