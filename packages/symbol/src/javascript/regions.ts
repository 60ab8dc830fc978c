// Records branches and loops over symbols. Making a node has no effect, so nothing is recorded while a region is
// open. At its end, the nodes that its results need and that are younger than it are cut out as its body.
import {
  describe,
  type Fork,
  type Join,
  type Leaf,
  List,
  type Loop,
  type LoopPlan,
  Unmergeable,
  UNUSED,
} from "@weft/core/internal";
import { type Entry, nextId, type Node, sortNodes, substitute } from "../graph/node.ts";
import { markNames } from "../graph/scopes.ts";
import { parameterIndex } from "../graph/survey.ts";
import { entryOf, fromEntries, isSymbol, type Sym } from "../symbol.ts";
import { addEffect, after, openEffects } from "./effects.ts";
import { build, buildAll, isA, toEntry } from "./operators.ts";

/** The contents of an array whose length depends on a symbol. */
export class SymbolList extends List {
  readonly entry: Entry;

  constructor(entry: Entry) {
    super();
    this.entry = entry;
  }

  get subject(): Sym {
    return fromEntries([this.entry]);
  }

  get length(): Sym {
    return fromEntries([build("length", [this.entry])]);
  }

  item(position: unknown): Sym {
    return fromEntries([build("row", [this.entry, lower(position)])]);
  }

  with(position: unknown, item: unknown): SymbolList {
    return this.#edit("with", position, item);
  }

  append(item: unknown): SymbolList {
    return this.#edit("append", item);
  }

  prepend(item: unknown): SymbolList {
    return this.#edit("prepend", item);
  }

  dropFirst(): SymbolList {
    return this.#edit("dropFirst");
  }

  dropLast(): SymbolList {
    return this.#edit("dropLast");
  }

  #edit(name: string, ...operands: unknown[]): SymbolList {
    return new SymbolList(build(name, [this.entry, ...operands.map(operandOf)]));
  }
}

export function operandOf(value: unknown): Entry {
  return typeof value === "number" || typeof value === "boolean"
    ? toEntry(value)
    : entryOf("An operand", value);
}

export function lower(leaf: Leaf): Entry {
  if (leaf === UNUSED) return build("unused", []);
  if (leaf instanceof SymbolList) return leaf.entry;
  return Array.isArray(leaf)
    ? build("list", leaf.map(operandOf), { num_args: String(leaf.length) })
    : operandOf(leaf);
}

function isList(leaf: Leaf): boolean {
  return Array.isArray(leaf) || leaf instanceof SymbolList;
}

function raise(entry: Entry, ...examples: Leaf[]): unknown {
  return examples.some(isList) ? new SymbolList(entry) : fromEntries([entry]);
}

/** What is left of a value that has, on some path, something that no node can stand for. */
function conflictIn(name: string, leaves: readonly Leaf[]): Unmergeable | undefined {
  const fits = (leaf: Leaf): boolean =>
    Array.isArray(leaf)
      ? leaf.every(fits)
      : isSymbol(leaf) ||
        leaf instanceof SymbolList ||
        leaf === UNUSED ||
        ["number", "boolean"].includes(typeof leaf);
  const odd = leaves.findIndex((leaf) => !fits(leaf));
  if (odd < 0) return undefined;
  if (leaves[odd] instanceof Unmergeable) return leaves[odd];
  return new Unmergeable(
    `${name} is ${describe(leaves[odd])} on a path that a symbol decides.`,
    "Give it a symbol or a number on every path.",
  );
}

function parameter(index: number): Entry {
  return build("parameter", [], { index: String(index) });
}

/** Cuts out regions, and adds to `inputs` what they use from outside. Variables are always outside. */
function close(regions: readonly (readonly Entry[])[], start: number, inputs: Entry[]): Entry[][] {
  const isInside = (node: Node): boolean => node.applied !== undefined && node.id >= start;
  const parameters = new Map<Node, Entry[]>();
  const capture = (entry: Entry): Entry | undefined => {
    if (isInside(entry.node)) return undefined;
    const known = parameters.get(entry.node) ?? [];
    parameters.set(entry.node, known);
    return (known[entry.index] ??= parameter(inputs.push(entry) - 1));
  };
  return regions.map((results) => {
    const nodes = sortNodes(results, (node) => (isInside(node) ? node.inputs : []));
    return substitute(results, nodes.filter(isInside), capture);
  });
}

export class SymbolFork implements Fork {
  readonly #condition: Entry;
  readonly #start: number;
  #closeEffects = openEffects();
  #firstEffects: Entry[] = [];

  constructor(condition: Sym) {
    this.#condition = operandOf(condition);
    this.#start = nextId();
  }

