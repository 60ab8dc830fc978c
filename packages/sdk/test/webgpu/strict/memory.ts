// Words that remember who has touched them, so that a race is an error whichever side would have won it.
import type { Element } from "@weft/kernel/internal/gpu";

/** What undefined memory holds: a huge float, and an index that is out of every range. */
const RUBBISH = 0x7e7e7e7e;
const [NOBODY, SEVERAL] = [-1, -2];

/** Who is running. Nothing orders the accesses of different invocations within one era. */
export interface Access {
  readonly invocation: number;
  readonly era: number;
}

export class Words {
  readonly bits: Uint32Array;
  readonly #floats: Float32Array;
  readonly #integers: Int32Array;
  readonly #eras: Int32Array;
  readonly #readers: Int32Array;
  readonly #writers: Int32Array;

  constructor(readonly size: number) {
    this.bits = new Uint32Array(size).fill(RUBBISH);
    this.#floats = new Float32Array(this.bits.buffer);
    this.#integers = new Int32Array(this.bits.buffer);
    [this.#eras, this.#readers, this.#writers] = [0, 1, 2].map(() => new Int32Array(size));
  }

  as(element: Element): Float32Array | Int32Array | Uint32Array {
    if (element === "float32") return this.#floats;
    return element === "int32" || element === "index" ? this.#integers : this.bits;
  }

  touch(at: number, { invocation, era }: Access, isWrite: boolean): void {
    if (!(at >= 0 && at < this.size)) throw new Error(`Element ${at} of ${this.size} is out of bounds.`);
    if (this.#eras[at] !== era) {
      this.#eras[at] = era;
      this.#readers[at] = this.#writers[at] = NOBODY;
    }
    const [reader, writer] = [this.#readers[at], this.#writers[at]];
    if (
      (writer !== NOBODY && writer !== invocation) ||
      (isWrite && reader !== NOBODY && reader !== invocation)
    )
      throw new Error(`Two invocations race for element ${at}.`);
    if (isWrite) this.#writers[at] = invocation;
    else this.#readers[at] = reader === NOBODY || reader === invocation ? invocation : SEVERAL;
  }
}
