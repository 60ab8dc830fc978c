// The symbol: an immutable, named, shape-free graph, as its users hold it.
import {
  allow,
  ArgumentError,
  checkOptions,
  describe,
  type DType,
  isRecord,
  List,
  listNames,
  type Shape,
  StagingError,
  type TensorType,
} from "@weft/core/internal";
import { type BindOptions, Executor, type TensorOf } from "./execution/executor.ts";
import { type Atom, composeAtom, composeGraph, type Inputs } from "./graph/compose.ts";
import { readFlag, readName } from "./graph/arguments.ts";
import { createNode, entriesOf, type Entry, type Node, outputName, type Strings } from "./graph/node.ts";
import { currentScope, readAttrs, scopedAttrs } from "./graph/scopes.ts";
import { namesWith, type Survey, survey } from "./graph/survey.ts";
import { type DTypes, type Inference, type NodeInfo, type Shapes } from "./inference/reports.ts";
import { listNodes, readDType, readShape, reportDTypes, reportShapes } from "./inference/reports.ts";
import { build, toEntry } from "./javascript/operators.ts";
import { type SymbolJSON, writeGraph } from "./json.ts";
import { formatOption } from "./operators/option-types.ts";

/** A symbol: a named graph without shapes or weights. It is typed as a number so that TypeScript accepts operators on it. */
export type Sym = number & SymbolGraph;

/** A symbol, or what TypeScript makes of an operator's result. A plain number is refused. */
export type Input = Sym | number;

export let headsOf: (symbol: SymbolGraph) => readonly Entry[];

/** What every symbol can do. Extend it and call `useSymbolClass` to add methods. */
export class SymbolGraph {
  readonly #atom: Atom | undefined;
  #entries: readonly Entry[] | undefined;
  #survey: Survey | undefined;
  /** An output of a group, or else a row. */
  readonly [index: number]: Sym;

  static {
    headsOf = (symbol) => symbol.#heads;
  }

  /** Symbols come from `variable`, `group`, `fromJSON` and operators. A subclass passes this argument on. */
  constructor(source: Atom | readonly Entry[]) {
    if (Array.isArray(source)) this.#entries = source;
    else this.#atom = source as Atom;
  }

  /** An atomic symbol that is used as it stands has variables for all its inputs. */
  get #heads(): readonly Entry[] {
    return (this.#entries ??= composeAtom(this.#atom as Atom, []));
  }

  get #graph(): Survey {
    return (this.#survey ??= survey(this.#heads));
  }

