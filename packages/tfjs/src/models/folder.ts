// Models in a folder, in the format of TensorFlow.js: `model.json`, and the files of weights that it lists.
import { io } from "@tensorflow/tfjs-core";
import {
  ArgumentError,
  describe,
  FormatError,
  messageOf,
  readingFile,
  readingPath,
  sizeOf,
  writeFileDurably,
} from "@weft/core/internal";

type Group = io.WeightsManifestConfig[number];

const SCHEME = "file://";
const MODEL_FILE = "model.json";
const WEIGHTS_FILE = "weights.bin";
const MAX_JSON_BYTES = 256 * 2 ** 20;
const MAX_SHARD_BYTES = 2 ** 32 - 1;
const ELEMENT_BYTES = new Map(
  Object.entries({ float32: 4, int32: 4, complex64: 8, bool: 1, uint8: 1, uint16: 2, float16: 2, string: 4 }),
);

const paths = (): typeof import("node:path") => process.getBuiltinModule("node:path");

async function save(folder: string, artifacts: io.ModelArtifacts): Promise<io.SaveResult> {
  const { weightData, weightSpecs = [], ...description } = artifacts;
  const modelArtifactsInfo = io.getModelArtifactsInfoForJSON(artifacts);
  const json = JSON.stringify({
    ...description,
    weightsManifest: [{ paths: [WEIGHTS_FILE], weights: weightSpecs }],
  });
  const shards = [weightData ?? []].flat().map((shard) => new Uint8Array(shard));
  // The description comes last, so that a new folder never has one without its weights.
  await writeFileDurably(paths().join(folder, WEIGHTS_FILE), shards);
  await writeFileDurably(paths().join(folder, MODEL_FILE), [new TextEncoder().encode(json)]);
  return { modelArtifactsInfo };
}

function malformed(file: string, problem: string): FormatError {
  return new FormatError(`Cannot load ${file}: ${problem}.`, {
    fix: "Give a whole model, as model.save() or tensorflowjs_converter wrote it.",
  });
}

function readAll(file: string, limit: number): Promise<Uint8Array> {
  return readingFile(file, (source) => {
    if (source.size > limit) throw malformed(file, `it has ${source.size} bytes, and the limit is ${limit}`);
    return source.read(0, source.size);
  });
}

async function readDescription(file: string): Promise<io.ModelJSON> {
  const text = new TextDecoder().decode(await readAll(file, MAX_JSON_BYTES));
  let json: Partial<io.ModelJSON> | null;
  try {
    json = JSON.parse(text) as typeof json;
  } catch (error) {
    throw malformed(file, `it is not JSON (${messageOf(error)})`);
  }
  if (!json?.modelTopology && !json?.weightsManifest)
    throw malformed(file, "it has no modelTopology and no weightsManifest");
  const groups: unknown = json.weightsManifest ?? [];
  const isGroup = (group: Partial<Group> | null): boolean =>
    Array.isArray(group?.paths) && Array.isArray(group.weights);
  if (!Array.isArray(groups) || !groups.every(isGroup)) {
    throw malformed(file, "its weightsManifest is not a list of groups with paths and weights");
  }
  return json as io.ModelJSON;
}

/** For strings, the bytes that hold their lengths. */
function leastBytes(file: string, weight: Partial<io.WeightsManifestEntry> | null): number {
  const bytes = ELEMENT_BYTES.get(weight?.quantization?.dtype ?? weight?.dtype ?? "");
  const shape = weight?.shape;
  if (bytes && Array.isArray(shape) && shape.every((size) => Number.isInteger(size) && size >= 0))
    return bytes * sizeOf(shape);
  throw malformed(file, `the weight ${describe(weight?.name)} has no valid dtype and shape`);
}

async function readGroup(file: string, group: Group): Promise<ArrayBuffer[]> {
  const { dirname, isAbsolute, join, normalize, sep } = paths();
  const needed = group.weights.reduce((total, weight) => total + leastBytes(file, weight), 0);
  const hasStrings = group.weights.some(({ dtype }) => dtype === "string");
  const shards: ArrayBuffer[] = [];
  let found = 0;
  for (const path of group.paths) {
    if (typeof path !== "string" || isAbsolute(path) || normalize(path).split(sep)[0] === "..") {
      throw malformed(file, `the weights ${describe(path)} are not a file in its folder`);
    }
    const limit = hasStrings ? MAX_SHARD_BYTES : Math.min(needed - found, MAX_SHARD_BYTES);
    const shard = await readAll(join(dirname(file), path), limit);
    shards.push(shard.buffer as ArrayBuffer);
    found += shard.length;
  }
  if (found < needed)
    throw malformed(file, `it lists ${needed} bytes of weights, and ${group.paths.join(", ")} has ${found}`);
  return shards;
}

async function load(path: string): Promise<io.ModelArtifacts> {
  const isFolder = readingPath(path, (fs, absolute) => fs.statSync(absolute).isDirectory());
  const file = isFolder ? paths().join(path, MODEL_FILE) : path;
  return io.getModelArtifactsForJSON(await readDescription(file), async (groups) => {
    const shards: ArrayBuffer[] = [];
    for (const group of groups) shards.push(...(await readGroup(file, group)));
    // TensorFlow.js misreads a list of shards whose last is the largest.
    return [io.getWeightSpecs(groups), io.CompositeArrayBuffer.join(shards)];
  });
}

/** Saves a model to a folder, and loads one from a folder or from its `model.json`. A `file://` URL does the same. */
export function fileSystem(path: string): io.IOHandler {
  if (typeof path !== "string" || path === "") {
    throw new ArgumentError(`fileSystem: expected a path, but got ${describe(path)}.`, {
      fix: "Name the model's folder.",
    });
  }
  return { save: (artifacts) => save(path, artifacts), load: () => load(path) };
}

/** As in tfjs-node, the rest of the URL is a path as it stands, and may be relative. */
function route(url: string | string[]): io.IOHandler {
  const isOurs =
    typeof url === "string" &&
    url.startsWith(SCHEME) &&
    typeof globalThis.process?.getBuiltinModule === "function";
  // A router says "not mine" with null, which its type leaves out.
  return isOurs ? fileSystem(url.slice(SCHEME.length)) : (null as never);
}

io.registerSaveRouter(route);
io.registerLoadRouter(route);
