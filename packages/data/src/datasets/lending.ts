// A batch copies its examples. If nothing but the batch has seen an example's tensors, their memory can then serve
// the next examples. A function of a `map` can vouch for that here, as a chain of Weft's own ops does.
import { isTensor, type Tensor } from "@weft/tensor";
import type { TensorObject } from "@weft/tensor/internal";
import { giveBack } from "../spare-memory.ts";

export interface Accounts {
  /** The bytes in the example that are to be given back, unless the result still holds them. */
  readonly borrowed: readonly Uint8Array[];
  /** For the tensors that only the result holds. */
  readonly loans: Tensor[];
}

/** Does what its function does, and settles the accounts. */
export type Lender<Value, Context, Result> = (value: Value, context: Context, accounts: Accounts) => Result;

const lenders = new WeakMap<object, unknown>();

export function offerLoans<Value, Context, Result>(
  fn: (value: Value, context: Context) => Result,
  lender: Lender<Value, Context, Result>,
): void {
  lenders.set(fn, lender);
}

export function lenderOf<Value, Context, Result>(
  fn: (value: Value, context: Context) => Result,
): Lender<Value, Context, Result> | undefined {
  return lenders.get(fn) as Lender<Value, Context, Result> | undefined;
}

/** For a function that keeps nothing of its argument or its result, given the leaves of both. */
export function settle(
  { borrowed, loans }: Accounts,
  given: readonly unknown[],
  made: readonly unknown[],
): void {
  for (const bytes of borrowed) if (!made.includes(bytes)) giveBack(bytes);
  const others = new Set(given);
  for (const leaf of new Set(made)) if (isTensor(leaf) && !others.has(leaf)) loans.push(leaf);
}

/** Frees a tensor, and takes back the memory that it borrowed. */
export function reclaim(tensor: Tensor): void {
  const { host, shared } = tensor as unknown as TensorObject;
  tensor.dispose();
  if (host && !shared) giveBack(host.data);
}
