// Symbols as JSON: a list of nodes, each of which names its inputs by their earlier positions.
import {
  type Container,
  container as shared,
  describe,
  FormatError,
  isRecord,
  listNames,
  messageOf,
  type Operator,
  Operators,
  refuseNewer,
  WeftError,
} from "@weft/core/internal";
import { createNode, describeNode, type Entry, type Node, sortNodes, type Strings } from "./graph/node.ts";
import { reserveName } from "./graph/scopes.ts";
import { parameterIndex, type Survey } from "./graph/survey.ts";
import { regionSizes } from "./javascript/operators.ts";
import { applyOptions } from "./operators/application.ts";

export const FORMAT = "weft-symbol";
const VERSION = 1;

/** The most characters of JSON, the most outputs of all nodes together, and how deep regions and loops nest. */
export const LIMITS = { text: 2 ** 28, outputs: 2 ** 22, depth: 320, loops: 8 } as const;

export interface NodeJSON {
  /** A variable has none. */
  op?: string;
  name: string;
  options?: Strings;
  attrs?: Strings;
  /** Each is a node's position and one of its outputs. */
  inputs?: [number, number][];
  regions?: GraphJSON[];
}

export interface GraphJSON {
  nodes: NodeJSON[];
  heads: [number, number][];
}

/** A symbol as plain data, which `toJSON` gives and `fromJSON` reads. */
export interface SymbolJSON extends GraphJSON {
  format: typeof FORMAT;
  version: number;
}

function writeNodes(heads: readonly Entry[], nodes: readonly Node[]): GraphJSON {
  const positions = new Map(nodes.map((node, at) => [node, at]));
  const refer = ({ node, index }: Entry): [number, number] => [positions.get(node) as number, index];
  const write = ({ name, applied, attrs, inputs, regions }: Node): NodeJSON => {
    const json: NodeJSON = applied ? { op: applied.operator.name, name } : { name };
    if (applied && Object.keys(applied.text).length > 0) json.options = { ...applied.text };
    if (Object.keys(attrs).length > 0) json.attrs = { ...attrs };
    if (inputs.length > 0) json.inputs = inputs.map(refer);
    if (regions.length > 0) json.regions = regions.map((region) => writeNodes(region, sortNodes(region)));
    return json;
  };
  return { nodes: nodes.map(write), heads: heads.map(refer) };
}

export function writeGraph({ heads, nodes }: Survey): SymbolJSON {
  return { format: FORMAT, version: VERSION, ...writeNodes(heads, nodes) };
}

/** How a kind of file spells a node. What it gives is checked afterwards. */
export interface Dialect {
  /** What to call the file in a message. */
  readonly source: string;
  readonly container?: Container;
  /** Gives the fields of `NodeJSON`. */
  translate?(node: Record<string, unknown>): Record<string, unknown>;
  /** Whether a node may leave out its auxiliary states. */
  readonly impliesStates?: boolean;
}

const DAMAGED = "The file is damaged, or is not a symbol. Get a fresh copy.";

export function damaged(source: string, problem: string, fix = DAMAGED): FormatError {
  return new FormatError(`Cannot read ${source}: ${problem}`, { fix });
}

export function parseDocument(given: unknown, source: string): Record<string, unknown> {
  let document = given;
  if (typeof given === "string") {
    if (given.length > LIMITS.text) throw damaged(source, `it has more than ${LIMITS.text} characters.`);
    try {
      document = JSON.parse(given.replace(/^\uFEFF/, ""));
    } catch (error) {
      throw damaged(source, `it is cut short, or is not JSON (${messageOf(error).replace(/\p{C}/gu, "?")}).`);
    }
  }
  if (isRecord(document)) return document;
  throw damaged(source, `it holds ${describe(document)}, where an object is needed.`);
}

export function checkVersion({ format, version }: Record<string, unknown>, source: string): void {
  if (format !== FORMAT) {
    throw damaged(
      source,
      `its format is not "${FORMAT}".`,
      "For MXNet's files, use loadSymbol of @weft/mxnet.",
    );
  }
  refuseNewer(`Cannot read ${source}: it`, version, VERSION);
  if (version !== VERSION) throw damaged(source, `its version is ${describe(version)}, and not ${VERSION}.`);
}

export function readGraph(document: Record<string, unknown>, dialect: Dialect): Entry[] {
  const reader = new Reader(dialect);
  reader.requireOperators(document);
  return reader.graph(document, undefined);
}

