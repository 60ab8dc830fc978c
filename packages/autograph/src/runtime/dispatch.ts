// Finds the overload for a value. This is all that the runtime knows of tensors, symbols and pipeline values.
import {
  container,
  describe,
  type OverloadName,
  Overloads,
  type OverloadSignatures,
  StagingError,
  type TypeDispatch,
} from "@weft/core/internal";

/** A signature with its `never` parameters opened up: the lookup has shown that the value fits. */
type Callable<Name extends OverloadName> = OverloadSignatures[Name] extends (
  ...args: infer Args
) => infer Result
  ? (...args: { [At in keyof Args]: [Args[At]] extends [never] ? unknown : Args[At] }) => Result
  : never;

const tables: Partial<Record<OverloadName, TypeDispatch<unknown>>> = Object.create(null) as object;

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

export function overloadFor<Name extends OverloadName>(
  name: Name,
  value: unknown,
): Callable<Name> | undefined {
  if (!isObject(value)) return undefined;
  let prototype: unknown;
  try {
    prototype = Object.getPrototypeOf(value);
  } catch {
    return undefined; // A revoked proxy.
  }
  if (prototype === Object.prototype || prototype === Array.prototype) return undefined;
  const table = (tables[name] ??= container.resolve(Overloads).of(name));
  return table.find(value) as Callable<Name> | undefined;
}

export function requiredOverload<Name extends OverloadName>(name: Name, value: unknown): Callable<Name> {
  const overload = overloadFor(name, value);
  if (overload) return overload;
  throw new StagingError(`"${name}" has no meaning for ${describe(value)}.`, {
    fix: `Use plain values here, or register an overload of "${name}" for its class.`,
  });
}

/** Whether a value is of a class that has its own operators. */
export function isOverloaded(value: unknown): boolean {
  return overloadFor("binary", value) !== undefined;
}

/** Whether a value stands for one that is known only at run time. */
export function isSymbolic(value: unknown): boolean {
  return overloadFor("symbolic", value)?.(value) ?? false;
}

/** Whether a value stands for a number or a boolean, and so is known by its value and not by its identity. */
export function isAnonymous(value: unknown): boolean {
  return overloadFor("anonymous", value)?.(value) ?? false;
}

/** The plain value of an overloaded one, where it has one. Anything else stays as it is. */
export function plainIfKnown(value: unknown): unknown {
  return overloadFor("plain", value)?.(value) ?? value;
}
