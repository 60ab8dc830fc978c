// Another module that does not use Weft.

export const clamp = (x: number, low: number, high: number): number => Math.min(high, Math.max(low, x));
export const mix = (a: number, b: number, share: number): number => a + (b - a) * share;

export function smooth(x: number): number {
  const t = clamp(x, 0, 1);
  return t * t * (3 - 2 * t);
}

export function hash(x: number, y: number): number {
  return (Math.imul(x * 374 + y * 668, 1274126177) >>> 8) / 16777216;
}

export class Moments {
  #count = 0;
  #mean = 0;
  #squares = 0;

  add(value: number): void {
    const offset = value - this.#mean;
    this.#mean += offset / ++this.#count;
    this.#squares += offset * (value - this.#mean);
  }

  get variance(): number {
    return this.#squares / this.#count;
  }
}

export class Grid {
  readonly width: number;
  readonly cells: Float64Array;

  constructor(width: number, height: number) {
    this.width = width;
    this.cells = new Float64Array(width * height);
  }

  get(x: number, y: number): number {
    return this.cells[y * this.width + x];
  }

  set(x: number, y: number, value: number): void {
    this.cells[y * this.width + x] = value;
  }
}
