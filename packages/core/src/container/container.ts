// The container through which Weft's packages meet. Its tokens are the classes of its services:
// Logger, NamedRegistry, Operators, Overloads and Backends.
import "reflect-metadata/lite";
import { container as tsyringe, type DependencyContainer } from "tsyringe";
import { Backends } from "../backend/backends.ts";
import { Logger } from "../logger.ts";
import { Operators } from "../symbol/operator.ts";
import { isNamed } from "../trimming.ts";
import { NamedRegistry } from "./named-registry.ts";
import { Overloads } from "./overloads.ts";
import { ValueContainer } from "./value-container.ts";

/** A tsyringe container that holds Weft's services. */
export type Container = DependencyContainer;

/** The one shared container, where packages register when they are imported. */
export const container: Container = wire(
  isNamed("import:container import:childContainer inject getMetadata defineMetadata")
    ? tsyringe.createChildContainer()
    : (new ValueContainer() as unknown as Container),
);
container.register(Logger, { useValue: new Logger() });

/** A container for a test or a tenant. It sees its parent's registrations, and keeps its own to itself. */
export function childContainer(parent: Container = container): Container {
  return wire(parent.createChildContainer(), parent);
}

function wire(scope: Container, parent?: Container): Container {
  scope.register(NamedRegistry, { useValue: new NamedRegistry(parent?.resolve(NamedRegistry)) });
  scope.register(Operators, { useValue: new Operators(parent?.resolve(Operators)) });
  scope.register(Overloads, { useValue: new Overloads(parent?.resolve(Overloads)) });
  scope.register(Backends, { useValue: new Backends(scope, parent?.resolve(Backends)) });
  return scope;
}
