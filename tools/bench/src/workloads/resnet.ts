import { Conv2d, jit, Linear, maxPool2d, mean, relu, type Tensor } from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";

const WIDTHS = [64, 64, 64, 128, 128, 256, 256, 512, 512];

/** ResNet-18 on one image of 224×224, with batch norm folded into the convolutions. */
export function prepare(): Call {
  const source = new Source();
  const init = source.weights;
  const convolution = (given: number, made: number, size: number, stride: number): Conv2d =>
    new Conv2d(given, made, { size, stride, padding: size >> 1, init });

  const stem = convolution(3, 64, 7, 2);
  const blocks = WIDTHS.slice(1).map((made, at) => ({
    first: convolution(WIDTHS[at], made, 3, made / WIDTHS[at]),
    second: convolution(made, made, 3, 1),
    projection: WIDTHS[at] === made ? undefined : convolution(WIDTHS[at], made, 1, 2),
  }));
  const head = new Linear(512, 1000, { init });

  const classify = jit((image: Tensor) => {
    let x = maxPool2d(relu(stem.forward(image)), { size: 3, stride: 2, padding: 1 });
    for (const { first, second, projection } of blocks)
      x = relu(second.forward(relu(first.forward(x))) + (projection?.forward(x) ?? x));
    return head.forward(mean(x, { axis: [1, 2] }));
  });
  const image = source.uniform([1, 224, 224, 3]);
  return () => classify(image);
}
