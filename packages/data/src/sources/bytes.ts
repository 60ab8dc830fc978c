// A source's bytes, from a file or from memory. A file is opened for each read and closed again, so an iterator
// that is dropped half way holds nothing open.
import {
  builtinModule,
  FileError,
  FormatError,
  messageOf,
  readingPath,
  WeftError,
} from "@weft/core/internal";
import { digest } from "../datasets/seeds.ts";
import { ignore } from "../datasets/task.ts";

/** A path, a `file:` URL, or a file's bytes. */
export type FileSource = string | URL | Uint8Array | ArrayBuffer;

const CHUNK_BYTES = 2 ** 16;

/** Deflate cannot shrink anything by more than this, so a header that claims more is lying. */
export const MOST_INFLATION = 1032;

export class Bytes {
  /** What to call it in a message. */
  readonly name: string;
  readonly size: number;
  readonly #from: string | Uint8Array;

  constructor(from: FileSource, nameInMemory = "the given bytes") {
    if (from instanceof ArrayBuffer || from instanceof Uint8Array) {
      this.#from = from instanceof ArrayBuffer ? new Uint8Array(from) : from;
      [this.name, this.size] = [nameInMemory, from.byteLength];
      return;
    }
    const { path, stats } = readingPath(from, (fs, path) => ({ path, stats: fs.statSync(path) }));
    [this.#from, this.name, this.size] = [path, String(from), stats.size];
    if (!stats.isFile()) {
      throw new FileError(`Cannot read ${this.name}: it is not a regular file.`, { fix: "Name a file." });
    }
  }

  /** A copy of some bytes, which stops at the end. `allocate` gives the memory for those of a file. */
  read(
    offset: number,
    length: number,
    allocate = (count: number): Uint8Array => new Uint8Array(count),
  ): Uint8Array {
    const count = Math.max(0, Math.min(length, this.size - offset));
    if (typeof this.#from !== "string") return new Uint8Array(this.#from.subarray(offset, offset + count));
    return readingPath(this.#from, (fs, path) => {
      const [bytes, file] = [allocate(count), fs.openSync(path, "r")];
      try {
        for (let done = 0; done < count;) {
          const got = fs.readSync(file, bytes, done, Math.min(count - done, 2 ** 30), offset + done);
          if (got === 0) throw new FileError(`Cannot read ${this.name}: it shrank meanwhile.`);
          done += got;
        }
      } finally {
        fs.closeSync(file);
      }
      return bytes;
    });
  }

  get isGzipped(): boolean {
    return this.read(0, 2).join() === "31,139";
  }

  /** Its size and a hash of both its ends: enough to tell another file by, wherever it has been moved. */
  get identity(): string {
    const ends = [0, Math.max(0, this.size - 4096)].flatMap((offset) => [...this.read(offset, 4096)]);
    return `${this.size} bytes, ${digest(ends)}`;
  }

  /** The contents piece by piece, inflated if they are gzipped. */
  async *contents(): AsyncGenerator<Uint8Array, void> {
    if (!this.isGzipped) return yield* this.#chunks();
    try {
      yield* gunzip(this.#chunks());
    } catch (cause) {
      if (cause instanceof WeftError) throw cause;
      throw this.error(`its gzip data is damaged (${messageOf(cause)})`, "Fetch or compress it again.");
    }
  }

  error(problem: string, fix?: string): FormatError {
    return new FormatError(`Cannot read ${this.name}: ${problem}.`, { fix, site: null });
  }

  *#chunks(): Generator<Uint8Array, void> {
    for (let offset = 0; offset < this.size; offset += CHUNK_BYTES) yield this.read(offset, CHUNK_BYTES);
  }
}

async function* gunzip(
  chunks: Iterator<Uint8Array> & Iterable<Uint8Array>,
): AsyncGenerator<Uint8Array, void> {
  // zlib's own stream stays only a chunk ahead of its reader, which DecompressionStream does not promise.
  if (builtinModule) {
    const inflater = builtinModule("node:zlib").createGunzip({ chunkSize: CHUNK_BYTES });
    yield* builtinModule("node:stream").pipeline(chunks, inflater, ignore);
    return;
  }
  const packed = new ReadableStream({
    pull(controller) {
      const next = chunks.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
  });
  const reader = packed.pipeThrough<Uint8Array>(new DecompressionStream("gzip")).getReader();
  for (let next; !(next = await reader.read()).done;) yield next.value;
}

/** Reads a file's contents in order, in pieces of the sizes that a format asks for. */
export class ContentReader {
  /** How many bytes have been read. */
  offset = 0;
  readonly file: Bytes;
  readonly #chunks: AsyncGenerator<Uint8Array, void>;
  #rest: Uint8Array = new Uint8Array(0);

  constructor(file: Bytes) {
    this.file = file;
    this.#chunks = file.contents();
  }

  async read(length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(length);
    for (let done = 0; done < length;) {
      if (await this.isAtEnd()) {
        throw this.file.error(`it is cut short after ${this.offset + done} bytes`, "Fetch or save it again.");
      }
      const piece = this.#rest.subarray(0, length - done);
      bytes.set(piece, done);
      done += piece.length;
      this.#rest = this.#rest.subarray(piece.length);
    }
    this.offset += length;
    return bytes;
  }

  async isAtEnd(): Promise<boolean> {
    while (this.#rest.length === 0) {
      const next = await this.#chunks.next();
      if (next.done) return true;
      this.#rest = next.value;
    }
    return false;
  }

  async close(): Promise<void> {
    await this.#chunks.return();
  }
}
