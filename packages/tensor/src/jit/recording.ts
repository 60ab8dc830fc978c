// One trace of a function: runs it on stand-ins, and gives the graph with all that a call needs around it.
import {
  type Graph,
  type Identities,
  journal,
  type Slot,
  type Tracer,
  type Value,
  WeftError,
  type Write,
} from "@weft/core/internal";
import { hasEffects } from "@weft/graph";
import { context, type PendingState, Trace } from "../runtime/block.ts";
import type { Template } from "../runtime/template.ts";
import { REWINDING } from "../runtime/checkpoint.ts";
import type { TensorObject } from "../runtime/tensor.ts";
import { containerOf } from "../runtime/tree.ts";
import { stageThrow } from "../staging/index.ts";
import { assignedVariables, Changes } from "./changes.ts";
import { Inputs } from "./inputs.ts";
import type { Lessons, Place } from "./lessons.ts";
import type { Pattern } from "./pattern.ts";

export type AnyFunction = (...args: never[]) => unknown;

/** The call that is running, for the handler of a staged throw. */
export interface Running {
  given: readonly unknown[] | undefined;
}

export interface Recorded {
  readonly graph: Graph;
  readonly self: unknown;
  readonly args: readonly Pattern[];
  readonly inputs: Inputs;
  /** What each param stands for, if not for a given value: a captured tensor or a variable. */
  readonly captures: ReadonlyMap<Value, TensorObject>;
  readonly changes: Changes;
  readonly result: Template;
  readonly running: Running;
  /** Outside objects that no later call may give in the place of one that was copied. */
  readonly touched: ReadonlySet<unknown>;
  /** Whether it made variables that may live on where the journal cannot see, so that it serves one call only. */
  readonly isSingleUse: boolean;
  /** Why it serves one call only, where the next call's trace will be no different. */
  readonly unrepeatable: string | undefined;
  /** Whether it took the containers among its inputs to be distinct objects. */
  readonly comparesCopies: boolean;
}

export class Recording implements Tracer {
  readonly subject = REWINDING.subject;
  readonly checkpoint = REWINDING.checkpoint;
  /** Set if the function threw whatever its tensors hold. */
  failure: { readonly error: unknown } | undefined;
  readonly #trace = new Trace();
  readonly #lessons: Lessons;
  readonly #inputs: Inputs;
  readonly #running: Running = { given: undefined };
  #writes: readonly Write[] = [];
  /** The outside objects that copies were found not to be, and the copies that were looked for among outside ones. */
  readonly #compared = new Set<unknown>();
  #comparesCopies = false;
  #unrepeatable: string | undefined;

  constructor(lessons: Lessons) {
    this.#lessons = lessons;
    this.#inputs = new Inputs(this.#trace.root, lessons);
  }

  get identities(): Identities {
    return this.#inputs.identities;
  }

  read(slot: Slot, value: unknown): unknown {
    return this.#inputs.read(slot, value);
  }

  identifies(object: object, other: object | "anything"): void {
    const copy = this.#inputs.copies.get(object);
    if (!copy) return;
    this.#comparesCopies = true;
    if (other === "anything") this.#compared.add(copy.original);
    else if (journal.isOutside(other)) this.#compared.add(other);
  }

  cannotRepeat(reason: string): void {
    this.#unrepeatable ??= reason;
  }

  record(fn: AnyFunction, name: string, self: unknown, args: readonly unknown[]): Recorded {
    const { root, session } = this.#trace;
    session.pendingState = () => this.#pendingState();
    root.open();
    try {
      const { result } = journal.trace(this, () => this.#run(fn, name, self, args));
      if (session.refusal) throw session.refusal;
      return result;
    } catch (error) {
      throw session.refusal ?? error;
    } finally {
      root.discard();
      session.pendingState = undefined;
    }
  }

