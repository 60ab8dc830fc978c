// What users ask of inference, and what they are told.
import {
  ArgumentError,
  describe,
  type DType,
  DTypeError,
  DTYPES,
  formatShape,
  listNames,
  type PartialShape,
} from "@weft/core/internal";
import { type Shape, ShapeError, sizeOf } from "@weft/core";
import { readEntries } from "../graph/arguments.ts";
import { entriesOf, type Entry, type Node, outputName } from "../graph/node.ts";
import { namesWith, type Role, type Survey } from "../graph/survey.ts";
import { DTypeInference } from "./dtypes.ts";
import { isKnown } from "./facts.ts";
import { ShapeInference } from "./shapes.ts";

export type Shapes = Readonly<Record<string, Shape>>;
export type DTypes = Readonly<Record<string, DType>>;

/** The shapes or dtypes of a symbol's arguments, auxiliary states and outputs. */
export interface Inference<Fact> {
  readonly args: Record<string, Fact>;
  readonly aux: Record<string, Fact>;
  /** In the order of `listOutputs`. */
  readonly outputs: Fact[];
}

/** One node, as `listNodes` gives it. */
export interface NodeInfo {
  readonly name: string;
  /** A variable has a role instead. */
  readonly op: string | undefined;
  readonly role: Role | undefined;
  readonly options: Record<string, string>;
  readonly attrs: Record<string, string>;
  /** Each is an earlier node's position in the list, and one of its outputs. */
  readonly inputs: { readonly name: string; readonly node: number; readonly output: number }[];
  readonly outputs: {
    readonly name: string;
    readonly shape: PartialShape;
    readonly dtype: DType | undefined;
  }[];
  /** Not known without the shapes, nor for a branch or a loop. */
  readonly flops: number | undefined;
}

export function readShape(caller: string, name: string, shape: unknown): Shape {
  if (Array.isArray(shape) && [...shape].every((size) => Number.isSafeInteger(size) && size >= -1))
    return [...(shape as Shape)];
  const shown = Array.isArray(shape) ? `[${shape.map(describe).join(", ")}]` : describe(shape);
  throw new ArgumentError(`${caller}: the shape of ${name} is ${shown}.`, {
    fix: "Give an array of whole numbers, with -1 for a size that is not known.",
  });
}

export function readDType(caller: string, name: string, dtype: unknown): DType {
  if (DTYPES.includes(dtype as DType)) return dtype as DType;
  throw new ArgumentError(`${caller}: the dtype of ${name} is ${describe(dtype)}.`, {
    fix: `Give one of ${DTYPES.join(", ")}.`,
  });
}

function inferShapes(caller: string, graph: Survey, shapes: Shapes | undefined): ShapeInference {
  const given = readEntries(caller, shapes, "argument", graph.roles.keys());
  for (const [name, shape] of given) given.set(name, readShape(caller, name, shape));
  const inference = new ShapeInference(graph.nodes, given);
  if (graph.forwardNodes !== graph.nodes) {
    const forward = new Set(graph.forwardNodes);
    inference.guessLabels(graph.nodes.filter((node) => !forward.has(node)));
  }
  return inference;
}

function report<Fact>(graph: Survey, factOf: (entry: Entry) => Fact): Inference<Fact> {
  const variables = new Map(graph.nodes.filter((node) => !node.applied).map((node) => [node.name, node]));
  const facts = (...roles: Role[]): Record<string, Fact> =>
    Object.fromEntries(
      namesWith(graph, ...roles).map((name) => [
        name,
        factOf({ node: variables.get(name) as Node, index: 0 }),
      ]),
    );
  return { args: facts("argument", "label"), aux: facts("auxiliary"), outputs: graph.heads.map(factOf) };
}

export function reportShapes(
  graph: Survey,
  shapes: Shapes | undefined,
  partial: boolean,
): Inference<PartialShape> {
  const inference = inferShapes("inferShape", graph, shapes);
  const found = report(graph, (entry) => inference.shapeOf(entry)?.slice());
  if (partial) return found;
  const open = [...Object.entries(found.args), ...Object.entries(found.aux)].filter(
    ([, shape]) => !isKnown(shape),
  );
  // An output may have a length that is known only at run time.
  if (open.length === 0) {
    for (const head of graph.heads) if (!inference.shapeOf(head)) open.push([outputName(head), undefined]);
  }
  if (open.length === 0) return found;
  const names = open.map(([name, shape]) => (shape ? `${name} ${formatShape(shape)}` : name));
  throw new ShapeError(`inferShape: the given shapes do not settle those of ${listNames(names)}.`, {
    fix: "Give the shape of the first of them too, or pass { partial: true }.",
  });
}

export function reportDTypes(
  graph: Survey,
  dtypes: DTypes | undefined,
  shapes: Shapes | undefined,
  partial: boolean,
): Inference<DType | undefined> {
  const given = readEntries("inferDType", dtypes, "argument", graph.roles.keys());
  given.forEach((dtype, name) => readDType("inferDType", name, dtype));
  let sized = shapes && inferShapes("inferDType", graph, shapes);
  const shapeOf = (entry: Entry): PartialShape =>
    (sized ??= inferShapes("inferDType", graph, {})).shapeOf(entry);
  const inference = new DTypeInference(graph.nodes, given, partial ? undefined : "float32", shapeOf);
  const open = graph.heads.filter((head) => !inference.dtypeOf(head));
  if (partial || open.length === 0) return report(graph, (entry) => inference.dtypeOf(entry));
  throw new DTypeError(`inferDType: nothing settles the dtype of ${listNames(open.map(outputName))}.`, {
    fix: "An operator with no rule of its own is traced, which needs @weft/tensor and the option shapes.",
  });
}

export function listNodes(graph: Survey, given: Shapes | undefined): NodeInfo[] {
  const shapes = inferShapes("listNodes", graph, given);
  const dtypes = new DTypeInference(graph.nodes, new Map(), "float32", (entry) => shapes.shapeOf(entry));
  const positions = new Map(graph.nodes.map((node, at) => [node, at]));
  return graph.nodes.map((node) => ({
    name: node.name,
    op: node.applied?.operator.name,
    role: node.applied ? undefined : graph.roles.get(node.name),
    options: { ...node.applied?.text },
    attrs: { ...node.attrs },
    inputs: node.inputs.map((input, at) => ({
      name: node.applied?.inputs[at] as string,
      node: positions.get(input.node) as number,
      output: input.index,
    })),
    outputs: entriesOf(node).map((entry) => ({
      name: outputName(entry),
      shape: shapes.shapeOf(entry)?.slice(),
      dtype: dtypes.dtypeOf(entry),
    })),
    flops: flopsOf(node, shapes),
  }));
}

function flopsOf(node: Node, shapes: ShapeInference): number | undefined {
  if (!node.applied) return 0;
  const { operator, options } = node.applied;
  const inputs = node.inputs.map((input) => shapes.shapeOf(input));
  const outputs = shapes.outputsOf(node);
  if (node.regions.length > 0 || !inputs.every(isKnown) || !outputs.every(isKnown)) return undefined;
  return operator.flops?.(inputs, options, outputs) ?? outputs.reduce((sum, shape) => sum + sizeOf(shape), 0);
}
