import { checkOptions } from "@weft/core/internal";
import {
  divide,
  isTensor,
  less,
  multiply,
  type Operand,
  rand,
  shape,
  subtract,
  tensor,
  type Tensor,
  where,
} from "@weft/tensor";
import { checkNumber, named } from "../arguments.ts";
import { Module } from "../modules/module.ts";
import { read } from "../tracked.ts";

/** The options of `dropout` and `Dropout`. */
export interface DropoutOptions {
  /** The chance that an element is dropped: 0.5 unless given. */
  readonly rate?: Operand;
}

/** Zeroes elements at random, and scales the rest up so that the mean stays. */
export function dropout(x: Operand, options?: DropoutOptions): Tensor {
  const { rate = 0.5 } = checkOptions("dropout", options, ["rate"]);
  if (!isTensor(rate)) checkNumber("dropout", "the rate", rate, "fraction");
  if (rate === 0) return tensor(x);
  return named("dropout", () => {
    const value = tensor(x);
    // At a rate of 1, an infinite scale would turn the zero gradients into NaN.
    const scale = where(less(rate, 1), divide(1, subtract(1, rate)), 0);
    return where(less(rand(shape(value)), rate), 0, multiply(value, scale));
  });
}

/** `dropout` while training, and nothing otherwise. */
export class Dropout extends Module {
  /** The share of elements to drop. It may be changed between calls of a compiled step. */
  rate: Operand;

  constructor(options?: DropoutOptions) {
    super();
    const { rate = 0.5 } = checkOptions("Dropout", options, ["rate"]);
    this.rate = isTensor(rate) ? rate : checkNumber("Dropout", "the rate", rate, "fraction");
  }

  forward(x: Operand): Tensor {
    return this.training ? dropout(x, { rate: read(this, "rate") }) : tensor(x);
  }
}
