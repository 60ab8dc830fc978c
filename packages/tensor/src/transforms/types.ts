// The types of what the transformations take and give.
import type { Operand, Tensor, Variable } from "../runtime/index.ts";

/** An operator's result is typed `number`, so a transformed function takes one wherever it takes a tensor. */
export type Loosened<Args extends unknown[]> = {
  [At in keyof Args]: Args[At] extends Variable ? Args[At] : Args[At] extends Tensor ? Operand : Args[At];
};

/** The same tree, with a tensor for each tensor and number. */
export type Tensors<Tree> = Tree extends number
  ? Tensor
  : Tree extends (...args: never[]) => unknown
    ? Tree
    : Tree extends ReadonlyMap<infer Key, infer Item>
      ? Map<Key, Tensors<Item>>
      : Tree extends object
        ? { -readonly [Key in keyof Tree]: Tensors<Tree[Key]> }
        : Tree;

/** The same tree, where a number will do for a tensor. */
export type Operands<Tree> = Tree extends number
  ? Operand
  : Tree extends ReadonlyMap<infer Key, infer Item>
    ? ReadonlyMap<Key, Operands<Item>>
    : Tree extends object
      ? { readonly [Key in keyof Tree]: Operands<Tree[Key]> }
      : Tree;

/** The tree `Outer`, with the tree `Inner` for each of its tensors and numbers. */
export type Nested<Outer, Inner> = Outer extends number
  ? Tensors<Inner>
  : Outer extends ReadonlyMap<infer Key, infer Item>
    ? Map<Key, Nested<Item, Inner>>
    : Outer extends object
      ? { -readonly [Key in keyof Outer]: Nested<Outer[Key], Inner> }
      : Outer;
