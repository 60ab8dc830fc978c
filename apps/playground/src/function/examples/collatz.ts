import { jit, stack, tensor } from "@weft/sdk";
import type { Operand } from "@weft/sdk";

// A branch, a throw, and an array that
// grows at run time. Try it from 0.
function collatz(n: Operand): Operand {
  if (n < 1) throw new RangeError(`${n} is too small`);
  const path = [n];
  while (n !== 1) {
    if (n % 2 === 0) n = n / 2;
    else n = 3 * n + 1;
    path.push(n);
  }
  return stack(path);
}

console.log(jit(collatz)(tensor(6)));
