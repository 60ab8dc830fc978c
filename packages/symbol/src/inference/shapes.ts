// Shape inference. Each rule is run again when a shape beside its node becomes better known. A shape can do so
// only once for each axis, so the whole takes linear time, and facts flow both ways: from data to weights too.
import {
  DYNAMIC,
  formatShape,
  type Inferred,
  type PartialShape,
  type Shape,
  ShapeError,
  sizeOf,
} from "@weft/core";
import { traceTypes } from "../execution/engine.ts";
import {
  type Application,
  blaming,
  describeNode,
  entriesOf,
  type Entry,
  type Node,
  outputName,
  sortNodes,
} from "../graph/node.ts";
import { keyOf } from "../graph/survey.ts";
import { option } from "../operators/option-types.ts";
import { type Blank, controlShapes } from "./control.ts";
import { isKnown, mergeShapes } from "./facts.ts";

interface Cell {
  shape: PartialShape;
  /** The nodes that make it or use it. */
  readonly nodes: Node[];
}

const HINT = option.tuple(option.integer({ min: -1 }).or(null)).or(null);

/** A variable's own idea of its shape. MXNet writes 0 for a size that is not known. */
function hintOf({ attrs }: Node): PartialShape {
  const sizes = Object.hasOwn(attrs, "__shape__") ? HINT.parse(attrs.__shape__) : undefined;
  return sizes?.map((size) => size || DYNAMIC);
}

/** Several nodes may stand for one variable, each with a shape. */
function withHint(known: PartialShape, node: Node): PartialShape {
  const merged = mergeShapes(known, hintOf(node));
  if (merged !== null) return merged;
  const shapes = [known, hintOf(node)].map((shape) => formatShape(shape ?? [])).join(" and ");
  throw new ShapeError(`The ${describeNode(node)} is declared with the shapes ${shapes}.`, {
    fix: "Variables of one name are one variable. Give them one shape, or different names.",
  });
}

export class ShapeInference {
  /** By node, and for variables and parameters, which are one wherever they stand, by name and position. */
  readonly #cells = new Map<Node | string | number, Cell[]>();
  readonly #queue = new Set<Node>();
  readonly #blanks: readonly Blank[];

  /** A given shape replaces a variable's own. */
  constructor(
    nodes: readonly Node[],
    given: ReadonlyMap<string | number, PartialShape>,
    blanks: readonly Blank[] = [],
  ) {
    this.#blanks = blanks;
    for (const node of nodes) {
      const key = keyOf(node);
      const cells = this.#cellsOf(node);
      if (typeof key !== "object") {
        cells[0].shape = given.get(key) ?? withHint(cells[0].shape, node);
        continue;
      }
      for (const cell of cells) cell.nodes.push(node);
      for (const input of node.inputs) this.#cell(input).nodes.push(node);
      this.#queue.add(node);
    }
    this.#settle();
  }

  shapeOf(entry: Entry): PartialShape {
    return this.#cell(entry).shape;
  }

  /** That of a variable or a parameter. */
  shapeFor(key: string | number): PartialShape {
    return this.#cells.get(key)?.[0].shape;
  }

  outputsOf(node: Node): PartialShape[] {
    return this.#cellsOf(node).map(({ shape }) => shape);
  }

  /**
   * A label that is flattened on its way to a loss may have any shape of the right size, and is taken to be flat
   * already. The nodes are those that lead only to labels.
   */
  guessLabels(nodes: readonly Node[]): void {
    for (const node of nodes.toReversed()) {
      const [output] = this.outputsOf(node);
      const rule = node.applied?.operator.inferShape;
      if (!rule || node.inputs.length !== 1 || this.shapeOf(node.inputs[0]) || !isKnown(output)) continue;
      try {
        if (mergeShapes(rule([output], node.applied?.options, [output]).outputs[0], output) === null)
          continue;
      } catch (error) {
        if (error instanceof ShapeError) continue;
        throw error;
      }
      this.#cell(node.inputs[0]).shape = output;
      for (const user of this.#cell(node.inputs[0]).nodes) this.#queue.add(user);
      this.#settle();
    }
  }

  #cell({ node, index }: Entry): Cell {
    return this.#cellsOf(node)[index];
  }

