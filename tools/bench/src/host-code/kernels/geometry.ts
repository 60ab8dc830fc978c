// Chains of small exported functions and methods, whose every operator has a guard.
"use graph";

type Point = Record<"x" | "y" | "z", number>;

export const between = (from: Point, to: Point): Point => ({
  x: to.x - from.x,
  y: to.y - from.y,
  z: to.z - from.z,
});
export const stretched = (p: Point, by: number): Point => ({ x: by * p.x, y: by * p.y, z: by * p.z });
export const inner = (p: Point, q: Point): number => p.x * q.x + p.y * q.y + p.z * q.z;
export const direction = (p: Point): Point => stretched(p, 1 / Math.sqrt(inner(p, p)));

export function brightness(at: Point, lamp: Point, eye: Point): number {
  const normal = direction(at);
  const diffuse = inner(normal, direction(between(at, lamp)));
  return diffuse < 0 ? 0 : diffuse + 0.2 * inner(normal, between(at, eye));
}

function lighting(): number {
  const lamp = { x: 3.5, y: 2.5, z: 4.5 };
  const eye = { x: 0.25, y: 0.5, z: 6.5 };
  let total = 0;
  for (let y = -0.5; y < 0.5; y += 1 / 300) {
    for (let x = -0.5; x < 0.5; x += 1 / 300) total += brightness({ x, y, z: 1.5 }, lamp, eye);
  }
  return total;
}

export class Arrow {
  readonly x: number;
  readonly y: number;
  readonly z: number;

  constructor(x: number, y: number, z: number) {
    this.x = x;
    this.y = y;
    this.z = z;
  }

  less({ x, y, z }: Arrow): Arrow {
    return new Arrow(this.x - x, this.y - y, this.z - z);
  }

  by(factor: number): Arrow {
    return new Arrow(factor * this.x, factor * this.y, factor * this.z);
  }

  along(other: Arrow): number {
    return this.x * other.x + this.y * other.y + this.z * other.z;
  }

  normalised(): Arrow {
    return this.by(1 / Math.sqrt(this.along(this)));
  }

  across(axis: Arrow): Arrow {
    return this.less(axis.by(this.along(axis)));
  }
}

function projections(): number {
  const wind = new Arrow(0.5, 0.25, -1.5);
  let total = 0;
  for (let at = 0; at < 100_000; at++)
    total += wind.across(new Arrow(at + 0.5, 2.5, 1.5).normalised()).along(wind);
  return total;
}

export const KERNELS = { "exported chain": lighting, "exported methods": projections };
