// Binds arguments to an entry's parameters by Python's rules. A keyword may be in snake_case or camelCase.
import { ArgumentError, isRecord, wrongValue } from "@weft/core/internal";
import { adviceOn } from "./nearest.ts";
import type { Call } from "./syntax/calls.ts";
import type { Parameter, Signature } from "./syntax/signatures.ts";

/** Arguments by name. */
export type Keywords = Readonly<Record<string, unknown>>;

/** Some of an entry's arguments. Whether all the required ones are there is asked last. */
export class Binding {
  private constructor(
    readonly name: string,
    readonly signature: Signature,
    private readonly named: ReadonlyMap<string, unknown>,
    private readonly surplus: ReadonlyMap<string, unknown>,
  ) {}

  static of({ name, args, kwargs }: Call, signature: Signature): Binding {
    const positional = signature.parameters.filter(({ isPositional }) => isPositional);
    const named = new Map<string, unknown>(
      positional.slice(0, args.length).map((it, at) => [it.name, args[at]]),
    );
    const binding = new Binding(name, signature, named, new Map());
    if (signature.rest !== undefined) named.set(signature.rest, args.slice(positional.length));
    else if (args.length > positional.length) {
      throw binding.#error(`takes at most ${positional.length} positional arguments, but got ${args.length}`);
    }
    const given = new Set(positional.slice(0, args.length));
    for (const parameter of Object.keys(kwargs).flatMap((keyword) => binding.#parameter(keyword) ?? [])) {
      if (given.has(parameter)) throw binding.#error(`got two values for "${parameter.name}"`);
      given.add(parameter);
    }
    return binding.overridden(kwargs);
  }

  /** With keywords that replace whatever was given for them. An undefined one changes nothing. */
  overridden(keywords: Keywords): Binding {
    if (!isRecord(keywords))
      throw wrongValue(this.name, "the keywords", keywords, "an object, as in { size: 224 }");
    const [named, surplus] = [new Map(this.named), new Map(this.surplus)];
    for (const [keyword, value] of Object.entries(keywords)) {
      const parameter = this.#parameter(keyword);
      if (!parameter && this.signature.restKeywords === undefined) {
        const names = this.signature.parameters.map(({ name }) => name);
        const spelt = /[A-Z]/.test(keyword) ? names : names.map(snakeCase);
        throw this.#error(`has no keyword "${keyword}"`, adviceOn(keyword, spelt));
      }
      if (value !== undefined) (parameter ? named : surplus).set(parameter?.name ?? keyword, value);
    }
    return new Binding(this.name, this.signature, named, surplus);
  }

  /** Every argument by its declared name, with the defaults filled in. */
  complete(): Keywords {
    const { parameters, restKeywords } = this.signature;
    const absent = parameters.filter(({ name }) => !this.named.has(name));
    const missing = absent.filter(({ isRequired }) => isRequired).map(({ name }) => `"${name}"`);
    if (missing.length > 0) throw this.#error(`needs ${missing.join(" and ")}`);
    const values = new Map(this.named);
    for (const { name, fallback } of absent)
      if (fallback !== undefined) values.set(name, structuredClone(fallback));
    if (restKeywords !== undefined) values.set(restKeywords, Object.fromEntries(this.surplus));
    return Object.fromEntries(values);
  }

  #parameter(keyword: string): Parameter | undefined {
    const { parameters } = this.signature;
    return (
      parameters.find(({ name }) => name === keyword) ??
      parameters.find(({ name }) => snakeCase(name) === snakeCase(keyword))
    );
  }

  #error(problem: string, advice?: string): ArgumentError {
    const usage = `It is called as ${this.name}(${this.signature.text}).`;
    return new ArgumentError(`${this.name} ${problem}.`, {
      fix: advice?.startsWith("Did") ? `${advice} ${usage}` : usage,
    });
  }
}

function snakeCase(name: string): string {
  return name.replace(/(?<=[a-z\d])[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}