class Reader {
  readonly #dialect: Dialect;
  readonly #operators: Operators;
  #outputs = 0;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
    this.#operators = (dialect.container ?? shared).resolve(Operators);
  }

  #fail(problem: string, fix?: string): FormatError {
    return damaged(this.#dialect.source, problem, fix);
  }

  #nodesOf(graph: unknown): Record<string, unknown>[] {
    const nodes = isRecord(graph) ? graph.nodes : undefined;
    if (!Array.isArray(nodes)) throw this.#fail("it has no list of nodes.");
    const odd = nodes.findIndex((node) => !isRecord(node));
    if (odd >= 0) throw this.#fail(`node ${odd} is ${describe(nodes[odd])}, where an object is needed.`);
    return nodes as Record<string, unknown>[];
  }

  /** Names every unknown operator at once, so that a user learns the whole cost of a model from one try. */
  requireOperators(document: unknown): void {
    const unknown = new Set<string>();
    const visit = (graph: unknown, depth: number, loops: number): void => {
      // Inference passes over a loop several times, so its cost is exponential in their depth.
      if (loops > LIMITS.loops) throw this.#fail(`its loops nest more than ${LIMITS.loops} deep.`);
      if (depth > LIMITS.depth)
        throw this.#fail(`its branches and loops nest more than ${LIMITS.depth} deep.`);
      for (const { op, regions } of this.#nodesOf(graph)) {
        if (typeof op === "string" && op !== "null" && !this.#operators.find(op)) unknown.add(describe(op));
        if (Array.isArray(regions))
          for (const region of regions) visit(region, depth + 1, loops + Number(op === "js.loop"));
      }
    };
    visit(document, 0, 0);
    if (unknown.size === 0) return;
    const names = unknown.size <= 1000 ? [...unknown].sort().join(", ") : listNames(unknown);
    throw this.#fail(
      `it uses ${unknown.size === 1 ? "an operator that is" : `${unknown.size} operators that are`} not registered: ${names}.`,
      'Import "@weft/mxnet" for the standard operators, and add any other with registerOperator.',
    );
  }

  /** A region has as many `parameters` as its node has inputs. */
  graph(graph: unknown, parameters: number | undefined): Entry[] {
    const listed = this.#nodesOf(graph);
    const nodes: Node[] = [];
    const entry = (given: unknown, user: string): Entry => {
      const [at, index] = (Array.isArray(given) ? given : []) as number[];
      if (!Number.isInteger(at) || !Number.isInteger(index) || at < 0 || at >= listed.length)
        throw this.#fail(`${user} refers to a node that does not exist.`);
      if (at >= nodes.length)
        throw this.#fail(`${user} refers to node ${at}, which does not come before it, as in a cycle.`);
      const node = nodes[at];
      if (index < 0 || index >= (node.applied?.outputs.length ?? 1))
        throw this.#fail(
          `${user} refers to output ${index} of ${describeNode(node)}, which has no such output.`,
        );
      return { node, index };
    };
    for (const raw of listed) {
      const user = `node ${nodes.length}${typeof raw.name === "string" ? ` (${describe(raw.name)})` : ""}`;
      const fields = this.#dialect.translate?.(raw) ?? raw;
      const { inputs = [] } = fields;
      if (!Array.isArray(inputs)) throw this.#fail(`the inputs of ${user} are not a list.`);
      const node = this.#node(
        fields,
        inputs.map((input) => entry(input, user)),
        user,
      );
      const isLoose = (parameterIndex(node) ?? -1) >= (parameters ?? 0);
      if (isLoose || (parameters !== undefined && !node.applied))
        throw this.#fail(`${user} stands for a value that its region does not have.`);
      nodes.push(node);
    }
    const { heads } = graph as Record<string, unknown>;
    if (!Array.isArray(heads) || heads.length === 0) throw this.#fail("it has no outputs.");
    return heads.map((head, at) => entry(head, `output ${at}`));
  }

  #strings(given: unknown, what: string): Strings {
    if (given === undefined) return {};
    if (isRecord(given) && Object.values(given).every((value) => typeof value === "string"))
      return { ...given } as Strings;
    throw this.#fail(`the ${what} are not all strings.`);
  }

  #node(fields: Record<string, unknown>, inputs: Entry[], user: string): Node {
    const { op, name, regions = [] } = fields;
    if (typeof name !== "string") throw this.#fail(`${user} has no name.`);
    const attrs = this.#strings(fields.attrs, `attributes of ${user}`);
    if (op === undefined) {
      if (inputs.length > 0) throw this.#fail(`${user} is a variable, but has inputs.`);
      return createNode({ name, attrs });
    }
    const operator = typeof op === "string" ? this.#operators.find(op) : undefined;
    if (!operator) throw this.#fail(`the operator of ${user} is ${describe(op)}.`);
    const applied = this.#apply(operator, this.#strings(fields.options, `options of ${user}`), inputs, user);
    this.#outputs += applied.outputs.length;
    if (this.#outputs > LIMITS.outputs)
      throw this.#fail(`its nodes have more than ${LIMITS.outputs} outputs.`);
    const missing = applied.inputs.slice(inputs.length);
    const isImplied =
      this.#dialect.impliesStates && missing.every((one) => operator.auxiliary?.includes(one));
    if (inputs.length !== applied.inputs.length && !(isImplied && missing.length > 0)) {
      throw this.#fail(
        `${user} has ${inputs.length} inputs, and ${operator.name} takes ${listNames(applied.inputs)}.`,
      );
    }
    for (const state of missing)
      inputs.push({ node: createNode({ name: `${name}_${state}`, attrs }), index: 0 });

    const sizes = regionSizes(applied);
    const read = Array.isArray(regions)
      ? regions.map((region) => this.graph(region, inputs.length))
      : undefined;
    if (read?.length !== sizes.length || read.some((region, at) => region.length !== sizes[at]))
      throw this.#fail(`the regions of ${user} do not fit ${operator.name}.`);
    reserveName(operator.name, name);
    return createNode({ name, applied, attrs, inputs, regions: read });
  }

  #apply(
    operator: Operator,
    text: Strings,
    inputs: readonly Entry[],
    user: string,
  ): NonNullable<Node["applied"]> {
    const { countedBy } = operator;
    try {
      const isUncounted = countedBy !== undefined && !Object.hasOwn(text, countedBy);
      return applyOptions(operator, isUncounted ? { ...text, [countedBy]: String(inputs.length) } : text);
    } catch (error) {
      if (!(error instanceof WeftError)) throw error;
      const lines = error.message.split("\n");
      throw this.#fail(`in ${user}, a ${operator.name}, ${lines[0]}`, lines.at(-1));
    }
  }
}
