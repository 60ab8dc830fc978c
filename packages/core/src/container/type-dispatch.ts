import { RegistryError } from "../errors.ts";

/** Any class, also one with a private or abstract constructor. */
export interface Class<Instance = unknown> {
  readonly name: string;
  readonly prototype: Instance;
}

const testersByPrototype = new WeakMap<object, () => void>();

/** Registries share one for each class: an engine inlines an `instanceof` only while it sees one right side there. */
function testerFor(prototype: object): () => void {
  const tester = testersByPrototype.get(prototype) ?? Object.assign(function () {}, { prototype });
  testersByPrototype.set(prototype, tester);
  return tester;
}

/** Chooses an implementation by a value's class, or else by its nearest registered ancestor. */
export class TypeDispatch<Implementation> {
  readonly name: string;
  readonly #byPrototype = new Map<unknown, Implementation>();
  /** Stand-ins for the registered classes, for an `instanceof` that no `Symbol.hasInstance` can change. */
  readonly #testers: (() => void)[] = [];
  readonly #parent: TypeDispatch<Implementation> | undefined;

  /** It sees what its parent holds, and never changes it. */
  constructor(name: string, parent?: TypeDispatch<Implementation>) {
    this.name = name;
    this.#parent = parent;
  }

  register(
    type: Class,
    implementation: Implementation,
    { replace = false }: { replace?: boolean } = {},
  ): void {
    if (typeof type !== "function" || typeof (type as Class).prototype !== "object") {
      throw new RegistryError(`An overload of "${this.name}" is registered for a class, and this is none.`, {
        fix: "Pass the class itself, not an instance or a name.",
      });
    }
    const { name, prototype } = type as Class;
    if (implementation === undefined) {
      throw new RegistryError(`The overload of "${this.name}" for ${name} is undefined.`, {
        fix: "Pass the implementation after the class.",
      });
    }
    if (!replace && this.#exactly(prototype) !== undefined) {
      throw new RegistryError(`"${this.name}" has an overload for ${name} already.`, {
        fix: "Pass { replace: true } to replace it.",
      });
    }
    this.#byPrototype.set(prototype, implementation);
    this.#testers.push(testerFor(prototype as object));
  }

  find(value: unknown): Implementation | undefined {
    if (value === null || value === undefined) return undefined;
    for (let at: unknown = Object.getPrototypeOf(value); at !== null; at = Object.getPrototypeOf(at)) {
      const found = this.#exactly(at);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  /** Whether `find` would find anything. With few classes it is much quicker, and small enough to be inlined. */
  covers(value: object): boolean {
    const testers = this.#testers;
    if (testers.length > 0 && value instanceof testers[0]) return true;
    for (let at = 1; at < testers.length; at++) if (value instanceof testers[at]) return true;
    return this.#parent !== undefined && this.#parent.covers(value);
  }

  #exactly(prototype: unknown): Implementation | undefined {
    return this.#byPrototype.get(prototype) ?? (this.#parent && this.#parent.#exactly(prototype));
  }
}
