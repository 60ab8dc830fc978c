import type { OverloadSignatures } from "../staging/signatures.ts";
import { TypeDispatch } from "./type-dispatch.ts";

export type OverloadName = keyof OverloadSignatures;

/** One type-dispatch registry for each statement, operator and builtin that a class can give a meaning to. */
export class Overloads {
  readonly #tables = new Map<OverloadName, TypeDispatch<unknown>>();
  readonly #parent: Overloads | undefined;

  constructor(parent?: Overloads) {
    this.#parent = parent;
  }

  /** The same object each time, so a caller can keep it. */
  of<Name extends OverloadName>(name: Name): TypeDispatch<OverloadSignatures[Name]> {
    const table = this.#tables.get(name) ?? new TypeDispatch<unknown>(name, this.#parent?.of(name));
    this.#tables.set(name, table);
    return table as TypeDispatch<OverloadSignatures[Name]>;
  }
}
