// Where a tensor decides which object a place holds, the trace goes on with a merged copy, and with a number that
// says which one it is. If that object is older than the call, it is the one to store or return, and not the copy.
import { type Identities, journal } from "@weft/core/internal";
import type { Alternatives } from "../runtime/template.ts";

export class LastingObjects implements Identities {
  readonly #standIns: ReadonlyMap<object, unknown>;
  readonly #numbers = new Map<object, number>();
  readonly #merged = new WeakMap<object, unknown>();

  /** `standIns` are the containers that the function got in the place of its inputs. */
  constructor(standIns: ReadonlyMap<object, unknown>) {
    this.#standIns = standIns;
  }

  numberOf(object: object): unknown {
    if (!this.#standIns.has(object) && !journal.isOutside(object)) return this.#merged.get(object) ?? 0;
    if (!this.#numbers.has(object)) this.#numbers.set(object, this.#numbers.size + 1);
    return this.#numbers.get(object);
  }

  noteCopy(copy: object, number: unknown): void {
    if (number !== 0) this.#merged.set(copy, number);
  }

  alternativesTo(copy: object): Alternatives | undefined {
    return this.#merged.has(copy) ? { number: this.#merged.get(copy), objects: this.#numbers } : undefined;
  }
}
