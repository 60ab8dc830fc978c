// How host code tells a class with overloads from any other, quickly enough to ask at every operator and condition.
import { factsOf } from "../staging/functions.ts";
import { staging } from "../staging/switch.ts";

const { Overloaded } = staging;

/** Makes `staging.mayBeOverloaded` hold for whatever inherits from `prototype`. */
export function markAsOverloaded(prototype: object): void {
  let root = prototype;
  for (let at: unknown = root; at !== null && at !== Object.prototype; at = Object.getPrototypeOf(at)) {
    if (at === Overloaded.prototype) return;
    root = at as object;
  }
  const isBuiltIn = Object.hasOwn(root, "constructor") && factsOf(root.constructor).kind === "native";
  const canJoin = !isBuiltIn && Object.getPrototypeOf(root) === Object.prototype;
  if (canJoin && Reflect.setPrototypeOf(root, Overloaded.prototype as object)) return;
  // The language's own classes are left as they are, at the price of a further walk for every object.
  const before = Overloaded[Symbol.hasInstance].bind(Overloaded);
  const covers = (value: object): boolean =>
    before(value) || Object.prototype.isPrototypeOf.call(prototype, value);
  Object.defineProperty(Overloaded, Symbol.hasInstance, { value: covers, configurable: true });
}

/** Arithmetic reads properties of an object in any case, so its guards can read this one. */
export function markAsOperand(prototype: object): void {
  Object.defineProperty(prototype, "weftOperand", { value: true, configurable: true });
}
