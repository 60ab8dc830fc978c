// Runs a closed region on tensors: its nodes are copied into the open trace, or else run one at a time.
import {
  allocate,
  cursor,
  DYNAMIC,
  GraphError,
  isDynamic,
  isNamed,
  type Node,
  type NodeOf,
  type PureOperation,
  type Region,
  regionsOf,
  type TensorType,
  type Value,
} from "@weft/core/internal";
import { apply, emitEffect, scalar } from "./apply.ts";
import { type Block, context, sourcesOf } from "./block.ts";
import { activeBackend } from "./capabilities.ts";
import { evaluateCompiled, readsValues } from "./deferred.ts";
import { readNow } from "./device.ts";
import { applyEagerly } from "./eager.ts";
import { onHost, type Tensor, type TensorObject, unwrap, withWeakness, wrap } from "./tensor.ts";
import { snapshot } from "./variable.ts";

/** The most rows that one eager `concat` joins, since a backend may compile for each count. */
const MAX_CONCAT = 64;

/** The results are never weak. */
export function evaluate(region: Region, inputs: readonly Tensor[]): Tensor[] {
  if (inputs.length !== region.params.length) {
    throw new GraphError(`The region takes ${region.params.length} inputs, but got ${inputs.length}.`);
  }
  const tensors = inputs.map((input) => unwrap(snapshot(input)));
  if (context.block) return inline(context.block, region, tensors).map(wrap);
  if (
    isNamed("import:backend import:Backends") &&
    !activeBackend().capabilities.synchronous &&
    readsValues(region)
  ) {
    return evaluateCompiled(region, tensors).map(wrap);
  }
  const { site } = cursor;
  try {
    return interpret(region, tensors, new Map()).map((result) => wrap(withWeakness(result, undefined)));
  } finally {
    cursor.site = site;
  }
}

function lookUp<Meaning>(scope: Map<Value, Meaning>, value: Value): Meaning {
  const meaning = scope.get(value);
  if (meaning === undefined) throw new GraphError("The region uses a value that it does not define.");
  return meaning;
}

function inline(block: Block, region: Region, inputs: readonly TensorObject[]): TensorObject[] {
  const renamed = new Map<Value, Value>();
  const use = (value: Value): Value => lookUp(renamed, value);
  const define = (value: Value): Value => {
    const fresh = { type: value.type };
    renamed.set(value, fresh);
    return fresh;
  };
  const copyRegion = ({ params, nodes, results }: Region): Region => ({
    params: params.map(define),
    nodes: nodes.map(copyNode),
    results: results.map(use),
  });
  const copyNode = (node: Node): Node => {
    const regions = regionsOf(node).map(copyRegion);
    const ends = { inputs: node.inputs.map(use), outputs: node.outputs.map(define) };
    return { ...node, ...ends, ...(regions.length > 0 && { regions }) } as Node;
  };
  region.params.forEach((param, at) => {
    const input = wrap(inputs[at]);
    const mustGrow = isDynamic(param.type.shape) && !isDynamic(input.shape);
    const given = mustGrow ? apply({ op: "resize" }, [input, scalar(input.shape[0], "int32")]) : input;
    renamed.set(param, block.valueFor(unwrap(given)));
  });
  for (const node of region.nodes) block.push(copyNode(node));
  const sources = sourcesOf(inputs);
  return region.results.map((result) => block.tensor(use(result), undefined, sources));
}

type Scope = Map<Value, TensorObject>;

function interpret(region: Region, inputs: readonly TensorObject[], scope: Scope): TensorObject[] {
  region.params.forEach((param, at) => scope.set(param, inputs[at]));
  for (const node of region.nodes) {
    cursor.site = node.site;
    const operands = node.inputs.map((input) => lookUp(scope, input));
    step(node, operands, scope).forEach((result, at) => scope.set(node.outputs[at], result));
  }
  return region.results.map((result) => lookUp(scope, result));
}

function step(node: Node, inputs: TensorObject[], scope: Scope): TensorObject[] {
  switch (node.op) {
    case "if":
      return interpret(node.regions[isTrue(inputs[0]) ? 0 : 1], [], scope);
    case "loop":
      return loop(node, inputs, scope);
    case "customGradient":
      return interpret(node.regions[0], inputs, scope);
    case "stopGradient":
      return inputs;
    case "print":
    case "fail":
      emitEffect(node, inputs.map(wrap));
      return [];
    default: {
      const { inputs: _, outputs, site, scope: name, ...operation } = node;
      return [applyEagerly(operation as PureOperation, inputs)];
    }
  }
}

function isTrue(tensor: TensorObject): boolean {
  return readNow(tensor).data[0] !== 0;
}

function loop(node: NodeOf<"loop">, [start, ...initial]: TensorObject[], scope: Scope): TensorObject[] {
  const count = initial.length;
  const stacks = node.outputs.slice(count).map((): TensorObject[] => []);
  let [go, carried] = [start, initial];
  for (let trip = 0; node.trips === DYNAMIC ? isTrue(go) : trip < node.trips; trip++) {
    const results = interpret(node.regions[0], [unwrap(scalar(trip, "int32")), ...carried], scope);
    [go, carried] = [results[0], results.slice(1, 1 + count)];
    results.slice(1 + count).forEach((row, at) => {
      stacks[at].push(applyEagerly({ op: "reshape", shape: [1, ...row.shape] }, [row]));
    });
  }
  return [...carried, ...stacks.map((rows, at) => join(rows, node.outputs[count + at].type))];
}

function join(rows: readonly TensorObject[], type: TensorType): TensorObject {
  if (rows.length === 0) {
    const empty = { dtype: type.dtype, shape: type.shape.with(0, 0) };
    return onHost({ ...empty, data: allocate(empty) });
  }
  if (rows.length <= MAX_CONCAT) return applyEagerly({ op: "concat", axis: 0 }, rows);
  const groups = Array.from({ length: Math.ceil(rows.length / MAX_CONCAT) }, (_, at) =>
    join(rows.slice(at * MAX_CONCAT, (at + 1) * MAX_CONCAT), type),
  );
  return join(groups, type);
}
