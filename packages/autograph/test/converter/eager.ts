"use no graph";
import { overload } from "@weft/core";

/** A value that is known at once, as an eager tensor is. */
export class Eager {
  readonly value: unknown;
  constructor(value: unknown) {
    this.value = value;
  }
}

export const unwrap = (given: unknown) => (given instanceof Eager ? given.value : given);

overload(
  "binary",
  Eager,
)(
  (op, a: unknown, b: unknown) => new Eager(new Function("a", "b", `return a ${op} b`)(unwrap(a), unwrap(b))),
);
overload("unary", Eager)((op, a: Eager) => new Eager(new Function("a", `return ${op}a`)(a.value)));
overload("truth", Eager)((a: Eager) => Boolean(a.value));
overload("plain", Eager)((a: Eager) => a.value as number);
