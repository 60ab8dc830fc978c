import { grad, jit, tensor } from "@weft/sdk";
import type { Operand } from "@weft/sdk";

// This `while` tests a tensor, so it
// becomes one loop in the graph.
function newton(a: Operand): Operand {
  let x = a;
  while (Math.abs(x * x - a) > 1e-6 * a) {
    x = (x + a / x) / 2;
  }
  return x;
}

const root = jit(newton);
const slope = jit(grad(newton), { name: "slope" });

console.log("√2 is", root(tensor(2)));
console.log("and its slope is", slope(tensor(2)));
