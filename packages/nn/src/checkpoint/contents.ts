// What a checkpoint is saved from or loaded into, and the names that each part has in the file:
//
//   model.head.weight                   a variable, by its path
//   optimizer/steps                     an optimiser's counter
//   optimizer/mean/model.head.weight    an optimiser's state for a parameter
import { ArgumentError, describe, isResumable, quote, type Resumable } from "@weft/core/internal";
import { isVariable, RandomGenerator, type Variable } from "@weft/tensor";
import { findAll, joinName } from "../modules/walk.ts";
import { Optimizer } from "../optimizers/optimizer.ts";

/** A module, or arrays, objects and Maps of modules, optimisers, generators, dataset iterators and variables, as in `{ model, optimizer }`. */
export type CheckpointTarget = object;

export interface Contents {
  /** A tied variable has several names, and is saved under the first. */
  readonly variables: ReadonlyMap<Variable, readonly string[]>;
  /** What every name stands for. */
  readonly variableNamed: ReadonlyMap<string, Variable>;
  readonly optimizers: ReadonlyMap<string, Optimizer>;
  readonly generators: ReadonlyMap<string, RandomGenerator>;
  readonly iterators: ReadonlyMap<string, Resumable>;
}

export function contentsOf(caller: string, target: CheckpointTarget): Contents {
  const parts = findAll(target, isPart, (name, value) => {
    throw new ArgumentError(`${caller}: ${name === "" ? "the target" : quote(name)} is ${describe(value)}.`, {
      fix: "A checkpoint holds modules, optimisers, generators, variables and what dataset.iterator() gives. Save other values in its metadata option.",
    });
  });
  if (parts.size === 0 || isPart(target)) {
    throw new ArgumentError(`${caller}: the target has no named variables.`, {
      fix: "Pass a module, or an object such as { model, optimizer }.",
    });
  }
  // A user's optimiser may keep variables in fields of its own, as a module does.
  for (const [part, [owner]] of [...parts]) {
    if (!(part instanceof Optimizer)) continue;
    for (const [field, names] of findAll({ ...part }, isVariable)) {
      if (!parts.has(field)) parts.set(field, [joinName(owner, names[0])]);
    }
  }
  const variables = new Map<Variable, string[]>();
  const variableNamed = new Map<string, Variable>();
  const optimizers = new Map<string, Optimizer>();
  const generators = new Map<string, RandomGenerator>();
  const iterators = new Map<string, Resumable>();
  for (const [part, names] of parts) {
    const taken = names.find((name) =>
      [variableNamed, optimizers, generators, iterators].some((named) => named.has(name)),
    );
    if (taken !== undefined) {
      throw new ArgumentError(`${caller}: two things have the name ${quote(taken)}.`, { fix: "Rename one." });
    }
    if (part instanceof Optimizer) {
      optimizers.set(names[0], part);
    } else if (part instanceof RandomGenerator) {
      generators.set(names[0], part);
    } else if (isResumable(part)) {
      iterators.set(names[0], part);
    } else {
      variables.set(part, names);
      for (const name of names) variableNamed.set(name, part);
    }
  }
  const clash = [...variableNamed.keys()].find((name) => parseStateName(name, optimizers.keys()));
  if (clash !== undefined) {
    throw new ArgumentError(`${caller}: ${quote(clash)} would be taken for an optimiser's state.`, {
      fix: "Rename it.",
    });
  }
  return { variables, variableNamed, optimizers, generators, iterators };
}

function isPart(value: unknown): value is Variable | Optimizer | RandomGenerator | Resumable {
  return (
    isVariable(value) || value instanceof Optimizer || value instanceof RandomGenerator || isResumable(value)
  );
}

export interface StateName {
  readonly optimizer: string;
  readonly slot: string;
  /** A counter has none. */
  readonly parameter?: string;
}

export function formatStateName({ optimizer, slot, parameter }: StateName): string {
  return [optimizer, slot, parameter ?? []].flat().join("/");
}

export function parseStateName(name: string, optimizers: Iterable<string>): StateName | undefined {
  for (const optimizer of optimizers) {
    if (!name.startsWith(`${optimizer}/`)) continue;
    const [slot, ...rest] = name.slice(optimizer.length + 1).split("/");
    return { optimizer, slot, parameter: rest.length > 0 ? rest.join("/") : undefined };
  }
  return undefined;
}
