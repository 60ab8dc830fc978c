// Ordinary numeric programs. Each is timed as it is written, and again with its prologues and guards.

function nBody() {
  const bodies = Array.from({ length: 12 }, (_, i) => {
    return { x: Math.sin(i), y: Math.cos(i * 3), z: i / 7, vx: 0.5, vy: 0.5, vz: 0.5, mass: 1.5 + i };
  });
  for (let step = 0; step < 6000; step++) advance(bodies, 1e-4);
  return bodies[0].x;
}

/**
 * @param {Record<"x" | "y" | "z" | "vx" | "vy" | "vz" | "mass", number>[]} bodies
 * @param {number} dt
 */
function advance(bodies, dt) {
  for (let i = 0; i < bodies.length; i++) {
    for (let j = 0; j < bodies.length; j++) {
      if (i === j) continue;
      const a = bodies[i];
      const b = bodies[j];
      const dx = b.x - a.x;
      const dy = b.y - a.y;
      const dz = b.z - a.z;
      const squared = dx * dx + dy * dy + dz * dz + 0.01;
      const pull = (dt * b.mass) / (squared * Math.sqrt(squared));
      a.vx += dx * pull;
      a.vy += dy * pull;
      a.vz += dz * pull;
    }
  }
  for (const body of bodies) {
    body.x += dt * body.vx;
    body.y += dt * body.vy;
    body.z += dt * body.vz;
  }
}

/**
 * @param {Float64Array} a
 * @param {Float64Array} b
 * @param {number} n
 */
function multiply(a, b, n) {
  const c = new Float64Array(n * n);
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) {
      let sum = 0;
      for (let k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
  return c;
}

function matrixProduct() {
  const n = 150;
  const a = new Float64Array(n * n).map((_, at) => Math.sin(at));
  return multiply(a, a, n)[n + 1];
}

/**
 * @param {number} re
 * @param {number} im
 */
function escapeTime(re, im) {
  let x = 0;
  let y = 0;
  let steps = 0;
  while (x * x + y * y <= 4 && steps < 200) {
    const next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
    steps++;
  }
  return steps;
}

function mandelbrot() {
  let total = 0;
  for (let row = 0; row < 200; row++) {
    for (let column = 0; column < 200; column++) total += escapeTime(column / 66 - 2, row / 100 - 1);
  }
  return total;
}

function sieve() {
  const limit = 2_000_000;
  const isComposite = new Uint8Array(limit);
  let count = 0;
  for (let n = 2; n < limit; n++) {
    if (isComposite[n]) continue;
    count++;
    for (let multiple = n * 2; multiple < limit; multiple += n) isComposite[multiple] = 1;
  }
  return count;
}

/**
 * @param {number} n
 * @returns {number}
 */
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

class Vector {
  /**
   * @param {number} x
   * @param {number} y
   */
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }

  /** @param {Vector} other */
  plus(other) {
    return new Vector(this.x + other.x, this.y + other.y);
  }

  /** @param {Vector} other */
  dot(other) {
    return this.x * other.x + this.y * other.y;
  }
}

function smallMethods() {
  const step = new Vector(0.25, -0.5);
  let at = new Vector(0.5, 0.5);
  let total = 0;
  for (let i = 0; i < 1_000_000; i++) {
    at = at.plus(step);
    total += at.dot(step);
  }
  return total;
}

/**
 * @param {number[]} items
 * @param {number} low
 * @param {number} high
 */
function quicksort(items, low, high) {
  if (low >= high) return;
  const pivot = items[(low + high) >> 1];
  let left = low;
  let right = high;
  while (left <= right) {
    while (items[left] < pivot) left++;
    while (items[right] > pivot) right--;
    if (left <= right) {
      const held = items[left];
      items[left++] = items[right];
      items[right--] = held;
    }
  }
  quicksort(items, low, right);
  quicksort(items, left, high);
}

function sorting() {
  let state = 1;
  const items = Array.from({ length: 80_000 }, () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  });
  quicksort(items, 0, items.length - 1);
  return items[1000];
}

function callbacks() {
  const values = Array.from({ length: 2000 }, (_, at) => at / 3);
  let total = 0;
  for (let shift = 0; shift < 150; shift++) {
    total += values.map((value) => Math.abs(value - shift)).reduce((sum, value) => sum + value * value, 0);
  }
  return total;
}

/** The worst case, and not numeric: each comparison of two objects has to rule out a tensor. */
function objectIdentity() {
  const items = Array.from({ length: 600 }, (_, at) => ({ at }));
  let total = 0;
  for (const a of items) for (const b of items) if (a !== b) total += b.at;
  return total;
}

export const KERNELS = {
  "n-body": nBody,
  "matrix product": matrixProduct,
  mandelbrot,
  sieve,
  recursion: () => fibonacci(30),
  "small methods": smallMethods,
  sorting,
  callbacks,
  "object identity": objectIdentity,
};
