// Traces a pipeline or a graph component into a scope of its own.
//
// One that calls itself becomes a reference. What that call gives is not known until the trace is over, so the
// first pass takes it for a path that throws, and learns the result from the other paths. Later passes use that
// result, until its types stop growing.
import { branchesUnseen, journal, StagingError } from "@weft/core/internal";
import { type InputSpec, mapValues } from "@weft/core/internal/pipeline";
import { isSameType, portOfType, unify, type ValueType } from "../types/value-type.ts";
import { requireNoCatch } from "./exit.ts";
import { refuse, Scope, type TaskDraft, Trace, type Traced } from "./scope.ts";
import { retyped, sourceTerm, type Term } from "./term.ts";

const MAX_PASSES = 12;
/** The most graphs that may be open at once while a pipeline is built. */
const MAX_NESTING = 64;

/** A result or a list of arguments, taken apart. */
export interface Parts {
  readonly terms: ReadonlyMap<string, Term>;
  /** Puts values of the same names together again. */
  assemble(value: (name: string) => unknown): unknown;
}

export interface GraphDefinition {
  readonly name: string;
  readonly description?: string;
  /** The user's function, and its `this`. A call with the same two, from inside, is recursion. */
  readonly body: object;
  readonly self?: unknown;
  /** Left out, the inputs are those of the arguments. */
  readonly declared?: {
    readonly inputs: Readonly<Record<string, InputSpec>>;
    readonly types: ReadonlyMap<string, ValueType>;
  };
  run(inputs: ReadonlyMap<string, Term>): Parts;
}

export interface Result {
  readonly types: ReadonlyMap<string, ValueType>;
  readonly assemble: Parts["assemble"];
}

interface Open {
  readonly definition: GraphDefinition;
  readonly traced: Traced;
  readonly inputs: Map<string, ValueType>;
  result?: Result;
  isRecursive: boolean;
  hasGrown: boolean;
}

/** Ends a path that has met a recursive call whose result is not known yet. */
export class PendingResult extends Error {
  readonly open: unknown;

  constructor(open: unknown) {
    super("The result of a recursive call is not known yet.");
    this.open = open;
  }
}

const opened: Open[] = [];

export function requireConverted(body: object, what: string): void {
  if (!branchesUnseen(body)) return;
  throw refuse(
    `${what} has a branch, but it was not converted, so a test of a pipeline value would always pass.`,
    "Run it with `weft`, or load it through Weft's loader or bundler plugin. If it tests only plain values, wrap it in doNotConvert().",
  );
}

/** Adds a task that runs the graph. */
export function callGraph(
  definition: GraphDefinition,
  given: ReadonlyMap<string, Term>,
): { task: TaskDraft; result: Result } {
  const trace = Trace.current(definition.name);
  requireNoCatch(trace);
  const types = new Map([...given].map(([name, { type }]) => [name, type]));
  const outer = opened.find(
    ({ definition: { body, self } }) => body === definition.body && self === definition.self,
  );
  const { traced, result } = outer ? callAgain(outer, types) : traceGraph(definition, types);
  return {
    task: trace.add({ name: definition.name, body: { kind: "traced", traced }, arguments: given }),
    result,
  };
}

function callAgain(open: Open, types: ReadonlyMap<string, ValueType>): { traced: Traced; result: Result } {
  open.isRecursive = true;
  if (!open.definition.declared) {
    if ([...types.keys()].sort().join() !== [...open.inputs.keys()].sort().join()) {
      throw refuse(
        `${open.definition.name} calls itself with other arguments than it was given.`,
        "Pass the same ones at every call.",
      );
    }
    open.hasGrown = widen(open.inputs, types) || open.hasGrown;
  }
  if (!open.result) throw new PendingResult(open);
  return { traced: open.traced, result: open.result };
}

function widen(types: Map<string, ValueType>, others: ReadonlyMap<string, ValueType>): boolean {
  let hasGrown = false;
  for (const [name, other] of others) {
    const before = types.get(name);
    const after = before ? unify(before, other) : other;
    hasGrown ||= !before || !isSameType(before, after);
    types.set(name, after);
  }
  return hasGrown;
}

export function traceGraph(
  definition: GraphDefinition,
  given: ReadonlyMap<string, ValueType>,
): { traced: Traced; result: Result } {
  const { name, description, declared } = definition;
  if (opened.length >= MAX_NESTING) {
    throw refuse(
      `Graph components are nested more than ${MAX_NESTING} deep.`,
      "Define one that calls itself once, and not anew at each call.",
    );
  }
  const traced: Traced = { name, description, inputs: {}, scope: new Scope(undefined) };
  const open: Open = {
    definition,
    traced,
    inputs: new Map(declared?.types ?? given),
    isRecursive: false,
    hasGrown: false,
  };
  opened.push(open);
  try {
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      open.hasGrown = false;
      const parts = tracePass(open);
      open.hasGrown ||= traced.mayThrow !== traced.scope.mayThrow;
      traced.mayThrow = traced.scope.mayThrow;
      const types = new Map(open.result?.types);
      const isStable =
        parts &&
        !widen(types, new Map([...parts.terms].map(([key, { type }]) => [key, type]))) &&
        open.result &&
        !open.hasGrown;
      // With no path that ends, there is nothing to learn the result from.
      open.result = { types, assemble: parts?.assemble ?? (() => undefined) };
      if (!parts || (open.isRecursive && !isStable)) continue;
      for (const [key, type] of types)
        traced.scope.results.set(key, retyped(parts.terms.get(key) ?? failMissing(name, key), type));
      traced.inputs = declared?.inputs ?? mapValues(Object.fromEntries(open.inputs), portOfType);
      return { traced, result: open.result };
    }
  } finally {
    opened.pop();
  }
  throw refuse(
    `The arguments or the result of ${name} take a new form at each level of its recursion.`,
    "Keep them the same at every level.",
  );
}

function failMissing(name: string, key: string): never {
  throw refuse(`${name} gives "${key}" on some paths only.`, "Return the same structure on every path.");
}

function tracePass(open: Open): Parts | undefined {
  const trace = Trace.current();
  const scope = (open.traced.scope = new Scope(undefined));
  const inputs = new Map(
    [...open.inputs].map(([name, type]) => [name, sourceTerm({ kind: "input", scope, name }, type)]),
  );
  const layer = journal.open({ isConditional: false });
  try {
    return trace.within(scope, () => {
      const parts = open.definition.run(inputs);
      for (const term of parts.terms.values()) trace.requireVisible(term);
      const [changed] = layer.overwritten.keys();
      // Only a change that the journal has dated is sure to be outside. The pipeline's own are undone after the trace.
      if (
        opened.length > 1 &&
        changed &&
        (changed.born !== undefined || (changed.owner && journal.hasSeen(changed.owner)))
      ) {
        throw new StagingError(`${open.definition.name} changes ${changed.name}, which is outside it.`, {
          fix: "A graph component gives values only by returning them.",
        });
      }
      return parts;
    });
  } catch (error) {
    if (error instanceof PendingResult && error.open === open) return undefined;
    throw error;
  } finally {
    if (journal.layers.includes(layer)) journal.keep(layer);
  }
}
