// Prepares a drawing as MNIST's digits were: scaled to fit 20×20 pixels, with its centre of mass in the middle.
import { PIXELS, SIDE } from "./sets.ts";

const BOX = 20;

/** `ink` is a square of bytes, `side` wide. There is no result if it is blank. */
export function centred(ink: ArrayLike<number>, side: number): Uint8Array | undefined {
  const dots: { x: number; y: number; weight: number }[] = [];
  for (let at = 0; at < ink.length; at++)
    if (ink[at] > 0) dots.push({ x: (at % side) + 0.5, y: Math.floor(at / side) + 0.5, weight: ink[at] });
  if (dots.length === 0) return undefined;

  const [across, down] = (["x", "y"] as const).map((axis) => {
    let [least, most, moment, mass] = [side, 0, 0, 0];
    for (const { [axis]: place, weight } of dots) {
      [least, most] = [Math.min(least, place), Math.max(most, place)];
      moment += place * weight;
      mass += weight;
    }
    return { extent: most - least + 1, middle: moment / mass };
  });
  // A small mark is not blown up past a quarter, so that every pixel is the mean of many dots.
  const scale = Math.min(BOX / Math.max(across.extent, down.extent), 1 / 4);
  const sums = new Float32Array(PIXELS);
  for (const { x, y, weight } of dots) {
    const column = Math.floor((x - across.middle) * scale + SIDE / 2 + 0.5);
    const row = Math.floor((y - down.middle) * scale + SIDE / 2 + 0.5);
    if (Math.min(column, row) >= 0 && Math.max(column, row) < SIDE) sums[row * SIDE + column] += weight;
  }
  return Uint8Array.from(sums, (sum) => Math.min(255, Math.round(sum * scale * scale)));
}
