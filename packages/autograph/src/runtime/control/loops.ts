// Chooses between unrolling a loop and recording it as one loop.
//
// A loop runs as JavaScript until something calls for recording: a symbolic test or exit, a sequence with a
// subject, or many iterations that each record operations. The iteration that showed this is then taken back,
// so that nothing is peeled. If recording is refused, say because the counter picks from an array of layers, the
// loop unrolls after all, with its later iterations guarded.
import { type Checkpoint, cursor, journal, type Layer, WeftError } from "@weft/core/internal";
import type { LoopOptions } from "../../directives.ts";
import { binary, unary } from "../operators.ts";
import { isFatal, isFinal, markFatal, refusal } from "../refusals.ts";
import { watchStaleness } from "../state/aliases.ts";
import { failUnless } from "./conditions.ts";
import { type Driver, run, type Steps } from "./drivers.ts";
import type { Flow, Target } from "./flow.ts";
import { type Recorded, recordLoop } from "./recorded-loop.ts";

/** A counted loop with this many iterations is long. */
const LONG_LOOP = 32;
/** Below this many operations, unrolling is better than a run-time list or a loop with no known bound. */
const SMALL_UNROLLING = 5000;
/** How often a loop with no known bound is unrolled under symbolic conditions, in the hope that it ends. */
const MAX_GUARDED_ITERATIONS = 256;
/** How deep the guards of unrolled iterations nest before they become one flag. */
const MAX_GUARD_DEPTH = 16;

export interface LoopSpec {
  readonly break: Target;
  readonly continue: Target;
  /** Whether it has a `yield` or an `await` in it. Such a loop can only run as JavaScript. */
  readonly suspends?: boolean;
  readonly options?: LoopOptions;
}

/** Whether the innermost loop is being recorded only to keep the graph small, and would as soon unroll. */
export const recording = { isOptional: false };

/** A point that a loop can go back to. */
class Trial {
  readonly layer: Layer;
  readonly depth: number;
  readonly checkpoint: Checkpoint | undefined = journal.tracer?.checkpoint?.();
  readonly staleness = watchStaleness();
  readonly #flow: Flow;
  readonly #refusal = journal.refusal;
  readonly #goBack: () => void;
  #isOpen = true;

  constructor(flow: Flow, driver: Driver) {
    this.#flow = flow;
    this.depth = flow.depth;
    this.#goBack = driver.mark();
    this.layer = journal.open({ isConditional: false });
  }

  keep(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    if (journal.layers.includes(this.layer)) journal.keep(this.layer);
    this.staleness.end(true);
  }

  takeBack(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    this.#flow.abandonTo(this.depth);
    journal.undo(this.layer);
    this.checkpoint?.rewind();
    this.staleness.end(false);
    journal.refusal = this.#refusal;
    this.#goBack();
  }
}

interface Reason {
  readonly subject: unknown;
  /** Set if unrolling would do as well but for its size: about how many operations that would record. */
  readonly unrolledSize?: number;
}

export class LoopRun {
  readonly #flow: Flow;
  readonly #driver: Driver;
  readonly #spec: LoopSpec;
  readonly #depth: number;
  readonly #site = cursor.site;
  #count = 0;
  #emitted = 0;
  /** The second try comes one iteration later, when state that starts empty has taken its form. */
  #triesLeft: number;
  #failure: Error | undefined;

  constructor(flow: Flow, driver: Driver, spec: LoopSpec) {
    this.#flow = flow;
    this.#driver = driver;
    this.#spec = spec;
    this.#depth = flow.depth;
    this.#triesLeft = spec.suspends || spec.options?.unroll === true ? 0 : 2;
  }

