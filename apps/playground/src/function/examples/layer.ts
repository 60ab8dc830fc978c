import { jit, matmul, randn, softmax } from "@weft/sdk";
import type { Tensor } from "@weft/sdk";

// Many ops in the graph, but they are
// fused into few kernels.
function layer(x: Tensor, w: Tensor, b: Tensor): Tensor {
  return softmax(Math.tanh(matmul(x, w) + b));
}

const x = randn([64, 32]);
const y = jit(layer)(x, randn([32, 4]), randn([4]));

console.log("shape", y.shape);
console.log("first row", y[0]);
