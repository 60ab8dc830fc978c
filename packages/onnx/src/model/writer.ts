// Builds an ONNX graph node by node. Equal nodes and small constants are shared, and what no output needs is dropped,
// so a rule may ask for anything that it might want.
import { ARRAY_CLASS, formatSite, type Node, type Shape, sizeOf, WeftError } from "@weft/core";
import {
  type Attribute,
  type Element,
  ELEMENT_CODES,
  type Elements,
  type GraphProto,
  isGraph,
  type NodeProto,
} from "./proto.ts";

/** A function does something that an ONNX model cannot. */
export class ExportError extends WeftError {
  override name = "ExportError";
}

/** A value in the ONNX graph. */
export interface Term {
  readonly name: string;
  readonly dtype: Element;
  readonly constant?: Elements;
  /** Set if it is `Transpose(source, perm)`, so that the next transposition can cancel this one. */
  readonly transposes?: { readonly source: Term; readonly perm: readonly number[] };
}

/** A number takes the dtype of the terms beside it, and a list is an int64 vector. */
export type Argument = Term | number | readonly number[];

export type Attributes = NodeProto["attributes"];

export interface Typed {
  readonly term: Term;
  readonly shape: Shape;
}

/** An optional input that is left out. */
export const ABSENT: Term = { name: "", dtype: "int64" };

const GIVES_BOOL = new Set(["Equal", "Less", "LessOrEqual", "Greater", "IsNaN"]);

/** Protobuf readers stop at 100 nested messages, and each region takes three. */
const DEEPEST_REGION = 30;

const MOST_SHARED_ELEMENTS = 16;

interface Scope {
  readonly nodes: NodeProto[];
  readonly known: Map<string, Term>;
}

export class GraphWriter {
  /** The primitive that is being written. Its nodes are named after it. */
  origin: Pick<Node, "op" | "site" | "scope"> | undefined;
  readonly #scopes: Scope[] = [{ nodes: [], known: new Map() }];
  readonly #constants: { name: string; dtype: Element; elements: Elements }[] = [];
  readonly #reserved: ReadonlySet<string>;
  #count = 0;

  /** The reserved names are those of the model's inputs and outputs. */
  constructor(reserved: Iterable<string>) {
    this.#reserved = new Set(reserved);
  }

