// The types of a node's outputs. Those of simple primitives come from their tables; the rest are here.
import {
  DYNAMIC,
  formatType,
  GraphError,
  isDynamic,
  type Operation,
  sameType,
  type TensorType,
  type Value,
} from "@weft/core";
import { BOOL_SCALAR, checkCount, checkScalar, INT_SCALAR } from "../primitives/checks.ts";
import type { OperationOf } from "../primitives/rules.ts";
import { rulesOf, type SimpleOperation } from "../primitives/table.ts";

export function typesOf(values: readonly Value[]): TensorType[] {
  return values.map((value) => value.type);
}

/** The type of a primitive's one result. Throws a ShapeError or DTypeError if the inputs do not fit it. */
export function inferType(operation: SimpleOperation, inputs: readonly TensorType[]): TensorType {
  return rulesOf(operation).type(operation, inputs);
}

/** The types of any operation's outputs. It checks the signatures of regions, but not their nodes. */
export function inferTypes(operation: Operation, inputs: readonly TensorType[]): TensorType[] {
  switch (operation.op) {
    case "if":
      return branchTypes(operation, inputs);
    case "loop":
      return loopTypes(operation, inputs);
    case "customGradient":
      return customGradientTypes(operation, inputs);
    case "print":
    case "fail":
      if (operation.template.length === 0 || operation.template.length > inputs.length + 1) {
        throw new GraphError(
          `${operation.op}: a template of ${operation.template.length} parts does not fit ${inputs.length} inputs.`,
        );
      }
      return [];
    default:
      return [inferType(operation, inputs)];
  }
}

export function checkTypes(what: string, values: readonly Value[], expected: readonly TensorType[]): void {
  if (values.length === expected.length && values.every(({ type }, at) => sameType(type, expected[at])))
    return;
  const list = (types: readonly TensorType[]): string => `(${types.map(formatType).join(", ")})`;
  throw new GraphError(`${what} should be ${list(expected)}, not ${list(typesOf(values))}.`);
}

function branchTypes({ regions }: OperationOf<"if">, inputs: readonly TensorType[]): TensorType[] {
  checkCount("if", inputs, 1);
  checkScalar("if", "the test", inputs[0], "bool");
  for (const { params } of regions) checkTypes("if: a branch's params", params, []);
  const types = typesOf(regions[0].results);
  checkTypes("if: the second branch's results", regions[1].results, types);
  return types;
}

function loopTypes(
  { trips, regions: [body] }: OperationOf<"loop">,
  inputs: readonly TensorType[],
): TensorType[] {
  if (!Number.isInteger(trips) || trips < DYNAMIC || trips >= 2 ** 31) {
    throw new GraphError(`loop: ${trips} is not a number of trips.`);
  }
  if (inputs.length === 0) throw new GraphError("loop takes at least one input.");
  checkScalar("loop", "the test", inputs[0], "bool");
  const carried = inputs.slice(1);
  checkTypes("loop: the body's params", body.params, [INT_SCALAR, ...carried]);
  checkTypes("loop: the body's first results", body.results.slice(0, inputs.length), [
    BOOL_SCALAR,
    ...carried,
  ]);
  const stacks = body.results.slice(inputs.length).map(({ type }) => {
    if (isDynamic(type.shape))
      throw new GraphError(`loop: a row must have a static shape, not ${formatType(type)}.`);
    return { dtype: type.dtype, shape: [trips, ...type.shape] };
  });
  return [...carried, ...stacks];
}

function customGradientTypes(
  { regions: [forward, backward] }: OperationOf<"customGradient">,
  inputs: readonly TensorType[],
): TensorType[] {
  const outputs = typesOf(forward.results);
  checkTypes("customGradient: the function's params", forward.params, inputs);
  checkTypes("customGradient: the gradient's params", backward.params, [...inputs, ...outputs, ...outputs]);
  checkTypes("customGradient: the gradient's results", backward.results, inputs);
  return outputs;
}
