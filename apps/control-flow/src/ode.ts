// An ODE solver that chooses its own steps (Bogacki and Shampine's pair), differentiated from end to end.
import { grad, norm, type Operand, stack, stopGradient, tensor, type Tensor } from "@weft/sdk";
import type { Example } from "./example.ts";

export function solve(slope: (y: Tensor) => Operand, start: Tensor, end: number, tolerance: number): Tensor {
  let y = start;
  let [time, step] = [0, 0.1];
  while (time < end) {
    const h = Math.min(step, end - time);
    const k1 = slope(y);
    const k2 = slope(tensor(y + (h / 2) * k1));
    const k3 = slope(tensor(y + ((3 * h) / 4) * k2));
    const next = tensor(y + (h * (2 * k1 + 3 * k2 + 4 * k3)) / 9);
    // The steps are the solver's business, and no part of the solution's derivative.
    const error = stopGradient(norm((h * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * slope(next))) / 72));
    if (error <= tolerance) [y, time] = [next, time + h];
    step = h * Math.min(4, Math.max(0.2, 0.9 * Math.cbrt(tolerance / error)));
  }
  return y;
}

/** Where a weight on a spring is after five seconds, if it starts at rest at 1. */
function position(stiffness: Tensor): Operand {
  return solve((y) => stack([y[1], -stiffness * y[0]]), tensor([1, 0], { dtype: "float64" }), 5, 1e-7)[0];
}

export const ode: Example = () => {
  const stiffness = tensor(2, { dtype: "float64" });
  return () => grad(position)(stiffness);
};