  fresh(dtype: Element, stem = "v"): Term {
    let name;
    do name = `${stem}_${this.#count++}`;
    while (this.#reserved.has(name));
    return { name, dtype };
  }

  /** The data of a large one is read only if the model uses it. */
  constant(dtype: Element, elements: Elements): Term {
    const make = (): Term => {
      const { name } = this.fresh(dtype, "constant");
      this.#constants.push({ name, dtype, elements });
      return { name, dtype, constant: elements };
    };
    if (sizeOf(elements.shape) > MOST_SHARED_ELEMENTS) return make();
    const { shape, data } = elements;
    const key = [dtype, shape, new Uint8Array(data.buffer, data.byteOffset, data.byteLength)].join("/");
    return this.#remember(this.#scopes[0], key, make);
  }

  vector(dtype: Element, values: readonly number[], shape: Shape = [values.length]): Term {
    const data = dtype === "int64" ? BigInt64Array.from(values, BigInt) : new ARRAY_CLASS[dtype](values);
    return this.constant(dtype, { shape, data });
  }

  scalar(dtype: Element, value: number): Term {
    return this.vector(dtype, [value], []);
  }

  /** A node with one output, which by default has the dtype of the first term. */
  op(op: string, args: readonly Argument[], attributes: Attributes = {}, dtype?: Element): Term {
    const like = args.find((arg): arg is Term => typeof arg === "object" && "name" in arg)?.dtype ?? "int64";
    const inputs = args.map((arg) => {
      if (typeof arg === "number") return this.scalar(like, arg);
      return "name" in arg ? arg : this.vector("int64", arg);
    });
    const key = JSON.stringify([op, inputs.map(({ name }) => name), attributes]);
    return this.#remember(this.#scope, key, () => {
      const output = this.fresh(dtype ?? (GIVES_BOOL.has(op) ? "bool" : like));
      this.add(op, inputs, [output], attributes);
      return output;
    });
  }

  /** Any node. Runtimes quote its label if it fails. */
  add(
    op: string,
    inputs: readonly Term[],
    outputs: readonly Term[],
    attributes: Attributes,
    label?: string,
  ): void {
    const { scope, site } = this.origin ?? {};
    // A model gets the file's name but not its folder, which is the author's own business.
    const note = site && formatSite({ ...site, file: site.file.replace(/^.*[\\/]/s, "") });
    const stem =
      label === undefined
        ? [scope, op].filter(Boolean).join("/")
        : [label, note].filter(Boolean).join(" at ");
    this.#scope.nodes.push({
      op,
      name: `${stem.replace(/\p{Cc}|\p{Cs}/gu, " ")} #${this.#count++}`,
      inputs: inputs.map(({ name }) => name),
      outputs: outputs.map(({ name }) => name),
      attributes,
      note: note?.replace(/\p{Cc}|\p{Cs}/gu, " "),
    });
  }

  /** ONNX's own cast, which means what Weft's does only between integers and towards floats. */
  cast(x: Term, dtype: Element): Term {
    return x.dtype === dtype ? x : this.op("Cast", [x], { to: ELEMENT_CODES[dtype] }, dtype);
  }

  /** Two numbers need a dtype. */
  where(test: Term, a: Term | number, b: Term | number, dtype?: Element): Term {
    const like = dtype ?? [a, b].find((side) => typeof side === "object")?.dtype ?? "int64";
    const sides = [a, b].map((side) => (typeof side === "number" ? this.scalar(like, side) : side));
    return this.op("Where", [test, ...sides], {}, like);
  }

  /** The body of an `If` or a `Loop`. It may use any term made before it. */
  region(inputs: readonly Typed[], body: () => readonly Typed[]): GraphProto {
    if (this.#scopes.length > DEEPEST_REGION) {
      throw new ExportError(
        `ONNX cannot hold branches and loops that are nested over ${DEEPEST_REGION} deep.`,
        {
          site: this.origin?.site,
          fix: "Shorten the chain of `else if`, for instance with a table or with where().",
        },
      );
    }
    const { origin } = this;
    this.#scopes.push({ nodes: [], known: new Map() });
    const results = body();
    this.origin = origin;
    const graph = this.#close(this.fresh("bool", "region").name, inputs, results);
    this.#scopes.pop();
    return graph;
  }

  /** A `Loop` of a fixed number of trips, over values whose shapes may change. `step` gets the trip as an int64. */
  repeat(trips: Term, initial: readonly Term[], step: (state: Term[], trip: Term) => Term[]): Term[] {
    const [trip, go] = [this.fresh("int64"), this.fresh("bool")];
    const state = initial.map(({ dtype }) => this.fresh(dtype));
    // The state is flat, since ONNX wants to know each port's rank.
    const flat = (term: Term): Typed => ({ term, shape: [-1] });
    const body = this.region([{ term: trip, shape: [] }, { term: go, shape: [] }, ...state.map(flat)], () => [
      { term: go, shape: [] },
      ...step(state, trip).map(flat),
    ]);
    const finals = initial.map(({ dtype }) => this.fresh(dtype));
    this.add("Loop", [trips, ABSENT, ...initial], finals, { body });
    return finals;
  }

  /** The whole graph, with these names for its results. */
  finish(
    name: string,
    inputs: readonly Typed[],
    results: readonly Typed[],
    names: readonly string[],
  ): GraphProto {
    this.origin = undefined;
    const used = new Set<string>();
    const graph = pruned(this.#close(name, inputs, results, names), used);
    const initializers = this.#constants
      .filter((constant) => used.has(constant.name))
      .map(({ elements: { shape, data }, ...port }) => ({ ...port, shape, data }));
    return { ...graph, initializers };
  }

  get #scope(): Scope {
    return this.#scopes[this.#scopes.length - 1];
  }

  #remember(home: Scope, key: string, make: () => Term): Term {
    for (const { known } of this.#scopes) {
      const found = known.get(key);
      if (found) return found;
    }
    const made = make();
    home.known.set(key, made);
    return made;
  }

  /** Each output must come from a node of its own graph, and have a name of its own. */
  #close(
    name: string,
    inputs: readonly Typed[],
    results: readonly Typed[],
    names?: readonly string[],
  ): GraphProto {
    const outputs = results.map(({ term, shape }, at) => {
      const port = { name: names?.[at] ?? this.fresh(term.dtype).name, dtype: term.dtype, shape };
      this.add("Identity", [term], [port], {});
      return port;
    });
    const ports = inputs.map(({ term, shape }) => ({ name: term.name, dtype: term.dtype, shape }));
    return { name, inputs: ports, outputs, nodes: this.#scope.nodes };
  }
}

/** Keeps the nodes that the outputs need, and adds every name that those use to `used`. */
function pruned(graph: GraphProto, used: Set<string>): GraphProto {
  for (const { name } of graph.outputs) used.add(name);
  const nodes: NodeProto[] = [];
  for (const node of graph.nodes.toReversed()) {
    if (!node.outputs.some((name) => used.has(name))) continue;
    for (const name of node.inputs) used.add(name);
    const attributes = Object.entries(node.attributes).map(([key, value]): [string, Attribute] => [
      key,
      isGraph(value) ? pruned(value, used) : value,
    ]);
    nodes.push({ ...node, attributes: Object.fromEntries(attributes) });
  }
  return { ...graph, nodes: nodes.reverse() };
}
