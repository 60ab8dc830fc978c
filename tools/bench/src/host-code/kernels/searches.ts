// Native searches of arrays of numbers, any item of which might have been a tensor.
"use graph";

const REALS = Array.from({ length: 1000 }, (_, at) => Math.sin(at + 1));
const WHOLES = Array.from({ length: 500 }, (_, at) => (at * 37) % 500);

function inlineFilter(): number {
  let total = 0;
  for (let step = 0; step < 300; step++) {
    const limit = step / 300;
    total += REALS.filter((value) => value > limit).length;
  }
  return total;
}

function isLarge(value: number): boolean {
  return value * value > 0.9;
}

function namedFilter(): number {
  let total = 0;
  for (let step = 0; step < 400; step++) total += REALS.filter(isLarge).length;
  return total;
}

function exceeds(values: number[], limit: number): boolean {
  return values.some((value) => value > limit);
}

function some(): number {
  let total = 0;
  for (let step = 0; step < 2000; step++) if (exceeds(REALS, 0.9 + step / 2000)) total++;
  return total;
}

function longIndexOf(): number {
  let total = 0;
  for (let step = 0; step < 10_000; step++) total += WHOLES.indexOf(step % 600);
  return total;
}

function shortIncludes(): number {
  const seen = [3, 5, 8, 13, 21, 34, 55, 89];
  let total = 0;
  for (let step = 0; step < 200_000; step++) if (seen.includes(step & 63)) total++;
  return total;
}

function histogram(): number {
  const counts = new Map<number, number>();
  for (let step = 0; step < 200; step++) {
    for (const value of WHOLES) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return counts.get(7) ?? 0;
}

export const KERNELS = {
  "inline filter": inlineFilter,
  "named filter": namedFilter,
  some,
  "long indexOf": longIndexOf,
  "short includes": shortIncludes,
  histogram,
};
