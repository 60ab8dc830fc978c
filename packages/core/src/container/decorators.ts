// Each decorator works in TypeScript's legacy mode, as a standard decorator, and as a plain call.
import type { InjectionToken } from "tsyringe";
import type { Backend } from "../backend/backend.ts";
import { Backends } from "../backend/backends.ts";
import { checkOptions } from "../checks.ts";
import { RegistryError } from "../errors.ts";
import type { OverloadSignatures } from "../staging/signatures.ts";
import { isNamed } from "../trimming.ts";
import { type Container, container as shared } from "./container.ts";
import { type OverloadName, Overloads } from "./overloads.ts";
import type { Class } from "./type-dispatch.ts";

/** The options of whatever adds to a registry. */
export interface RegistrationOptions {
  /** Take the place of an earlier registration, instead of refusing. */
  readonly replace?: boolean;
  /** Where to register, if not in the shared container. */
  readonly container?: Container;
}

/** The options of `@backend`. */
export interface BackendOptions extends RegistrationOptions {
  readonly name: string;
  /** The default is 0. The native backend has 100, and the reference interpreter -100. */
  readonly priority?: number;
  /**
   * The value that `BACKEND_CONTRACT` had when this backend was written, as a literal number. Under an earlier Weft the
   * backend does not start, and says why. The default is 1.
   */
  readonly contract?: number;
  /** The constructor's arguments. They are named here because most compilers emit no parameter types. */
  readonly inject?: readonly InjectionToken[];
}

type BackendClass = new (...dependencies: never[]) => Backend;

/** Registers a backend's class. It is constructed and started at its first use. */
export function backend(
  options: BackendOptions,
): <Target extends BackendClass>(target: Target, context?: ClassDecoratorContext) => Target {
  checkOptions("@backend", options, ["name", "priority", "contract", "inject", "replace", "container"]);
  const { name, priority = 0, contract, inject = [], replace, container = shared } = options;
  return (target) => {
    if (isNamed("import:backend")) checkBackend(target, name, priority, inject);
    const create = (scope: Container): Backend =>
      new target(...(inject.map((token) => scope.resolve<unknown>(token)) as never[]));
    container.resolve(Backends).register({ name, priority, contract, create }, { replace });
    return target;
  };
}

function checkBackend(
  target: BackendClass,
  name: string,
  priority: number,
  inject: readonly unknown[],
): void {
  if (typeof name !== "string" || name === "") {
    throw new RegistryError(`The backend ${target.name} has no name.`, {
      fix: 'Write @backend({ name: "mine" }).',
    });
  }
  if (typeof priority !== "number" || Number.isNaN(priority)) {
    throw new RegistryError(`The priority of backend "${name}" is not a number.`, {
      fix: "Give a number, or leave it out for 0.",
    });
  }
  if (target.length > inject.length) {
    throw new RegistryError(
      `The constructor of backend "${name}" takes ${target.length} arguments, but inject names ${inject.length}.`,
      { fix: "List a token for each, as in inject: [Logger]." },
    );
  }
}

/** What `overload` gives: call it with the implementation, or put it on a static method. */
export interface OverloadDecorator<Implementation> {
  /** A plain call. */
  <Given extends Implementation>(implementation: Given): Given;
  /** A standard decorator, on a static method. */
  (method: Implementation, context: ClassMethodDecoratorContext): void;
  /** A legacy decorator, on a static method. */
  (owner: object, key: string | symbol, descriptor: PropertyDescriptor): void;
}

/** Says what a statement, operator or builtin means for instances of a class and its subclasses. */
export function overload<Name extends OverloadName>(
  name: Name,
  type: Class,
  options?: RegistrationOptions,
): OverloadDecorator<OverloadSignatures[Name]> {
  const { replace, container = shared } = checkOptions("@overload", options, ["replace", "container"]);
  return decorator(`@overload("${name}")`, (implementation) => {
    if (typeof implementation !== "function") {
      throw new RegistryError(`The overload of "${name}" is not a function.`, {
        fix: `Write overload("${name}", MyClass)((value) => ...).`,
      });
    }
    container
      .resolve(Overloads)
      .of(name)
      .register(type, implementation as OverloadSignatures[Name], { replace });
  }) as OverloadDecorator<OverloadSignatures[Name]>;
}

/** A decorator that hands `accept` what it is put on: a function, a class, or a static method bound to its class. */
export function decorator(label: string, accept: (target: unknown) => void): unknown {
  const acceptMethod = (owner: unknown, method: unknown): void => {
    if (typeof owner !== "function" || typeof method !== "function") {
      throw new RegistryError(`${label} is on something that is not a static method.`, {
        fix: "Make it one, and pass what it needs as parameters.",
      });
    }
    accept(method.bind(owner));
  };
  return (
    target: unknown,
    context?: DecoratorContext | PropertyKey,
    member?: PropertyDescriptor,
  ): unknown => {
    if (context === undefined || (typeof context === "object" && context.kind === "class")) {
      accept(target);
      return target;
    }
    if (typeof context !== "object") acceptMethod(target, member?.value);
    else if (!context.static || context.kind !== "method") acceptMethod(undefined, target);
    else {
      // The class does not exist yet when a standard decorator runs.
      context.addInitializer(function (this: unknown) {
        acceptMethod(this, target);
      });
    }
    return undefined;
  };
}
