// Says what each buffer is on the device. A tensor gets a binding of its own, which keeps it within the size of
// one and lets equal shaders be compiled once. The smallest lie side by side in the state, and take no binding.
import { bytesOf, type Donation, type TypedArray } from "@weft/core";
import type { Buffer, Statement } from "../../loops/program.ts";
import type { Arena } from "../../memory/arena.ts";
import { type Resource, STATE, STATUS } from "../program.ts";
import { WORD_BYTES } from "../target.ts";

const MOST_STATE_WORDS = 64;

export class Resources {
  readonly all = new Map<Buffer, Resource>([
    [STATE, { kind: "state" }],
    [STATUS, { kind: "status" }],
  ]);
  readonly temporaries: number[] = [];
  readonly #placed = new Map<Buffer | string, Buffer>();
  readonly #numbers = new Map<Buffer, number>();
  readonly #constants = new Map<number, TypedArray>();
  #stateWords = 0;

  constructor(
    readonly arena: Arena,
    readonly donations: readonly Donation[],
  ) {}

  readonly isBound = (buffer: Buffer): boolean => {
    const { storage } = buffer;
    if (storage.kind === "constant") return storage.data.length > MOST_STATE_WORDS;
    return storage.kind !== "arena" || this.#wordsOf(buffer) > MOST_STATE_WORDS;
  };

  /** Gives each temporary the smallest free one that is large enough, or else makes the largest free one larger. */
  shareTemporaries(main: readonly Statement[]): void {
    const { temporaries } = this;
    const busyUntil: number[] = [];
    for (const { buffer, first, last } of this.arena.lives(main)) {
      if (!this.isBound(buffer)) continue;
      const words = this.#wordsOf(buffer);
      const free = [...busyUntil.keys()]
        .filter((number) => busyUntil[number] < first)
        .sort((a, b) => temporaries[a] - temporaries[b]);
      const number = free.find((it) => temporaries[it] >= words) ?? free.at(-1) ?? temporaries.length;
      temporaries[number] = Math.max(temporaries[number] ?? 0, words);
      busyUntil[number] = last;
      this.#numbers.set(buffer, number);
    }
  }

  /** The one buffer that stands for this one in the finished program. */
  readonly place = (buffer: Buffer): Buffer => {
    if (buffer.storage.kind === "scratch" || buffer === STATUS) return buffer;
    const port = this.portOf(buffer);
    const key = port ? `${port.kind}${port.position}` : buffer;
    const placed = this.#placed.get(key) ?? this.#make(buffer, port);
    this.#placed.set(key, placed);
    return placed;
  };

  portOf({ storage }: Buffer): Extract<Resource, { position: number }> | undefined {
    if (storage.kind !== "input") return storage.kind === "output" ? storage : undefined;
    const donation = this.donations.find(({ param }) => param === storage.position);
    return donation ? { kind: "output", position: donation.result } : storage;
  }

  isDonated(buffer: Buffer): boolean {
    const port = this.portOf(buffer);
    return port?.kind === "output" && this.donations.some(({ result }) => result === port.position);
  }

  /** Room in the state, and the number of its first word. */
  inState(like: Pick<Buffer, "name" | "dtype">, words: number): [Buffer, number] {
    const first = this.#stateWords;
    this.#stateWords += words;
    return [{ ...like, storage: { kind: "arena", offset: first * WORD_BYTES } }, first];
  }

  initialState(): Uint32Array {
    const state = new Uint32Array(this.#stateWords);
    for (const [first, data] of this.#constants)
      (data instanceof Float32Array ? new Float32Array(state.buffer) : state).set(data, first);
    return state;
  }

  #make(buffer: Buffer, port: Resource | undefined): Buffer {
    const { storage } = buffer;
    if (!this.isBound(buffer)) {
      const words = storage.kind === "constant" ? storage.data.length : this.#wordsOf(buffer);
      const [placed, first] = this.inState(buffer, words);
      if (storage.kind === "constant") this.#constants.set(first, storage.data);
      return placed;
    }
    const placed: Buffer = { ...buffer, storage: { kind: "parameter" } };
    const own = storage.kind === "constant" || storage.kind === "heap" ? storage : undefined;
    this.all.set(placed, port ?? own ?? { kind: "temporary", number: this.#numbers.get(buffer) ?? 0 });
    return placed;
  }

  #wordsOf(buffer: Buffer): number {
    return this.arena.bytesOf(buffer) / bytesOf(buffer.dtype);
  }
}
