// Sums of products, by their definitions. Floats accumulate in float64.
import { allocate, type HostArray, type Shape, type Window } from "@weft/core";
import { monoidOf } from "./reduction.ts";
import { broadcastOffsets } from "./walk.ts";

export function matmul(
  { transposeA, transposeB }: { transposeA: boolean; transposeB: boolean },
  [a, b]: readonly HostArray[],
  out: HostArray,
): void {
  const add = monoidOf("sum", out.dtype).combine;
  const multiply = monoidOf("prod", out.dtype).combine;
  const [rows, columns] = out.shape.slice(-2);
  const depth = a.shape[a.shape.length - (transposeA ? 2 : 1)];
  const [matrixOfA, matrixOfB] = [a, b].map(({ shape }) =>
    broadcastOffsets(shape.slice(0, -2), out.shape.slice(0, -2)),
  );
  let written = 0;
  for (let batch = 0; batch < matrixOfA.length; batch++) {
    const left = a.data.subarray(matrixOfA[batch] * rows * depth);
    const right = b.data.subarray(matrixOfB[batch] * depth * columns);
    for (let i = 0; i < rows; i++) {
      for (let j = 0; j < columns; j++) {
        let sum = 0;
        for (let k = 0; k < depth; k++) {
          const x = left[transposeA ? k * rows + i : i * depth + k];
          const y = right[transposeB ? j * depth + k : k * columns + j];
          sum = add(sum, multiply(x, y));
        }
        out.data[written++] = sum;
      }
    }
  }
}

/** In place of an image position, where the filter lies over the padding. */
const PADDING = -1;

/**
 * A convolution is `output[o] += image[i] * filter[f]` over certain triples, and its gradients are sums over
 * the same triples. This visits them all.
 */
function forEachTap(
  { stride, dilation, padding, groups }: Window,
  [batch, height, width, channels]: Shape,
  [filterHeight, filterWidth, groupChannels, features]: Shape,
  [, outHeight, outWidth]: Shape,
  visit: (i: number, f: number, o: number) => void,
): void {
  const groupFeatures = features / groups;
  for (let pixel = 0; pixel < batch * outHeight * outWidth; pixel++) {
    const image = Math.floor(pixel / (outHeight * outWidth));
    const top = (Math.floor(pixel / outWidth) % outHeight) * stride[0] - padding[0][0];
    const left = (pixel % outWidth) * stride[1] - padding[1][0];
    for (let tap = 0; tap < filterHeight * filterWidth; tap++) {
      const y = top + Math.floor(tap / filterWidth) * dilation[0];
      const x = left + (tap % filterWidth) * dilation[1];
      const inside = y >= 0 && y < height && x >= 0 && x < width;
      for (let feature = 0; feature < features; feature++) {
        const group = Math.floor(feature / groupFeatures);
        const first = ((image * height + y) * width + x) * channels + group * groupChannels;
        for (let channel = 0; channel < groupChannels; channel++) {
          const weight = (tap * groupChannels + channel) * features + feature;
          visit(inside ? first + channel : PADDING, weight, pixel * features + feature);
        }
      }
    }
  }
}

export function convolve(
  { op, window }: { op: "conv" | "convInput" | "convFilter"; window: Window },
  [a, b]: readonly HostArray[],
  out: HostArray,
): void {
  const sums = allocate({ dtype: "float64", shape: out.shape });
  const pixel = (i: number): number => (i === PADDING ? 0 : a.data[i]);
  if (op === "conv") {
    forEachTap(window, a.shape, b.shape, out.shape, (i, f, o) => {
      sums[o] += pixel(i) * b.data[f];
    });
  } else if (op === "convInput") {
    forEachTap(window, out.shape, b.shape, a.shape, (i, f, o) => {
      if (i !== PADDING) sums[i] += a.data[o] * b.data[f];
    });
  } else {
    forEachTap(window, a.shape, out.shape, b.shape, (i, f, o) => {
      sums[f] += pixel(i) * b.data[o];
    });
  }
  out.data.set(sums);
}
