import type { OverloadSignatures } from "../staging/signatures.ts";
import { type Class, TypeDispatch } from "./type-dispatch.ts";

export type OverloadName = keyof OverloadSignatures;

const OPERATORS: readonly OverloadName[] = ["binary", "unary", "math", "abs"];

/** Marks its classes with `weftOperand`, which is what the guards on arithmetic in host code read. */
class OperatorDispatch extends TypeDispatch<unknown> {
  override register(type: Class, implementation: unknown, options?: { replace?: boolean }): void {
    super.register(type, implementation, options);
    Object.defineProperty(type.prototype, "weftOperand", { value: true, configurable: true });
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
    const table =
      this.#tables.get(name) ??
      new (OPERATORS.includes(name) ? OperatorDispatch : TypeDispatch<unknown>)(name, this.#parent?.of(name));
    this.#tables.set(name, table);
    return table as TypeDispatch<OverloadSignatures[Name]>;
  }
}
