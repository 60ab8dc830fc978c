// MXNet's images have their channels first, and Weft's kernels want them last. A result that was computed with
// the channels last remembers that form, and the next operator goes on from it. The transposes in between are
// then unused, and the compiler drops them.
import { moveAxis, type Tensor } from "@weft/tensor";

const lastForms = new WeakMap<object, Tensor>();

export function channelsLast(x: Tensor): Tensor {
  return lastForms.get(x) ?? moveAxis(x, 1, -1);
}

export function channelsFirst(x: Tensor): Tensor {
  const moved = moveAxis(x, -1, 1);
  lastForms.set(moved, x);
  return moved;
}

/** Calls a function that works in either layout, if it is told where each axis is. */
export function inEitherLayout(
  inputs: readonly Tensor[],
  compute: (inputs: readonly Tensor[], place: (axis: number) => number) => Tensor,
): Tensor {
  const rank = inputs[0].shape.length;
  if (!inputs.some((x) => lastForms.has(x)) || inputs.some((x) => x.shape.length !== rank))
    return compute(inputs, (axis) => axis);
  return channelsFirst(
    compute(inputs.map(channelsLast), (axis) => (axis === 0 ? 0 : axis === 1 ? rank - 1 : axis - 1)),
  );
}
