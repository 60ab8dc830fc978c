// Values and gradients where formulas overflow, cancel or have a kink, and where other systems went wrong.
import * as weft from "@weft/sdk";
import { cast, conv1d, grad, jit, layerNorm, sum, type Tensor, tensor, useBackend } from "@weft/sdk";
import { beforeEach, describe, test } from "vitest";
import { useNative } from "./backends.ts";
import { expectValues } from "./table.ts";

const slope = (f: (x: Tensor) => Tensor) => grad((x: Tensor) => sum(f(x)));
const FAR = [-Infinity, -100, 0, 100, Infinity];
const signal = () => tensor([1, 2, 3, 4, 5], { shape: [1, 5, 1] });
const taps = () => tensor([1, 1], { shape: [2, 1, 1] });
const dilated = (x: Tensor, w: Tensor) =>
  conv1d(x.reshape([1, -1, 1]), w.reshape([-1, 1, 1]), { dilation: 2 });
const outer = (x: Tensor) => weft.matmul(x.reshape([-1, 1]), x.reshape([1, -1]));

/** A name, a function, its float32 input and its result. */
const EDGES: [string, (x: Tensor) => Tensor, number[], number[]][] = [
  ["sigmoid", weft.sigmoid, FAR, [0, 0, 0.5, 1, 1]],
  ["sigmoid'", slope(weft.sigmoid), FAR, [0, 0, 0.25, 0, 0]],
  ["sigmoid''", slope(slope(weft.sigmoid)), [-100, 0, 1, 100], [0, 0, -0.09085774767, 0]],
  ["softplus'", slope(weft.softplus), FAR, [0, 0, 0.5, 1, 1]],
  ["softplus''", slope(slope(weft.softplus)), [-100, 0, 100], [0, 0.25, 0]],
  ["logSigmoid'", slope(weft.logSigmoid), FAR, [1, 1, 0.5, 0, 0]],
  ["silu'", slope(weft.silu), [-100, 0, 100], [0, 0.5, 1]],
  ["elu'", slope(weft.elu), FAR, [0, 0, 1, 1, 1]],
  ["relu'", slope(weft.relu), FAR, [0, 0, 0, 1, 1]],
  ["gelu'", slope(weft.gelu), [-1e10, -100, 0, 100, 1e10], [0, 0, 0.5, 1, 1]],
  ["approximate gelu'", slope((x) => x.gelu({ approximate: true })), [-1e10, 0, 1e10], [0, 0.5, 1]],
  ["tanh''", slope(slope(weft.tanh)), [2], [-0.13621868742]],
  ["sinh' and cosh'", slope((x) => x.sinh().add(x.cosh())), [0], [1]],
  ["asinh'", slope(weft.asinh), [-1e30, 0, 1e30], [0, 1, 0]],
  ["asin' and acos'", slope((x) => x.asin().subtract(x.acos())), [0], [2]],
  ["clip' at its bounds", slope((x) => x.clip(0, 1)), [-1, 0, 1, 2], [0, 1, 1, 0]],
  ["sign'", slope(weft.sign), [-1, 0, 1], [0, 0, 0]],
  ["hypot' at 0", slope((x) => x.hypot(0)), [0, -1e30], [0, -1]],
  ["norm' at 0", slope(weft.norm), [0, 0], [0, 0]],
  ["std' of a constant", slope(weft.std), [3, 3], [0, 0]],
  ["prod' with a zero", slope(weft.prod), [2, 0, 3], [0, 6, 0]],
  ["logsumexp' with a mask", slope(weft.logsumexp), [-Infinity, 1000, 1000], [0, 0.5, 0.5]],
  ["logsumexp' with all masked", slope(weft.logsumexp), [-Infinity, -Infinity], [0, 0]],
  ["logaddexp'", slope((x) => x.logaddexp([-Infinity, 0, 1000])), [1, 0, 0], [1, 0.5, 0]],
  ["softmax' with a mask", slope((x) => x.softmax().at(1)), [-Infinity, 9e3, 9e3], [0, 0.25, -0.25]],
  ["crossEntropy' with a mask", slope((x) => x.crossEntropy(1)), [-Infinity, 9e3, 9e3], [0, -0.5, 0.5]],
  [
    "soft crossEntropy' with a mask",
    slope((x) => x.crossEntropy([0, 1, 0])),
    [-Infinity, 0, 0],
    [0, -0.5, 0.5],
  ],
  ["layerNorm far from 0", layerNorm, [10000, 10001, 10002], [-1.2247357, 0, 1.2247357]],
  ["a dilated filter's gradient", slope((w) => dilated(signal(), w)), [1, 1], [6, 12]],
  ["a dilated input's gradient", slope((x) => dilated(x, taps())), [1, 2, 3, 4, 5], [1, 1, 2, 1, 1]],
  ["the maximum of an outer product", (x) => weft.max(outer(x), { axis: 1 }), [1, 2, -3], [2, 4, 9]],
  ["the minimum of an outer product", (x) => weft.min(outer(x), { axis: 0 }), [1, 2, -3], [-3, -6, -6]],
  ["the product of an outer product", (x) => weft.prod(outer(x), { axis: 1 }), [1, 2, -3], [-6, -48, 162]],
  ["the mean of integers", (x) => cast(x, "int32").mean({ keepDims: true }), [1, 2, 3, 4], [2.5]],
  ["integers times a fraction", (x) => cast(x, "int32").multiply(0.5), [1, 3], [0.5, 1.5]],
  ["a saturating cast", (x) => x.cast("int32").cast("float32"), [1e20, -1e20, NaN], [2 ** 31, -(2 ** 31), 0]],
];

describe.each(["reference", "cpu", "native"])("on the %s backend", (backend) => {
  beforeEach((context) => (backend === "native" ? useNative(context) : useBackend(backend)));

  test("each edge has its value, eagerly and compiled", () => {
    const inputs = EDGES.map(([, , input]) => tensor(input));
    const run = (xs: Tensor[]) => EDGES.map(([, f], at) => f(xs[at]));
    for (const results of [run(inputs), jit(run)(inputs)]) {
      EDGES.forEach(([name, , , data], at) =>
        expectValues([results[at]], [{ dtype: "float32", shape: [data.length], data }], 1, name),
      );
    }
  });
});
