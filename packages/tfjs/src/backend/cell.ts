// The storage behind a `tf.Tensor`. Tensors that differ only in shape share one cell, which counts them.
import type { BackendValues, TensorInfo } from "@tensorflow/tfjs-core";
import type { Tensor } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";

/** How to work out a traced tensor at once, where it depends on no argument and no variable. */
export interface Recipe {
  /** Call it outside the trace. */
  compute(): Tensor;
  /** Whether each call draws it afresh, so that the recipe gives only a sample. */
  readonly isDrawn: boolean;
}

export class Cell {
  refCount = 1;
  /** Numbers, in any shape of the right size. */
  tensor: Tensor | undefined;
  /** Strings and complex numbers, which Weft has no dtype for. */
  readonly host: BackendValues | undefined;
  /** Whether something else may hold `tensor`, which then only the garbage collector frees. */
  isPinned = false;
  isTraced = false;
  recipe: Recipe | undefined = undefined;
  /** Set while `tensor` is a Weft variable that compiled code updates in place. */
  lender: { takeBack(): void } | undefined = undefined;

  constructor(tensor: Tensor | undefined, host?: BackendValues) {
    this.tensor = tensor;
    this.host = host;
  }

  /** The elements in the shape of a tensor that shares this cell, for use at once. */
  view({ shape }: TensorInfo): Tensor {
    return p.reshape(this.tensor as Tensor, shape);
  }

  /** As `view`, but no compiled call will overwrite it. */
  lastingView(info: TensorInfo): Tensor {
    this.lender?.takeBack();
    return this.view(info);
  }

  free(): void {
    if (!this.isPinned && !this.lender) this.tensor?.dispose();
  }
}

export function isNumeric({ dtype }: { readonly dtype?: unknown }): boolean {
  return dtype !== "string" && dtype !== "complex64";
}
