import { grad, jit, tensor } from "@weft/sdk";
import type { Operand } from "@weft/sdk";

// The loop's test depends on a tensor, so the whole
// `while` becomes one loop in the graph.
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
