// Seeded choices of numbers, shapes and data.
import { allocate, type DType, type HostArray, isFloat, rangeOf, type TensorType } from "@weft/core";

/** Where a dtype's arithmetic has its corners. */
export function edgeValues(dtype: DType): number[] {
  const [least, greatest] = rangeOf(dtype);
  if (dtype === "bool") return [0, 1];
  if (!isFloat(dtype)) return [0, 1, -1, 2, -2, 3, 7, -7, 31, 32, 33, 200, least, greatest, greatest - 1];
  return [
    0,
    -0,
    1,
    -1,
    2,
    0.5,
    -2.5,
    3,
    0.1,
    255.5,
    1e-40,
    -1e-10,
    2 ** 31,
    1e20,
    -1e20,
    least,
    greatest,
    NaN,
  ];
}

export class Dice {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x2c1b3c6d);
  }

  /** From 0 up to 1: a counter, scrambled by MurmurHash3's finaliser. */
  fraction(): number {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  /** Both ends included. */
  between(least: number, greatest: number): number {
    return least + Math.floor(this.fraction() * (greatest - least + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)];
  }

  several<Item>(least: number, most: number, make: (at: number) => Item): Item[] {
    return Array.from({ length: this.between(least, most) }, (_, at) => make(at));
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.between(0, rest.length - 1), 1)[0]);
  }

  /** Mostly small; else on either side of a vector's or a tile's width; now and then empty. */
  size(most: number): number {
    if (this.chance(0.015)) return 0;
    const sizes = this.chance(0.6)
      ? [1, 2, 2, 3, 3, 4, 5]
      : [6, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 130];
    const size = this.pick(sizes);
    return size <= most ? size : this.between(1, Math.max(Math.floor(most), 1));
  }

  /** With no more than `most` elements. */
  shape(most: number, rank = this.pick([0, 1, 1, 2, 2, 2, 3, 3, 4])): number[] {
    let room = most;
    const sizes = this.several(rank, rank, () => {
      const size = this.size(room);
      room /= Math.max(size, 1);
      return size;
    });
    return this.shuffled(sizes);
  }

  /** Quarters are the commonest floats, because their sums and products can be checked exactly. */
  array(type: TensorType, edges = this.chance(0.2) ? this.pick([0.02, 0.5]) : 0): HostArray {
    const { dtype } = type;
    const special = edgeValues(dtype);
    const isFine = this.chance(0.3);
    const ordinary = (): number => {
      if (dtype === "bool") return this.between(0, 1);
      if (isFloat(dtype)) return isFine ? 6 * this.fraction() - 3 : this.between(-10, 10) / 4;
      return isFine ? this.between(0, 2 ** 32) : this.between(dtype === "int32" ? -9 : 0, 9);
    };
    const data = allocate(type).map(() =>
      edges > 0 && this.chance(edges) ? this.pick(special) : ordinary(),
    );
    return { dtype, shape: type.shape, data };
  }
}
