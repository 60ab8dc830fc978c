// What each primitive supplies: its type, its derivative in both directions, and its batched form.
import type { Operation, OpName, TensorType, Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";

export type OperationOf<Name extends OpName, Candidate = Operation> = Candidate extends { op: infer Op }
  ? [Name & Op] extends [never]
    ? never
    : Candidate
  : never;

/** An operation with the values of its node. */
export type Applied<Op> = Op & { readonly inputs: readonly Value[]; readonly outputs: readonly Value[] };

/** Where a slice lies in the tensor that it was taken from. */
export type Placement = Pick<OperationOf<"pad">, "start" | "step">;

/** A rank-2 matmul that has not been emitted yet. */
export interface Product {
  readonly a: Value;
  readonly b: Value;
  readonly transposeA: boolean;
  readonly transposeB: boolean;
}

/**
 * What one use of a value adds to its cotangent. The forms other than a plain value leave the choice of how to
 * add it to whoever sees all the uses.
 */
export type Contribution =
  | Value
  /** Zero but for a part. */
  | { readonly part: Value; readonly placement: Placement }
  /** Added in place. */
  | { readonly addTo: (sum: Value) => Value }
  | { readonly product: Product };

/** A value under `vmap`. If batched, the examples lie along a new first axis. */
export interface Operand {
  readonly value: Value;
  readonly batched: boolean;
}

export interface Derivative<Op> {
  /** Whether it is the same at every point, and so is never infinite. */
  readonly isLinear?: boolean;
  /** The output's tangent. A missing tangent is zero, and at least one is there. */
  jvp(e: Emitter, node: Applied<Op>, tangents: readonly (Value | undefined)[]): Value;
  /** What the output's cotangent adds to that of one float input. */
  vjp(e: Emitter, node: Applied<Op>, cotangent: Value, position: number): Contribution;
}

export interface Rules<Op> {
  type(operation: Op, inputs: readonly TensorType[]): TensorType;
  /** Left out where the result is no float, or is constant almost everywhere. */
  readonly derivative?: Derivative<Op>;
  /**
   * The batched result, where some operand is batched and `size` is at least 1. All that is batched is static.
   * Without a rule, or if it gives undefined, the node runs in a loop over the examples.
   */
  batch?(e: Emitter, node: Applied<Op>, operands: readonly Operand[], size: number): Value | undefined;
}

export type Table<Name extends OpName> = { readonly [Op in Name]: Rules<OperationOf<Op>> };

/** An operand's value with the batch axis, which a shared one is stretched along. */
export function spread(e: Emitter, { value, batched }: Operand, size: number): Value {
  return batched ? value : e.broadcast(value, [size, ...value.type.shape]);
}

/** The same, with axes of size 1 after the batch axis so that it broadcasts against examples of this rank. */
export function align(e: Emitter, { value, batched }: Operand, rank: number): Value {
  const [size, ...example] = value.type.shape;
  return batched
    ? e.reshape(value, [size, ...Array<number>(rank - example.length).fill(1), ...example])
    : value;
}
