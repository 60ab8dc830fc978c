// The statements of one call of a staged function. Each is a generator that converted code drives with a native
// `for…of`, and each yield runs a part of the statement in its place: once on plain values, and as often as it
// takes on symbolic ones. So no closure comes between the user's code and its `this`, `yield` or `var`.
import { type BinaryOperator, cursor, journal, type Site, type Slot } from "@weft/core/internal";
import { binary } from "../operators.ts";
import { isFatal, refusal } from "../refusals.ts";
import { keysOf } from "../state/properties.ts";
import { truth } from "./conditions.ts";
import { type LoopRegisters, SequenceDriver, type Steps, type Test, TestDriver } from "./drivers.ts";
import { type Ending, Flow, RETURN, type Target } from "./flow.ts";
import { type Handler, handlers } from "./handlers.ts";
import { iterableOf, sequenceOf } from "./iteration.ts";
import { LoopRun, type LoopSpec, unrollOver } from "./loops.ts";

/** Moves the cursor to a place in the function's file, given as "line:column". */
export type Locate = (place: string | undefined) => void;

/** One pass through a native `switch`, which enters at the first case from `first` on that may match. */
class SwitchPass {
  readonly #frame: Frame;
  readonly #discriminant: unknown;
  readonly #first: number;
  /** Set if the case that was entered matches only under a symbolic condition. */
  entered: { readonly index: number; readonly depth: number } | undefined;

  constructor(frame: Frame, discriminant: unknown, first: number) {
    this.#frame = frame;
    this.#discriminant = discriminant;
    this.#first = first;
  }

  tries(index: number): boolean {
    return index >= this.#first;
  }

