// The gradient of a scalar, by a function's first argument or by variables.
import {
  ArgumentError,
  describe,
  DTypeError,
  formatShape,
  isFloat,
  settle,
  ShapeError,
} from "@weft/core/internal";
import { freeValues, reverseMode } from "@weft/graph/internal";
import { readFlag, readOptions } from "../ops/arguments.ts";
import {
  box,
  flatten,
  isVariable,
  type Operand,
  scalar,
  type Tensor,
  type Traced,
  unflatten,
  type Variable,
} from "../runtime/index.ts";
import { containerOf, isOperand } from "../runtime/tree.ts";
import { asOp, derived, differentiable, markedLike, traceable } from "./arguments.ts";
import { Recording } from "./recording.ts";
import type { Loosened, Tensors } from "./types.ts";

/** The options of `grad`, `valueAndGrad` and `gradients`. */
export interface GradOptions {
  /** The function returns `[loss, aux]`. Only the loss is differentiated, and `aux` is handed back. */
  readonly hasAux?: boolean;
}

type WithAux = { readonly hasAux: true };
type NoAux = { readonly hasAux?: false };
type Args = [unknown, ...unknown[]];

function readHasAux(name: string, options: GradOptions | undefined): boolean {
  return asOp(name, () => readFlag("hasAux", readOptions(options, ["hasAux"]).hasAux));
}

function checkLoss(name: string, result: unknown, hasAux: boolean): void {
  if (hasAux && !(Array.isArray(result) && result.length === 2)) {
    throw new ArgumentError(
      `${name}: with hasAux the function must return a pair, not ${describe(result)}.`,
      {
        fix: "Return [loss, aux].",
      },
    );
  }
  const loss = settle(hasAux ? (result as unknown[])[0] : result);
  if (!isOperand(loss)) {
    throw new ArgumentError(`${name}: the function must return a scalar, not ${describe(loss)}.`, {
      fix:
        loss instanceof Promise
          ? "Make it synchronous."
          : "Return the loss. To return more, return [loss, aux] and pass { hasAux: true }.",
    });
  }
  const { dtype, shape } = box(loss);
  if (shape.length > 0) {
    throw new ShapeError(`${name}: the function must return a scalar, not the shape ${formatShape(shape)}.`, {
      fix: "Reduce it with sum or mean, or use jacobian or vjp.",
    });
  }
  if (!isFloat(dtype)) {
    throw new DTypeError(`${name}: the function must return a float, not ${dtype}.`, {
      fix: "Compute the loss in floats: integers and bools have no derivative.",
    });
  }
}

/** Tensors have no history, so a loss made only of earlier results would train nothing, in silence. */
function checkReadsVariables({ region, variables: captured }: Traced, count: number): void {
  if (!captured.includes(undefined)) return;
  const used = new Set(freeValues({ ...region, params: [] }));
  if (region.params.slice(0, count).some((param) => used.has(param))) return;
  throw new ArgumentError("gradients: the function reads none of the variables, so it has no gradient.", {
    fix: "Run the whole forward pass inside it, as in () => loss(model.forward(x), y), and pass that model's variables.",
  });
}

function backpropagate(
  name: string,
  hasAux: boolean,
  call: (params: Tensor[]) => unknown,
  args: readonly Tensor[],
  variables?: readonly Variable[],
): { value: unknown; added: Tensor[] } {
  const checked = (params: Tensor[]): unknown => {
    const result = settle(call(params));
    checkLoss(name, result, hasAux);
    return result;
  };
  const recording = new Recording(checked, args, variables);
  const { region, outputs } = recording.traced;
  if (variables) checkReadsVariables(recording.traced, variables.length);
  return recording.run(reverseMode(region, recording.select(1)), [scalar(1, outputs[0].dtype)]);
}

type Differentiated = (this: unknown, ...args: unknown[]) => unknown;

function byFirstArgument(
  name: string,
  f: (...args: never[]) => unknown,
  options: GradOptions | undefined,
  present: (value: unknown, gradient: unknown, hasAux: boolean) => unknown,
): Differentiated {
  const loss = traceable(name, f);
  const hasAux = readHasAux(name, options);
  return derived(name, f, function (this: unknown, first, ...rest) {
    const { leaves, structure } = differentiable(name, "the first argument", first);
    const call = (params: Tensor[]): unknown =>
      Reflect.apply(loss, this, [unflatten(structure, params), ...rest]);
    const { value, added } = backpropagate(name, hasAux, call, leaves);
    return present(
      value,
      unflatten(
        structure,
        added.map((gradient, at) => markedLike(gradient, leaves[at])),
      ),
      hasAux,
    );
  } satisfies Differentiated);
}

