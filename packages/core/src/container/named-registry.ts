import { RegistryError } from "../errors.ts";

/** Things by name, such as layers and preprocessing ops. Dots in a name group them. */
export class NamedRegistry<Entry = unknown> {
  readonly #entries = new Map<string, Entry>();
  readonly #parent: NamedRegistry<Entry> | undefined;

  /** It sees what its parent holds, and never changes it. */
  constructor(parent?: NamedRegistry<Entry>) {
    this.#parent = parent;
  }

  register(name: string, entry: Entry, { replace = false }: { replace?: boolean } = {}): void {
    if (!replace && this.find(name) !== undefined) {
      throw new RegistryError(`"${name}" is registered already.`, {
        fix: "Choose another name, or pass { replace: true }.",
      });
    }
    this.#entries.set(name, entry);
  }

  unregister(name: string): void {
    this.#entries.delete(name);
  }

  find(name: string): Entry | undefined {
    return this.#entries.get(name) ?? this.#parent?.find(name);
  }

  /** The names that start with a prefix, sorted. */
  names(prefix = ""): string[] {
    const all = new Set([...(this.#parent?.names(prefix) ?? []), ...this.#entries.keys()]);
    return [...all].filter((name) => name.startsWith(prefix)).sort();
  }
}
