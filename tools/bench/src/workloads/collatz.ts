import { jit, onesLike, type Operand, tensor, type Tensor } from "@weft/sdk";
import type { Call } from "../timing.ts";

function totalSteps(limit: Tensor): number {
  let steps = 0;
  for (let start: Operand = onesLike(limit); start <= limit; start++) {
    let n: Operand = start;
    while (n !== 1) {
      if (n % 2 === 0) n >>= 1;
      else n = 3 * n + 1;
      steps++;
    }
  }
  return steps;
}

/** The Collatz walks from 1 to 1,000, in int32: nested loops and a branch, all on scalars. */
export function prepare(): Call {
  const limit = tensor(1000, { dtype: "int32" });
  const compiled = jit(totalSteps);
  return () => compiled(limit);
}
