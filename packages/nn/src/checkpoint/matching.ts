// Pairs a file's tensors with a target's variables, from the header alone.
import {
  type DType,
  formatShape,
  formatType,
  isFloat,
  isInteger,
  listNames,
  quote,
  type Resumable,
  sameShape,
  type TensorType,
} from "@weft/core/internal";
import type { RandomGenerator, RandomState, Variable } from "@weft/tensor";
import { type Optimizer, stateOf } from "../optimizers/optimizer.ts";
import { OWN_STEPS } from "../optimizers/state.ts";
import { type Contents, parseStateName, type StateName } from "./contents.ts";
import type { Manifest, SavedOptimizer } from "./manifest.ts";
import { type Entry, type SafetensorsReader } from "./safetensors.ts";

export interface Naming {
  readonly partial: boolean;
  rename(name: string): string;
  isSkipped(name: string): boolean;
}

export interface Match {
  /** There are several where the file holds a tied variable under more than one of its names. */
  readonly entries: Entry[];
  readonly dtype: DType;
  readonly isCount?: boolean;
}

export interface OptimizerMatch {
  readonly optimizer: Optimizer;
  readonly saved: SavedOptimizer;
  readonly counters: ReadonlyMap<Variable, Match>;
  readonly slots: readonly (Match & { readonly parameter: Variable; readonly slot: string })[];
}

export interface Matches {
  readonly variables: ReadonlyMap<Variable, Match>;
  readonly optimizers: readonly OptimizerMatch[];
  readonly generators: ReadonlyMap<RandomGenerator, RandomState>;
  readonly iterators: ReadonlyMap<Resumable, unknown>;
  readonly missing: readonly string[];
  readonly unexpected: readonly string[];
}

type StateEntry = StateName & { readonly entry: Entry };

const NAMES_SHOWN = 5;

export function matchContents(
  reader: SafetensorsReader,
  manifest: Manifest,
  contents: Contents,
  naming: Naming,
): Matches {
  const states = new Map(manifest.optimizers.map(({ name }) => [name, [] as StateEntry[]]));
  // An optimiser that only the file has is no mismatch: that is how a trained model is loaded for use.
  const passedOver = [...states.keys()].filter((name) => !contents.optimizers.has(naming.rename(name)));
  const variables = new Map<Variable, Match>();
  /** The variable that each loaded name of the file goes to. */
  const loadedAs = new Map<string, Variable>();
  const unexpected: string[] = [];
  for (const entry of reader.entries.values()) {
    const stateName = parseStateName(entry.name, states.keys());
    if (stateName) {
      states.get(stateName.optimizer)?.push({ ...stateName, entry });
      continue;
    }
    const name = naming.rename(entry.name);
    const variable = contents.variableNamed.get(name);
    if (naming.isSkipped(name)) continue;
    if (!variable) {
      if (!passedOver.some((owner) => entry.name.startsWith(`${owner}.`))) unexpected.push(entry.name);
      continue;
    }
    checkFit(reader, entry, variable);
    if (!variables.has(variable)) variables.set(variable, { entries: [], dtype: variable.dtype });
    variables.get(variable)?.entries.push(entry);
    loadedAs.set(entry.name, variable);
  }

  const missing = [...contents.variables]
    .filter(([variable, names]) => !variables.has(variable) && !names.some(naming.isSkipped))
    .map(([, [name]]) => name);
  const optimizers: OptimizerMatch[] = [];
  for (const [name, optimizer] of contents.optimizers) {
    if (naming.isSkipped(name)) continue;
    const saved = manifest.optimizers.find((candidate) => naming.rename(candidate.name) === name);
    if (saved)
      optimizers.push(matchOptimizer(reader, optimizer, saved, states.get(saved.name) ?? [], loadedAs));
    else missing.push(name);
  }
  const statesFor = <Part, State>(
    parts: ReadonlyMap<string, Part>,
    saved: Readonly<Record<string, State>>,
  ): Map<Part, State> => {
    const found = new Map<Part, State>();
    for (const [name, part] of parts) {
      if (naming.isSkipped(name)) continue;
      const key = Object.keys(saved).find((candidate) => naming.rename(candidate) === name);
      if (key === undefined) missing.push(name);
      else found.set(part, saved[key]);
    }
    return found;
  };
  const generators = statesFor(contents.generators, manifest.generators);
  const iterators = statesFor(contents.iterators, manifest.positions ?? {});

  const mismatched = missing.length > 0 || unexpected.length > 0;
  if (mismatched && (!naming.partial || variables.size === 0)) {
    const problems = [
      missing.length > 0 ? `the file lacks ${listOf(missing)}` : [],
      unexpected.length > 0 ? `the target lacks ${listOf(unexpected)}` : [],
    ];
    const fix =
      variables.size === 0
        ? "No name matches. Pass the target as it was saved, such as { model } or model, or use rename."
        : "Load it into the model that it was saved from, or use the rename, skip or partial option.";
    throw reader.error(problems.flat().join(", and "), fix);
  }
  return { variables, optimizers, generators, iterators, missing, unexpected };
}

