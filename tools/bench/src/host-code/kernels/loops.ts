// Loops over numbers, arrays and records.
"use graph";

function nBody(): number {
  const bodies = Array.from({ length: 12 }, (_, i) => {
    return { x: Math.sin(i), y: Math.cos(i * 3), z: i / 7, vx: 0.5, vy: 0.5, vz: 0.5, mass: 1.5 + i };
  });
  for (let step = 0; step < 3000; step++) advance(bodies, 1e-4);
  return bodies[0].x;
}

function advance(bodies: Record<"x" | "y" | "z" | "vx" | "vy" | "vz" | "mass", number>[], dt: number): void {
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

function multiply(a: Float64Array, b: Float64Array, n: number): Float64Array {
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

function matrixProduct(): number {
  const n = 120;
  const a = new Float64Array(n * n).map((_, at) => Math.sin(at));
  return multiply(a, a, n)[n + 1];
}

function escapeTime(re: number, im: number): number {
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

function mandelbrot(): number {
  let total = 0;
  for (let row = 0; row < 200; row++) {
    for (let column = 0; column < 200; column++) total += escapeTime(column / 66 - 2, row / 100 - 1);
  }
  return total;
}

function sieve(): number {
  const limit = 600_000;
  const isComposite = new Uint8Array(limit);
  let count = 0;
  for (let n = 2; n < limit; n++) {
    if (isComposite[n]) continue;
    count++;
    for (let multiple = n * 2; multiple < limit; multiple += n) isComposite[multiple] = 1;
  }
  return count;
}

function quicksort(items: number[], low: number, high: number): void {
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

function sorting(): number {
  let state = 1;
  const items = Array.from({ length: 30_000 }, () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  });
  quicksort(items, 0, items.length - 1);
  return items[1000];
}

function editDistance(): number {
  const a = Array.from({ length: 700 }, (_, at) => (at * 7) % 5);
  const b = Array.from({ length: 700 }, (_, at) => (at * 11) % 7);
  let above = Array.from({ length: b.length + 1 }, (_, at) => at);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const cost = a[i - 1] === b[j - 1] ? 0 : 1;
      row.push(Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + cost));
    }
    above = row;
  }
  return above[b.length];
}

function relax(from: number[][], to: number[][]): void {
  for (let y = 1; y < from.length - 1; y++) {
    for (let x = 1; x < from[y].length - 1; x++) {
      to[y][x] = 0.25 * (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]);
    }
  }
}

function stencil(): number {
  const grid = (): number[][] =>
    Array.from({ length: 64 }, (_, y) => Array.from({ length: 64 }, (_, x) => Math.sin(x * y + 1)));
  const [a, b] = [grid(), grid()];
  for (let step = 0; step < 80; step++) {
    relax(a, b);
    relax(b, a);
  }
  return a[9][9];
}

export const KERNELS = {
  "n-body": nBody,
  "matrix product": matrixProduct,
  mandelbrot,
  sieve,
  sorting,
  "edit distance": editDistance,
  stencil,
};
