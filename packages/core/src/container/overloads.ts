import type { OverloadSignatures } from "../staging/signatures.ts";
import { markAsOperand, markAsOverloaded } from "./marks.ts";
import { type Class, TypeDispatch } from "./type-dispatch.ts";

/** A statement, operator or builtin that a class can give a meaning to. */
export type OverloadName = keyof OverloadSignatures;

const OPERATORS: readonly OverloadName[] = ["binary", "unary", "math", "abs"];

const TESTS: readonly OverloadName[] = ["binary", "truth", "plain"];

/** Marks its classes for the guards in host code. */
class MarkingDispatch extends TypeDispatch<unknown> {
  override register(type: Class, implementation: unknown, options?: { replace?: boolean }): void {
    super.register(type, implementation, options);
    if (OPERATORS.includes(this.name as OverloadName)) markAsOperand(type.prototype as object);
    if (TESTS.includes(this.name as OverloadName)) markAsOverloaded(type.prototype as object);
  }
}

/** One type-dispatch registry for each statement, operator and builtin that a class can give a meaning to. */
export class Overloads {
  readonly #tables = new Map<OverloadName, TypeDispatch<unknown>>();
  readonly #parent: Overloads | undefined;

  constructor(parent?: Overloads) {
    this.#parent = parent;
  }

  /** The same object each time, so a caller can keep it. */
  of<Name extends OverloadName>(name: Name): TypeDispatch<OverloadSignatures[Name]> {
    const table = this.#tables.get(name) ?? new MarkingDispatch(name, this.#parent?.of(name));
    this.#tables.set(name, table);
    return table as TypeDispatch<OverloadSignatures[Name]>;
  }
}
