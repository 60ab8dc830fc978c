// Whether sizes agree. A run-time size may turn out to be any, and the primitives compare it when they run.
import { DYNAMIC, type Shape } from "@weft/core";

export function mayAgree(a: number, b: number): boolean {
  return a === b || a === DYNAMIC || b === DYNAMIC;
}

/** Whether shapes have one rank and may agree on every axis but `except`. */
export function shapesAgree(a: Shape, b: Shape, except = -1): boolean {
  return a.length === b.length && a.every((size, axis) => axis === except || mayAgree(size, b[axis]));
}
