// Gives an operator its inputs, or a whole graph's arguments their values.
import { ArgumentError, listNames, type Operator } from "@weft/core/internal";
import { applyOptions } from "../operators/application.ts";
import { readEntries } from "./arguments.ts";
import { blaming, createNode, entriesOf, type Entry, type Strings, substitute } from "./node.ts";
import { currentScope, inScope, type Scope, scopedAttrs, scopedName } from "./scopes.ts";
import { namesWith, type Survey } from "./survey.ts";

/** An operator that has no inputs yet. */
export interface Atom {
  readonly operator: Operator;
  readonly text: Strings;
  readonly name?: string;
  readonly attrs?: Strings;
  /** Where it was made. */
  readonly scope?: Scope;
}

/** By position, or by keyword. */
export type Inputs = readonly Entry[] | Readonly<Record<string, Entry>>;

function byName(caller: string, inputs: Inputs, noun: string, names: readonly string[]): Map<string, Entry> {
  if (!Array.isArray(inputs)) return readEntries(caller, inputs as Record<string, Entry>, noun, names);
  if (inputs.length > names.length) {
    throw new ArgumentError(`${caller}: it takes ${names.length} ${noun}s, but got ${inputs.length}.`, {
      fix: `The ${noun}s are ${listNames(names)}.`,
    });
  }
  return new Map((inputs as Entry[]).map((input, at) => [names[at], input]));
}

export function composeAtom(atom: Atom, inputs: Inputs, regions?: readonly (readonly Entry[])[]): Entry[] {
  const { operator } = atom;
  const { countedBy } = operator;
  const isCounted = countedBy !== undefined && !Object.hasOwn(atom.text, countedBy);
  const count = Math.max(1, Object.keys(inputs).length);
  const text = isCounted ? { ...atom.text, [countedBy]: String(count) } : atom.text;
  const applied = blaming(
    () => operator.name,
    () => applyOptions(operator, text),
  );
  const given = byName(operator.name, inputs, "input", applied.inputs);
  const name = inScope(atom.scope ?? currentScope(), () => scopedName(operator.name, atom.name));
  const attrs = scopedAttrs(operator.name, atom.attrs);
  const isAutomatic = atom.name === undefined || undefined;
  const filled = applied.inputs.map(
    (input) =>
      given.get(input) ?? { node: createNode({ name: `${name}_${input}`, attrs, isAutomatic }), index: 0 },
  );
  return entriesOf(createNode({ name, applied, attrs, inputs: filled, regions }));
}

export function composeGraph(graph: Survey, inputs: Inputs): Entry[] {
  const names = Array.isArray(inputs) ? namesWith(graph, "argument", "label") : [...graph.roles.keys()];
  const given = byName("compose", inputs, "argument", names);
  return substitute(graph.heads, graph.nodes, ({ node }) =>
    node.applied ? undefined : given.get(node.name),
  );
}
