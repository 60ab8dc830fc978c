// The digests by which a changed fixture shows. SHA256SUMS is in the format of `sha256sum --check`.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const FIXTURES = fileURLToPath(new URL("../fixtures", import.meta.url));
export const SUMS = join(FIXTURES, "..", "SHA256SUMS");

export interface FileDigest {
  /** From the folder of fixtures. */
  readonly file: string;
  readonly digest: string;
}

export function recordedDigests(): FileDigest[] {
  const lines = readFileSync(SUMS, "utf8").matchAll(/^(\w{64}) {2}(.+)$/gm);
  return [...lines].map(([, digest, file]) => ({ file, digest }));
}

/** Of a file, or of all that a folder holds. */
export function digestsOf(file: string): FileDigest[] {
  const path = join(FIXTURES, file);
  if (statSync(path).isDirectory()) return readdirSync(path).flatMap((name) => digestsOf(`${file}/${name}`));
  return [{ file, digest: createHash("sha256").update(readFileSync(path)).digest("hex") }];
}
