// The numbers that each workload starts from, in no framework's tensors. python/inputs.py makes the same ones, so
// the order in which a workload draws its arrays is part of its definition.

export type Shape = readonly number[];

export const product = (sizes: Shape): number => sizes.reduce((total, size) => total * size, 1);

/** The elements of an array, as a function of their row-major position. */
export function tabulated(shape: Shape, element: (position: number) => number): Float32Array {
  const values = new Float32Array(product(shape));
  for (let position = 0; position < values.length; position++) values[position] = element(position);
  return values;
}

/** Draws arrays from a hash of the element's position and of the number of draws so far. */
export class Draws {
  #count = 0;

  uniform(shape: Shape, bound = 1): Float32Array {
    const draw = ++this.#count;
    return tabulated(shape, (position) => bound * (hash24(draw, position) * 2 ** -23 - 1));
  }

  labels(shape: Shape, classes: number): Int32Array {
    const draw = ++this.#count;
    return Int32Array.from({ length: product(shape) }, (_, at) => hash24(draw, at) % classes);
  }

  /** The start of a linear layer or a filter. */
  weights(shape: Shape): Float32Array {
    return this.uniform(shape, 1 / Math.sqrt(product(shape.slice(0, -1))));
  }
}

function hash24(draw: number, position: number): number {
  let word = position + Math.imul(draw, 0x9e3779b9);
  word = Math.imul(word ^ (word >>> 16), 0x7feb352d);
  word = Math.imul(word ^ (word >>> 15), 0x846ca68b);
  return (word ^ (word >>> 16)) >>> 8;
}
