// A symbolic class that has nothing to do with tensors: a `Term` stands for any primitive, and a trace is a list of
// closures. It shows that the runtime needs only the overloads, and it is the tests' way to run staged code.
"use no graph";
import { journal, List, overload, settle, type Slot, Text, UNUSED, Unmergeable } from "@weft/core/internal";
import { OneSided, listOf } from "@weft/core/internal";

type Values = Map<Term, unknown>;
interface Step {
  kind: string;
  run(values: Values): void;
  regions?: Step[][];
}

let open: Step[][] = [];
let size = 0;

export class Term {
  /** The region that defines it. Using it anywhere else is a bug in the runtime. */
  readonly home = open.at(-1);
  readonly isBoolean: boolean;

  constructor(isBoolean = false) {
    this.isBoolean = isBoolean;
  }

  [Symbol.toPrimitive]() {
    throw new Error("A term was used as a plain value.");
  }
}

function valueOf(given: unknown, values: Values): unknown {
  if (given instanceof ToyList) return values.get(given.term);
  if (Array.isArray(given)) return given.map((item) => valueOf(item, values));
  return given instanceof Term ? values.get(given) : given;
}

function requireVisible(given: unknown, regions = open): void {
  if (Array.isArray(given)) given.forEach((item) => requireVisible(item, regions));
  const term = given instanceof ToyList ? given.term : given;
  if (term instanceof Term && !regions.includes(term.home as Step[]))
    throw new Leak("A term left its region.");
}

export class Leak extends Error {}
const leaks: Error[] = [];

function record(step: Step): void {
  if (++size > 50_000) throw new RangeError("Maximum call stack size exceeded by the toy's trace.");
  open.at(-1)?.push(step);
}

function compute(
  kind: string,
  inputs: unknown[],
  fn: (...args: never[]) => unknown,
  isBoolean = false,
): Term {
  check(inputs);
  const term = new Term(isBoolean);
  record({ kind, run: (values) => values.set(term, fn(...(valueOf(inputs, values) as never[]))) });
  return term;
}

function check(given: unknown, regions = open): void {
  try {
    requireVisible(given, regions);
  } catch (error) {
    leaks.push(error as Error);
  }
}

function checked(items: unknown[], at: number): number {
  if (!(at in items)) throw new RangeError(`Index ${at} is out of range.`);
  return at;
}

class ToyList extends List {
  readonly term: Term;
  readonly subject: Term;

  constructor(term: Term) {
    super();
    this.subject = this.term = term;
  }

  get length() {
    return compute("length", [this], (items: unknown[]) => items.length);
  }
  item(at: unknown) {
    return compute("item", [this, at], (items: unknown[], i: number) => items[checked(items, i)]);
  }
  with(at: unknown, item: unknown) {
    return this.#make([at, item], (items, i: number, value: unknown) => items.with(checked(items, i), value));
  }
  append(item: unknown) {
    return this.#make([item], (items, value: unknown) => [...items, value]);
  }
  prepend(item: unknown) {
    return this.#make([item], (items, value: unknown) => [value, ...items]);
  }
  dropFirst() {
    return this.#make([], (items) => items.slice(1));
  }
  dropLast() {
    return this.#make([], (items) => items.slice(0, -1));
  }
  #make(inputs: unknown[], fn: (items: unknown[], ...args: never[]) => unknown[]): List {
    return new ToyList(compute("list", [this, ...inputs], fn));
  }
}

const isList = (leaf: unknown) => Array.isArray(leaf) || leaf instanceof List;
const isBoolean = (leaf: unknown) =>
  leaf === UNUSED || typeof leaf === "boolean" || (leaf as Term).isBoolean === true;

/** What stands for a leaf that is either of these. Like a tensor, a term is never a string. */
function standIn(name: string, sides: unknown[]): unknown {
  if (sides.some((side) => typeof side === "string" || side instanceof Unmergeable)) {
    return new Unmergeable(`${name} is a string that depends on the path.`, "Use a number.");
  }
  const term = new Term(sides.every(isBoolean));
  return sides.some(isList) ? new ToyList(term) : term;
}

