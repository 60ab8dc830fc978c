// Decides which stored terms share memory. An update takes over its base when nothing needs that again,
// and a result is computed straight into the place where it must end up. Whatever is left is copied.
import type { Donation, DType, TypedArray } from "@weft/core";
import type { Fusion } from "../fusion/group.ts";
import { outerReads, type Schedule, type Step } from "../fusion/schedule.ts";
import { type Branch, type Extent, isRegister, isScalar, type Loop, type Term } from "../terms/term.ts";

export type Origin =
  | { readonly kind: "own" }
  | { readonly kind: "constant"; readonly data: TypedArray }
  | { readonly kind: "input"; readonly position: number }
  /** `twin` is the input that the caller may have put at the same address. */
  | { readonly kind: "output"; readonly position: number; readonly twin?: Slot }
  /** The current iteration's row of a stack. */
  | { readonly kind: "row"; readonly stack: Slot; readonly loop: Loop };

/** Memory for one term at a time. */
export class Slot {
  #merged: Slot | undefined;

  constructor(
    readonly dtype: DType,
    readonly extent: Extent,
    readonly origin: Origin = { kind: "own" },
  ) {}

  /** The slot that it has become part of, or itself. */
  get final(): Slot {
    return this.#merged ? (this.#merged = this.#merged.final) : this;
  }

  mergeInto(other: Slot): void {
    this.#merged = other;
  }
}

export interface Slots {
  /** A term without one is a register, or never leaves its group. */
  readonly of: Map<Term, Slot>;
  /** Where each result of a body must end up, unless that is a register, or the host's hands. */
  readonly targets: Map<Schedule, readonly (Slot | undefined)[]>;
}

export function assignSlots(main: Schedule, all: readonly Term[], donations: readonly Donation[]): Slots {
  const slots: Slots = { of: new Map(), targets: new Map() };
  const { params, results } = main.body;
  for (const term of all) {
    if (term.kind === "constant")
      slots.of.set(term, new Slot(term.dtype, term, { kind: "constant", data: term.data }));
  }
  params.forEach((param, position) => {
    if (!isRegister(param)) slots.of.set(param, new Slot(param.dtype, param, { kind: "input", position }));
  });
  const targets = results.map((result, position) => {
    if (result.length || isScalar(result)) return undefined;
    const donor = donations.find((donation) => donation.result === position);
    const twin = donor && slots.of.get(params[donor.param]);
    return new Slot(result.dtype, result, { kind: "output", position, twin });
  });
  new Tenancy(main, slots, []).settle(targets);
  return slots;
}

/** Who lives in which slot during one body, by the numbers of its steps. */
class Tenancy {
  readonly #lastRead = new Map<Term, number>();
  /** The terms whose slots this body may hand on once they are dead. */
  readonly #owned: Set<Term>;
  readonly #tenants = new Map<Slot, Term[]>();
  /** The step that first writes each slot that this body made and has not merged. */
  readonly #born = new Map<Slot, number>();

  constructor(
    readonly schedule: Schedule,
    readonly slots: Slots,
    inherited: readonly Term[],
  ) {
    const { steps, body } = schedule;
    this.#owned = new Set(inherited);
    steps.forEach(({ reads }, at) => reads.forEach((term) => this.#lastRead.set(term, at)));
    for (const result of body.results) this.#lastRead.set(result, Infinity);
    for (const term of new Set([...inherited, ...body.params])) {
      const slot = slots.of.get(term);
      if (slot) this.#tenants.set(slot.final, [term]);
    }
    steps.forEach((step, at) => {
      const { does } = step;
      if (does.kind === "group") this.#group(does, at);
      else if (does.kind === "branch") this.#branch(does, step, at);
      else if (does.kind === "loop") this.#loop(does, step, at);
    });
  }

  /** Merges each result's slot into its target, where that overwrites nothing too early. */
  settle(targets: readonly (Slot | undefined)[]): void {
    const { body, steps } = this.schedule;
    const lastFailure = steps.findLastIndex(({ canFail }) => canFail);
    const held = new Set(body.results.map((result) => this.slots.of.get(result)?.final));
    targets.forEach((target, position) => {
      const slot = this.slots.of.get(body.results[position])?.final;
      const born = slot && this.#born.get(slot);
      if (!target || !slot || born === undefined || held.has(target) || isScalar(target.extent)) return;
      const twin = target.origin.kind === "output" ? target.origin.twin : undefined;
      if (twin && born <= lastFailure) return;
      const [first] = this.#tenants.get(slot) ?? [];
      const { does } = steps[born];
      const isOutOfTheWay = (tenant: Term): boolean => {
        const last = this.#lastRead.get(tenant) ?? -1;
        return last < born || (last === born && does.kind === "group" && does.canOverwrite(tenant, first));
      };
      if (!(this.#tenants.get(twin ?? target) ?? []).every(isOutOfTheWay)) return;
      slot.mergeInto(target);
      this.#born.delete(slot);
    });
    this.slots.targets.set(this.schedule, targets);
  }

  #group(group: Fusion, at: number): void {
    for (const { root, reads } of group.works) {
      if (root.kind === "update") {
        this.#house(root, at, reads.has(root.base) ? undefined : this.#vacated(root.base, at));
      } else if (this.#lastRead.has(root)) this.#house(root, at);
    }
  }

  #branch({ outputs }: Branch, { reads, bodies }: Step, at: number): void {
    const dying = [...reads].filter((term) => this.#vacated(term, at));
    const free = new Set(dying.map((term) => this.#vacated(term, at)));
    const sides = bodies.map((side) => new Tenancy(side, this.slots, dying));
    const targets = outputs.map((output, position) => {
      if (isScalar(output)) return undefined;
      const held = bodies.map(({ body }) => this.slots.of.get(body.results[position])?.final);
      return this.#house(
        output,
        at,
        held.find((slot) => free.delete(slot)),
      );
    });
    for (const side of sides) side.settle(targets);
  }

  #loop(loop: Loop, { bodies: [body] }: Step, at: number): void {
    const needed = new Set(outerReads(body));
    const params = loop.body.params.slice(1);
    const carried = loop.initial.map((initial, position) => {
      if (isScalar(initial)) return undefined;
      const slot = this.#house(
        loop.final[position],
        at,
        needed.has(initial) ? undefined : this.#vacated(initial, at),
      );
      needed.add(initial);
      this.slots.of.set(params[position], slot);
      return slot;
    });
    const rows = loop.stacks.map((stack, position) => {
      const row = loop.body.results[1 + carried.length + position];
      return isScalar(stack)
        ? undefined
        : new Slot(row.dtype, row, { kind: "row", stack: this.#house(stack, at), loop });
    });
    new Tenancy(body, this.slots, params).settle([undefined, ...carried, ...rows]);
  }

  /** The slot of a term that is this body's to give away, and that nothing reads after this step. */
  #vacated(term: Term, at: number): Slot | undefined {
    return this.#owned.has(term) && this.#lastRead.get(term) === at
      ? this.slots.of.get(term)?.final
      : undefined;
  }

  #house(term: Term, at: number, vacated?: Slot): Slot {
    const slot = vacated ?? new Slot(term.dtype, term);
    if (!vacated) this.#born.set(slot, at);
    if (!this.#lastRead.has(term)) this.#lastRead.set(term, at);
    this.#tenants.set(slot, [...(this.#tenants.get(slot) ?? []), term]);
    this.slots.of.set(term, slot);
    this.#owned.add(term);
    return slot;
  }
}
