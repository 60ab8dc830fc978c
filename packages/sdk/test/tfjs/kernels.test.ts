// tfjs-core's own specs cover the kernels one at a time, on tiny inputs. These are larger and odder, take
// gradients too, and run compiled as well as at once.
import * as tf from "@tensorflow/tfjs";
import { compile } from "@weft/tfjs";
import { expect, test } from "vitest";
import { expectClose, numbersOf, onCpu, sample, useWeft } from "./backends.ts";

useWeft();

const ints = (values: number[], shape?: number[]) => tf.tensor(values, shape, "int32");
const IMAGE = [2, 7, 6, 3];
const VOLUME = [2, 5, 4, 6, 2];

const DIFFERENTIABLE = {
  "strided conv2d": [[IMAGE, [3, 2, 3, 4]], (x, w) => tf.conv2d(x, w, [2, 3], "same")],
  "conv2d that leaves rows out": [[IMAGE, [2, 2, 3, 4]], (x, w) => tf.conv2d(x, w, 3, "valid")],
  "channels-first conv2d": [
    [
      [2, 3, 6, 5],
      [3, 3, 3, 2],
    ],
    (x, w) => tf.conv2d(x, w, 1, 1, "NCHW"),
  ],
  conv2dTranspose: [
    [
      [2, 4, 3, 4],
      [3, 3, 2, 4],
    ],
    (x, w) => tf.conv2dTranspose(x, w, [2, 7, 6, 2], 2, "same"),
  ],
  depthwiseConv2d: [[IMAGE, [3, 3, 3, 2]], (x, w) => tf.depthwiseConv2d(x, w, 2, "same")],
  conv3d: [[VOLUME, [2, 3, 2, 2, 3]], (x, w) => tf.conv3d(x, w, 2, "same")],
  "fused conv2d": [
    [IMAGE, [3, 3, 3, 4], [4]],
    (x, filter, bias) => tf.fused.conv2d({ x, filter, bias, strides: 1, pad: "same", activation: "relu6" }),
  ],
  "overlapping maxPool": [[IMAGE], (x) => tf.maxPool(x, 3, 2, "same")],
  "maxPool with ties": [[IMAGE], (x) => tf.maxPool(tf.relu(x).add(1), 2, 2, "valid")],
  "padded avgPool": [[IMAGE], (x) => tf.avgPool(x, [3, 2], 1, "same")],
  maxPool3d: [[VOLUME], (x) => tf.maxPool3d(x, 2, [1, 2, 2], "valid")],
  avgPool3d: [[VOLUME], (x) => tf.avgPool3d(x, 3, 2, "same")],
  dilation2d: [[IMAGE, [2, 3, 3]], (x, w) => tf.dilation2d(x, w, 1, "same", 2)],
  // The cpu backend is right here for one image only, as it is in `transform`.
  resizeNearestNeighbor: [[IMAGE.with(0, 1)], (x) => tf.image.resizeNearestNeighbor(x, [11, 4], true)],
  resizeBilinear: [[[2, 6, 6, 3]], (x) => tf.image.resizeBilinear(x, [9, 4], false, true)],
  localResponseNormalization: [[IMAGE], (x) => tf.localResponseNormalization(x, 1, 2, 0.5, 0.75)],
  batchNorm: [[IMAGE, [3], [3]], (x, a, b) => tf.batchNorm(x, a, b.square(), b, a)],
  "batched matMul": [
    [
      [3, 4, 5],
      [3, 2, 5],
    ],
    (a, b) => tf.matMul(a, b, false, true),
  ],
  gather: [[[4, 5, 2]], (x) => tf.gather(x, ints([4, 0, 4]), 1)],
  mirrorPad: [
    [[3, 4]],
    (x) =>
      tf.mirrorPad(
        x,
        [
          [2, 1],
          [0, 3],
        ],
        "reflect",
      ),
  ],
  cumsum: [[[3, 4]], (x) => tf.cumsum(x, 1, true, true)],
  shapes: [[[4, 6]], (x) => tf.stack(tf.split(tf.tile(x, [2, 1]).reverse(1), 3, 1)).transpose([2, 0, 1])],
  activations: [
    [[40]],
    (x) => tf.addN([tf.elu(x), tf.selu(x), tf.softplus(x), tf.leakyRelu(x, 0.3), x.clipByValue(-0.5, 0.2)]),
  ],
  losses: [
    [
      [5, 4],
      [5, 4],
    ],
    (a, b) => tf.losses.softmaxCrossEntropy(tf.softmax(a), b).add(tf.losses.huberLoss(a, b)),
  ],
};