function bind(targets: readonly unknown[], given: unknown[], values: Values): void {
  targets.forEach((target, at) =>
    values.set(target instanceof ToyList ? target.term : (target as Term), given[at]),
  );
}

const runAll = (steps: Step[], values: Values) => steps.forEach((step) => step.run(values));
const operators = new Map<string, (...args: never[]) => unknown>();
function operator(code: string) {
  if (!operators.has(code)) operators.set(code, new Function("a", "b", `return ${code}`) as () => unknown);
  return operators.get(code) as () => unknown;
}

overload("symbolic", Term)(() => true);
overload("typeof", Term)((term: Term) => (term.isBoolean ? "boolean" : "number"));
overload(
  "binary",
  Term,
)((op, a: unknown, b: unknown) => compute(op, [a, b], operator(`a ${op} b`), /[=!]|^[<>]$/.test(op)));
overload("unary", Term)((op, a: Term) => compute(op, [a], operator(`${op}a`), op === "!"));
overload("truth", Term)((term: Term) => (term.isBoolean ? term : compute("truth", [term], Boolean, true)));
overload("list", Term)((_: Term, items) => new ToyList(compute("list", [items], (all: unknown[]) => all)));
overload(
  "throw",
  Term,
)((_: Term, error) => {
  const text = Text.messageOf(error);
  compute("throw", [text?.values ?? []], (values: unknown[]) => {
    if (text) (error as Error).message = String.raw({ raw: text.strings }, ...values);
    throw error;
  });
});

overload(
  "if",
  Term,
)((condition: Term) => {
  check(condition);
  const regions: Step[][] = [[], []];
  open.push(regions[0]);
  return {
    otherwise: () => void (open[open.length - 1] = regions[1]),
    abandon: () => void open.pop(),
    join(joins) {
      open.pop();
      const sides = [joins.map((join) => join.consequent), joins.map((join) => join.alternate)];
      sides.forEach((side, at) => check(side, [...open, regions[at]]));
      const results = joins.map(({ name, consequent, alternate }) => standIn(name, [consequent, alternate]));
      const run = (values: Values) => {
        const taken = values.get(condition) ? 0 : 1;
        runAll(regions[taken], values);
        bind(results, valueOf(sides[taken], values) as unknown[], values);
      };
      record({ kind: `if/${joins.length}`, regions, run });
      return results;
    },
  };
});

overload(
  "loop",
  Term,
)((_: Term, { go, carried }) => {
  const initial = carried.map((one) => one.initial);
  check([go, initial]);
  const seen = carried.map(({ initial, sample }) => [initial, sample]);
  const standIns = () => carried.map(({ name }, at) => standIn(name, seen[at]));
  const kinds = (leaves: unknown[]) =>
    leaves.map((leaf) => `${leaf?.constructor.name} ${isBoolean(leaf)}`).join();
  let params: unknown[];
  let iteration: Term;
  return {
    begin() {
      open.push([]);
      return { iteration: (iteration = new Term()), values: (params = standIns()) };
    },
    abandon: () => void open.pop(),
    end({ go: again, next, trips }) {
      check([again, next]);
      const body = open.pop() as Step[];
      next.forEach((leaf, at) => seen[at].push(leaf));
      const results = standIns();
      if (kinds(results) !== kinds(params)) return undefined;
      const run = (values: Values) => {
        let state = valueOf(initial, values) as unknown[];
        for (let count = 0, goes = valueOf(go, values); trips === undefined ? goes : count < trips; count++) {
          if (count > 1e6) throw new Error("The toy's loop does not end.");
          bind([iteration, ...params], [count, ...state], values);
          runAll(body, values);
          [goes, state] = valueOf([again, next], values) as [unknown, unknown[]];
        }
        bind(results, state, values);
      };
      record({ kind: `${trips ? "counted " : ""}loop/${carried.length}`, regions: [body], run });
      return results;
    },
  };
});

