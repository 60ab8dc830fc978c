// Where a boolean on one path meets a number on another, as in `x > 0 && x`, it becomes 0 or 1. Arithmetic cannot
// tell the difference, but `===`, `typeof`, a log and the caller can. So such a scalar comes with a flag that says
// whether it is really a boolean. Unless one of those asks, the flag is dead code.
import { TensorObject } from "./tensor.ts";

const flags = new WeakMap<object, TensorObject>();

/** A bool scalar that is true if the value stands for a boolean, or `undefined` if its dtype tells. */
export function booleanFlagOf(value: unknown): TensorObject | undefined {
  return flags.get(value as object);
}

export function setBooleanFlag(tensor: TensorObject, flag: TensorObject): void {
  flags.set(tensor, flag);
}

/** The value as arithmetic sees it, for an op that may hand its operand back. */
export function withoutBooleanFlag<Given>(value: Given): Given {
  if (!(value instanceof TensorObject) || !flags.has(value)) return value;
  return Object.assign(new TensorObject(value), value);
}