function matchOptimizer(
  reader: SafetensorsReader,
  optimizer: Optimizer,
  saved: SavedOptimizer,
  entries: readonly StateEntry[],
  loadedAs: ReadonlyMap<string, Variable>,
): OptimizerMatch {
  const name = quote(saved.name);
  const startAfresh = "Make the optimiser as it was, or leave it out of the target to start it afresh.";
  if (saved.kind !== optimizer.kind) {
    throw reader.error(
      `its ${name} is ${quote(saved.kind)}, and the target's is "${optimizer.kind}"`,
      startAfresh,
    );
  }
  if (saved.rates.length - 1 !== optimizer.groups.length) {
    const groups = `${saved.rates.length - 1} parameter groups, and the target's has ${optimizer.groups.length}`;
    throw reader.error(`its ${name} has ${groups}`, startAfresh);
  }
  if (saved.tensors !== entries.length) {
    throw reader.error(
      `the state of ${name} should have ${saved.tensors} tensors, but has ${entries.length}`,
    );
  }

  const state = stateOf(optimizer);
  const counters = new Map<Variable, Match>();
  for (const [slot, counter] of Object.entries(state.counters)) {
    const entry = entries.find((found) => found.slot === slot && found.parameter === undefined)?.entry;
    if (!entry) throw reader.error(`${name} has no count of ${slot}`);
    checkFit(reader, entry, counter);
    counters.set(counter, { entries: [entry], dtype: counter.dtype, isCount: true });
  }
  const slots = entries.flatMap(({ entry, slot, parameter: parameterName }) => {
    if (parameterName === undefined) return [];
    if (!reader.entries.has(parameterName))
      throw reader.error(`${quote(entry.name)} belongs to no parameter`);
    // The state of a parameter that is not loaded would be stale, so that starts afresh.
    const parameter = loadedAs.get(parameterName);
    if (!parameter) return [];
    const existing = state.slots.get(parameter)?.get(slot)?.value;
    const ownType = { dtype: reader.dtypeOf(entry), shape: entry.shape };
    const type = existing ?? (saved.ownTypes.includes(slot) ? ownType : parameter);
    checkFit(reader, entry, type);
    return { entries: [entry], dtype: type.dtype, isCount: slot === OWN_STEPS, parameter, slot };
  });
  return { optimizer, saved, counters, slots };
}

/** Floats load into floats and integers into integers, of any width that holds their values. */
function checkFit(reader: SafetensorsReader, entry: Entry, target: TensorType): void {
  const dtype = reader.dtypeOf(entry);
  const sameKind = isFloat(dtype) === isFloat(target.dtype) && isInteger(dtype) === isInteger(target.dtype);
  if (sameKind && sameShape(entry.shape, target.shape)) return;
  const transposed = sameKind && sameShape(entry.shape.toReversed(), target.shape);
  throw reader.error(
    `${quote(entry.name)} is ${entry.stored}${formatShape(entry.shape)} there, and ${formatType(target)} in the target`,
    transposed
      ? "It may be transposed, as PyTorch's weights are. Read the file with loadTensors, and assign each."
      : "Make the model as it was saved, or leave that part as it is with the skip option.",
  );
}

function listOf(names: readonly string[]): string {
  return listNames(names.map(quote), NAMES_SHOWN);
}
