// Temporal takes at most 2 MiB in a payload and 4 MiB in a message, which may start a thousand activities. So all but
// small payloads go into the shared store, and travel as the digest that names them.
import { replaceFileSync } from "@weft/core/internal/node";
import type { Payload, PayloadCodec } from "@temporalio/common";
import { digestOf, type Store } from "@weft/pipelines-runner/internal";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";

const MAX_INLINE_BYTES = 2048;

/** The key in a payload's metadata that holds the digest. */
const STORED_AS = "weft-stored-v1";

export function storeCodec(store: Store): PayloadCodec {
  const fileOf = (digest: string): string => join(store.folder, "payloads", digest.replace(/\W/g, ""));
  const encode = (payload: Payload): Payload => {
    if (!payload.data || payload.data.length <= MAX_INLINE_BYTES) return payload;
    const digest = digestOf(payload.data);
    if (!existsSync(fileOf(digest))) replaceFileSync(fileOf(digest), payload.data);
    return { metadata: { ...payload.metadata, [STORED_AS]: Buffer.from(digest) } };
  };
  const decode = async (payload: Payload): Promise<Payload> => {
    const { [STORED_AS]: digest, ...metadata } = payload.metadata ?? {};
    return digest ? { metadata, data: await readFile(fileOf(Buffer.from(digest).toString())) } : payload;
  };
  return {
    encode: (payloads) => Promise.resolve(payloads.map(encode)),
    decode: (payloads) => Promise.all(payloads.map(decode)),
  };
}
