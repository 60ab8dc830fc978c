// Makes graphs. Nodes go to the innermost open block; a finished block is a region.
import {
  ARRAY_CLASS,
  cursor,
  type DType,
  type Graph,
  type HostArray,
  type Node,
  type Operation,
  type Region,
  regionsOf,
  type Site,
  type TensorType,
  type Value,
} from "@weft/core/internal";
import type { SimpleOperation } from "../primitives/table.ts";
import { inferTypes, typesOf } from "./infer.ts";

/** Where in the user's program a node comes from. A node is one itself. */
export interface Origin {
  readonly site?: Site;
  readonly scope?: string;
}

/** What the values of a source graph have become. One that is not in it stands for itself. */
export type Renaming = Map<Value, Value>;

/** A region that is being built. One that is never finished leaves no trace in the graph. */
export class Block {
  readonly params: Value[] = [];
  readonly nodes: Node[] = [];

  finish(results: readonly Value[]): Region {
    return { params: this.params, nodes: this.nodes, results };
  }
}

/** Writes a graph node by node, and checks the types of each. */
export class Builder {
  /** The block of the graph itself. */
  readonly root = new Block();
  readonly #open = [this.root];
  #origin: Origin = cursor;
  #size = 0;

  /** The block that nodes go to now. */
  get current(): Block {
    return this.#open[this.#open.length - 1];
  }

  /** How many nodes were made so far, in discarded blocks too. */
  get size(): number {
    return this.#size;
  }

  /** Adds a param to a block, at any time before it is finished. */
  param(type: TensorType, block = this.root): Value {
    const value = { type: { dtype: type.dtype, shape: type.shape } };
    block.params.push(value);
    return value;
  }

  /** Adds a primitive with one result. */
  emit(operation: SimpleOperation, inputs: readonly Value[]): Value {
    return this.emitAll(operation, inputs)[0];
  }

  /** Adds any operation, stamped with the current site and scope. A node may stand for its operation. */
  emitAll(operation: Operation, inputs: readonly Value[]): readonly Value[] {
    const outputs = inferTypes(operation, typesOf(inputs)).map((type) => ({ type }));
    const { site, scope } = this.#origin;
    this.current.nodes.push({ ...operation, inputs, outputs, site, scope });
    this.#size++;
    return outputs;
  }

  constant(value: HostArray): Value {
    return this.emit({ op: "constant", value }, []);
  }

  scalar(value: number | boolean, dtype: DType): Value {
    return this.constant({ dtype, shape: [], data: new ARRAY_CLASS[dtype]([Number(value)]) });
  }

  /** A new block, not yet entered. */
  block(paramTypes: readonly TensorType[] = []): Block {
    const block = new Block();
    for (const type of paramTypes) this.param(type, block);
    return block;
  }

  /** Sends the nodes that `body` makes to a block. A block may be entered again, to add to its end. */
  within<Result>(block: Block, body: () => Result): Result {
    this.#open.push(block);
    try {
      return body();
    } finally {
      this.#open.pop();
    }
  }

  /** Builds a nested region in one go. */
  region(paramTypes: readonly TensorType[], body: (params: readonly Value[]) => readonly Value[]): Region {
    const block = this.block(paramTypes);
    return block.finish(this.within(block, () => body(block.params)));
  }

  /** Stamps the nodes that `body` makes with an origin, instead of the running line. */
  at<Result>(origin: Origin, body: () => Result): Result {
    const outer = this.#origin;
    this.#origin = origin;
    try {
      return body();
    } finally {
      this.#origin = outer;
    }
  }

  /** Copies a region's nodes here, with `args` for its params, and gives its results. */
  inline(region: Region, args: readonly Value[], renaming: Renaming = new Map()): Value[] {
    region.params.forEach((param, at) => renaming.set(param, args[at]));
    for (const node of region.nodes) this.copy(node, renaming);
    return renamed(region.results, renaming);
  }

  /** Copies a node here, with its regions and its origin, and adds its outputs to the renaming. */
  copy(node: Node, renaming: Renaming): readonly Value[] {
    const regions = regionsOf(node).map((region) =>
      this.region(typesOf(region.params), (params) => this.inline(region, params, renaming)),
    );
    const operation = regions.length > 0 ? withRegions(node, regions) : node;
    const outputs = this.at(node, () => this.emitAll(operation, renamed(node.inputs, renaming)));
    node.outputs.forEach((output, at) => renaming.set(output, outputs[at]));
    return outputs;
  }

  finish(name: string, results: readonly Value[]): Graph {
    return { name, ...this.root.finish(results) };
  }
}

export function renamed(values: readonly Value[], renaming: ReadonlyMap<Value, Value>): Value[] {
  return values.map((value) => renaming.get(value) ?? value);
}

/** The same operation or node with other regions, as many as it had. */
export function withRegions<Op extends Operation>(operation: Op, regions: readonly Region[]): Op {
  return { ...operation, regions };
}

/** Builds a whole graph from a function over its params. */
export function buildGraph(
  name: string,
  paramTypes: readonly TensorType[],
  body: (builder: Builder, params: readonly Value[]) => readonly Value[],
): Graph {
  const builder = new Builder();
  return builder.finish(
    name,
    body(
      builder,
      paramTypes.map((type) => builder.param(type)),
    ),
  );
}
