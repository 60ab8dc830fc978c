// Taking charge of a gradient: stopping it, or giving a rule of one's own.
import { ArgumentError, describe, type Value } from "@weft/core/internal";
import { Builder } from "@weft/graph";
import { op } from "../ops/op.ts";
import {
  apply,
  flatten,
  isTensor,
  isTracing,
  isWeak,
  refuse,
  type Tensor,
  trace,
  unflatten,
  weaken,
  wholeMark,
} from "../runtime/index.ts";
import { derived, directionsFor, traceable } from "./arguments.ts";
import { Recording } from "./recording.ts";
import type { Operands, Tensors } from "./types.ts";

const stop = op("stopGradient", (leaf: Tensor) => apply({ op: "stopGradient" }, [leaf]));

/** The same values, which every derivative takes for constants. It takes a tensor or a tree of them. */
export function stopGradient<Tree>(tree: Tree): Tree {
  const { leaves, structure } = flatten(tree, isTensor);
  if (leaves.length === 0 && typeof tree === "object" && structure.kind === "static" && tree !== null) {
    throw new ArgumentError(`stopGradient: cannot look inside ${describe(tree)}.`, {
      fix: "Pass tensors, in arrays, plain objects or Maps.",
    });
  }
  const stopped = leaves.map((leaf) => {
    const result = stop(leaf);
    return isWeak(leaf) ? weaken(result, wholeMark(leaf)) : result;
  });
  return unflatten(structure, stopped) as Tree;
}

/** What a gradient rule gives: a cotangent for each argument, or null where it has none. */
type Cotangents<Given> = { readonly [At in keyof Given]?: Operands<Given[At]> | null };

/** No value has this type. It makes TypeScript read an array literal as a tuple, which `NoInfer` would not. */
type AsTuple = readonly [never];

/**
 * `f`, with `gradient` in place of its own derivative. The rule must be linear in the cotangent: forward mode uses
 * its transpose.
 */
export function customGradient<Given extends unknown[], Result>(
  f: (...args: Given) => Result,
  gradient: (
    cotangent: Tensors<Result>,
    args: Given,
    result: Tensors<Result>,
  ) => NoInfer<Cotangents<Given>> | AsTuple,
): (...args: Given) => Result {
  const call = traceable("customGradient", f);
  const rule = traceable("customGradient", gradient);
  return derived("customGradient", f, function (this: unknown, ...args: Given): Result {
    if (!isTracing()) return call.apply(this, args);
    const { leaves, structure } = flatten(args, isTensor);
    const forward = new Recording(
      (params) => call.apply(this, unflatten(structure, params) as Given),
      leaves,
    );
    const { outputs, region } = forward.traced;

    // The function's writes are outputs of the node too, which the rule is not told of.
    const resultTypes = region.results.map(({ type }, at) => outputs.at(at) ?? type);
    const resultAt = (params: Tensor[], from: number): Tensors<Result> =>
      unflatten(forward.structure, params.slice(from, from + outputs.length)) as Tensors<Result>;
    const cotangentTypes = resultTypes.map(({ dtype, shape }) => ({ dtype, shape }));
    const backward = trace(
      (params) => {
        const inputs = params.slice(0, leaves.length);
        const given = rule(
          resultAt(params, leaves.length + resultTypes.length),
          unflatten(structure, inputs) as Given,
          resultAt(params, leaves.length),
        );
        return directionsFor("customGradient", "the gradient's result", structure, inputs, given);
      },
      [...leaves, ...resultTypes, ...cotangentTypes],
    );
    if (backward.region.results.length > leaves.length) {
      throw refuse(
        "customGradient: the gradient rule changes a variable or other state, or draws random numbers.",
        "Do that in the function instead, and return what the rule needs.",
      );
    }

    const builder = new Builder();
    const params = region.params.map(({ type }) => builder.param(type));
    const closure = backward.captures.map((capture) => builder.param(capture));
    const inputs = params.slice(0, leaves.length);
    const close = (inner: typeof region, captured: readonly Value[]): typeof region =>
      builder.region(
        inner.params.slice(0, inner.params.length - captured.length).map(({ type }) => type),
        (own) => builder.inline(inner, [...own, ...captured]),
      );
    const regions = [close(region, params.slice(leaves.length)), close(backward.region, closure)] as const;
    const marked = builder.finish(
      "customGradient",
      builder.emitAll({ op: "customGradient", regions }, inputs),
    );
    return forward.run(marked, backward.captures).value as Result;
  });
}
