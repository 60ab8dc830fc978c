import { type DigitSet, PIXELS } from "./sets.ts";

export interface Digits {
  readonly labels: Uint8Array;
  /** 28×28 bytes for each label. */
  readonly images: Uint8Array;
}

/** `page` is the address of the page, beside which the files are. */
export async function download({ file, count }: DigitSet, page: string): Promise<Digits> {
  try {
    const response = await fetch(new URL(file, page));
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const unzipped = response.body?.pipeThrough(new DecompressionStream("gzip"));
    const bytes = new Uint8Array(await new Response(unzipped).arrayBuffer());
    if (bytes.length !== count * (1 + PIXELS)) throw new Error("it has the wrong size");
    return { labels: bytes.subarray(0, count), images: bytes.subarray(count) };
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new Error(`${file} did not load (${reason}). Check the connection, and try again.`, { cause });
  }
}
