// The numbers that each workload starts from. python/inputs.py makes the same ones, so the order in which a
// workload draws its arrays is part of its definition.
import { tensor, type Tensor } from "@weft/sdk";

type Shape = readonly number[];

const product = (sizes: Shape): number => sizes.reduce((total, size) => total * size, 1);

/** A tensor whose elements are a function of their row-major position. */
export function tabulate(shape: Shape, element: (position: number) => number): Tensor {
  const values = new Float32Array(product(shape));
  for (let position = 0; position < values.length; position++) values[position] = element(position);
  return tensor(values, { shape });
}

/** Draws tensors from a hash of the element's position and of the number of draws so far. */
export class Source {
  #draws = 0;

  uniform(shape: Shape, bound = 1): Tensor {
    const draw = ++this.#draws;
    return tabulate(shape, (position) => bound * (hash24(draw, position) * 2 ** -23 - 1));
  }

  labels(shape: Shape, classes: number): Tensor {
    const draw = ++this.#draws;
    const values = Int32Array.from({ length: product(shape) }, (_, at) => hash24(draw, at) % classes);
    return tensor(values, { shape });
  }

  /** An initialiser for linear layers and filters. */
  readonly weights = (shape: Shape): Tensor =>
    this.uniform(shape, 1 / Math.sqrt(product(shape.slice(0, -1))));
}

function hash24(draw: number, position: number): number {
  let word = position + Math.imul(draw, 0x9e3779b9);
  word = Math.imul(word ^ (word >>> 16), 0x7feb352d);
  word = Math.imul(word ^ (word >>> 15), 0x846ca68b);
  return (word ^ (word >>> 16)) >>> 8;
}
