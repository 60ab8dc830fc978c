// A graph file as a compiled function.
import {
  allow,
  ArgumentError,
  describe,
  DTypeError,
  formatType,
  isFloat,
  sameShape,
  ShapeError,
  type TensorType,
} from "@weft/core/internal";
import { leavesOf, readGraphFile, type SavedGraph, type SavedTree } from "@weft/graph/internal";
import { jit } from "../jit/index.ts";
import { partOf, pathTo } from "../jit/pattern.ts";
import {
  apply,
  box,
  evaluate,
  isWeak,
  isWhole,
  isTensor,
  plain,
  type Tensor,
  unflatten,
  variable,
  weaken,
} from "../runtime/index.ts";
import { onHost, wrap } from "../runtime/tensor.ts";
import { containerOf, entriesOf, isOperand } from "../runtime/tree.ts";

/**
 * Loads what `saveFunction` wrote, from a path or from its bytes. The function is compiled for the current backend
 * at its first call, has weights of its own, and can be differentiated and mapped like any other.
 */
export async function loadFunction<Args extends unknown[] = unknown[], Result = Tensor>(
  from: string | URL | Uint8Array,
): Promise<(...args: Args) => Result> {
  const saved = await readGraphFile(from);
  const { graph, updates } = saved;
  const weights = saved.weights.map((array) => wrap(onHost(array)));
  const variables = updates.map((at) => (weights[at] = variable(weights[at])));
  const leaves = leavesOf(saved.result);

  function call(...args: unknown[]): unknown {
    const results = evaluate(graph, [...inputsFrom(args, saved), ...weights]);
    variables.forEach((target, at) => target.assign(results[leaves.length + at]));
    return unflatten(
      saved.result,
      leaves.map(({ holds }, at) =>
        holds === "tensor" ? results[at] : weaken(results[at], holds === "whole"),
      ),
    );
  }
  return jit(allow(call), { name: graph.name }) as (...args: unknown[]) => Result;
}

/** The arguments' leaves, if the arguments are like those that the function was saved for. */
function inputsFrom(args: readonly unknown[], { graph, arguments: root }: SavedGraph): Tensor[] {
  const inputs: Tensor[] = [];
  const mismatch = (path: string, expected: string, found: string, Class = ArgumentError): Error =>
    new Class(`${graph.name}: ${path} should be ${expected}, but is ${found}.`, {
      fix: "A loaded function takes arguments like those that it was saved for. For others, save it again.",
    });

  function leaf(value: unknown, holds: string, type: TensorType, path: string): Tensor {
    const number = holds === "whole" ? "a whole number" : "a number";
    const expected =
      holds === "tensor" ? `a tensor ${formatType(type)}` : type.dtype === "bool" ? "a boolean" : number;
    if (!isOperand(value) && typeof value !== "boolean") throw mismatch(path, expected, describe(value));
    const given = box(value);
    if (!sameShape(given.shape, type.shape)) throw mismatch(path, expected, describe(value), ShapeError);
    // A number takes the dtype of the tensor that it stands for, but is not truncated.
    const isNumber = isWeak(given) && given.dtype !== "bool" && type.dtype !== "bool";
    const fits = isNumber
      ? (holds !== "whole" && isFloat(type.dtype)) || isWhole(given)
      : given.dtype === type.dtype && (holds === "tensor" || isWeak(given));
    if (!fits) throw mismatch(path, expected, describe(value), DTypeError);
    return apply({ op: "cast", dtype: type.dtype }, [given]);
  }

  function visit(tree: SavedTree, value: unknown, path: string): void {
    const { kind } = tree;
    if (kind === "leaf") inputs.push(leaf(value, tree.holds, graph.params[inputs.length].type, path));
    else if (kind === "static") {
      const given = isTensor(value) && isWeak(value) ? plain(value) : value;
      if (!Object.is(given, tree.value)) throw mismatch(path, describe(tree.value), describe(given));
    } else {
      const keys =
        containerOf(value) === kind ? entriesOf(value as object, kind).map(([key]) => key) : undefined;
      const wanted = new Set<unknown>(tree.keys);
      if (keys?.length !== wanted.size || !keys.every((key) => wanted.has(key))) {
        throw mismatch(
          path,
          describeContainer(kind, tree.keys),
          keys ? describeContainer(kind, keys) : describe(value),
        );
      }
      tree.keys.forEach((key, at) =>
        visit(tree.children[at], partOf(value as object, key), pathTo(path, kind, key)),
      );
    }
  }

  visit(root, args, "arguments");
  return inputs;
}

function describeContainer(kind: string, keys: readonly unknown[]): string {
  if (kind === "array") return `an array of ${keys.length}`;
  return `${kind === "map" ? "a Map" : "an object"} with the keys (${keys.map(describe).join(", ")})`;
}
