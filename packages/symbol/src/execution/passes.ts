// The functions that an executor compiles. Each takes the values of the named variables first.
import {
  cursor,
  formatShape,
  isFloat,
  sameShape,
  ShapeError,
  type TensorType,
  userSite,
} from "@weft/core/internal";
import { outputName } from "../graph/node.ts";
import type { Survey } from "../graph/survey.ts";
import { checkDTypes } from "../inference/dtypes.ts";
import { engine, tensorOverload } from "./engine.ts";
import { evaluate, type Mode } from "./evaluate.ts";

export type Pass = (inputs: TensorType[]) => TensorType[];

export function add(a: TensorType, b: TensorType): TensorType {
  return tensorOverload<TensorType>("binary", a)("+", a, b);
}

function outputsOf(
  graph: Survey,
  names: readonly string[],
  values: readonly TensorType[],
  mode: Mode,
): TensorType[] {
  const given = new Map(names.map((name, at) => [name, values[at]]));
  const nodes = mode.losses ? graph.nodes : graph.forwardNodes;
  // A float64 scalar may stand for a number, which takes any dtype.
  const typed = [...given].filter(([, { dtype, shape }]) => dtype !== "float64" || shape.length > 0);
  checkDTypes(nodes, new Map(typed.map(([name, { dtype }]) => [name, dtype])));
  // Without a site, every op of a trace would search the stack for the same line.
  const { site } = cursor;
  if (engine().isTracing) cursor.site = userSite();
  try {
    const outputs = evaluate(nodes, graph.heads, given, mode);
    return outputs.map((output) => engine().snapshot(engine().toTensor(output)));
  } finally {
    cursor.site = site;
  }
}

export function forwardPass(graph: Survey, names: readonly string[], training: boolean): Pass {
  return (values) => outputsOf(graph, names, values, { training });
}

export function lossPass(graph: Survey, names: readonly string[], training: boolean): Pass {
  return (values) => {
    const losses: TensorType[] = [];
    outputsOf(graph, names, values, { training, losses });
    return [losses.reduce(add)];
  };
}

/**
 * After the values it takes a gradient for each of the `seeded` outputs, and to replay a forward pass, that pass's
 * random state. It gives the gradients of the `chosen` values, and then, if it is no replay, the outputs.
 */
export function gradientPass(
  graph: Survey,
  names: readonly string[],
  training: boolean,
  chosen: readonly number[],
  seeded: readonly number[],
  isReplay: boolean,
): Pass {
  const tensors = engine();
  return (inputs) => {
    const objective = (differentiated: TensorType[]): TensorType[] => {
      const values = inputs.slice(0, names.length);
      chosen.forEach((position, at) => (values[position] = differentiated[at]));
      const losses: TensorType[] = [];
      const outputs = outputsOf(graph, names, values, { training, losses });
      seeded.forEach((position, at) => {
        const [output, seed] = [outputs[position], inputs[names.length + at]];
        if (seed.shape.length > 0 && !sameShape(seed.shape, output.shape)) {
          throw new ShapeError(
            `The gradient for ${outputName(graph.heads[position])} has the shape ${formatShape(seed.shape)}, ` +
              `and that output ${formatShape(output.shape)}.`,
            { fix: "Give it the output's shape." },
          );
        }
        if (isFloat(output.dtype))
          losses.push(tensors.sum(tensorOverload<TensorType>("binary")("*", output, seed)));
      });
      const total = losses.length > 0 ? losses.reduce(add) : tensors.toTensor(0.5);
      return isReplay ? [total] : [total, ...outputs];
    };
    const run = (): TensorType[] =>
      tensors.differentiate(
        objective,
        chosen.map((position) => tensors.snapshot(inputs[position])),
      );
    return isReplay ? tensors.replay(inputs[inputs.length - 1], run) : run();
  };
}
