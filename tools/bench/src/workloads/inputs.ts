// The numbers of draws.ts, as tensors.
import { tensor, type Tensor } from "@weft/sdk";
import { Draws, type Shape, tabulated } from "./draws.ts";

/** A tensor whose elements are a function of their row-major position. */
export function tabulate(shape: Shape, element: (position: number) => number): Tensor {
  return tensor(tabulated(shape, element), { shape });
}

export class Source {
  readonly #draws = new Draws();

  uniform(shape: Shape, bound = 1): Tensor {
    return tensor(this.#draws.uniform(shape, bound), { shape });
  }

  labels(shape: Shape, classes: number): Tensor {
    return tensor(this.#draws.labels(shape, classes), { shape });
  }

  /** An initialiser for linear layers and filters. */
  readonly weights = (shape: Shape): Tensor => tensor(this.#draws.weights(shape), { shape });
}
