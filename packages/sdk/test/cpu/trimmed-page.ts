// A page for trimming.test.ts. Each answer needs a part of Weft that pages do without unless they name it.
import { range, sorted } from "@weft/autograph";
import { grad, jit, jvp, Linear, lookup, matmul, ones, type Tensor, tensor, vmap } from "@weft/sdk";

declare const given: { method: string; kept: string; arrayMethod: string; layerMethod: string };
declare function fromDependency(x: Tensor): Tensor;

const x = tensor([3, 1, 2]);

function call(owner: unknown, name: string) {
  return (owner as Record<string, () => unknown>)[name]();
}

function complaint(body: () => unknown) {
  try {
    return body();
  } catch (error) {
    return (error as Error).message;
  }
}

const halve = jit((start: Tensor) => {
  const seen = [];
  for (let value: number = start; value > 1; value /= 2) seen.push(Math.floor(value) & 3);
  return seen.filter((bits) => bits > 0).reduce((total, bits) => total + bits, 0);
});

export const answers = {
  method: x.cumsum().toArray(),
  dependency: fromDependency(x).toArray(),
  kept: (call(x, given.kept) as Tensor).item(),
  builtin: sorted(x).toString(),
  registry: lookup("layers.linear(2, 3)")() instanceof Linear,
  batched: vmap((row: Tensor) => matmul(row, ones([3, 1])))(ones([2, 3])).toArray(),
  forward: jvp((y: Tensor) => y * y, [tensor(3)], [tensor(1)]).map(Number),
  convolved: grad((image: Tensor) => image.conv2d(ones([2, 2, 1, 1])).sum())(ones([1, 2, 3, 1]))
    .dataSync()
    .join(),
  ranged: jit((stop: Tensor) => range(1, stop, 3).length)(tensor(9)).item(),
  staged: halve(tensor(14)).item(),
};

export const complaints = [
  complaint(() => call(x, given.method)),
  complaint(() => jit((y: Tensor) => call([y, y], given.arrayMethod))(x)),
  complaint(() => call(new Linear(1, 1), given.layerMethod)),
];

export function fail() {
  return x.reshape([2]);
}