  matches(index: number, value: unknown): boolean {
    const condition = truth(binary("===", this.#discriminant, value));
    if (typeof condition === "boolean") return condition;
    this.entered = { index, depth: this.#frame.open(condition) };
    return true;
  }
}

let entered: Set<string | undefined> | undefined;

/** Runs `body`, and gives the names of the staged functions that were called in it. */
export function namesEnteredBy(body: () => unknown): { result: unknown; names: Set<string | undefined> } {
  const outer = entered;
  const names = (entered = new Set<string | undefined>());
  try {
    return { result: body(), names };
  } finally {
    entered = outer;
  }
}

export class Frame extends Flow implements LoopRegisters {
  tested: Test = { value: true };
  bindings: readonly Slot[] = [];
  readonly #locate: Locate;
  readonly #name: string | undefined;
  #caller: { site: Site | undefined; scope: string | undefined; handlers: number } | undefined;
  #suspendedHandlers: Handler[] = [];

  constructor(locate: Locate = () => {}, name?: string) {
    super();
    this.#locate = locate;
    this.#name = name;
    entered?.add(name);
    this.resume(undefined);
  }

  /** Whether a jump is under way, so that the code that follows must be skipped. */
  get isJumping(): boolean {
    return this.ending.isOver;
  }

  return(value?: unknown): void {
    this.jump(RETURN, value);
  }

  /** Ends the call, and gives its result or throws its exception. */
  leave(): unknown {
    try {
      this.rethrowIfFatal();
      if (!this.ending.isOver) this.return();
      this.closeTo(0);
      this.rethrow();
      return this.ending.exits.get(RETURN)?.value;
    } finally {
      this.abandonTo(0);
      this.pause(undefined);
    }
  }

  /** Comes before each `yield` and `await`, and passes its operand on. */
  suspend<Value>(value: Value, place: string): Value {
    this.#locate(place);
    if (this.depth > 0) {
      throw refusal(
        "`yield` and `await` cannot be staged under a symbolic condition.",
        "Move it out of the branch or loop, and select the values with `where` or `?:`.",
      );
    }
    return this.pause(value);
  }

  /** Gives the caller back its cursor and its handlers. */
  pause<Value>(value: Value): Value {
    if (!this.#caller) return value;
    cursor.site = this.#caller.site;
    cursor.scope = this.#caller.scope;
    if (handlers.length > this.#caller.handlers)
      this.#suspendedHandlers = handlers.splice(this.#caller.handlers);
    this.#caller = undefined;
    return value;
  }

  resume<Value>(value: Value): Value {
    if (this.#caller) return value;
    const { site, scope } = cursor;
    this.#caller = { site, scope, handlers: handlers.length };
    if (this.#name) cursor.scope = scope ? `${scope}/${this.#name}` : this.#name;
    this.#suspendedHandlers.splice(0).forEach((handler) => handlers.push(handler));
    return value;
  }

  *if(test: unknown, place?: string): Generator<boolean, void, void> {
    this.#locate(place);
    const condition = truth(test);
    if (typeof condition === "boolean") yield condition;
    else {
      const depth = this.open(condition);
      yield true;
      this.rethrowIfFatal();
      this.otherwise(depth);
      yield false;
      this.rethrowIfFatal();
      this.finish(depth);
    }
    this.rethrow();
  }

  /** A labelled statement. */
  *block(target: Target): Generator<void, void, void> {
    const depth = this.depth;
    yield;
    this.rethrowIfFatal();
    this.arrive(target, depth);
    this.rethrow();
  }

  /** Runs the native `switch` once for each case that it may enter at, so fall-through needs nothing more. */
  *switch(discriminant: unknown, target: Target, place: string): Generator<SwitchPass, void, void> {
    const forks: number[] = [];
    for (let first: number | undefined = 0; first !== undefined;) {
      this.#locate(place);
      const depth = this.depth;
      const pass: SwitchPass = new SwitchPass(this, discriminant, first);
      yield pass;
      this.rethrowIfFatal();
      const { entered } = pass;
      this.arrive(target, entered ? entered.depth + 1 : depth);
      if (entered) {
        this.otherwise(entered.depth);
        forks.push(entered.depth);
      }
      first = entered && entered.index + 1;
    }
    while (forks.length > 0) this.finish(forks.pop() as number);
    this.rethrow();
  }

  loop(
    spec: LoopSpec & { startsWithBody?: boolean; bindings?: readonly Slot[] },
    place: string,
  ): Steps<void> {
    this.#locate(place);
    const driver = new TestDriver(this, spec.startsWithBody ?? false, spec.bindings ?? []);
    return new LoopRun(this, driver, spec).steps();
  }

  /** A loop's steps, in runs that share their copies of its variables. */
  *turns(steps: Steps<void>): Generator<Steps<void>, void, void> {
    let next = steps.next();
    function* turn(registers: LoopRegisters): Steps<void> {
      const { bindings } = registers;
      for (; !next.done && registers.bindings === bindings; next = steps.next()) yield next.value;
    }
    try {
      while (!next.done) yield turn(this);
    } finally {
      steps.return();
    }
  }

  test(value: unknown): void {
    this.tested = { value };
  }

  /** The test of a loop whose counter moves by `step` and by nothing else. */
  count(operator: BinaryOperator, counter: unknown, bound: unknown, step: number, place: string): void {
    this.#locate(place);
    this.tested = { value: binary(operator, counter, bound), counting: { operator, counter, bound, step } };
  }

  forOf(iterable: unknown, spec: LoopSpec, place?: string): Steps<void> {
    this.#locate(place);
    const sequence = sequenceOf(iterable);
    if (!sequence) return unrollOver(this, iterableOf(iterable, this), spec);
    return new LoopRun(this, new SequenceDriver(this, sequence, iterable), spec).steps();
  }

  forIn(object: unknown, spec: LoopSpec, place: string): Steps<void> {
    this.#locate(place);
    return unrollOver(this, keysOf(object), spec);
  }

  /** Starts a `try` block that has a `catch`. */
  catching(): Handler {
    return this.#install({ kind: "catch", tracer: journal.tracer });
  }

  /** Ends it, whichever way. */
  stopCatching(handler: Handler): void {
    this.resume(undefined);
    const at = handlers.lastIndexOf(handler);
    if (at >= 0) handlers.length = at;
    handler.region?.endBlock();
  }

  /** Starts a `catch` block. */
  caught(error: unknown): unknown {
    if (isFatal(error)) throw error;
    return error;
  }

  /** Starts a `try` block that has a `finally`. That one runs between `before` and `after`. */
  protect(finalizer?: () => void): { before(): void; finalizer?(): void; after(): void } {
    const depth = this.depth;
    const handler = this.#install({ kind: "finally", finalizer, tracer: journal.tracer });
    let ending: Ending;
    return {
      finalizer,
      before: () => {
        try {
          this.resume(undefined);
          if (this.depth > depth) this.rethrowIfFatal();
          this.closeTo(depth);
        } finally {
          this.stopCatching(handler);
        }
        ending = this.takeEnding();
      },
      after: () => {
        handler.region?.endFinally();
        this.ending = ending;
        this.guard();
        this.rethrow();
      },
    };
  }

  #install(given: Handler): Handler {
    const handler = { ...given, region: journal.tracer?.enterTry?.(given.kind) };
    handlers.push(handler);
    return handler;
  }
}
