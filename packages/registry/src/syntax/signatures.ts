// An entry's parameters, written as in a Python `def`. A `?` marks one that may be left out and has no default.
import { type Literal, readLiteral } from "./literals.ts";
import { Scanner } from "./scanner.ts";

export interface Parameter {
  readonly name: string;
  readonly isRequired: boolean;
  readonly isPositional: boolean;
  readonly fallback?: Literal;
}

export interface Signature {
  readonly text: string;
  readonly parameters: readonly Parameter[];
  /** The names of `*args` and `**kwargs`. */
  readonly rest?: string;
  readonly restKeywords?: string;
}

export function parseSignature(text: string): Signature {
  const scanner = new Scanner(`${text})`);
  const parameters: Parameter[] = [];
  const names = new Set<string>();
  let [rest, restKeywords]: (string | undefined)[] = [];
  let isPositional = true;
  const newName = (): string => {
    const name = scanner.name();
    if (names.has(name)) throw scanner.error(`The parameter ${name} is declared twice.`);
    names.add(name);
    return name;
  };
  scanner.list(")", () => {
    if (restKeywords !== undefined) throw scanner.error(`Nothing can follow **${restKeywords}.`);
    if (scanner.take("**")) restKeywords = newName();
    else if (isPositional && scanner.take("*")) {
      isPositional = false;
      if (!/^\s*,/.test(scanner.text.slice(scanner.offset))) rest = newName();
    } else {
      const name = newName();
      if (scanner.take("="))
        parameters.push({ name, isPositional, isRequired: false, fallback: readLiteral(scanner) });
      else parameters.push({ name, isPositional, isRequired: !scanner.take("?") });
    }
  });
  if (!scanner.atEnd) throw scanner.unexpected("the end of the parameters");
  return { text, parameters, rest, restKeywords };
}
