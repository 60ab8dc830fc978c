// What each primitive must supply.
import type { Operation, OpName, TensorType } from "@weft/core";

export type OperationOf<Name extends OpName, Candidate = Operation> = Candidate extends { op: infer Op }
  ? [Name & Op] extends [never]
    ? never
    : Candidate
  : never;

export interface Rules<Op> {
  type(operation: Op, inputs: readonly TensorType[]): TensorType;
}

export type Table<Name extends OpName> = { readonly [Op in Name]: Rules<OperationOf<Op>> };
