// What a compiled function has learned, from one trace to the next, about which of its inputs to trace.
import type { Slot } from "@weft/core/internal";

/** A value within the arguments, or within what an outside slot holds. */
export interface Place {
  readonly slot: Slot | undefined;
  readonly path: string;
}

export class Lessons {
  /** Outside state that changes, and so is an input instead of being guarded. */
  readonly lifted = new WeakSet<Slot>();
  /** The slots whose container has been replaced once. Its identity may matter, so once is not enough. */
  readonly replaced = new WeakSet<Slot>();
  /** Whether the variables that the function makes are new at each call, and not state made at the first. */
  makesLocalVariables = false;
  readonly #plain = new WeakMap<object, Set<string>>();

  /** Whether the function needs the very value here, and not a symbolic one or a copy. */
  isPlain({ slot, path }: Place): boolean {
    return this.#plain.get(slot ?? this)?.has(path) ?? false;
  }

  setPlain({ slot, path }: Place, isPlain: boolean): void {
    const paths = this.#plain.get(slot ?? this) ?? new Set<string>();
    this.#plain.set(slot ?? this, paths);
    if (isPlain) paths.add(path);
    else paths.delete(path);
  }
}