  otherwise(): void {
    this.#firstEffects = this.#closeEffects();
    this.#closeEffects = openEffects();
  }

  abandon(): void {
    this.#closeEffects();
  }

  join(joins: readonly Join[]): unknown[] {
    const effects = [this.#firstEffects, this.#closeEffects()];
    const hasEffects = effects.some(({ length }) => length > 0);
    const conflicts = joins.map(({ name, consequent, alternate }) =>
      conflictIn(name, [consequent, alternate]),
    );
    const merged = joins.filter((_, at) => !conflicts[at]);
    if (merged.length === 0 && !hasEffects) return conflicts;
    const sides = (["consequent", "alternate"] as const).map((side, at) => [
      ...(hasEffects ? [after(effects[at], toEntry(false))] : []),
      ...merged.map((join) => lower(join[side])),
    ]);
    const inputs = [this.#condition];
    const regions = close(sides, this.#start, inputs);
    const outputs = buildAll("if", inputs, { num_outputs: String(sides[0].length) }, regions);
    let next = 0;
    if (hasEffects) addEffect(outputs[next++]);
    return joins.map(
      ({ consequent, alternate }, at) => conflicts[at] ?? raise(outputs[next++], consequent, alternate),
    );
  }
}

export class SymbolLoop implements Loop {
  readonly #plan: LoopPlan;
  readonly #conflicts: (Unmergeable | undefined)[];
  #start = 0;
  #freeNames = (): void => undefined;
  #closeEffects = (): Entry[] => [];

  constructor(plan: LoopPlan) {
    this.#plan = plan;
    this.#conflicts = plan.carried.map(({ name, initial, sample }) => conflictIn(name, [initial, sample]));
  }

  begin(): { iteration: Sym; values: unknown[] } {
    this.#freeNames = markNames();
    this.#closeEffects = openEffects();
    this.#start = nextId();
    let index = 1;
    const values = this.#plan.carried.map(
      ({ initial, sample }, at) => this.#conflicts[at] ?? raise(parameter(index++), initial, sample),
    );
    return { iteration: fromEntries([parameter(0)]), values };
  }

  abandon(): void {
    this.#freeNames();
    this.#closeEffects();
  }

  end({ go, next }: Parameters<Loop["end"]>[0]): unknown[] | undefined {
    const conflicts = this.#conflicts;
    const { carried } = this.#plan;
    const before = conflicts.filter(Boolean).length;
    carried.forEach(({ name }, at) => (conflicts[at] ??= conflictIn(name, [next[at]])));
    if (conflicts.filter(Boolean).length > before) return void this.abandon();
    const kept = [...carried.keys()].filter((at) => !conflicts[at]);
    const effects = this.#closeEffects();
    if (kept.length === 0 && effects.length === 0) return conflicts;

    const [first, test] = [operandOf(this.#plan.go), operandOf(go)];
    const rows = rowsCountedBy(first, test, this.#start);
    // A loop with effects carries one more value, which stands for them outside it.
    const token = (): Entry[] => (effects.length > 0 ? [toEntry(false)] : []);
    const inputs = [rows ?? first, ...kept.map((at) => lower(carried[at].initial)), ...token()];
    const results = [after(effects, test), ...kept.map((at) => lower(next[at])), ...token()];
    const regions = close([results], this.#start, inputs);
    const text = { num_outputs: String(results.length - 1), ...(rows && { over_rows: "True" }) };
    const outputs = buildAll("loop", inputs, text, regions);
    if (effects.length > 0) addEffect(outputs[kept.length]);
    return carried.map(
      ({ initial, sample }, at) => conflicts[at] ?? raise(outputs[kept.indexOf(at)], initial, sample),
    );
  }
}

/** The symbol `x`, if the tests are `0 < x.length` and `iteration + 1 < x.length`, as in a `for…of` with no exit. */
function rowsCountedBy(first: Entry, test: Entry, start: number): Entry | undefined {
  if (!isA(first.node, "less") || !isA(test.node, "less")) return undefined;
  const [[zero, length], [position, bound]] = [first, test].map(({ node }) =>
    node.inputs.map((input) => input.node),
  );
  const isNumber = (node: Node, value: number): boolean =>
    isA(node, "number") && node.applied?.options.value === value;
  if (length !== bound || !isA(length, "length") || !isNumber(zero, 0) || !isA(position, "add"))
    return undefined;
  const [iteration, one] = position.inputs.map((input) => input.node);
  return parameterIndex(iteration) === 0 && iteration.id >= start && isNumber(one, 1)
    ? length.inputs[0]
    : undefined;
}
