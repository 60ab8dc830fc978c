// Checks an operator's options, and works out the inputs and outputs that it has with them.
import { ArgumentError, describe, listNames, type Operator } from "@weft/core/internal";
import type { Application, Strings } from "../graph/node.ts";

const ONE_OUTPUT = ["output"];

function parseOptions(operator: Operator, text: Strings): Record<string, unknown> {
  const types = operator.options ?? {};
  const unknown = Object.keys(text).find((key) => !Object.hasOwn(types, key));
  if (unknown !== undefined) {
    throw new ArgumentError(`there is no option ${describe(unknown)}.`, {
      fix: `The options are ${listNames(Object.keys(types))}.`,
    });
  }
  const options: Record<string, unknown> = {};
  for (const [key, type] of Object.entries(types)) {
    const written = Object.hasOwn(text, key) ? text[key] : undefined;
    const value = written === undefined ? type.default : type.parse(written);
    if (value === undefined) {
      const problem = written === undefined ? "is missing" : `is ${describe(written)}`;
      throw new ArgumentError(`the option ${key} ${problem}.`, { fix: `Give ${type.expected}.` });
    }
    options[key] = value;
  }
  return options;
}

export function applyOptions(operator: Operator, text: Strings): Application {
  const options = parseOptions(operator, text);
  operator.check?.(options);
  const { inputs, outputs = ONE_OUTPUT } = operator;
  return {
    operator,
    text,
    options,
    inputs: typeof inputs === "function" ? inputs(options) : inputs,
    outputs: typeof outputs === "function" ? outputs(options) : outputs,
  };
}

/** `arg0`, `arg1`... */
export function numbered(stem: string, count: number): string[] {
  return Array.from({ length: count }, (_, at) => `${stem}${at}`);
}

/** The most inputs or outputs that one node may have. */
export const MAX_ARITY = 2 ** 17;
