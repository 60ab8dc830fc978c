// A reference is the left side of an assignment, or a method with its receiver. Its parts are evaluated once.
import { type BinaryOperator, journal, type Slot, slotOf, Unsettled } from "@weft/core/internal";
import { call } from "../calls/calls.ts";
import { logical, type LogicalOperator, plainTruth, unlessNullish } from "../control/conditions.ts";
import type { Locate } from "../control/frame.ts";
import { isObject, isOverloaded } from "../dispatch.ts";
import { binary, increment } from "../operators.ts";
import { beforeChanging } from "./aliases.ts";
import { getProperty, plainKey, setProperty } from "./properties.ts";
import { readVariable, type Variable, writeVariable } from "./variables.ts";

export interface Access {
  get(): unknown;
  set(value: unknown): void;
}

export class Reference {
  readonly #access: Access;
  readonly #receiver: unknown;
  readonly #locate: () => void;
  #loaded: unknown;

  constructor(access: Access, receiver: unknown, locate: Locate, place: string) {
    this.#access = access;
    this.#receiver = receiver;
    this.#locate = () => locate(place);
  }

  /** For patterns, which assign to it natively. */
  get value(): unknown {
    this.#locate();
    return this.#access.get();
  }

  set value(value: unknown) {
    this.#locate();
    this.#access.set(value);
  }

  /** For a native logical assignment, whose right side suspends the function. */
  get plainValue(): unknown {
    const { value } = this;
    plainTruth(value, "an assignment with `yield` or `await` in it");
    return value;
  }

  set plainValue(value: unknown) {
    this.value = value;
  }

  assign(value: unknown): unknown {
    return (this.value = value);
  }

  /** Reads it now, before the right side or the arguments are evaluated. */
  load(): this {
    this.#loaded = this.value;
    return this;
  }

  combine(operator: BinaryOperator, right: unknown): unknown {
    this.#locate();
    return this.assign(binary(operator, this.#loaded, right));
  }

  increment(operator: "++" | "--", isPrefix: boolean): unknown {
    const { before, after } = increment(operator, this.value);
    this.value = after;
    return isPrefix ? after : before;
  }

  logical(operator: LogicalOperator, right: () => unknown): unknown {
    return logical(operator, this.value, () => this.assign(right()));
  }

  /** `isStatement` says that the result is not used. */
  call(args: unknown[], label: string, isStatement = false): unknown {
    this.#locate();
    return call(this.#loaded, this.#receiver, args, { label, isStatement });
  }

  /** `method?.(…)` */
  ifDefined(present: (reference: this) => unknown, missing?: unknown): unknown {
    const use = (callee: unknown): unknown => {
      this.#loaded = callee;
      return present(this);
    };
    return unlessNullish(this.#loaded, use, () => missing);
  }
}

export function variableAccess(variable: Variable | Slot): Access {
  return { get: () => readVariable(variable), set: (value) => writeVariable(variable, value) };
}

export function propertyAccess(target: unknown, given: unknown): Access {
  let key = given;
  const keyOnce = (): unknown => {
    const isConvertible =
      typeof key === "function" || (isObject(key) && !isOverloaded(key) && !Unsettled.is(key));
    if (isConvertible && target !== undefined && target !== null && !isOverloaded(target))
      key = plainKey(key);
    return key;
  };
  return { get: () => getProperty(target, keyOnce()), set: (value) => setProperty(target, keyOnce(), value) };
}

/** A private field, which only closures from inside its class can reach. `id` tells it from any other. */
export function privateAccess(
  owner: unknown,
  id: string,
  get: (owner: unknown) => unknown,
  set: (owner: unknown, value: unknown) => void,
): Access {
  const slot = (): Slot => {
    get(owner); // It throws for an object that lacks the field.
    return slotOf(owner as object, id, () => ({
      name: id.replace(/@.*/, ""),
      owner: owner as object,
      get: () => get(owner),
      set: (value) => set(owner, value),
    }));
  };
  return {
    get: () => (journal.isRecording ? journal.read(slot()) : get(owner)),
    set(value) {
      if (!journal.isRecording) return set(owner, value);
      const place = slot();
      beforeChanging(owner as object);
      journal.write(place, value);
    },
  };
}
