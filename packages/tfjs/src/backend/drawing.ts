// `tf.browser.draw`: the pixels are made with Weft's ops, and then read for the canvas.
import type { DrawAttrs } from "@tensorflow/tfjs-core";
import { ArgumentError } from "@weft/core";
import { round, type Tensor } from "@weft/tensor";
import { checkValues, op, primitives as p } from "@weft/tensor/internal";
import { asFloat } from "../kernels/arrays.ts";

interface Canvas {
  width: number;
  height: number;
  getContext(type: string, attributes: unknown): Context | null;
}

interface Context {
  createImageData(width: number, height: number): { data: Uint8ClampedArray };
  putImageData(pixels: unknown, x: number, y: number): void;
}

export const draw = op("draw", (image: Tensor, { canvas: given, options }: DrawAttrs): void => {
  const canvas = given as unknown as Canvas;
  const context = canvas.getContext("2d", options?.contextOptions?.contextAttributes ?? {});
  if (!context || (options?.contextOptions?.contextType ?? "2d") !== "2d") {
    throw new ArgumentError("draw: the weft backend draws only through a 2d context.", {
      fix: "Give a canvas that has no context of another type.",
    });
  }
  const [height, width, depth = 1] = image.shape;
  const most = image.dtype === "float32" ? 1 : 255;
  const values = p.reshape(asFloat(image), [height, width, depth]);
  checkValues(p.and(p.le(0, values), p.le(values, most)), values, {
    kind: ArgumentError,
    problem: ["the value ", ` is not in the range [0 - ${most}].`],
    fix: "Scale or clip the image first.",
  });
  const colours = p.broadcast(p.mul(values, 255 / most), [height, width, Math.max(depth, 3)]);
  const opacity = 255 * (options?.imageOptions?.alpha || 1);
  const pixels = context.createImageData(width, height);
  pixels.data.set(
    round(
      p.pad(
        colours,
        [
          [0, 0],
          [0, 0],
          [0, 4 - colours.shape[2]],
        ],
        opacity,
      ),
    ).dataSync(),
  );
  Object.assign(canvas, { width, height });
  context.putImageData(pixels, 0, 0);
});
