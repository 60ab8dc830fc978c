import {
  adam,
  currentBackend,
  grad,
  jit,
  Linear,
  meanSquaredError,
  randn,
  sin,
  tanh,
  tensor,
} from "@weft/sdk";
import type { Operand, Tensor } from "@weft/sdk";

const [hidden, output] = [new Linear(1, 16), new Linear(16, 1)];
const optimizer = adam({ lr: 0.02 });
const step = jit((x: Tensor) =>
  optimizer.minimize(
    () => meanSquaredError(output.forward(tanh(hidden.forward(x))), sin(x) * 2 + 3),
    [hidden, output],
  ),
);
const losses = Array.from({ length: 300 }, () => step(randn([64, 1])).item());

function newtonSqrt(a: Tensor) {
  let x: Operand = a;
  while (Math.abs(x * x - a) > 1e-6 * a) x = (x + a / x) / 2;
  return x;
}
const root: number = jit(grad(newtonSqrt))(tensor(2)).item();

// @ts-expect-error If the declarations were missing, anything would pass.
void tensor(1).noSuchMember;

console.log(JSON.stringify({ backend: currentBackend().name, first: losses[0], last: losses.at(-1), root }));
