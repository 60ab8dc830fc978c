// Numbers that the engine keeps boxed and other files can reach, so that every guard on them has to run.
"use graph";

class Named {
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }
}

export class Table extends Named {
  readonly size: number;
  readonly data: Float64Array;

  constructor(size: number) {
    super("table");
    this.size = size;
    this.data = new Float64Array(size * size).fill(0.5);
  }

  get(i: number, j: number): number {
    return this.data[i * this.size + j];
  }

  times(other: Table): Table {
    const product = new Table(this.size);
    for (let i = 0; i < this.size; i++) {
      for (let j = 0; j < this.size; j++) {
        let sum = 0;
        for (let k = 0; k < this.size; k++) sum += this.get(i, k) * other.get(k, j);
        product.data[i * this.size + j] = sum;
      }
    }
    return product;
  }
}

export class Filter extends Named {
  readonly a: number;
  readonly b: number;
  readonly c: number;
  state: number;

  constructor(gain: number) {
    super("filter");
    this.a = gain;
    this.b = gain / 3;
    this.c = gain / 7;
    this.state = 0;
  }

  run(x: number): number {
    const y = this.a * x + this.state;
    this.state = this.b * x - this.c * y;
    return y;
  }
}

function filtering(): number {
  const filter = new Filter(0.3);
  let total = 0;
  for (let i = 0; i < 100_000; i++) total += filter.run(i & 7);
  return total;
}

type View = (i: number, j: number) => number;

export function viewOf(image: { data: Float64Array; columns: number }): View {
  const { data, columns } = image;
  return (i, j) => data[i * columns + j];
}

export function sumAround(at: View, size: number): number {
  let total = 0;
  for (let i = 1; i < size - 1; i++) {
    for (let j = 1; j < size - 1; j++) total += at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1);
  }
  return total;
}

const IMAGE = { data: new Float64Array(500 * 500).fill(0.25), columns: 500 };

export let rate = 0.5;
export let decay = 0.25;

export function setRate(given: number): void {
  rate = given;
  decay = given / 2;
}

export function update(weights: Float64Array, slopes: Float64Array): void {
  for (let i = 0; i < weights.length; i++) weights[i] -= rate * (slopes[i] + decay * weights[i]);
}

const WEIGHTS = new Float64Array(5000);
const SLOPES = new Float64Array(5000).fill(0.3);

function descent(): number {
  setRate(0.01);
  WEIGHTS.fill(0.1);
  for (let step = 0; step < 100; step++) update(WEIGHTS, SLOPES);
  return WEIGHTS[3];
}

const scale = (x: number): number => x * rate + decay;

function scaling(): number {
  setRate(0.01);
  let total = 0;
  for (let i = 0; i < 500_000; i++) total += scale(i);
  return total;
}

export function doubledSum(rows: readonly (string | number)[][]): number {
  let total = 0;
  for (const row of rows) for (let i = 1; i < row.length; i++) total += (row[i] as number) * 2;
  return total;
}

const ROWS = Array.from({ length: 1000 }, (_, i) => [
  "label",
  ...Array.from({ length: 20 }, (_, j) => i * j + 0.5),
]);

function mixedRows(): number {
  let total = 0;
  for (let pass = 0; pass < 20; pass++) total += doubledSum(ROWS);
  return total;
}

export function amplified(values: readonly number[], options: { gain?: number; bias?: number }): number {
  const { gain = 1, bias = 0 } = options;
  let total = 0;
  values.forEach((value) => {
    total += value * gain + bias;
  });
  return total;
}

const SIGNAL = Array.from({ length: 5000 }, (_, at) => at / 3);

function withOptions(): number {
  let total = 0;
  for (let pass = 0; pass < 40; pass++) total += amplified(SIGNAL, { gain: 0.3, bias: 1.5 });
  return total;
}

export const KERNELS = {
  "derived matrix": () => new Table(90).times(new Table(90)).get(3, 3),
  "derived filter": filtering,
  "closure view": () => sumAround(viewOf(IMAGE), 500),
  "module variables": descent,
  "module callee": scaling,
  "mixed rows": mixedRows,
  options: withOptions,
};