  /** A label has cells even where the nodes leave it out. */
  #cellsOf(node: Node): Cell[] {
    const key = keyOf(node);
    let cells = this.#cells.get(key);
    if (!cells) this.#cells.set(key, (cells = entriesOf(node).map(() => ({ shape: undefined, nodes: [] }))));
    return cells;
  }

  #settle(): void {
    for (const node of this.#queue) {
      const dataShape = (): PartialShape => node.inputs[0] && this.shapeOf(node.inputs[0]);
      const before = dataShape();
      blaming(
        () => `In ${describeNode(node)}`,
        () => this.#visit(node, node.applied as Application),
      );
      this.#queue.delete(node);
      // A rule that has learnt its data from its output has yet to say what follows for its weights.
      if (node.regions.length === 0 && dataShape() !== before) this.#queue.add(node);
    }
  }

  #visit(node: Node, applied: Application): void {
    const known = node.inputs.map((input) => this.shapeOf(input));
    const { inputs, outputs } =
      node.regions.length > 0
        ? controlShapes(node, known, this.#blanks, inferRegion)
        : runRule(applied, known, this.outputsOf(node));
    node.inputs.forEach((input, at) => {
      if (this.#learn(input, inputs?.[at])) return;
      const data = at > 0 && known[0] ? ` with ${applied.inputs[0]} of ${formatShape(known[0])}` : "";
      throw new ShapeError(
        `its input ${applied.inputs[at]}, ${JSON.stringify(outputName(input))}, has the shape ` +
          `${formatShape(this.shapeOf(input) ?? [])}, but${data} it must be ${formatShape(inputs?.[at] ?? [])}.`,
        { fix: "Check the shapes of the data and the parameters, and the node's options." },
      );
    });
    applied.outputs.forEach((name, index) => {
      if (this.#learn({ node, index }, outputs[index])) return;
      throw new ShapeError(
        `its ${name} has the shape ${formatShape(outputs[index] ?? [])}, but is used as ` +
          `${formatShape(this.shapeOf({ node, index }) ?? [])}.`,
        { fix: "Check the shapes of the data and the parameters, and the node's options." },
      );
    });
  }

  /** Says whether the shape agrees with what was known. */
  #learn(entry: Entry, shape: PartialShape): boolean {
    const cell = this.#cell(entry);
    const merged = mergeShapes(cell.shape, shape);
    if (merged === null) return false;
    if (merged === cell.shape) return true;
    if (isKnown(merged) && !Number.isSafeInteger(sizeOf(merged))) {
      throw new ShapeError(`the shape ${formatShape(merged)} has more elements than can be counted.`, {
        fix: "Check the node's options.",
      });
    }
    cell.shape = merged;
    for (const node of cell.nodes) this.#queue.add(node);
    return true;
  }
}

function runRule(
  applied: Application,
  inputs: readonly PartialShape[],
  outputs: readonly PartialShape[],
): Inferred<Shape> {
  const { operator, options } = applied;
  if (operator.inferShape) return operator.inferShape(inputs, options, outputs);
  const read = inputs.filter((_, at) => !operator.labels?.includes(applied.inputs[at]));
  if (!read.every(isKnown)) return { outputs: [] };
  const types = read.map((shape) => ({ dtype: "float32", shape }) as const);
  return { outputs: traceTypes(applied, types)?.map(({ shape }) => shape) ?? [] };
}

function inferRegion(
  region: readonly Entry[],
  parameters: readonly PartialShape[],
  blanks: readonly Blank[],
): Required<Inferred<Shape>> {
  const inference = new ShapeInference(sortNodes(region), new Map(parameters.entries()), blanks);
  return {
    inputs: parameters.map((_, at) => inference.shapeFor(at)),
    outputs: region.map((entry) => inference.shapeOf(entry)),
  };
}
