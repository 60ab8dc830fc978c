import { any, cast, jit, ones, type Operand, type Tensor, where, zeros } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { tabulate } from "./inputs.ts";

const SIDE = 256;

function escapeCounts(x: Tensor, y: Tensor): Operand {
  let real: Operand = zeros(x.shape);
  let imaginary: Operand = real;
  let counts: Operand = zeros(x.shape, { dtype: "int32" });
  let bounded: Tensor | boolean = ones(x.shape, { dtype: "bool" });
  for (let iteration = 0; iteration < 100 && any(bounded); iteration++) {
    const nextReal: Tensor = where(bounded, real * real - imaginary * imaginary + x, real);
    imaginary = where(bounded, 2 * real * imaginary + y, imaginary);
    real = nextReal;
    counts += cast(bounded, "int32");
    bounded = real * real + imaginary * imaginary <= 4;
  }
  return counts;
}

/** The Mandelbrot set on a 256×256 grid: a loop whose test is a reduction. */
export function prepare(): Call {
  const x = tabulate([SIDE, SIDE], (position) => 3 * ((position % SIDE) / (SIDE - 1)) - 2);
  const y = tabulate([SIDE, SIDE], (position) => 3 * (Math.floor(position / SIDE) / (SIDE - 1)) - 1.5);
  const compiled = jit(escapeCounts);
  return () => compiled(x, y);
}
