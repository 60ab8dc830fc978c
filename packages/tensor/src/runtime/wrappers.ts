// Another library's tensors, with Weft's inside them. `jit`, branches and loops take such a value for the tensor
// that it holds, and hand back one of the same kind.
import { TypeDispatch } from "@weft/core";
import type { Tensor } from "./tensor.ts";

/** The library calls `journal.created` on each value that it makes during a trace. */
export interface Wrapper<Foreign extends object = object> {
  /** The tensor inside, if there is one. */
  unwrap(value: Foreign): Tensor | undefined;
  /** A new value, which owns the tensor. `model` is the one that stood in its place during the trace. */
  wrap(tensor: Tensor, model?: Foreign): Foreign;
  /** As `wrap`, for what has crossed the edge of a branch or a loop. */
  wrapMerged(tensor: Tensor, model: Foreign): Foreign;
  /** Whether it can be assigned to, and so is known by its identity, as a variable is. */
  isMutable(value: Foreign): boolean;
  /** What each call must do to the value that `standIn` stood for, if anything. */
  effectOn(standIn: Foreign): ((given: Foreign) => void) | undefined;
}

export const wrappers = new TypeDispatch<Wrapper>("wrapper");

export function wrapperOf(value: unknown): Wrapper | undefined {
  return typeof value === "object" && value !== null && wrappers.covers(value)
    ? wrappers.find(value)
    : undefined;
}

/** The tensor inside a value that is nothing but that tensor. */
export function heldBy(wrapper: Wrapper, value: object): Tensor | undefined {
  return wrapper.isMutable(value) ? undefined : wrapper.unwrap(value);
}
