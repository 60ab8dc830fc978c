// Plain tensors, to and from any safetensors file.
import {
  ArgumentError,
  checkOptions,
  describe,
  type HostArray,
  isRecord,
  quote,
  readingFile,
  userSite,
  writeFileDurably,
} from "@weft/core/internal";
import { isTensor, type Operand, tensor, type Tensor } from "@weft/tensor";
import { constant, isTracing } from "@weft/tensor/internal";
import { encodeSafetensors, type Metadata, SafetensorsReader } from "./safetensors.ts";
import { refuseStaging } from "./staging.ts";

/** The contents of a safetensors file. */
export interface TensorFile {
  readonly tensors: Map<string, Tensor>;
  readonly metadata: Readonly<Record<string, string>>;
}

/** Saves tensors, as they are at the call, under their names. The file is replaced whole or not at all. */
export async function saveTensors(
  path: string | URL,
  tensors: Readonly<Record<string, Operand>> | ReadonlyMap<string, Operand>,
  options: { readonly metadata?: Metadata } = {},
): Promise<void> {
  if (isTracing()) return refuseStaging("saveTensors");
  const { metadata = {} } = checkOptions("saveTensors", options, ["metadata"]);
  if (!isRecord(metadata) || Object.values(metadata).some((value) => typeof value !== "string")) {
    throw new ArgumentError("saveTensors: the metadata must be an object of strings.", {
      fix: "Turn other values into strings, as JSON.stringify does.",
    });
  }
  if (!isRecord(tensors) && !(tensors instanceof Map)) {
    throw new ArgumentError(`saveTensors: expected tensors by name, but got ${describe(tensors)}.`);
  }
  const named = new Map<string, Tensor>();
  for (const [name, value] of tensors instanceof Map ? tensors : Object.entries(tensors)) {
    if (typeof name !== "string" || !(isTensor(value) || typeof value === "number")) {
      throw new ArgumentError(`saveTensors: ${quote(String(name))} is ${describe(value)}.`, {
        fix: "Give each tensor a string for a name. To save modules and optimisers, use saveCheckpoint.",
      });
    }
    named.set(name, tensor(value));
  }
  const text = { ...metadata };
  await writeFileDurably(
    path,
    copyToHost(named).then((arrays) => encodeSafetensors(arrays, text)),
  );
}

/** Every tensor of a file. F16 and BF16 become float32, and I64 becomes int32 if its values fit. */
export async function loadTensors(from: string | URL | Uint8Array | ArrayBuffer): Promise<TensorFile> {
  if (isTracing()) return refuseStaging("loadTensors");
  const site = userSite();
  return readingFile(from, async (source) => {
    const reader = await SafetensorsReader.open(source, site);
    const tensors = new Map<string, Tensor>();
    for (const [name, entry] of reader.entries) tensors.set(name, constant(await reader.read(entry)));
    return { tensors, metadata: reader.metadata };
  });
}

/** Every read starts before this returns, so training that goes on meanwhile cannot tear the copy. */
export async function copyToHost(tensors: ReadonlyMap<string, Tensor>): Promise<Map<string, HostArray>> {
  const reads = [...tensors].map(async ([name, value]) => {
    const { dtype, shape } = value;
    return [name, { dtype, shape, data: await value.data() }] as const;
  });
  return new Map(await Promise.all(reads));
}
