// The means to trace and run a symbol. @weft/tensor registers them, so @weft/symbol need not import it.
import type { TensorType } from "../shape.ts";

/** A traced result's type. `number` is set if it stands for a JavaScript number, and so takes any dtype. */
export interface TracedType extends TensorType {
  readonly number?: "whole" | "real";
}

export interface CompiledSymbol<Tensor> {
  /** Traces and compiles for each new set of shapes. Within a trace, it becomes part of that. */
  call(inputs: readonly Tensor[]): Tensor[];
  /** Frees the compiled programs. */
  dispose(): void;
}

export interface SymbolEngine<Tensor extends TensorType = TensorType> {
  readonly isTracing: boolean;
  isTensor(value: unknown): value is Tensor;
  isVariable(value: unknown): boolean;
  /** A number or a boolean as a scalar, and a list as the stack of its items. A tensor stays as it is. */
  toTensor(value: unknown): Tensor;
  /** A value of one element as a condition: a boolean if that is known now, and else a symbolic one. */
  toCondition(value: unknown): unknown;
  variable(initial: Tensor): Tensor;
  assign(variable: Tensor, value: Tensor): void;
  /** A variable's present value. */
  snapshot(tensor: Tensor): Tensor;
  free(tensor: Tensor): void;
  sum(tensor: Tensor): Tensor;
  stopGradient(tensor: Tensor): Tensor;
  /** The types of what `fn` gives. It runs nothing. */
  infer(fn: (inputs: Tensor[]) => Tensor[], inputs: readonly TracedType[]): TracedType[];
  compile(name: string, fn: (inputs: Tensor[]) => Tensor[]): CompiledSymbol<Tensor>;
  /** `fn` gives a scalar and then other results. This gives the scalar's gradients, and then those others. */
  differentiate(fn: (inputs: Tensor[]) => Tensor[], inputs: readonly Tensor[]): Tensor[];
  /** Where the default random stream is now. */
  randomState(): Tensor;
  /** Runs `fn` with the random draws that followed `randomState`, and keeps none of its changes to state. */
  replay(randomState: Tensor, fn: () => Tensor[]): Tensor[];
}

/** The engine's token in the container. */
export const SYMBOL_ENGINE: unique symbol = Symbol("SymbolEngine");
