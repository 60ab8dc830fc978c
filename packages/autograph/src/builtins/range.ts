import { journal, overload, type Sequence } from "@weft/core/internal";
import { failUnless } from "../runtime/control/conditions.ts";
import { isSymbolic, overloadFor } from "../runtime/dispatch.ts";
import { binary } from "../runtime/operators.ts";
import { failure, readInteger } from "./arguments.ts";
import { callJavaScript } from "./globals.ts";
import { streamOf } from "./stream.ts";

/** Integers in even steps. It holds no items, and can be run over any number of times. */
export interface Range extends Iterable<number> {
  readonly start: number;
  readonly stop: number;
  readonly step: number;
  readonly length: number;
}

class Progression implements Iterable<unknown>, Sequence {
  readonly start: unknown;
  readonly stop: unknown;
  readonly step: unknown;
  readonly length: unknown;

  constructor(start: unknown, stop: unknown, step: unknown) {
    [this.start, this.stop, this.step] = [start, stop, step];
    const span = start === 0 ? stop : binary("-", stop, start);
    const steps = step === 1 ? span : callJavaScript("Math.ceil", [binary("/", span, step)]);
    this.length = callJavaScript("Math.max", [steps, 0]);
    Object.freeze(this);
  }

  get subject(): unknown {
    return isSymbolic(this.length) ? this.length : undefined;
  }

  item(position: unknown): unknown {
    const offset = this.step === 1 ? position : binary("*", position, this.step);
    return binary("+", this.start, offset);
  }

  [Symbol.iterator](): Iterator<unknown> {
    if (typeof this.length !== "number") return streamOf("range", this);
    return journal.created(count(this.start as number, this.step as number, this.length));
  }
}

function* count(start: number, step: number, length: number): Generator<number> {
  for (let at = 0; at < length; at++) yield start + at * step;
}

overload("iterate", Progression)((progression: Progression) => progression);

/** The integers from `start`, or 0, up to but not including `stop`. */
export function range(stop: number): Range;
// eslint-disable-next-line @typescript-eslint/unified-signatures -- The first parameter changes its meaning.
export function range(start: number, stop: number, step?: number): Range;
export function range(...args: unknown[]): unknown {
  while (args.length > 1 && args.at(-1) === undefined) args.pop();
  if (args.length < 1 || args.length > 3) {
    throw failure(
      TypeError,
      `range() got ${args.length} arguments.`,
      "Give it (stop) or (start, stop, step).",
    );
  }
  const bounds = args.length === 1 ? [0, args[0], 1] : [args[0], args[1], args[2] ?? 1];
  const overloaded = bounds.map((bound) => overloadFor("range", bound)).find(Boolean)?.(
    bounds[0],
    bounds[1],
    bounds[2],
  );
  if (overloaded !== undefined) return overloaded;
  const [start, stop, step] = bounds.map((bound) => readInteger("range", bound));
  failUnless(binary("!==", step, 0), () =>
    failure(RangeError, "range() got a step of 0.", "Give it another."),
  );
  return journal.created(new Progression(start, stop, step));
}