const FORWARD_ONLY = {
  "mod and floorDiv": [
    [[30], [30]],
    (a, b) => [a.mul(9).mod(b), tf.floorDiv(a.mul(99).toInt(), b.mul(5).toInt().abs().add(1).toInt())],
  ],
  einsum: [
    [
      [3, 4, 5],
      [5, 4],
    ],
    (a, b) => tf.einsum("ijk,kj->i", a, b),
  ],
  stridedSlice: [[[5, 6, 7]], (x) => tf.stridedSlice(x, [4, 1, 2], [0, 6, 5], [-2, 2, 1])],
  topk: [[[3, 20]], (x) => tf.topk(x.mul(4).round(), 5)],
  searchSorted: [
    [
      [2, 9],
      [2, 7],
    ],
    (a, b) => tf.searchSorted(tf.cumsum(a.abs(), 1), b.mul(5), "right"),
  ],
  scatterND: [[[3, 2]], (x) => tf.scatterND(ints([1, 0, 2, 1, 1, 0], [3, 2]), x, [3, 2, 2])],
  unsortedSegmentSum: [[[4, 3]], (x) => tf.unsortedSegmentSum(x, ints([2, -1, 0, 2]), 3)],
  bincount: [[[20]], (x) => tf.bincount(x.abs().mul(7).toInt(), x, 5)],
  cropAndResize: [
    [IMAGE, [3, 4]],
    (x, boxes) => tf.image.cropAndResize(x, boxes.add(0.4), ints([1, 0, 1]), [4, 3], "bilinear", 7),
  ],
  transform: [
    [IMAGE.with(0, 1)],
    (x) =>
      ["constant", "reflect", "wrap", "nearest"].map((mode) =>
        tf.image.transform(x, tf.tensor2d([[2.1, 0.3, -9.1, -0.2, 1.7, -3.3, 0.01, 0]]), "bilinear", mode, 2),
      ),
  ],
  rotateWithOffset: [[IMAGE], (x) => tf.image.rotateWithOffset(x, 0.7, [1, 2, 3])],
  "padded nonMaxSuppression": [
    [[30, 4], [30]],
    (boxes, scores) => tf.image.nonMaxSuppressionPadded(boxes, scores, 25, 0.2, -0.5, true),
  ],
};

const withGradients =
  (f) =>
  (...inputs) => {
    const y = f(...inputs);
    return [y, tf.grads(f)(inputs, sample(y.shape, 9))];
  };

test.each([
  ...Object.entries(DIFFERENTIABLE).map(([name, [shapes, f]]) => [
    `${name} and its gradients`,
    shapes,
    withGradients(f),
  ]),
  ...Object.entries(FORWARD_ONLY).map(([name, [shapes, f]]) => [name, shapes, f]),
])("%s: as on the cpu backend, at once and compiled", async (_, shapes, f) => {
  const run = (g) => numbersOf(g(...shapes.map((shape, at) => sample(shape, at + 1))));
  const expected = await onCpu(() => run(f));
  expectClose(run(f), expected);
  expectClose(run(compile(f)), expected);
});

test("results whose size depends on the values are as on the cpu backend", async () => {
  const run = () =>
    numbersOf([
      tf.unique(sample([40, 2]).round(), 0),
      tf.image.nonMaxSuppression(sample([40, 4]), sample([40], 2), 30, 0.3),
      tf.image.nonMaxSuppressionWithScore(sample([40, 4]), sample([40], 2), 30, 0.6, 0.1, 0.5),
    ]);
  expectClose(run(), await onCpu(run));
});

test("every kernel of the cpu backend is there", () => {
  const names = (backend) => tf.getKernelsForBackend(backend).map(({ kernelName }) => kernelName);
  expect(names("weft").sort()).toEqual(names("cpu").sort());
});

test("an index that is out of range is an error, also when compiled", () => {
  const pick = (x, at) => tf.gatherND(x, at);
  for (const f of [pick, compile(pick)]) {
    expect(f(tf.eye(2), ints([[1, 1]])).arraySync()).toEqual([1]);
    expect(() => f(tf.eye(2), ints([[0, 2]]))).toThrow(/the index 2 does not index into \[2, 2\]/);
  }
});

test("draw puts an image's pixels on a canvas", () => {
  let drawn;
  const context = {
    createImageData: (width, height) => ({ data: new Uint8ClampedArray(4 * width * height) }),
    putImageData: ({ data }) => (drawn = [...data]),
  };
  const canvas = { getContext: () => context };
  tf.browser.draw(tf.tensor2d([[0, 0.2]]), canvas);
  expect([canvas.width, canvas.height, drawn]).toEqual([2, 1, [0, 0, 0, 255, 51, 51, 51, 255]]);
});

test("a kernel gives a single number the same bits that it gives an element of a vector", () => {
  const samples = {
    float32: [0, -0, 0.1, -2.5, 3.5, 7, 3e38, 1e-42, NaN, -Infinity],
    int32: [0, 1, -1, 3, -7, 2 ** 31 - 1, -(2 ** 31)],
    bool: [0, 1],
  };
  const unary = [
    "Abs",
    "Ceil",
    "Exp",
    "IsFinite",
    "IsNan",
    "LogicalNot",
    "Neg",
    "Relu6",
    "Round",
    "Rsqrt",
    "Sign",
  ];
  const binary = ["Add", "FloorDiv", "Greater", "Mod", "Multiply", "NotEqual", "Pow", "RealDiv"];
  for (const [dtype, values] of Object.entries(samples)) {
    const pairs = values.flatMap((a) => values.map((b) => [a, b]));
    for (const name of [...unary, ...binary]) {
      const run = (a, b) => {
        const [x, y] = [tf.tensor(a, [a.length], dtype), tf.tensor(b, [1, b.length], dtype)];
        return tf.engine().runKernel(name, unary.includes(name) ? { x } : { a: x, b: y });
      };
      const whole = run(...[0, 1].map((side) => pairs.map((pair) => pair[side])));
      const singles = pairs.map(([a, b]) => run([a], [b]));
      expect(numbersOf(singles), `${name} on ${dtype}`).toEqual(numbersOf(whole));
      expect([singles[0].dtype, singles[0].rank]).toEqual([whole.dtype, whole.rank]);
    }
  }
});
