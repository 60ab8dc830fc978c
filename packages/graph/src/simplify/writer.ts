// Writes the simplified graph. A pure node goes through the rules, is shared with an equal one if that is in
// sight, and lands outside every loop that it does not depend on.
import {
  ARRAY_CLASS,
  type DType,
  type Node,
  type Operation,
  type OpName,
  type PureOperation,
  type Region,
  type Shape,
  sizeOf,
  type TensorType,
  type TypedArray,
  type Value,
} from "@weft/core";
import type { Origin } from "../ir/builder.ts";
import { inferType, inferTypes, typesOf } from "../ir/infer.ts";
import { Facts, isElementwise, isStatic, type PureNode, SMALL } from "./facts.ts";
import type { Source } from "./source.ts";

/** Gives a cheaper value of the same type in place of a node's result, or nothing. Its inputs are simplified. */
export type Rule = (node: PureNode, writer: Writer) => Value | undefined;

/** The same for a node of the source graph, where it is known what else uses each value. */
export type TreeRule = (node: PureNode, source: Source, writer: Writer) => Value | undefined;

export interface RuleSet {
  readonly trees: readonly TreeRule[];
  /** For nodes with no run-time dimension, whose operands can be neither too short nor too long. */
  readonly static: readonly Rule[];
  readonly dynamic: readonly Rule[];
}

interface Scope {
  readonly isLoop: boolean;
  readonly nodes: Node[];
  /** The keys that this scope added to the shared nodes. */
  readonly keys: string[];
}

export const COMMUTATIVE = new Set<OpName>(["add", "mul", "min", "max", "and", "or", "xor", "eq"]);

const CHECKED = new Set<OpName>(["add", "sub", "mul", "div", "rem", "pow", "reduce", "cumulate"]);

const NOT_ATTRIBUTES = new Set(["op", "inputs", "outputs", "site", "scope"]);

/** Rules call rules. Past this depth they stop, so that a long chain cannot exhaust the stack. */
const DEEPEST_RULE = 24;

/** A larger result that is made from smaller inputs is cheaper to fuse into its users than to keep in memory. */
const LARGEST_HOISTED_EXPANSION = 1024;

export class Writer extends Facts {
  /** What new nodes are stamped with. */
  origin: Origin = {};
  /** Whether anything was done but to copy nodes. */
  changed = false;
  readonly #rules: RuleSet;
  readonly #checksNumbers: boolean;
  readonly #scopes: Scope[] = [];
  readonly #places = new Map<Value, { readonly id: number; readonly depth: number }>();
  readonly #shared = new Map<string, Value>();
  readonly #largeConstants = new Map<TypedArray, number>();
  #ruleDepth = 0;

  constructor(rules: RuleSet, checksNumbers: boolean) {
    super();
    this.#rules = rules;
    this.#checksNumbers = checksNumbers;
  }

  /** Whether a node is arithmetic that the backend checks, and so must run only where the program runs it. */
  mayOverflow(node: Node): boolean {
    return this.#checksNumbers && CHECKED.has(node.op) && node.outputs[0].type.dtype === "float64";
  }