  /** The traced numbers that may be why the trace failed, the likeliest ones only unless `all` is set. */
  suspects(all: boolean): Place[] {
    const { needed, steering } = this.#trace.session;
    const error = this.failure?.error;
    // What the function's own code throws is not down to a traced number.
    if (!(error instanceof Error) || (!(error instanceof WeftError) && journal.hasSeen(error))) return [];
    const candidates = [needed, ...(all ? [] : [steering]), -1n];
    return (
      candidates.map((sources) => this.#inputs.numbersIn(sources)).find((places) => places.length > 0) ?? []
    );
  }

  /** Notes what would make this trace stale or wrong, and says whether there was any such thing. */
  learn({ inputs, touched, isSingleUse }: Recorded): boolean {
    const lessons = this.#lessons;
    const written = new Set(this.#writes.map(({ slot }) => slot));
    // A container that is also reached as outside state must not be a copy, if either side changes it.
    const shared = [...inputs.copies.values()].filter(({ original }) => touched.has(original));
    // Nor may a typed array that is changed stand for any other with the same elements.
    const changedMemory = new Set(
      this.#writes.map(({ slot: { owner } }) => (ArrayBuffer.isView(owner) ? owner.buffer : undefined)),
    );
    const aliased = [
      ...shared,
      ...[...inputs.views].flatMap(([{ buffer }, view]) => (changedMemory.has(buffer) ? [view] : [])),
    ];
    for (const { place } of aliased) lessons.setPlain(place, true);

    const guarded = inputs.guards.flatMap(({ slot, pattern }) =>
      pattern.kind === "same" && !slot.exact && !lessons.lifted.has(slot)
        ? [{ slot, value: pattern.value }]
        : [],
    );
    const stale = guarded.filter(
      ({ slot, value }) => written.has(slot) && (typeof value === "number" || containerOf(value)),
    );
    // A function that counts its calls is a training step, whose fractions are likely to be scheduled.
    const isCounting = stale.some(({ value }) => typeof value === "number");
    const fractions = guarded.filter(
      ({ value }) => isCounting && typeof value === "number" && value % 1 !== 0,
    );
    for (const { slot } of [...stale, ...fractions]) lessons.lifted.add(slot);
    return aliased.length > 0 || (stale.length > 0 && !isSingleUse);
  }

  #run(fn: AnyFunction, name: string, self: unknown, args: readonly unknown[]): Recorded {
    const { root, session, captures } = this.#trace;
    const inputs = this.#inputs;
    const bound = args.map((arg, at) => inputs.argument(arg, at));
    let returned: unknown;
    try {
      returned = Reflect.apply(
        fn,
        self,
        bound.map(({ standIn }) => standIn),
      );
    } catch (error) {
      if (error instanceof WeftError || context.block !== root || !this.#hasChangedAnything()) throw error;
      this.failure = { error };
      stageThrow(error);
    }
    const isSingleUse = session.created.size > 0 && !this.#lessons.makesLocalVariables;
    const created = [...session.created].flatMap(([made, home]) =>
      isSingleUse && home === root ? [made] : [],
    );
    this.#writes = journal.writes();
    const variables = [...assignedVariables(), ...created];
    const changes = new Changes(inputs, this.#writes, variables, isSingleUse ? undefined : session.created);
    const result = changes.builder.of(returned, "result");
    const unrepeatable = this.#unrepeatable ?? changes.builder.unrepeatable;
    if (session.wholenessMatters) inputs.guardWholeness();
    return {
      graph: { name, ...root.region(changes.builder.tensors.map(({ value }) => value as Value)) },
      self,
      args: bound.map(({ pattern }) => pattern),
      inputs,
      captures: new Map([...captures].map(([outer, { value }]) => [value as Value, outer])),
      changes,
      result,
      running: this.#running,
      touched: new Set([
        ...[...this.#writes, ...(changes.edited.size > 0 ? inputs.guards : [])].map(({ slot }) => slot.owner),
        ...this.#compared,
      ]),
      isSingleUse: isSingleUse || unrepeatable !== undefined,
      unrepeatable,
      comparesCopies: this.#comparesCopies,
    };
  }

  #hasChangedAnything(): boolean {
    const { variables, repeats } = this.#changesSoFar();
    return variables.length > 0 || repeats.length > 0 || this.#trace.root.nodes.some(hasEffects);
  }

  #changesSoFar(): Changes {
    return new Changes(this.#inputs, journal.writes(), assignedVariables(), this.#trace.session.created);
  }

  #pendingState(): PendingState {
    const changes = this.#changesSoFar();
    const running = this.#running;
    return {
      tensors: changes.builder.tensors,
      commit(values) {
        // On an asynchronous backend the call has long returned.
        if (running.given) changes.commit({ values, given: running.given });
      },
    };
  }
}
