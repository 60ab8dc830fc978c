// Shapes through branches and loops. Their regions are inferred like any graph, so a layer inside one still
// settles its weights. A list has the shape of its stack.
import { DYNAMIC, type Inferred, type PartialShape, sameShape, type Shape } from "@weft/core";
import type { Entry, Node } from "../graph/node.ts";
import { parameterIndex } from "../graph/survey.ts";
import { isA } from "../javascript/operators.ts";
import { mergeShapes } from "./facts.ts";

/** A value that says nothing of its shape: one that is never read, or a list with no items. */
export type Blank = "unused" | "list" | undefined;

type InferRegion = (
  region: readonly Entry[],
  parameters: readonly PartialShape[],
  blanks: readonly Blank[],
) => Required<Inferred<Shape>>;

/** A carried shape can widen from a scalar, and then once for each size that changes. */
const MAX_PASSES = 4;

/** The shape that holds either. A scalar stretches. */
function widen(a: PartialShape, b: PartialShape): PartialShape {
  if (!a || !b) return undefined;
  if (a.length === 0 || b.length === 0) return a.length === 0 ? b : a;
  return a.length === b.length ? a.map((size, axis) => (size === b[axis] ? size : DYNAMIC)) : undefined;
}

/** `parameters` are those of the region that the entry is in. */
function blankOf({ node }: Entry, parameters: readonly Blank[]): Blank {
  if (isA(node, "unused")) return "unused";
  return isA(node, "list") && node.inputs.length === 0 ? "list" : parameters[parameterIndex(node) ?? -1];
}

function either(a: Blank, first: PartialShape, b: Blank, second: PartialShape): PartialShape {
  if (!a && !b) return widen(first, second);
  const shape = a ? second : first;
  return (a ?? b) === "list" && shape?.length ? shape.with(0, DYNAMIC) : shape;
}

export function controlShapes(
  node: Node,
  inputs: readonly PartialShape[],
  outer: readonly Blank[],
  infer: InferRegion,
): Inferred<Shape> {
  const blanks = node.inputs.map((input) => blankOf(input, outer));
  if (isA(node, "loop")) return loopShapes(node, inputs, blanks, infer);
  const [consequent, alternate] = node.regions;
  const first = infer(consequent, inputs, blanks);
  const learned = inputs.map((shape, at) => mergeShapes(shape, first.inputs[at]) ?? shape);
  const second = infer(alternate, learned, blanks);
  return {
    inputs: learned.map((shape, at) => second.inputs[at] ?? shape),
    outputs: consequent.map((entry, at) =>
      either(blankOf(entry, blanks), first.outputs[at], blankOf(alternate[at], blanks), second.outputs[at]),
    ),
  };
}

function loopShapes(
  node: Node,
  inputs: readonly PartialShape[],
  initialBlanks: readonly Blank[],
  infer: InferRegion,
): Inferred<Shape> {
  const [body] = node.regions;
  const count = body.length - 1;
  const captured = inputs.slice(1 + count);
  let carried = inputs.slice(1, 1 + count);
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const blanks = initialBlanks.map((blank, at) => (carried[at - 1] ? undefined : blank));
    const found = infer(body, [[], ...carried, ...captured], blanks);
    const next = carried.map((shape, at) =>
      either(blanks[1 + at], shape, blankOf(body[1 + at], blanks), found.outputs[1 + at]),
    );
    const isStable = next.every((shape, at) => !shape || sameShape(shape, carried[at] ?? [NaN]));
    if (isStable) {
      const outputs = next.map((shape, at) => withLength(node, at, shape, inputs));
      return { inputs: found.inputs.map((shape, at) => (at > count ? shape : undefined)), outputs };
    }
    carried = next.map((shape, at) => shape ?? carried[at]);
  }
  return { outputs: [] };
}

/** A list to which each pass over a known number of rows appends as many items has a known length. */
function withLength(
  node: Node,
  at: number,
  shape: PartialShape,
  inputs: readonly PartialShape[],
): PartialShape {
  const rows = node.applied?.options.over_rows ? inputs[0]?.[0] : undefined;
  const initial = node.inputs[1 + at].node;
  if (!shape?.length || rows === undefined || rows === DYNAMIC || !isA(initial, "list")) return shape;
  let [end, appended] = [node.regions[0][1 + at].node, 0];
  for (; isA(end, "append"); appended++) end = end.inputs[0].node;
  return parameterIndex(end) === 1 + at ? shape.with(0, initial.inputs.length + rows * appended) : shape;
}