  region(
    kind: "graph" | "branch" | "loop",
    paramTypes: readonly TensorType[],
    body: (params: readonly Value[]) => readonly Value[],
  ): Region {
    const scope: Scope = { isLoop: kind === "loop", nodes: [], keys: [] };
    const { origin } = this;
    this.#scopes.push(scope);
    const params = paramTypes.map((type) => this.#place({ type }));
    const results = body(params);
    for (const key of scope.keys) this.#shared.delete(key);
    this.#scopes.pop();
    this.origin = origin;
    return { params, nodes: scope.nodes, results };
  }

  /** Whether a value of a region that was just finished comes from outside it. */
  isOutside(value: Value): boolean {
    return this.#depthOf(value) < this.#scopes.length;
  }

  /** Adds a branch, a loop or an effect as it is. */
  append(operation: Operation, inputs: readonly Value[]): Value[] {
    const outputs = inferTypes(operation, typesOf(inputs)).map((type) => this.#place({ type }));
    const { site, scope } = this.origin;
    this.#scopes[this.#scopes.length - 1].nodes.push({ ...operation, inputs, outputs, site, scope });
    return outputs;
  }

  emit(operation: PureOperation, inputs: readonly Value[]): Value {
    const { site, scope } = this.origin;
    const outputs = [{ type: inferType(operation, typesOf(inputs)) }];
    const node: PureNode = { ...operation, inputs, outputs, site, scope };
    return this.#applyRules(node) ?? this.#share(node);
  }

  scalar(value: number, dtype: DType): Value {
    return this.emit(
      { op: "constant", value: { dtype, shape: [], data: new ARRAY_CLASS[dtype]([value]) } },
      [],
    );
  }

  filled(value: number, { dtype, shape }: TensorType): Value {
    return this.broadcast(this.scalar(value, dtype), shape);
  }

  broadcast(value: Value, shape: Shape): Value {
    return this.emit({ op: "broadcast", shape }, [value]);
  }

  reshape(value: Value, shape: Shape): Value {
    return this.emit({ op: "reshape", shape }, [value]);
  }

  #applyRules(node: PureNode): Value | undefined {
    if (this.#ruleDepth === DEEPEST_RULE) return undefined;
    let result: Value | undefined;
    this.#ruleDepth++;
    for (const rule of isStatic(node) ? this.#rules.static : this.#rules.dynamic) {
      result = rule(node, this);
      if (result) break;
    }
    this.#ruleDepth--;
    // A rule's own attempts may be no-ops, such as a broadcast to the same shape.
    if (result && this.#ruleDepth === 0) this.changed = true;
    return result;
  }

  #share(node: PureNode): Value {
    const key = this.#keyOf(node);
    const known = this.#shared.get(key);
    if (known) return known;
    const depth = this.#homeOf(node);
    const value = this.#place(node.outputs[0], depth);
    this.#scopes[depth].nodes.push(node);
    this.#scopes[depth].keys.push(key);
    this.#shared.set(key, value);
    this.learn(node);
    return value;
  }

  /** The outermost scope that a node can run in. It leaves no branch, and what can fault stays where it is. */
  #homeOf(node: PureNode): number {
    if (node.op === "constant") return 0;
    let depth = this.#scopes.length - 1;
    if (!this.#scopes[depth].isLoop || this.mayFault(node) || expands(node)) return depth;
    if (this.mayOverflow(node)) return depth;
    const needed = node.inputs.reduce((deepest, input) => Math.max(deepest, this.#depthOf(input)), 0);
    while (depth > needed && this.#scopes[depth].isLoop) depth--;
    return depth;
  }

  #keyOf(node: PureNode): string {
    if (node.op === "constant") {
      const { dtype, shape, data } = node.value;
      if (data.length <= SMALL) {
        return `${dtype}[${shape.join()}] ${new Uint8Array(data.buffer, data.byteOffset, data.byteLength).join()}`;
      }
      if (!this.#largeConstants.has(data)) this.#largeConstants.set(data, this.#largeConstants.size);
      return `${dtype}[${shape.join()}] #${this.#largeConstants.get(data)}`;
    }
    const ids = node.inputs.map((input) => this.#places.get(input)?.id);
    if (COMMUTATIVE.has(node.op)) return `${node.op} ${ids.sort().join()}`;
    const attributes = Object.entries(node).filter(([name]) => !NOT_ATTRIBUTES.has(name));
    return `${node.op} ${ids.join()} ${attributes.length > 0 ? JSON.stringify(attributes) : ""}`;
  }

  #place(value: Value, depth = this.#scopes.length - 1): Value {
    this.#places.set(value, { id: this.#places.size, depth });
    return value;
  }

  #depthOf(value: Value): number {
    return this.#places.get(value)?.depth ?? 0;
  }
}

function expands(node: Node): boolean {
  if (!isElementwise(node) && node.op !== "broadcast" && node.op !== "iota") return false;
  const size = sizeOf(node.outputs[0].type.shape);
  return size > LARGEST_HOISTED_EXPANSION && node.inputs.every(({ type }) => sizeOf(type.shape) < size);
}