/** The gradient of a scalar function by its first argument, which may be a tree. With `hasAux`, `[gradient, aux]`. */
export function grad<Given extends Args>(
  f: (...args: Given) => Operand,
  options?: NoAux,
): (...args: Loosened<Given>) => Tensors<Given[0]>;
export function grad<Given extends Args, Aux>(
  f: (...args: Given) => readonly [Operand, Aux],
  options: WithAux,
): (...args: Loosened<Given>) => [Tensors<Given[0]>, Tensors<Aux>];
export function grad(f: (...args: never[]) => unknown, options?: GradOptions): Differentiated {
  return byFirstArgument("grad", f, options, (value, gradient, hasAux) =>
    hasAux ? [gradient, (value as unknown[])[1]] : gradient,
  );
}

/** As `grad`, but gives `[what f returns, gradient]`. */
export function valueAndGrad<Given extends Args>(
  f: (...args: Given) => Operand,
  options?: NoAux,
): (...args: Loosened<Given>) => [Tensor, Tensors<Given[0]>];
export function valueAndGrad<Given extends Args, Aux>(
  f: (...args: Given) => readonly [Operand, Aux],
  options: WithAux,
): (...args: Loosened<Given>) => [[Tensor, Tensors<Aux>], Tensors<Given[0]>];
export function valueAndGrad(f: (...args: never[]) => unknown, options?: GradOptions): Differentiated {
  return byFirstArgument("valueAndGrad", f, options, (value, gradient) => [value, gradient]);
}

/** A loss, and its gradient for each variable. */
export interface GradientsResult {
  readonly value: Tensor;
  /** For each variable, the gradient by the value that it had before the call. */
  readonly grads: Map<Variable, Tensor>;
}

/** A module stands for its parameters. */
function parametersOf(leaf: unknown): unknown[] {
  const module = leaf as { parameters?: () => Iterable<unknown> };
  return typeof module.parameters === "function" ? [...module.parameters()] : [leaf];
}

/** The distinct variables in a tree or an iterable. */
function variablesIn(given: unknown): Variable[] {
  const isIterable =
    typeof given === "object" && given !== null && !isOperand(given) && Symbol.iterator in given;
  const tree = isIterable && !containerOf(given) ? [...(given as Iterable<unknown>)] : given;
  const { leaves } = flatten(
    tree,
    (value): value is unknown => !containerOf(value) && typeof value !== "string" && value != null,
  );
  const variables = leaves.flatMap(parametersOf).map((leaf) => {
    if (!isVariable(leaf)) {
      throw new ArgumentError(`gradients: expected variables, but got ${describe(leaf)}.`, {
        fix: "Pass what variable() made, or a module. To differentiate by a tensor, use grad.",
      });
    }
    if (isFloat(leaf.dtype)) return leaf;
    throw new DTypeError(`gradients: a variable holds ${leaf.dtype}, and only floats have derivatives.`, {
      fix: "Leave it out.",
    });
  });
  if (variables.length > 0) return [...new Set(variables)];
  throw new ArgumentError("gradients: there is no variable to differentiate by.", {
    fix: "Write gradients(() => loss, variables).",
  });
}

/** A loss and its gradient by each of the variables, which come as a module, a tree or an iterable. */
export function gradients(f: () => Operand, variables: Variable | object, options?: NoAux): GradientsResult;
export function gradients<Aux>(
  f: () => readonly [Operand, Aux],
  variables: Variable | object,
  options: WithAux,
): GradientsResult & { readonly aux: Tensors<Aux> };
export function gradients(
  f: () => unknown,
  variables: Variable | object,
  options?: GradOptions,
): GradientsResult & { aux?: unknown } {
  const call = traceable("gradients", f);
  const hasAux = readHasAux("gradients", options);
  const chosen = variablesIn(variables);
  const { value, added } = backpropagate("gradients", hasAux, () => call(), [], chosen);
  const grads = new Map(chosen.map((variable, at) => [variable, added[at]]));
  if (!hasAux) return { value: value as Tensor, grads };
  const [loss, aux] = value as [Tensor, unknown];
  return { value: loss, aux, grads };
}