  get #soleNode(): Node | undefined {
    const [{ node }] = this.#heads;
    return this.#heads.every((head) => head.node === node) ? node : undefined;
  }

  #requireNode(caller: string): Node {
    const node = this.#soleNode;
    if (node) return node;
    throw new ArgumentError(`${caller}: this symbol is a group of several nodes.`, {
      fix: "Pick one with output(), or call listNodes() for all of them.",
    });
  }

  /** A group of several nodes has none. */
  get name(): string | undefined {
    return this.#soleNode?.name;
  }

  /** The number of outputs of a group, or else a symbol for the number of rows. */
  get length(): number {
    const heads = this.#heads;
    return isGroup(this) ? heads.length : fromEntries([build("length", heads)]);
  }

  /** A new symbol, with these for its arguments: all by position or all by keyword. An atomic one takes a `name`. */
  compose(...args: Input[] | [...Input[], Readonly<Record<string, Input | string>>]): Sym {
    const [positional, keywords] = splitArguments(args);
    const atom = this.#atom;
    if (!atom) return alike(this, composeGraph(this.#graph, readInputs("compose", positional, keywords)));
    const { name = atom.name, ...inputs } = keywords;
    // A node is named in the scope that gave it a name, or else in the one that has a prefix.
    const isNamedHere = keywords.name !== undefined || (name === undefined && currentScope().prefix !== "");
    const scope = isNamedHere ? currentScope() : atom.scope;
    const named = { ...atom, scope, name: name === undefined ? undefined : readName("compose", name) };
    return fromNode(composeAtom(named, readInputs(atom.operator.name, positional, inputs)));
  }

  /** The variables, but for the auxiliary states, in the order of their first use. */
  listArguments(): string[] {
    return namesWith(this.#graph, "argument", "label");
  }

  /** The arguments that only loss layers read, which `forward` does not need. */
  listLabels(): string[] {
    return namesWith(this.#graph, "label");
  }

  /** The variables that training updates without a gradient, such as a batch norm's statistics. */
  listAuxiliaryStates(): string[] {
    return namesWith(this.#graph, "auxiliary");
  }

  /** The names of the outputs, in order. */
  listOutputs(): string[] {
    return this.#heads.map(outputName);
  }

  /** Every node after its inputs, with as much of its shapes, dtypes and cost as the given shapes settle. */
  listNodes(shapes?: Shapes): NodeInfo[] {
    return listNodes(this.#graph, shapes);
  }

  /** One output, by position, by its name, or by its node's name. */
  output(which: number | string): Sym {
    const heads = this.#heads;
    let found = typeof which === "number" ? heads.filter((_, at) => at === which) : [];
    if (typeof which === "string") found = heads.filter((head) => outputName(head) === which);
    if (found.length === 0) found = heads.filter(({ node }) => node.name === which);
    if (found.length === 1 || (found.length > 1 && !found[0].node.applied)) return fromEntries([found[0]]);
    if (found.length > 1) {
      throw new ArgumentError(`output: ${found.length} outputs are called ${describe(which)}.`, {
        fix: `Pick by position: ${listNames(found.slice(0, 40).map((head) => String(heads.indexOf(head))))}.`,
      });
    }
    throw new ArgumentError(`output: there is no output ${describe(which)}.`, {
      fix: `The outputs, from the last, are ${listNames(this.listOutputs().reverse())}.`,
    });
  }

  /** Each output as a symbol of its own. */
  outputs(): Sym[] {
    return this.#heads.map((head) => fromEntries([head]));
  }

  /** A group of the outputs of every node, to cut the graph at. */
  internals(): Sym {
    return groupOf(this.#graph.nodes.flatMap(entriesOf));
  }

  /** A group of the inputs of this symbol's nodes, or `undefined` if they have none. */
  children(): Sym | undefined {
    const inputs = [...new Set(this.#heads.map(({ node }) => node))].flatMap((node) => node.inputs);
    return inputs.length > 0 ? groupOf(inputs) : undefined;
  }

  /** An attribute of this node, or one of its options as text. */
  attr(key: string): string | undefined {
    return new Map(Object.entries(this.listAttrs())).get(key);
  }

  /** This node's attributes, and its options as text. */
  listAttrs(): Record<string, string> {
    const { attrs, applied } = this.#requireNode("listAttrs");
    return { ...attrs, ...applied?.text };
  }

  /** A new symbol, whose node has these attributes too. */
  withAttrs(attrs: Strings): Sym {
    const added = readAttrs("withAttrs", attrs);
    const operator = this.#atom?.operator ?? this.#requireNode("withAttrs").applied?.operator;
    const taken = Object.keys(added).find((key) => Object.hasOwn(operator?.options ?? {}, key));
    if (taken !== undefined) {
      throw new ArgumentError(`withAttrs: ${taken} is an option of ${operator?.name}, which cannot change.`, {
        fix: "Make a new node with the option that you want.",
      });
    }
    if (this.#atom) return fromAtom({ ...this.#atom, attrs: { ...this.#atom.attrs, ...added } });
    const old = this.#requireNode("withAttrs");
    const node = createNode({ ...old, attrs: { ...old.attrs, ...added } });
    return alike(
      this,
      this.#heads.map(({ index }) => ({ node, index })),
    );
  }

  /** All shapes, from those of some variables. With `partial`, what they do not settle is -1 or `undefined`. */
  inferShape(shapes?: Shapes, options?: { readonly partial?: false }): Inference<Shape>;
  inferShape(shapes: Shapes, options: { readonly partial: boolean }): Inference<Shape | undefined>;
  inferShape(shapes?: Shapes, options?: { readonly partial?: boolean }): Inference<Shape | undefined> {
    const { partial } = checkOptions("inferShape", options, ["partial"]);
    return reportShapes(this.#graph, shapes, readFlag("inferShape", "partial", partial, false));
  }

  /**
   * All dtypes, from those of some variables. One that nothing settles is float32, or with `partial`, `undefined`.
   * An operator that is only a tensor function needs `shapes`.
   */
  inferDType(
    dtypes?: DTypes,
    options?: { readonly partial?: false; readonly shapes?: Shapes },
  ): Inference<DType>;
  inferDType(
    dtypes: DTypes,
    options: { readonly partial: boolean; readonly shapes?: Shapes },
  ): Inference<DType | undefined>;
  inferDType(
    dtypes?: DTypes,
    options?: { partial?: boolean; shapes?: Shapes },
  ): Inference<DType | undefined> {
    const { partial, shapes } = checkOptions("inferDType", options, ["partial", "shapes"]);
    return reportDTypes(this.#graph, dtypes, shapes, readFlag("inferDType", "partial", partial, false));
  }

  /** An executor with these tensors or variables for some of the arguments. Its calls give the others. */
  bind<Given extends TensorType = never>(
    params?: Readonly<Record<string, Given>>,
    options?: BindOptions,
  ): Executor<TensorOf<Given>> {
    return new Executor(this.#graph, params as Record<string, TensorOf<Given>> | undefined, options);
  }

  /** Plain data, for `JSON.stringify` or `postMessage`. `fromJSON` reads it. */
  toJSON(): SymbolJSON {
    return writeGraph(this.#graph);
  }

  toString(): string {
    const atom = this.#entries ? undefined : this.#atom;
    return `Symbol(${atom ? `atomic ${atom.operator.name}` : listNames(this.listOutputs())})`;
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }

  [Symbol.toPrimitive](hint: string): string {
    if (hint === "string") return this.toString();
    throw new StagingError("A symbol has no value, and this code, which Weft has not converted, needs one.", {
      fix: "Run the program with `weft run` or a Weft bundler plugin, or use an operator's function instead.",
    });
  }

  /** The outputs of a group. In staged code, `for…of` also runs over the rows of a single one. */
  [Symbol.iterator](): Iterator<Sym> {
    if (isGroup(this)) return this.outputs().values();
    throw new StagingError("How many rows a symbol has is known only when it runs.", {
      fix: "Loop over it with for…of inside buildSymbol(() => ...), or call outputs() for its outputs.",
    });
  }
}

allow(SymbolGraph);

/** `symbol[key]`, where the key is a position. */
export function itemOf(symbol: SymbolGraph, position: number | SymbolGraph): Sym {
  if (isGroup(symbol)) return symbol.output(position as number);
  const at = typeof position === "number" ? toEntry(position) : entryOf("An index", position);
  return fromEntries([build("row", [...headsOf(symbol), at])]);
}

// Code that is not staged indexes through this proxy, which sees only the keys that a symbol lacks.
Object.setPrototypeOf(
  SymbolGraph.prototype,
  new Proxy(
    {},
    {
      get: (target, key, receiver: SymbolGraph): unknown =>
        typeof key === "string" && /^\d+$/.test(key)
          ? itemOf(receiver, Number(key))
          : Reflect.get(target, key, receiver),
    },
  ),
);

let SymbolClass = SymbolGraph;

/** Makes every symbol from now on an instance of a subclass. It gives the class that was in use. */
export function useSymbolClass(type: typeof SymbolGraph): typeof SymbolGraph {
  if (type !== SymbolGraph && !Object.prototype.isPrototypeOf.call(SymbolGraph, type)) {
    throw new ArgumentError("useSymbolClass: that is not a subclass of SymbolGraph.", {
      fix: "Write class Mine extends SymbolGraph {}, and pass the class itself.",
    });
  }
  const before = SymbolClass;
  SymbolClass = type;
  return before;
}

export function fromEntries(heads: readonly Entry[]): Sym {
  return new SymbolClass(heads) as Sym;
}

/** What `parts[0]` means must not change when there happens to be one part, so such groups are remembered. */
const groups = new WeakSet<SymbolGraph>();

export function isGroup(symbol: SymbolGraph): boolean {
  return headsOf(symbol).length > 1 || groups.has(symbol);
}

function groupOf(heads: readonly Entry[]): Sym {
  const symbol = fromEntries(heads);
  groups.add(symbol);
  return symbol;
}

function alike(model: SymbolGraph, heads: readonly Entry[]): Sym {
  return isGroup(model) ? groupOf(heads) : fromEntries(heads);
}

/** All the outputs of one node, which are a group if its operator numbers them. */
export function fromNode(heads: readonly Entry[]): Sym {
  return heads[0].node.applied?.outputs[0] === "output0" ? groupOf(heads) : fromEntries(heads);
}

export function fromAtom(atom: Atom): Sym {
  return new SymbolClass(atom) as Sym;
}

/** Whether a value is a symbol. */
export function isSymbol(value: unknown): value is Sym {
  return value instanceof SymbolGraph;
}

function requireSymbol(role: string, value: unknown): Sym {
  if (isSymbol(value)) return value;
  const isList = value instanceof List || Array.isArray(value);
  throw new ArgumentError(`${role} is ${isList ? "an array" : describe(value)}, and not a symbol.`, {
    fix: isList
      ? "Spread its items, or join them with stackSymbols()."
      : 'Symbols compose only with symbols. Make a variable("name") for it, and give its value to bind or forward.',
  });
}

/** The one output of a symbol. */
export function entryOf(role: string, value: unknown): Entry {
  const heads = headsOf(requireSymbol(role, value));
  if (heads.length === 1) return heads[0];
  throw new ArgumentError(`${role} has ${heads.length} outputs, where one is needed.`, {
    fix: `Pick one with output(): ${listNames(heads.map(outputName))}.`,
  });
}

/** The arguments by position, and the object of keywords that may follow them. */
export function splitArguments(args: readonly unknown[]): [unknown[], Record<string, unknown>] {
  const last = args.at(-1);
  return isRecord(last) ? [args.slice(0, -1), last] : [[...args], {}];
}

export function readInputs(
  caller: string,
  positional: readonly unknown[],
  keywords: Record<string, unknown>,
): Inputs {
  const named = Object.entries(keywords).filter(([, value]) => value !== undefined);
  if (named.length === 0) return positional.map((value, at) => entryOf(`${caller}: input ${at + 1}`, value));
  if (positional.length > 0) {
    throw new ArgumentError(`${caller}: some inputs are given by position, and ${named[0][0]} by keyword.`, {
      fix: "Give all of them the one way or the other.",
    });
  }
  return Object.fromEntries(named.map(([key, value]) => [key, entryOf(`${caller}: ${key}`, value)]));
}

/** The options of `variable`. */
export interface VariableOptions {
  /** For inference, where no other is given. -1 is a size that is not known. */
  readonly shape?: Shape;
  readonly dtype?: DType;
  readonly attrs?: Strings;
}

/** A named input of a graph. Variables of one name are one variable. */
export function variable(name: string, options?: VariableOptions): Sym {
  const { shape, dtype, attrs } = checkOptions("variable", options, ["shape", "dtype", "attrs"]);
  const all = { ...scopedAttrs("variable", attrs) };
  if (shape !== undefined) all.__shape__ = formatOption(readShape("variable", name, shape)) as string;
  if (dtype !== undefined) all.__dtype__ = readDType("variable", name, dtype);
  return fromEntries(entriesOf(createNode({ name: readName("variable", name), attrs: all })));
}

/** One symbol with all the outputs of these. */
export function group(symbols: readonly Input[]): Sym {
  if (!Array.isArray(symbols) || symbols.length === 0) {
    throw new ArgumentError("group: it needs an array of at least one symbol.", {
      fix: "Write group([a, b]).",
    });
  }
  return groupOf(symbols.flatMap((one, at) => headsOf(requireSymbol(`group: item ${at + 1}`, one))));
}

/** Gets the methods back, for the result of an operator such as `a * b`, which TypeScript takes for a number. */
export function asSymbol(value: Input | boolean): Sym {
  return requireSymbol("asSymbol: the value", value);
}

[variable, group, asSymbol, isSymbol].forEach(allow);
