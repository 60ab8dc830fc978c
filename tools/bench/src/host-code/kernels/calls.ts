// Small functions in hot loops, which are fast only while the engine inlines them.
"use graph";

function fibonacci(n: number): number {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

class Vector {
  x: number;
  y: number;

  constructor(x: number, y: number) {
    this.x = x;
    this.y = y;
  }

  plus(other: Vector): Vector {
    return new Vector(this.x + other.x, this.y + other.y);
  }

  dot(other: Vector): number {
    return this.x * other.x + this.y * other.y;
  }
}

function smallMethods(): number {
  const step = new Vector(0.25, -0.5);
  let at = new Vector(0.5, 0.5);
  let total = 0;
  for (let i = 0; i < 200_000; i++) {
    at = at.plus(step);
    total += at.dot(step);
  }
  return total;
}

type Point = Record<"x" | "y" | "z", number>;

const minus = (a: Point, b: Point): Point => ({ x: a.x - b.x, y: a.y - b.y, z: a.z - b.z });
const scaled = (a: Point, by: number): Point => ({ x: a.x * by, y: a.y * by, z: a.z * by });
const dot = (a: Point, b: Point): number => a.x * b.x + a.y * b.y + a.z * b.z;
const unit = (a: Point): Point => scaled(a, 1 / Math.sqrt(dot(a, a)));

function shade(direction: Point, centre: Point, light: Point): number {
  const along = dot(direction, centre);
  const inside = along * along - dot(centre, centre) + 4;
  if (inside < 0) return 0;
  const normal = unit(minus(scaled(direction, along - Math.sqrt(inside)), centre));
  return Math.max(0, dot(normal, light));
}

function rayCasting(): number {
  const centre = { x: 0.1, y: 0.2, z: 3.5 };
  const light = unit({ x: 0.5, y: 0.5, z: -1.5 });
  let total = 0;
  for (let y = -0.5; y < 0.5; y += 1 / 300) {
    for (let x = -0.5; x < 0.5; x += 1 / 300) total += shade(unit({ x, y, z: 1.5 }), centre, light);
  }
  return total;
}

function integrate(f: (x: number) => number, from: number, to: number, steps: number): number {
  const width = (to - from) / steps;
  let sum = 0;
  for (let i = 0; i < steps; i++) sum += f(from + (i + 0.5) * width);
  return sum * width;
}

function parabola(a: number, b: number): (x: number) => number {
  return (x) => a * x * x + b;
}

function closure(): number {
  let total = 0;
  for (let k = 0; k < 100; k++) total += integrate(parabola(k + 0.5, 0.25), 0, 1, 10_000);
  return total;
}

function generator(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return (state >>> 8) / 16777216;
  };
}

function monteCarlo(): number {
  const random = generator(1);
  let inside = 0;
  for (let i = 0; i < 300_000; i++) {
    const x = random();
    const y = random();
    if (x * x + y * y < 1) inside++;
  }
  return inside;
}

class Shape {
  scale: number;

  constructor(scale: number) {
    this.scale = scale;
  }
}

class Rectangle extends Shape {
  width: number;
  height: number;

  constructor(width: number, height: number) {
    super(0.5);
    this.width = width;
    this.height = height;
  }

  get area(): number {
    return this.scale * this.width * this.height;
  }
}

function derivedClass(): number {
  let total = 0;
  for (let i = 0; i < 100_000; i++) total += new Rectangle(i + 0.5, 1.5).area;
  return total;
}

function callbacks(): number {
  const values = Array.from({ length: 2000 }, (_, at) => at / 3);
  let total = 0;
  for (let shift = 0; shift < 80; shift++) {
    total += values.map((value) => Math.abs(value - shift)).reduce((sum, value) => sum + value * value, 0);
  }
  return total;
}

const PARTICLES = Array.from({ length: 500 }, (_, at) => ({ x: at + 0.5, speed: 0.5, isAlive: at % 3 > 0 }));
const WORLD = { step: 0.01, gravity: 9.8 };

function particles(): number {
  let total = 0;
  for (let frame = 0; frame < 1000; frame++) {
    PARTICLES.forEach((one) => {
      if (one.isAlive) total += one.x * WORLD.step + one.speed * WORLD.gravity;
    });
  }
  return total;
}

class Matrix {
  readonly size: number;
  readonly data: Float64Array;

  constructor(size: number) {
    this.size = size;
    this.data = new Float64Array(size * size).fill(0.5);
  }

  get(i: number, j: number): number {
    return this.data[i * this.size + j];
  }

  times(other: Matrix): Matrix {
    const product = new Matrix(this.size);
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

/** The converted form also passes this one to `jit`, between its rounds. */
export function traced(x: number): number {
  return x < 0.5 ? 2 * x * x : 1 - 2 * (1 - x) * (1 - x);
}

function alsoTraced(): number {
  let total = 0;
  for (let i = 0; i < 1_000_000; i++) total += traced(i / 1e6);
  return total;
}

function tracedByName(): number {
  let total = 0;
  for (let k = 0; k < 100; k++) total += average(traced, 10_000);
  return total;
}

function average(f: (x: number) => number, steps: number): number {
  let sum = 0;
  for (let i = 0; i < steps; i++) sum += f(i / steps);
  return sum / steps;
}

export const KERNELS = {
  recursion: () => fibonacci(27),
  "small methods": smallMethods,
  "ray casting": rayCasting,
  closure,
  "monte carlo": monteCarlo,
  "derived class": derivedClass,
  callbacks,
  particles,
  "matrix class": () => new Matrix(90).times(new Matrix(90)).get(3, 3),
  "also traced": alsoTraced,
  "traced callback": tracedByName,
};
