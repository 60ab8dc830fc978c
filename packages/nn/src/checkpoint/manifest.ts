// What a checkpoint holds besides tensors. It is JSON, under the key "weft" of the safetensors metadata.
import { ArgumentError, describe, isRecord, quote, refuseNewer } from "@weft/core/internal";
import { RandomGenerator, type RandomState } from "@weft/tensor";
import { parseShallowJson } from "./json.ts";
import { type Metadata, type SafetensorsReader } from "./safetensors.ts";

const KEY = "weft";
const VERSION = 1;
const MAX_DEPTH = 100;
/** Each name in a file is compared with each optimiser's, so their number is bounded. */
const MAX_OPTIMIZERS = 256;

/** JSON has no NaN or infinity, so `{ "$number": "Infinity" }` stands for one. */
const NUMBER_TAG = "$number";

export interface SavedOptimizer {
  readonly name: string;
  readonly kind: string;
  /** The optimiser's learning rate and then each group's, with null for one that is not a plain number. */
  readonly rates: readonly (number | null)[];
  /** How many tensors its state has, so that the loss of one shows. */
  readonly tensors: number;
  /** The kinds of state whose shape and dtype need not be their parameter's. */
  readonly ownTypes: readonly string[];
}

export interface Manifest {
  readonly optimizers: readonly SavedOptimizer[];
  /** A file from another program has none. */
  readonly random?: RandomState;
  readonly generators: Readonly<Record<string, RandomState>>;
  /** Those of dataset iterators, which check their own. A file without any has no such key. */
  readonly positions?: Readonly<Record<string, unknown>>;
  readonly metadata: Readonly<Record<string, unknown>>;
}

/** The manifest's metadata must come from `encodeMetadata`. */
export function writeManifest(manifest: Manifest): Metadata {
  if (manifest.optimizers.length > MAX_OPTIMIZERS) {
    throw new ArgumentError(`A checkpoint holds at most ${MAX_OPTIMIZERS} optimisers.`, {
      fix: "Save them in several files.",
    });
  }
  return { [KEY]: JSON.stringify({ version: VERSION, ...manifest }) };
}

/** A copy of the user's metadata that JSON can hold. */
export function encodeMetadata(metadata: unknown): Record<string, unknown> {
  const encoded = toJson(metadata, ["metadata"]);
  if (isRecord(metadata) && isRecord(encoded)) return encoded;
  throw new ArgumentError(`A checkpoint's metadata must be an object, but it is ${describe(metadata)}.`);
}

export function readManifest(reader: SafetensorsReader): Manifest {
  if (!Object.hasOwn(reader.metadata, KEY))
    return { optimizers: [], generators: {}, metadata: reader.metadata };
  let manifest: unknown;
  try {
    manifest = parseShallowJson(reader.metadata[KEY], (_key, value: unknown) =>
      isRecord(value) && typeof value[NUMBER_TAG] === "string" ? Number(value[NUMBER_TAG]) : value,
    );
  } catch {
    throw reader.error(`its "${KEY}" metadata is not JSON, or is nested too deep`);
  }
  if (!isRecord(manifest) || typeof manifest.version !== "number") throw reader.error("it has no version");
  const { version, optimizers, random, generators, positions = {}, metadata } = manifest;
  if (version !== VERSION) {
    throw reader.error(
      `it is a checkpoint of version ${version}, and this Weft reads version ${VERSION}`,
      "Upgrade Weft, or read its tensors alone with loadTensors.",
    );
  }
  if (!Array.isArray(optimizers) || !optimizers.every(isSavedOptimizer)) {
    throw reader.error("its list of optimisers is malformed");
  }
  if (optimizers.length > MAX_OPTIMIZERS) {
    throw reader.error(`it lists ${optimizers.length} optimisers, and the limit is ${MAX_OPTIMIZERS}`);
  }
  if (!isRandomState(random) || !isRecord(generators) || !Object.values(generators).every(isRandomState)) {
    throw reader.error("its random state is malformed");
  }
  if (!isRecord(positions)) throw reader.error("its dataset positions are malformed");
  if (!isRecord(metadata)) throw reader.error("its metadata is not an object");
  return { optimizers, random, generators: generators as Manifest["generators"], positions, metadata };
}

function isSavedOptimizer(value: unknown): value is SavedOptimizer {
  if (!isRecord(value) || typeof value.name !== "string" || typeof value.kind !== "string") return false;
  const isRate = (rate: unknown): boolean => rate === null || (Number.isFinite(rate) && Number(rate) >= 0);
  if (!Number.isInteger(value.tensors) || !Array.isArray(value.ownTypes)) return false;
  return Array.isArray(value.rates) && value.rates.length > 0 && value.rates.every(isRate);
}

function isRandomState(value: unknown): value is RandomState {
  if (isRecord(value)) refuseNewer("The checkpoint's random state", value.version, 1);
  try {
    new RandomGenerator(0).setState(value as RandomState);
    return true;
  } catch {
    return false;
  }
}

/** As JSON.stringify sees a value, but refusing what it would lose in silence. */
function toJson(given: unknown, path: readonly string[]): unknown {
  const { toJSON } = (typeof given === "object" ? (given ?? {}) : {}) as { toJSON?: unknown };
  const value: unknown = typeof toJSON === "function" ? toJSON.call(given) : given;
  if (typeof value === "number") return Number.isFinite(value) ? value : { [NUMBER_TAG]: String(value) };
  if (value === null || value === undefined || typeof value === "string" || typeof value === "boolean") {
    return value;
  }
  if (path.length > MAX_DEPTH) {
    throw new ArgumentError(
      `A checkpoint's metadata contains itself, or is nested more than ${MAX_DEPTH} deep.`,
    );
  }
  if (Array.isArray(value)) return value.map((item, at) => toJson(item, [...path, String(at)]));
  if (isRecord(value) && !Object.hasOwn(value, NUMBER_TAG)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, toJson(item, [...path, key])]),
    );
  }
  throw new ArgumentError(`A checkpoint cannot hold ${quote(path.join("."))}, which is ${describe(value)}.`, {
    fix: `Use numbers, strings, booleans, null, arrays, and plain objects without the key "${NUMBER_TAG}".`,
  });
}
