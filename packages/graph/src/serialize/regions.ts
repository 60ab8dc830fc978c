// A graph as JSON. Values are numbered in the order of their definitions. Only params state their types: all others
// follow from the primitives' rules, so a file cannot lie about them.
import {
  BINARY_OPS,
  COMPARE_OPS,
  DYNAMIC,
  formatType,
  type HostArray,
  MAX_ELEMENTS,
  type Node,
  type Operation,
  type OpName,
  type Region,
  regionsOf,
  UNARY_OPS,
  type Value,
  WeftError,
} from "@weft/core";
import { inferTypes, typesOf } from "../ir/infer.ts";
import { checkShape } from "../primitives/checks.ts";
import * as read from "./fields.ts";
import { Flaw, type Reader } from "./fields.ts";
import { LIMITS } from "./saved.ts";

const size = read.integer(0);
const perAxis = read.list(read.integer(), LIMITS.rank);
const pair = read.list(size, 2, 2);
const reducer = read.oneOf(["sum", "prod", "min", "max"]);
const window = read.record({ stride: pair, dilation: pair, padding: read.list(pair, 2, 2), groups: size });
const lattice = { start: perAxis, step: perAxis, shape: read.shape };
const indexing = { axis: size, batchDims: size };
const template = read.list(read.text);

type Attributes = Readonly<Record<string, Reader<unknown>>>;

/** What is stored of each operation, beside its regions and a constant's value. An effect's handler is not. */
const ATTRIBUTES: Record<OpName, Attributes> = {
  ...(Object.fromEntries([...UNARY_OPS, ...BINARY_OPS, ...COMPARE_OPS].map((op) => [op, {}])) as Record<
    (typeof UNARY_OPS | typeof BINARY_OPS | typeof COMPARE_OPS)[number],
    Attributes
  >),
  select: {},
  cast: { dtype: read.dtype },
  bitcast: { dtype: read.dtype },
  broadcast: { shape: read.shape },
  reshape: { shape: read.shape },
  transpose: { perm: perAxis },
  slice: lattice,
  pad: lattice,
  concat: { axis: size },
  resize: {},
  length: {},
  matmul: { transposeA: read.flag, transposeB: read.flag },
  conv: { window },
  convInput: { window, size: pair },
  convFilter: { window, size: pair },
  constant: {},
  iota: { size: read.integer(DYNAMIC) },
  reduce: { reducer, axes: perAxis },
  cumulate: { reducer, axis: size, reverse: read.flag },
  argsort: { descending: read.flag },
  gather: indexing,
  scatter: { combine: read.oneOf(["set", "add"]), ...indexing },
  if: {},
  loop: { trips: read.integer(DYNAMIC) },
  print: { template },
  fail: { errorName: read.text, template },
  stopGradient: {},
  customGradient: {},
};

const REGION_COUNTS: Partial<Record<OpName, number>> = { if: 2, loop: 1, customGradient: 2 };

/** `store` keeps a constant's elements, and gives their place in the file's list of tensors. */
export function encodeRegion(graph: Region, store: (array: HostArray) => number): unknown {
  const numbers = new Map<Value, number>();
  const define = (value: Value): void => void numbers.set(value, numbers.size);
  const use = (value: Value): number | undefined => numbers.get(value);

  function region({ params, nodes, results }: Region): unknown {
    params.forEach(define);
    const types = typesOf(params).map(({ dtype, shape }) => ({ dtype, shape }));
    return { params: types, nodes: nodes.map(encodeNode), results: results.map(use) };
  }

  function encodeNode(node: Node): unknown {
    const { op, site, scope } = node;
    const attributes = Object.entries(node).filter(([name]) => Object.hasOwn(ATTRIBUTES[op], name));
    const json = {
      op,
      inputs: node.inputs.map(use),
      ...Object.fromEntries(attributes),
      tensor: node.op === "constant" ? store(node.value) : undefined,
      regions: "regions" in node ? regionsOf(node).map(region) : undefined,
      // The folder would tell a file's recipient about the machine that it was made on.
      site: site && { ...site, file: site.file.split(/[\\/]/).at(-1) },
      scope,
    };
    node.outputs.forEach(define);
    return json;
  }

  return region(graph);
}

const opName = read.oneOf(Object.keys(ATTRIBUTES) as OpName[]);
const site = read.optional(
  read.record({ file: read.text, line: size, column: size, callee: read.optional(read.text) }),
);
const regionFields = read.record({
  params: read.list(read.tensorType),
  nodes: read.unread,
  results: read.unread,
});

/** Checks every node's fields and types. Whether each value is in sight where it is used is left to `verify`. */
export function decodeRegion(graph: unknown, where: string, tensor: Reader<HostArray>): Region {
  const values: Value[] = [];
  const uses = read.list((json, place) => values[read.integer(0, values.length - 1)(json, place)]);
  let depth = 0;

  function define(type: Value["type"], place: string): Value {
    const count = type.shape.reduce((product, length) => product * Math.max(length, 1), 1);
    if (count > MAX_ELEMENTS || type.shape.length > LIMITS.rank) {
      throw new Flaw(
        `${place} is ${formatType(type)}, past the limits of ${MAX_ELEMENTS} elements and ${LIMITS.rank} axes`,
      );
    }
    values.push({ type });
    return values[values.length - 1];
  }

  const region: Reader<Region> = (json, place) => {
    if (++depth > LIMITS.depth) throw new Flaw(`its regions are nested more than ${LIMITS.depth} deep`);
    const fields = regionFields(json, place);
    const params = fields.params.map((type, at) => {
      const own = `${place}.params[${at}]`;
      obeying(own, () => checkShape("param", type.shape));
      return define(type, own);
    });
    const nodes = read.list(decodeNode)(fields.nodes, `${place}.nodes`);
    depth--;
    return { params, nodes, results: uses(fields.results, `${place}.results`) };
  };

  const decodeNode: Reader<Node> = (json, place) => {
    const op = opName(read.object(json, place).op, `${place}.op`);
    const count = REGION_COUNTS[op];
    const {
      inputs,
      tensor: value,
      ...fields
    } = read.record<{ inputs: Value[]; tensor?: HostArray }>({
      inputs: uses,
      ...{ op: opName, site, scope: read.optional(read.text), ...ATTRIBUTES[op] },
      ...(op === "constant" && { tensor }),
      ...(count && { regions: read.list(region, count, count) }),
    })(json, place);
    const operation = { ...fields, ...(value && { value }) } as Operation;
    const types = obeying(place, () => inferTypes(operation, typesOf(inputs)));
    return { ...operation, inputs, outputs: types.map((type) => define(type, `the result of ${place}`)) };
  };

  return region(graph, where);
}

/** Reports a broken rule of the graph as a flaw of the file. */
export function obeying<Result>(place: string, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof WeftError)) throw error;
    throw new Flaw(`${place} is not valid: ${error.message.split("\n")[0].replace(/\.$/, "")}`);
  }
}
