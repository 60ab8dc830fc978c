import { grad, jit, mean, tensor } from "@weft/sdk";
import type { Operand } from "@weft/sdk";

const xs = tensor([1, 2, 3, 4]);
const ys = tensor([2.9, 6.1, 9.0, 12.2]);
const loss = (w: Operand): Operand => mean((w * xs - ys) ** 2);

// All of it is one compiled call.
function fit(w: Operand): Operand {
  for (let step = 0; step < 1000; step++) {
    const slope = grad(loss)(w);
    if (Math.abs(slope) < 1e-3) break;
    console.log(`step ${step}: w is`, w);
    w -= 0.05 * slope;
  }
  return w;
}

console.log("fitted", jit(fit)(tensor(0)));
