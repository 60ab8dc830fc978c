import type { DType } from "@weft/core";
import { Position } from "../indexing/position.ts";
import type { Buffer, Expression } from "../loops/program.ts";
import type { Place, Surroundings } from "../nests/evaluator.ts";
import type { Extent, Loop, Term } from "../terms/term.ts";
import { Arena } from "./arena.ts";
import type { Slot, Slots } from "./slots.ts";

const START = Position.at(0);

/** Where each root is, while the main body is being written. */
export class Memory implements Surroundings {
  readonly arena = new Arena("arena");
  readonly registers = new Map<Term, Expression>();
  /** The number of the current iteration of each loop. */
  readonly iterations = new Map<Loop, Position>();
  readonly #buffers = new Map<Slot, Buffer>();

  constructor(readonly slots: Slots) {}

  register(term: Term): Expression | undefined {
    return this.registers.get(term);
  }

  place(term: Term): Place | undefined {
    const slot = this.slots.of.get(term);
    return slot && this.placeOf(slot);
  }

  placeOf({ final: slot }: Slot): Place {
    if (slot.origin.kind === "row") {
      const { buffer, offset } = this.placeOf(slot.origin.stack);
      return {
        buffer,
        offset: offset.plus((this.iterations.get(slot.origin.loop) ?? START).times(slot.extent.size)),
      };
    }
    const buffer = this.#buffers.get(slot) ?? this.#bufferFor(slot);
    this.#buffers.set(slot, buffer);
    return { buffer, offset: START };
  }

  /** Memory that no term lives in. */
  temporary(dtype: DType, extent: Extent): Place {
    return { buffer: this.#own("spare", dtype, extent), offset: START };
  }

  #bufferFor({ origin, dtype, extent }: Slot): Buffer {
    if (origin.kind === "input" || origin.kind === "output") {
      return {
        name: `${origin.kind}${origin.position}`,
        dtype,
        storage: { kind: origin.kind, position: origin.position },
      };
    }
    if (origin.kind === "constant")
      return { name: "constant", dtype, storage: { kind: "constant", data: origin.data } };
    return this.#own(extent.length ? "list" : "tensor", dtype, extent);
  }

  #own(name: string, dtype: DType, { size, length }: Extent): Buffer {
    return length && size > 0
      ? { name, dtype, storage: { kind: "heap" } }
      : this.arena.buffer(name, dtype, size);
  }
}
