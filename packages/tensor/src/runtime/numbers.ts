// JavaScript numbers and booleans as tensors. They are weak scalars: float64, so that they round as JavaScript
// does, and ready to take the dtype of whichever tensor they meet.
import { scalar } from "./apply.ts";
import { context } from "./block.ts";
import { itemOf } from "./reading.ts";
import { isTensor, type Tensor, unwrap, withWeakness, wrap } from "./tensor.ts";
import { snapshot } from "./variable.ts";

export function isWeak(tensor: Tensor): boolean {
  return unwrap(tensor).weakness !== undefined;
}

/** Whether a weak tensor is known to be an integer. Ask this when the answer decides a dtype. */
export function isWhole(tensor: Tensor): boolean {
  const { weakness, host } = unwrap(tensor);
  if (context.block && weakness && !host) context.block.trace.session.wholenessMatters = true;
  return weakness === "whole";
}

/** As `isWhole`, for passing the mark on to another weak tensor. It never causes a retrace. */
export function wholeMark(tensor: Tensor): boolean {
  return unwrap(tensor).weakness === "whole";
}

/** Marks a float64 or bool scalar as a JavaScript value. */
export function weaken(tensor: Tensor, whole: boolean): Tensor {
  return wrap(withWeakness(unwrap(snapshot(tensor)), whole || tensor.dtype === "bool" ? "whole" : "real"));
}

export function strengthen(tensor: Tensor): Tensor {
  return wrap(withWeakness(unwrap(tensor), undefined));
}

/** A number or a boolean as a weak scalar. A tensor stays as it is. */
export function box(value: Tensor | number | boolean): Tensor {
  if (isTensor(value)) return value;
  const boxed = scalar(value, typeof value === "boolean" ? "bool" : "float64");
  unwrap(boxed).weakness = typeof value === "boolean" || Number.isInteger(value) ? "whole" : "real";
  return boxed;
}

/**
 * A scalar tensor's value where a plain one is needed, such as a size or an axis. Anything else stays as it is.
 * A number that `jit` traced is specialised on.
 */
export function plain<Given>(value: Given): Given extends Tensor ? number : Given;
export function plain(value: unknown): unknown {
  return isTensor(value) && value.shape.length === 0 ? itemOf(unwrap(value)) : value;
}
