// What training may change. A variable is a parameter unless it was made as a buffer, and a parameter can be
// frozen. Both marks belong to the variable, so they hold wherever it is tied.
import { ArgumentError, describe, isFloat } from "@weft/core/internal";
import { isVariable, type Operand, variable, type Variable } from "@weft/tensor";
import { plain } from "@weft/tensor/internal";
import { read, write } from "../tracked.ts";
import { findAll } from "./walk.ts";

/** A variable, a module, or arrays, objects, Maps and Sets of those. */
export type ParameterTree = Variable | object;

const buffers = new WeakSet<object>();
const marks = new WeakMap<object, { frozen: boolean }>();

/** A variable that checkpoints save but optimisers leave alone, such as a running mean. */
export function buffer(initial: Operand | boolean): Variable {
  const made = variable(initial);
  buffers.add(made);
  return made;
}

/** Makes every optimiser pass over these parameters. */
export function freeze(parameters: ParameterTree): void {
  for (const parameter of parametersIn("freeze", parameters).keys()) write(markOf(parameter), "frozen", true);
}

/** Lets optimisers update these parameters again. */
export function unfreeze(parameters: ParameterTree): void {
  for (const parameter of parametersIn("unfreeze", parameters).keys()) {
    write(markOf(parameter), "frozen", false);
  }
}

/** Whether optimisers pass over a parameter. */
export function isFrozen(parameter: Variable): boolean {
  if (!isVariable(parameter)) throw notAParameter("isFrozen", "", parameter);
  return plain(read(markOf(parameter), "frozen"));
}

/** An integer variable has no gradient, so it counts as a buffer. */
export function isParameter(value: unknown): value is Variable {
  return isVariable(value) && isFloat(value.dtype) && !buffers.has(value);
}

/** The parameters in a tree, each once, with its names. */
export function parametersIn(caller: string, tree: ParameterTree): Map<Variable, string[]> {
  if (tree === undefined || tree === null) throw notAParameter(caller, "", tree);
  // An iterator, such as a Map's values(), is no container that the search knows.
  const root =
    typeof tree === "object" && "next" in tree && Symbol.iterator in tree
      ? [...(tree as Iterable<unknown>)]
      : tree;
  return findAll(root, isParameter, (name, value) => {
    if (!isVariable(value)) throw notAParameter(caller, name, value);
  });
}

function markOf(parameter: Variable): { frozen: boolean } {
  let mark = marks.get(parameter);
  if (!mark) marks.set(parameter, (mark = { frozen: false }));
  return mark;
}

function notAParameter(caller: string, name: string, value: unknown): ArgumentError {
  const place = name === "" ? "" : ` at "${name}"`;
  return new ArgumentError(`${caller}: expected variables or modules, but got ${describe(value)}${place}.`, {
    fix: "Make each trainable tensor with variable(t), and each class that holds them a subclass of Module.",
  });
}
