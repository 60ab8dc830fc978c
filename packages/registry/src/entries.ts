// Putting entries into the container's named registry, for good or for a while.
/// <reference lib="esnext.disposable" preserve="true" />
import {
  checkOptions,
  type Container,
  container as shared,
  decorator,
  isRecord,
  NamedRegistry,
  type RegistrationOptions,
  RegistryError,
  wrongValue,
} from "@weft/core/internal";
import type { Keywords } from "./binding.ts";
import { parseCall } from "./syntax/calls.ts";
import { parseSignature, type Signature } from "./syntax/signatures.ts";

/** A function or a class. It gets one object, with its arguments by their declared names. */
export type Factory = ((args: never) => unknown) | (new (args: never) => unknown);

export class Entry {
  constructor(
    readonly signature: Signature,
    readonly create: (args: Keywords) => unknown,
  ) {}
}

/** The options of `register`. */
export interface RegisterOptions extends RegistrationOptions {
  /** As in Python: `"size, method='bilinear', *, seed?, **rest"`. The default is none. */
  readonly params?: string;
}

/** What `register` gives. */
export interface RegisterDecorator {
  /** A plain call, or a decorator of either kind on a class. */
  <Given extends Factory>(factory: Given, context?: ClassDecoratorContext): Given;
  /** A standard decorator, on a static method. */
  (method: Factory, context: ClassMethodDecoratorContext): void;
  /** A legacy decorator, on a static method. */
  (owner: object, key: string | symbol, descriptor: PropertyDescriptor): void;
}

export function entriesOf(container: Container = shared): NamedRegistry {
  return container.resolve(NamedRegistry);
}

/** Gives a function, a class or a static method a name by which `lookup` finds it. */
export function register(name: string, options?: RegisterOptions): RegisterDecorator {
  const { params, replace, container } = checkOptions("register", options, [
    "params",
    "replace",
    "container",
  ]);
  return decorator(`@register("${name}")`, (factory) => {
    entriesOf(container).register(name, entryFor(name, factory, params), { replace });
  }) as RegisterDecorator;
}

/** By name: a function or a class, alone or with its parameters. */
export type TemporaryEntries = Readonly<
  Record<string, Factory | { readonly params?: string; readonly create: Factory }>
>;

/** Where the entries are, if not in the shared container. */
export type ContainerOptions = Pick<RegistrationOptions, "container">;

/** Some browsers have no Symbol.dispose, and compilers then fall back on this name. */
const DISPOSE = Symbol.dispose ?? Symbol.for("Symbol.dispose");

/** Registers entries until the end of a `using` block, or of a callback, which may be asynchronous. */
export function registerTemporarily(entries: TemporaryEntries, options?: ContainerOptions): Disposable;
export function registerTemporarily<Result>(
  entries: TemporaryEntries,
  callback: () => Result,
  options?: ContainerOptions,
): Result;
export function registerTemporarily(
  entries: TemporaryEntries,
  second?: ContainerOptions | (() => unknown),
  third?: ContainerOptions,
): unknown {
  const options = typeof second === "function" ? third : second;
  const registry = entriesOf(checkOptions("registerTemporarily", options, ["container"]).container);
  if (!isRecord(entries))
    throw wrongValue("registerTemporarily", "the entries", entries, "an object of them by name");
  const made = Object.entries(entries).map(([name, given]) => {
    if (registry.find(name) !== undefined) {
      throw new RegistryError(`"${name}" is registered already, and a temporary entry may not shadow it.`, {
        fix: "Choose another name.",
      });
    }
    if (!isRecord(given)) return { name, entry: entryFor(name, given) };
    const { create, params } = checkOptions("registerTemporarily", given, ["params", "create"]);
    return { name, entry: entryFor(name, create, params) };
  });
  for (const { name, entry } of made) registry.register(name, entry);
  const remove = (): void => {
    for (const { name, entry } of made) if (registry.find(name) === entry) registry.unregister(name);
  };
  if (typeof second !== "function") return { [DISPOSE]: remove };
  let result: unknown;
  try {
    result = second();
  } finally {
    if (!isThenable(result)) remove();
  }
  return isThenable(result) ? Promise.resolve(result).finally(remove) : result;
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | undefined)?.then === "function";
}

function entryFor(name: string, factory: unknown, params: unknown = ""): Entry {
  if (typeof params !== "string")
    throw wrongValue("register", "params", params, `a string such as "size, method='area'"`);
  if (parseCall(name).name !== name) {
    throw new RegistryError(`"${name}" is not a name that a call string can reach.`, {
      fix: "Use letters, digits and underscores, with dots between the parts.",
    });
  }
  if (typeof factory !== "function") {
    throw new RegistryError(`The entry "${name}" is not a function or a class.`, {
      fix: "Wrap the value: () => value.",
    });
  }
  // Only a class has a prototype that cannot be replaced.
  const isClass = Object.getOwnPropertyDescriptor(factory, "prototype")?.writable === false;
  return new Entry(parseSignature(params), (args): unknown =>
    isClass ? Reflect.construct(factory, [args]) : Reflect.apply(factory, undefined, [args]),
  );
}
