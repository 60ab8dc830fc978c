// Values that staged code may hold and pass on, but that no op or foreign function can take as they are.
// The converter's runtime settles one where it is used. `jit` must settle those in results and in writes.
import { markAsOverloaded } from "../container/marks.ts";
import { StagingError } from "../errors.ts";
import { cursor, formatSite } from "../site.ts";

export abstract class Unsettled {
  readonly #brand = true;

  /** As `instanceof`, but a proxy cannot see it. */
  static is(value: unknown): value is Unsettled {
    return typeof value === "object" && value !== null && #brand in value && value.#brand;
  }

  /** An ordinary value in its place. Throws a StagingError if there is none. */
  abstract settle(): unknown;

  [Symbol.toPrimitive](): string {
    return String(this.settle());
  }

  toJSON(): unknown {
    return this.settle();
  }
}

markAsOverloaded(Unsettled.prototype);

export function settle(value: unknown): unknown {
  return Unsettled.is(value) ? value.settle() : value;
}

/** What is left where the paths through a branch or loop disagree beyond repair. Using it is an error. */
export class Unmergeable extends Unsettled {
  readonly problem: string;
  readonly fix: string;
  readonly #site = cursor.site;

  constructor(problem: string, fix: string) {
    super();
    this.problem = problem;
    this.fix = fix;
  }

  settle(): never {
    const used = cursor.site && cursor.site.line !== this.#site?.line;
    const where = used && cursor.site ? ` It is used at ${formatSite(cursor.site)}.` : "";
    throw new StagingError(this.problem + where, { fix: this.fix, site: this.#site });
  }
}

/**
 * A value on some paths, and `undefined` or `null` on the others. Tests for those, `??` and `?.` are exact.
 * Settling it records a check, which fails at run time on the paths that have no value.
 */
export abstract class OneSided extends Unsettled {
  /** A symbolic boolean. */
  abstract readonly isPresent: unknown;
  /** Where it is not present, this has the right type and no meaning. */
  abstract readonly value: unknown;
  /** `undefined`, `null`, or `ABSENT` for a property that was never set. */
  abstract readonly otherwise: unknown;
}

const messages = new WeakMap<object, Text>();

/** A string with symbolic values in it. It can be logged, or thrown as an error's message. */
export class Text extends Unsettled {
  /** The text around the values, as in a template string. */
  readonly strings: readonly string[];
  readonly values: readonly unknown[];

  constructor(strings: readonly string[], values: readonly unknown[]) {
    super();
    this.strings = strings;
    this.values = values;
  }

  /** The message of an error that staged code made, if it has symbolic values in it. */
  static messageOf(error: unknown): Text | undefined {
    return messages.get(error as object);
  }

  static setMessage(error: object, message: Text | undefined): void {
    if (message) messages.set(error, message);
    else messages.delete(error);
  }

  settle(): never {
    throw new StagingError(
      `The string ${JSON.stringify(this.strings.join("${…}"))} has a value in it that is known only at run time.`,
      { fix: "Log it or throw it in an error, or return the value and build the string from the result." },
    );
  }
}
