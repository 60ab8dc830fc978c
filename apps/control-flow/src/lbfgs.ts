// L-BFGS with a backtracking line search. Its memory is a plain array, which grows and is trimmed as the loop runs.
import { dot, full, norm, type Operand, sum, tensor, type Tensor, valueAndGrad } from "@weft/sdk";
import type { Example } from "./example.ts";

const MEMORY = 6;

interface Change {
  readonly step: Operand;
  readonly slope: Operand;
}

/** The inverse Hessian, as the remembered changes suggest it, times the gradient. */
function direction(gradient: Operand, memory: readonly Change[]): Operand {
  let result = gradient;
  const shares: Operand[] = [];
  for (let at = memory.length - 1; at >= 0; at--) {
    const { step, slope } = memory[at];
    const share = dot(step, result) / dot(step, slope);
    result -= share * slope;
    shares.push(share);
  }
  if (memory.length > 0) {
    const { step, slope } = memory[memory.length - 1];
    result *= dot(step, slope) / dot(slope, slope);
  }
  for (let at = 0; at < memory.length; at++) {
    const { step, slope } = memory[at];
    result += (shares[memory.length - 1 - at] - dot(slope, result) / dot(step, slope)) * step;
  }
  return result;
}

export function minimise(f: (x: Tensor) => Operand, start: Tensor): Tensor {
  const memory: Change[] = [];
  let x = start;
  let [value, gradient] = valueAndGrad(f)(x);
  for (let round = 0; round < 1000 && norm(gradient) > 1e-6; round++) {
    let step = -direction(gradient, memory);
    while (f(tensor(x + step)) > value + 1e-4 * dot(step, gradient)) step /= 2;
    x = tensor(x + step);
    const before = gradient;
    [value, gradient] = valueAndGrad(f)(x);
    const slope = gradient - before;
    if (dot(step, slope) > 0) memory.push({ step, slope });
    if (memory.length > MEMORY) memory.shift();
  }
  return x;
}

function rosenbrock(x: Tensor): Operand {
  const [here, next] = [x.slice(0, -1), x.slice(1, x.length)];
  return sum(100 * (next - here ** 2) ** 2 + (1 - here) ** 2);
}

export const lbfgs: Example = () => {
  const start = full([10], -1, { dtype: "float64" });
  return () => minimise(rosenbrock, start);
};
