import { RegistryError } from "../errors.ts";

/** All that Weft's own packages ask of a container. It stands in for tsyringe's in a page that never sees either. */
export class ValueContainer {
  readonly #values = new Map<unknown, unknown>();

  register(token: unknown, { useValue }: { readonly useValue: unknown }): void {
    this.#values.set(token, useValue);
  }

  resolve(token: unknown): unknown {
    if (this.#values.has(token)) return this.#values.get(token);
    throw new RegistryError("The container lacks a service.", {
      fix: "Give Weft's bundler plugin the option trim: false.",
    });
  }
}
