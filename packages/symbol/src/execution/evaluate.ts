// Computes a graph's nodes in order. Under a trace, that records it. Branches and loops go through the same
// overloads as converted tensor code does, and so mean the same.
import {
  ArgumentError,
  cursor,
  type Fork,
  type Loop,
  type PartialShape,
  settle,
  type TensorType,
  UNUSED,
} from "@weft/core/internal";
import {
  type Application,
  blaming,
  describeNode,
  entriesOf,
  type Entry,
  type Node,
  sortNodes,
} from "../graph/node.ts";
import { forwardInputs, keyOf } from "../graph/survey.ts";
import { ShapeInference } from "../inference/shapes.ts";
import { isA, isJavaScript } from "../javascript/operators.ts";
import { engine, resultsOf, tensorOverload } from "./engine.ts";

export interface Mode {
  readonly training: boolean;
  /** If it is set, loss layers add their losses to it, and no gradient passes through their outputs. */
  readonly losses?: TensorType[];
}

/** `given` has the values of the variables by name, or of a region's parameters by position. */
export function evaluate(
  nodes: readonly Node[],
  heads: readonly Entry[],
  given: ReadonlyMap<string | number, unknown>,
  mode: Mode,
): unknown[] {
  const shapeOf = (value: unknown): PartialShape => (engine().isTensor(value) ? value.shape : undefined);
  const shapes = new ShapeInference(nodes, new Map([...given].map(([key, value]) => [key, shapeOf(value)])));
  const values = new Map<Node, readonly unknown[]>();
  const valueOf = ({ node, index }: Entry): unknown => values.get(node)?.[index];
  for (const node of nodes) {
    const key = keyOf(node);
    const compute = (): readonly unknown[] => {
      if (typeof key !== "object") return [given.get(key)];
      // A loop's first pass has no type yet for a value that starts out missing, nor for what is made from it.
      const read = node.regions.length === 0 ? node.inputs : node.inputs.slice(0, 1);
      if (read.some((input) => valueOf(input) === UNUSED)) return entriesOf(node).map(() => UNUSED);
      if (node.regions.length === 0) return apply(node, valueOf, mode, shapes.outputsOf(node));
      return (isA(node, "if") ? branch : loop)(node, node.inputs.map(valueOf), mode);
    };
    // A traced primitive keeps its layer's name, for profiles, summaries and exported models.
    const { scope } = cursor;
    if (engine().isTracing) cursor.scope = scope ? `${scope}/${node.name}` : node.name;
    try {
      values.set(
        node,
        blaming(() => `In ${describeNode(node)}`, compute),
      );
    } finally {
      cursor.scope = scope;
    }
  }
  return heads.map(valueOf);
}

function apply(
  node: Node,
  valueOf: (entry: Entry) => unknown,
  mode: Mode,
  shapes: PartialShape[],
): unknown[] {
  const applied = node.applied as Application;
  const { operator, options } = applied;
  const tensors = engine();
  const tensorOf = (entry: Entry): TensorType => tensors.toTensor(valueOf(entry));
  const update = (input: number, value: unknown): void => {
    const state = valueOf(node.inputs[input]);
    if (tensors.isVariable(state))
      tensors.assign(state as TensorType, tensors.stopGradient(tensors.toTensor(value)));
  };
  const context = { training: mode.training, shapes, update };
  // JavaScript's operators also take and give plain numbers and lists.
  if (isJavaScript(node)) return [operator.compute(node.inputs.map(valueOf).map(settle), options, context)];
  const results = resultsOf(applied, operator.compute(forwardInputs(node).map(tensorOf), options, context));
  if (!operator.loss || !mode.losses) return results;
  mode.losses.push(tensors.toTensor(operator.loss(node.inputs.map(tensorOf), options)));
  return results.map((result) => tensors.stopGradient(result));
}

function evaluateRegion(region: readonly Entry[], parameters: readonly unknown[], mode: Mode): unknown[] {
  const nodes = sortNodes(region, forwardInputs);
  const loss = mode.losses && nodes.find(({ applied }) => applied?.operator.loss);
  if (loss) {
    throw new ArgumentError(`${describeNode(loss)} is a loss layer inside a branch or a loop.`, {
      fix: "Collect its inputs there, and put the loss layer after it.",
    });
  }
  return evaluate(nodes, region, new Map(parameters.entries()), mode);
}

function branch({ regions, name }: Node, inputs: readonly unknown[], mode: Mode): unknown[] {
  const condition = engine().toCondition(inputs[0]);
  if (typeof condition === "boolean") return evaluateRegion(regions[condition ? 0 : 1], inputs, mode);
  const fork = tensorOverload<Fork>("if")(condition);
  try {
    const consequents = evaluateRegion(regions[0], inputs, mode);
    fork.otherwise();
    const alternates = evaluateRegion(regions[1], inputs, mode);
    return fork.join(
      consequents.map((consequent, at) => ({
        name: `a result of ${name}`,
        consequent,
        alternate: alternates[at],
      })),
    );
  } finally {
    fork.abandon();
  }
}

function loop({ regions: [body], name, applied }: Node, inputs: readonly unknown[], mode: Mode): unknown[] {
  const tensors = engine();
  const initial = inputs.slice(1, body.length);
  const step = (iteration: unknown, carried: readonly unknown[]): [unknown, unknown[]] => {
    const [test, ...next] = evaluateRegion(body, [iteration, ...carried, ...inputs.slice(body.length)], mode);
    return [test !== UNUSED && tensors.toCondition(test), next];
  };
  const length = applied?.options.over_rows
    ? tensorOverload("get")(tensors.toTensor(inputs[0]), "length")
    : undefined;
  const trips = typeof length === "number" ? length : undefined;
  let go = trips === undefined ? tensors.toCondition(length ?? inputs[0]) : trips > 0;
  if (!tensors.isTracing || go === false) {
    let carried = initial;
    for (let iteration = 0; go; iteration++) [go, carried] = step(iteration, carried);
    return carried;
  }
  const carried = initial.map((value) => ({ name: `the state of ${name}`, initial: value, sample: UNUSED }));
  const recording = tensorOverload<Loop>("loop")(undefined, { go, carried });
  for (;;) {
    const { iteration, values } = recording.begin();
    try {
      const [test, next] = step(iteration, values);
      const finals = recording.end({ go: test, next, trips });
      if (finals) return finals;
    } catch (error) {
      recording.abandon();
      throw error;
    }
  }
}
