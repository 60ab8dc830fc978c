// A function's Jacobian times a vector, from either side, without making the Jacobian.
import { allow, ArgumentError, describe } from "@weft/core/internal";
import { forwardMode, splitReverseMode } from "@weft/graph/internal";
import * as p from "../ops/primitives.ts";
import { scalar, type Structure, type Tensor, unflatten } from "../runtime/index.ts";
import { differentiable, directionsFor, markedLike, traceable } from "./arguments.ts";
import { evaluateApart, Recording } from "./recording.ts";
import type { Loosened, Operands, Tensors } from "./types.ts";

function record(
  name: string,
  f: (...args: never[]) => unknown,
  primals: unknown,
): { recording: Recording; leaves: Tensor[]; structure: Structure } {
  const call = traceable(name, f);
  if (!Array.isArray(primals)) {
    throw new ArgumentError(`${name}: the primals must be an array, not ${describe(primals)}.`, {
      fix: "List the function's arguments in brackets, even if there is only one.",
    });
  }
  const { leaves, structure } = differentiable(name, "the list of primals", primals);
  const recording = new Recording((params) => call(...(unflatten(structure, params) as never[])), leaves);
  return { recording, leaves, structure };
}

/** Forward mode: `[f(...primals), its derivative along the tangents]`. */
export function jvp<Given extends unknown[], Result>(
  f: (...args: Given) => Result,
  primals: readonly [...Given] | NoInfer<Loosened<Given>>,
  tangents: NoInfer<Operands<Given>>,
): [Tensors<Result>, Tensors<Result>] {
  const { recording, leaves, structure } = record("jvp", f, primals);
  const selection = recording.select();
  const directions = directionsFor("jvp", "the list of tangents", structure, leaves, tangents);
  const { value, outputs, added } = recording.run(
    forwardMode(recording.traced.region, selection),
    directions,
  );
  const derivatives = outputs.map((output, at) => {
    const slot = selection.results.indexOf(at);
    return slot >= 0
      ? markedLike(added[slot], output)
      : p.broadcast(scalar(0, output.dtype), output.shape, output);
  });
  return [value as Tensors<Result>, unflatten(recording.structure, derivatives) as Tensors<Result>];
}

/**
 * Reverse mode: `[f(...primals), pullback]`. The pullback takes a cotangent like the result, and gives one for each
 * primal. It may be called many times, and does not run `f` again.
 */
export function vjp<Given extends unknown[], Result>(
  f: (...args: Given) => Result,
  primals: readonly [...Given] | NoInfer<Loosened<Given>>,
): [Tensors<Result>, (cotangent: Operands<Result>) => Tensors<Given>] {
  const { recording, leaves, structure } = record("vjp", f, primals);
  const selection = recording.select();
  const { forward, backward } = splitReverseMode(recording.traced.region, selection);
  const { value, outputs, added: residuals } = recording.run(forward);
  const pullback = (cotangent: unknown): Tensors<Given> => {
    const seeds = directionsFor("vjp", "the cotangent", recording.structure, outputs, cotangent);
    const gradients = evaluateApart(backward, [...residuals, ...selection.results.map((at) => seeds[at])]);
    return unflatten(
      structure,
      gradients.map((gradient, at) => markedLike(gradient, leaves[at])),
    ) as Tensors<Given>;
  };
  return [value as Tensors<Result>, allow(pullback)];
}
