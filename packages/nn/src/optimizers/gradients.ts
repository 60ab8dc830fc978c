// Gradients on their way from `gradients` to an optimiser.
import { ArgumentError, describe, formatShape, sameShape, ShapeError } from "@weft/core/internal";
import {
  add,
  clip,
  divide,
  isTensor,
  isVariable,
  maximum,
  multiply,
  type Operand,
  sqrt,
  square,
  sum,
  tensor,
  type Tensor,
  type Variable,
} from "@weft/tensor";
import { snapshot } from "@weft/tensor/internal";
import { checkNumber } from "../arguments.ts";

/** The gradient of each variable. */
export type Gradients = Map<Variable, Tensor>;

/** The Euclidean norm of all the gradients' elements together. */
export function globalNorm(grads: ReadonlyMap<Variable, Operand>): Tensor {
  const squares = [...checkGradients("globalNorm", grads).values()].map((grad) => sum(square(grad)));
  return sqrt(squares.reduce((total, next) => add(total, next), tensor(0)));
}

/** The gradients, scaled by one factor so that their global norm is at most `limit`. */
export function clipByGlobalNorm(grads: ReadonlyMap<Variable, Operand>, limit: Operand): Gradients {
  const checked = checkGradients("clipByGlobalNorm", grads);
  if (!isTensor(limit)) checkNumber("clipByGlobalNorm", "the limit", limit, "positive");
  const factor = divide(limit, maximum(globalNorm(checked), limit));
  return new Map([...checked].map(([parameter, grad]) => [parameter, multiply(grad, factor)]));
}

/** The gradients, with each element held between `-limit` and `limit`. */
export function clipByValue(grads: ReadonlyMap<Variable, Operand>, limit: Operand): Gradients {
  const checked = checkGradients("clipByValue", grads);
  if (!isTensor(limit)) checkNumber("clipByValue", "the limit", limit, "positive");
  const least = isTensor(limit) ? multiply(limit, -1) : -limit;
  return new Map([...checked].map(([parameter, grad]) => [parameter, clip(grad, least, limit)]));
}

/** The gradients as tensors that no later assignment changes. Each must have its variable's shape. */
export function checkGradients(caller: string, grads: ReadonlyMap<Variable, Operand>): Gradients {
  const fix = "Pass a Map from variables to their gradients, as gradients(() => loss, variables).grads is.";
  if (!(grads instanceof Map)) {
    throw new ArgumentError(`${caller}: expected gradients, but got ${describe(grads)}.`, { fix });
  }
  const checked: Gradients = new Map();
  for (const [parameter, given] of grads as ReadonlyMap<unknown, unknown>) {
    if (!isVariable(parameter) || !(isTensor(given) || typeof given === "number")) {
      throw new ArgumentError(`${caller}: the Map takes ${describe(parameter)} to ${describe(given)}.`, {
        fix,
      });
    }
    const grad = snapshot(tensor(given));
    if (!sameShape(grad.shape, parameter.shape)) {
      throw new ShapeError(
        `${caller}: a variable has the shape ${formatShape(parameter.shape)}, and its gradient ${formatShape(grad.shape)}.`,
      );
    }
    checked.set(parameter, grad);
  }
  return checked;
}
