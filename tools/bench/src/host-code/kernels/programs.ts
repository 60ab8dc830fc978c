// Whole small programs, as they are commonly written: with classes, and data that several functions share.
"use graph";

class Complex {
  readonly re: number;
  readonly im: number;

  constructor(re: number, im: number) {
    this.re = re;
    this.im = im;
  }

  plus(other: Complex): Complex {
    return new Complex(this.re + other.re, this.im + other.im);
  }

  minus(other: Complex): Complex {
    return new Complex(this.re - other.re, this.im - other.im);
  }

  times(other: Complex): Complex {
    return new Complex(this.re * other.re - this.im * other.im, this.re * other.im + this.im * other.re);
  }
}

function fourier(signal: readonly Complex[]): Complex[] {
  const half = signal.length >> 1;
  if (half === 0) return [signal[0]];
  const even = fourier(signal.filter((_, at) => at % 2 === 0));
  const odd = fourier(signal.filter((_, at) => at % 2 === 1));
  const spectrum = new Array<Complex>(2 * half);
  for (let k = 0; k < half; k++) {
    const angle = (-Math.PI * k) / half;
    const turned = new Complex(Math.cos(angle), Math.sin(angle)).times(odd[k]);
    spectrum[k] = even[k].plus(turned);
    spectrum[k + half] = even[k].minus(turned);
  }
  return spectrum;
}

function fft(): number {
  return fourier(Array.from({ length: 4096 }, (_, at) => new Complex(Math.sin(at), 0.5)))[7].re;
}

class SparseMatrix {
  readonly #rows: { column: number; value: number }[][] = [];

  add(row: number, column: number, value: number): void {
    (this.#rows[row] ??= []).push({ column, value });
  }

  apply(vector: Float64Array): Float64Array {
    const result = new Float64Array(this.#rows.length);
    this.#rows.forEach((entries, row) => {
      for (const { column, value } of entries) result[row] += value * vector[column];
    });
    return result;
  }
}

function powerIteration(): number {
  const size = 1000;
  const matrix = new SparseMatrix();
  for (let at = 0; at < 8 * size; at++) matrix.add(at % size, (at * 7919) % 997, 0.125);
  let vector: Float64Array = new Float64Array(size).fill(1);
  for (let step = 0; step < 80; step++) vector = matrix.apply(vector);
  return vector[3];
}

interface Member {
  parent: Member | undefined;
  rank: number;
}

function rootOf(member: Member): Member {
  return member.parent ? (member.parent = rootOf(member.parent)) : member;
}

function unite(a: Member, b: Member): boolean {
  const [x, y] = [rootOf(a), rootOf(b)];
  if (x === y) return false;
  if (x.rank < y.rank) x.parent = y;
  else y.parent = x;
  if (x.rank === y.rank) x.rank++;
  return true;
}

function unionFind(): number {
  const members = Array.from({ length: 20_000 }, (): Member => ({ parent: undefined, rank: 0 }));
  let groups = members.length;
  for (let at = 0; at < 80_000; at++) {
    if (unite(members[(at * 31) % 19_997], members[(at * at) % 19_993])) groups--;
  }
  return groups;
}

class Queue<Item> {
  readonly #items: Item[] = [];
  readonly #before: (a: Item, b: Item) => boolean;

  constructor(before: (a: Item, b: Item) => boolean) {
    this.#before = before;
  }

  push(item: Item): void {
    let at = this.#items.length;
    for (; at > 0 && this.#before(item, this.#items[(at - 1) >> 1]); at = (at - 1) >> 1)
      this.#items[at] = this.#items[(at - 1) >> 1];
    this.#items[at] = item;
  }

  pop(): Item | undefined {
    const items = this.#items;
    const first = items[0];
    const last = items.pop();
    if (!last || items.length === 0) return first;
    let at = 0;
    for (let child = 1; child < items.length; at = child, child = 2 * at + 1) {
      if (child + 1 < items.length && this.#before(items[child + 1], items[child])) child++;
      if (!this.#before(items[child], last)) break;
      items[at] = items[child];
    }
    items[at] = last;
    return first;
  }
}

function shortestPaths(): number {
  const size = 10_007;
  const distances = new Array<number>(size).fill(Infinity);
  const queue = new Queue<{ node: number; distance: number }>((a, b) => a.distance < b.distance);
  queue.push({ node: 1, distance: 0.5 });
  for (let next = queue.pop(); next; next = queue.pop()) {
    if (next.distance > distances[next.node]) continue;
    for (let edge = 1; edge <= 4; edge++) {
      const node = (next.node * (edge + 1) + edge) % size;
      const distance = next.distance + 1 + ((node * edge) % 7) / 4;
      if (distance >= distances[node]) continue;
      distances[node] = distance;
      queue.push({ node, distance });
    }
  }
  return distances[77];
}

class Triple {
  readonly x: number;
  readonly y: number;
  readonly z: number;

  constructor(x: number, y: number, z: number) {
    this.x = x;
    this.y = y;
    this.z = z;
  }

  minus(other: Triple): Triple {
    return new Triple(this.x - other.x, this.y - other.y, this.z - other.z);
  }

  times(by: number): Triple {
    return new Triple(this.x * by, this.y * by, this.z * by);
  }

  dot(other: Triple): number {
    return this.x * other.x + this.y * other.y + this.z * other.z;
  }

  unit(): Triple {
    return this.times(1 / Math.sqrt(this.dot(this)));
  }

  reflected(normal: Triple): Triple {
    return this.minus(normal.times(2 * this.dot(normal)));
  }
}

function reflections(): number {
  const light = new Triple(0.5, 0.25, -1.5).unit();
  let total = 0;
  for (let at = 0; at < 100_000; at++)
    total += light.reflected(new Triple(at + 0.5, 2.5, 1.5).unit()).dot(light);
  return total;
}

/** Other files can use this class, so any of its numbers might be a tensor. */
export class Point {
  readonly x: number;
  readonly y: number;

  constructor(x: number, y: number) {
    this.x = x;
    this.y = y;
  }

  plus(other: Point): Point {
    return new Point(this.x + other.x, this.y + other.y);
  }

  scaled(by: number): Point {
    return new Point(this.x * by, this.y * by);
  }

  get length(): number {
    return Math.sqrt(this.x * this.x + this.y * this.y);
  }
}

function orbit(): number {
  let position = new Point(1.5, 0.25);
  let velocity = new Point(0.125, 0.75);
  for (let step = 0; step < 50_000; step++) {
    const distance = position.length;
    velocity = velocity.plus(position.scaled(-0.001 / (distance * distance * distance)));
    position = position.plus(velocity.scaled(0.001));
  }
  return position.x;
}

/** The same holds for the arguments of this function. */
export function nearest(points: readonly number[][], to: readonly number[]): number {
  let [best, least] = [0, Infinity];
  for (let at = 0; at < points.length; at++) {
    let squared = 0;
    for (let axis = 0; axis < to.length; axis++) squared += (points[at][axis] - to[axis]) ** 2;
    if (squared < least) [best, least] = [at, squared];
  }
  return best;
}

function neighbours(): number {
  const points = Array.from({ length: 300 }, (_, at) => [0.5, 1, 2, 3].map((by) => Math.sin(at * by)));
  return points.reduce((total, point) => total + nearest(points, point), 0);
}

export const KERNELS = {
  fft,
  "sparse matrix": powerIteration,
  "union-find": unionFind,
  "shortest paths": shortestPaths,
  reflections,
  "exported class": orbit,
  "exported search": neighbours,
};