/** An effect: it calls `write` at each run, with the values that its arguments have then. */
export function effect(args: unknown[], write: (...args: unknown[]) => void): void {
  if (open.length === 0) return write(...args);
  const finish = finisher(args);
  record({ kind: "effect", run: (values) => write(...(finish(values) as unknown[])) });
}

/** Gives a function that makes a tree of plain values out of one with terms in it. */
function finisher(given: unknown): (values: Values) => unknown {
  if (given instanceof OneSided) {
    const value = finisher(given.value);
    return (values) => (valueOf(given.isPresent, values) ? value(values) : given.otherwise);
  }
  if (given instanceof Text)
    return (values) => String.raw({ raw: given.strings }, ...(valueOf(given.values, values) as []));
  const settled = listOf(given) ?? settle(given);
  if (settled instanceof Term || settled instanceof ToyList) {
    check(settled);
    return (values) => valueOf(settled, values);
  }
  if (
    typeof settled !== "object" ||
    settled === null ||
    (journal.isOutside(settled) && !Array.isArray(settled))
  )
    return () => settled;
  const fields = Object.entries(settled).map(([key, field]) => [key, finisher(field)] as const);
  return (values) =>
    Object.assign(
      Array.isArray(settled) ? [] : {},
      Object.fromEntries(fields.map(([key, field]) => [key, field(values)])),
    );
}

/** The kinds of a trace's control steps, nested, such as `loop/2(if/1()())`. */
function outline(steps: Step[]): string {
  const parts = steps.flatMap(({ kind, regions }) =>
    regions ? [kind + regions.map((one) => `(${outline(one)})`).join("")] : [],
  );
  return parts.join(" ");
}

/** A small `jit`: every argument is a term, and it traces again when something that it read has changed. */
export function compile(fn: (...args: never[]) => unknown) {
  let traced: ReturnType<typeof trace> | undefined;
  const compiled = (...args: unknown[]) => {
    if (!traced?.guards.every(([slot, value]) => Object.is(slot.get(), value))) {
      traced = trace(fn, args.length);
      compiled.traces++;
      compiled.outline = outline(traced.steps);
    }
    const values: Values = new Map();
    bind(traced.params, args, values);
    runAll(traced.steps, values);
    const writes = traced.writes.map(([slot, finish]) => [slot, finish(values)] as const);
    const result = traced.result(values);
    for (const [slot, value] of writes) slot.set(value);
    return result;
  };
  compiled.traces = 0;
  compiled.outline = "";
  return compiled;
}

function trace(fn: (...args: never[]) => unknown, count: number) {
  const steps: Step[] = [];
  const guards: [Slot, unknown][] = [];
  open = [steps];
  size = leaks.length = 0;
  const params = Array.from({ length: count }, () => new Term());
  const tracer = {
    subject: params[0],
    read: (slot: Slot, value: unknown) => (value instanceof Term || guards.push([slot, value]), value),
    checkpoint() {
      const [region, before] = [open[open.length - 1], size];
      const { length } = region;
      return { emitted: () => size - before, rewind: () => void ((region.length = length), (size = before)) };
    },
  };
  try {
    const { result } = journal.trace(tracer, () => ({
      result: finisher(fn(...(params as never[]))),
      writes: journal.writes().map(({ slot, value }) => [slot, finisher(value)] as const),
    }));
    if (leaks.length > 0) throw leaks[0];
    return { ...result, steps, guards, params };
  } catch (error) {
    if (error instanceof Leak || (error as Error).name === "StagingError") throw error;
    const result = () => {
      throw error;
    };
    return { result, writes: [], steps, guards, params };
  } finally {
    open = [];
  }
}