  *steps(): Steps<void> {
    const flow = this.#flow;
    let go = yield* this.#driver.start();
    let reason: Reason | undefined;
    while (go !== false && !flow.ending.isOver) {
      cursor.site = this.#site;
      reason = this.#triesLeft > 0 ? (this.#reasonAtHead(go) ?? reason) : undefined;
      if (reason && (yield* this.#record(reason, go))) break;
      if (go !== true) flow.jumpIf(unary("!", go), this.#spec.break);
      if (flow.depth > this.#depth) this.#limitGuards();
      const canTry = !reason && this.#triesLeft > 0 && journal.tracer?.checkpoint !== undefined;
      const trial = canTry ? new Trial(flow, this.#driver) : undefined;
      const left = trial && this.#driver.remaining();
      const depth = flow.depth;
      try {
        go = yield* this.#iterate(undefined);
        if (go === false || flow.ending.isOver) break;
        // Code that is not converted may give something else at each iteration, which only unrolling would see.
        const emitted = trial && !trial.layer.callsUnseenCode ? trial.checkpoint?.emitted() : undefined;
        reason ??= this.#reasonAfter(go, depth, left, emitted ?? 0);
        if (reason && trial && !trial.layer.isIrreversible) {
          trial.takeBack();
          go = true;
        } else this.#count++;
      } finally {
        trial?.keep();
      }
    }
    flow.arrive(this.#spec.break, this.#depth);
    flow.rethrow();
  }

  #reasonAtHead(go: unknown): Reason | undefined {
    const forced = this.#spec.options?.unroll === false ? journal.tracer?.subject : undefined;
    const subject = go === true ? (this.#driver.subject ?? forced) : go;
    return subject === undefined ? undefined : { subject };
  }

  #reasonAfter(go: unknown, depth: number, left: number | undefined, emitted: number): Reason | undefined {
    const subject = this.#flow.conditionAt(depth) ?? (go === true ? undefined : go);
    if (subject !== undefined) return { subject };
    this.#emitted += emitted;
    const isLong =
      left === undefined ? this.#count >= LONG_LOOP && this.#emitted > SMALL_UNROLLING : left >= LONG_LOOP;
    if (emitted === 0 || !isLong || journal.tracer?.subject === undefined) return undefined;
    return { subject: journal.tracer.subject, unrolledSize: left === undefined ? Infinity : left * emitted };
  }

  *#iterate(offset: unknown): Steps<unknown> {
    const flow = this.#flow;
    const depth = flow.depth;
    if (offset !== undefined) this.#driver.reload();
    limitIterations(this.#spec, () =>
      offset === undefined ? this.#count : binary("+", offset, this.#count),
    );
    yield* this.#driver.body(offset);
    flow.arrive(this.#spec.continue, depth);
    if (flow.ending.isOver) return false;
    cursor.site = this.#site;
    return yield* this.#driver.advance(offset);
  }

  /** Tries to record the rest of the loop, and says whether it did. */
  *#record(reason: Reason, go: unknown): Steps<boolean> {
    const flow = this.#flow;
    const trial = new Trial(flow, this.#driver);
    const wasOptional = recording.isOptional;
    recording.isOptional = (reason.unrolledSize ?? Infinity) <= SMALL_UNROLLING;
    this.#triesLeft--;
    try {
      const recorded = yield* recordLoop({
        flow,
        go,
        driver: this.#driver,
        subject: reason.subject,
        breakTarget: this.#spec.break,
        iterate: (offset) => this.#iterate(offset),
        staleCount: () => trial.staleness.count(),
      });
      if (!trial.checkpoint || this.#accepts(recorded, reason)) {
        trial.keep();
        flow.guard();
        return true;
      }
    } catch (error) {
      const canUnroll = this.#spec.options?.unroll !== false && !isFinal(error);
      if (!canUnroll || !(error instanceof WeftError || isFatal(error))) throw error;
      this.#failure = error;
    } finally {
      recording.isOptional = wasOptional;
      trial.takeBack();
    }
    return false;
  }

  #accepts({ hasConflict, hasList, isCounted }: Recorded, { unrolledSize }: Reason): boolean {
    if (this.#spec.options?.unroll === false) return true;
    if (hasConflict) return !isCounted && unrolledSize === undefined;
    return !hasList || (unrolledSize ?? Infinity) > SMALL_UNROLLING;
  }

  #limitGuards(): void {
    if (this.#driver.remaining() === undefined && this.#count > MAX_GUARDED_ITERATIONS) {
      if (this.#failure) throw markFatal(this.#failure);
      if (this.#count > (this.#spec.options?.maxIterations ?? 0)) {
        throw refusal(
          `This loop ends on a symbolic condition, and has not ended after ${this.#count} unrolled iterations.`,
          "Give it a plain bound, or let it become one loop in the graph.",
        );
      }
    }
    if (this.#flow.depth - this.#depth <= MAX_GUARD_DEPTH) return;
    this.#flow.flattenTo(this.#depth);
    this.#driver.reload();
  }
}

function limitIterations({ options }: LoopSpec, done: () => unknown): void {
  const most = options?.maxIterations;
  if (most === undefined) return;
  const where = cursor.site ? ` at ${cursor.site.file}:${cursor.site.line}` : "";
  failUnless(
    binary("<", done(), most),
    () => new RangeError(`The loop${where} ran more than ${most} times.`),
  );
}

/** Leaves a native `for…of` with an exception pending, so that the iterator closes as it does on a throw. */
const LEAVE = new Error("The loop's body threw.");

/** A loop over plain items, which always unrolls. Its `next` is JavaScript's own, and so is closing it. */
export function* unrollOver(flow: Flow, items: Iterable<unknown>, spec: LoopSpec): Steps<void> {
  const depth = flow.depth;
  let count = 0;
  try {
    for (const item of items) {
      const inner = flow.depth;
      limitIterations(spec, () => count++);
      yield* run(flow, { item });
      flow.arrive(spec.continue, inner);
      if (flow.ending.thrown) throw LEAVE;
      if (flow.ending.isOver) break;
      if (flow.depth - depth > MAX_GUARD_DEPTH) flow.flattenTo(depth);
    }
  } catch (error) {
    if (error !== LEAVE) flow.threw(error);
    flow.rethrowIfFatal();
  }
  flow.arrive(spec.break, depth);
  flow.rethrow();
}
