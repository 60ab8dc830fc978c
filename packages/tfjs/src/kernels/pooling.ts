// Pooling and dilation, in two and three dimensions. Each spatial axis is unfolded into a pair, the window and the
// tap within it, so that a pool is a reduction over the taps, and its gradient folds them back.
import { backend_util } from "@tensorflow/tfjs-core";
import type * as tf from "@tensorflow/tfjs-core";
import { formatShape, rangeOf, type Shape, ShapeError, sizeOf } from "@weft/core";
import type { Tensor } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";
import {
  asFloat,
  asNumber,
  filled,
  floatTable,
  frame,
  indexTable,
  positionsAlong,
  tabulate,
} from "./arrays.ts";
import type { Inputs, Kernel, Kernels } from "./kernel.ts";
import { type Slide, slidesOf } from "./sliding.ts";

/** Windows that neither overlap nor leave gaps unfold by a reshape. */
const tiles = ({ taps, dilation, stride, count }: Slide): boolean =>
  (taps === 1 || dilation === 1) && (stride === taps || count === 1);

function sourcesOf({ count, taps, stride, dilation }: Slide): Tensor {
  const sources = tabulate(count * taps, (at) => Math.floor(at / taps) * stride + (at % taps) * dilation);
  return indexTable(sources, [count, taps]);
}

class Windows {
  readonly slides: readonly Slide[];
  /** [batch, windows, taps, windows, taps, …, channels] */
  readonly shape: Shape;
  readonly tapAxes: readonly number[];

  constructor(input: Shape, slides: readonly Slide[]) {
    this.slides = slides;
    this.shape = [input[0], ...slides.flatMap(({ count, taps }) => [count, taps]), input.at(-1) as number];
    this.tapAxes = slides.map((_, at) => 2 * at + 2);
  }

  unfold(x: Tensor, fill: number): Tensor {
    if (sizeOf(this.shape) === 0) return filled(this.shape, fill, x.dtype);
    return this.slides.reduceRight(
      (partial, slide, at) =>
        tiles(slide)
          ? p.reshape(partial, partial.shape.toSpliced(at + 1, 1, slide.count, slide.taps))
          : p.gather(partial, sourcesOf(slide), at + 1),
      frame(x, this.#widths(1), fill),
    );
  }

  /** The transpose of `unfold`. */
  fold(taps: Tensor): Tensor {
    const framed = this.slides.reduce(
      (partial, slide, at) => {
        const shape = partial.shape.toSpliced(at + 1, 2, slide.before + slide.size + slide.after);
        if (tiles(slide)) return p.reshape(partial, shape);
        return p.scatter(filled(shape, 0, partial.dtype), sourcesOf(slide), partial, "add", at + 1);
      },
      p.broadcast(taps, this.shape),
    );
    return frame(framed, this.#widths(-1), 0);
  }

  /** One value for each window, ready to broadcast over its taps. */
  perWindow(values: Tensor): Tensor {
    const shape = this.shape.map((size, axis) => (this.tapAxes.includes(axis) ? 1 : size));
    return p.reshape(values, shape);
  }

  /** Each tap's row-major number within its window. */
  tapNumbers(): Tensor {
    return this.tapAxes
      .map((axis) => positionsAlong(this.shape, axis))
      .reduce((outer, inner, at) => p.add(p.mul(outer, this.slides[at].taps), inner));
  }

  /** The least of `numbers` among each window's greatest taps. */
  firstGreatest(taps: Tensor, numbers: Tensor): Tensor {
    const isGreatest = p.eq(taps, p.reduce(taps, "max", this.tapAxes, true));
    return p.reduce(p.select(isGreatest, numbers, LAST), "min", this.tapAxes);
  }

  /** Each window's cotangent, at the first of its greatest taps. */
  toGreatest(taps: Tensor, dy: Tensor): Tensor {
    const numbers = this.tapNumbers();
    const isChosen = p.eq(numbers, this.perWindow(this.firstGreatest(taps, numbers)));
    return p.select(isChosen, this.perWindow(asFloat(dy)), 0);
  }

  #widths(sign: 1 | -1): [number, number][] {
    return [
      [0, 0],
      ...this.slides.map(({ before, after }): [number, number] => [sign * before, sign * after]),
      [0, 0],
    ];
  }
}

const LAST = 2 ** 31 - 1;

type Attributes = tf.MaxPoolAttrs & tf.MaxPool3DAttrs;

function poolWindows({ shape }: Tensor, { filterSize, strides, pad, dimRoundingMode }: Attributes): Windows {
  const compute = shape.length === 4 ? backend_util.computePool2DInfo : backend_util.computePool3DInfo;
  return new Windows(shape, slidesOf(compute(shape as never, filterSize, strides, 1, pad, dimRoundingMode)));
}

/** The taps of a max pool, which passes over a NaN as it does over padding. */
function contenders(windows: Windows, x: Tensor): Tensor {
  const [lowest] = rangeOf(x.dtype);
  return windows.unfold(x.dtype === "float32" ? p.select(p.eq(x, x), x, lowest) : x, lowest);
}

/** Every backend of TensorFlow.js gives the input back then, even if the windows fall on the padding. */
const leavesAlone = ({ slides }: Windows): boolean =>
  slides.every(({ taps, count, size }) => taps === 1 && count === size);

const maxPool: Kernel<Attributes> = ({ x }, attributes) => {
  const windows = poolWindows(x, attributes);
  return leavesAlone(windows) ? x : p.reduce(contenders(windows, x), "max", windows.tapAxes);
};

const maxPoolGrad: Kernel<Attributes> = ({ dy, input }, attributes) => {
  const windows = poolWindows(input, attributes);
  return windows.fold(windows.toGreatest(contenders(windows, input), dy));
};

/** How many elements of the input each window holds, since padding does not count. */
function coverage({ slides }: Windows): Tensor {
  const factors = slides.map(({ size, count, taps, stride, before }, axis) => {
    const held = tabulate(
      count,
      (at) => Math.min(at * stride - before + taps, size) - Math.max(at * stride - before, 0),
    );
    if (held.every((each) => each === taps)) return filled([], taps, "float32");
    return floatTable(held, [count, ...slides.slice(axis).map(() => 1)]);
  });
  return p.max(
    factors.reduce((product, factor) => p.mul(product, factor)),
    1,
  );
}

const avgPool: Kernel<Attributes> = ({ x }, attributes) => {
  const windows = poolWindows(x, attributes);
  if (leavesAlone(windows)) return x;
  const sums = p.reduce(windows.unfold(asFloat(x), 0), "sum", windows.tapAxes);
  return p.cast(p.div(sums, coverage(windows)), x.dtype);
};

/** In TensorFlow.js the gradient divides by the whole window, padding and all. */
const avgPoolGrad: Kernel<Attributes> = ({ dy, input }, attributes) => {
  const windows = poolWindows(input, attributes);
  return windows.fold(windows.perWindow(p.div(asFloat(dy), sizeOf(windows.slides.map(({ taps }) => taps)))));
};

function dilationTaps(
  { x, filter }: Inputs,
  { strides, pad, dilations }: tf.Dilation2DAttrs,
): [Windows, Tensor] {
  const info = backend_util.computeDilation2DInfo(
    x.shape as never,
    filter.shape as never,
    strides,
    pad,
    "NHWC",
    dilations,
  );
  const windows = new Windows(x.shape, slidesOf(info));
  const [height, width, channels] = filter.shape;
  const heights = p.reshape(asFloat(filter), [height, 1, width, channels]);
  return [windows, p.add(windows.unfold(asFloat(x), -Infinity), heights)];
}

export const POOLING: Kernels = {
  AvgPool: avgPool,
  AvgPool3D: avgPool,
  AvgPool3DGrad: avgPoolGrad,
  AvgPoolGrad: avgPoolGrad,
  Dilation2D(inputs, attributes: tf.Dilation2DAttrs) {
    const [windows, taps] = dilationTaps(inputs, attributes);
    return p.cast(p.reduce(taps, "max", windows.tapAxes), inputs.x.dtype);
  },
  Dilation2DBackpropFilter(inputs, attributes: tf.Dilation2DAttrs) {
    const [windows, taps] = dilationTaps(inputs, attributes);
    return p.reduce(windows.toGreatest(taps, inputs.dy), "sum", [0, 1, 3]);
  },
  Dilation2DBackpropInput(inputs, attributes: tf.Dilation2DAttrs) {
    const [windows, taps] = dilationTaps(inputs, attributes);
    return windows.fold(windows.toGreatest(taps, inputs.dy));
  },
  MaxPool: maxPool,
  MaxPool3D: maxPool,
  MaxPool3DGrad: maxPoolGrad,
  MaxPoolGrad: maxPoolGrad,
  MaxPoolWithArgmax({ x }, attributes: Attributes & tf.MaxPoolWithArgmaxAttrs) {
    if (x.shape.length !== 4) {
      throw new ShapeError(
        `maxPoolWithArgmax: the input must have rank 4, but has the shape ${formatShape(x.shape)}.`,
        {
          fix: "Give it as [batch, height, width, channels].",
        },
      );
    }
    const windows = poolWindows(x, attributes);
    const counted = attributes.includeBatchInIndex ? x.shape : x.shape.slice(1);
    const positions = p.broadcast(p.reshape(p.iota(sizeOf(counted)), counted), x.shape);
    const taps = contenders(windows, asNumber(x));
    const values = p.cast(p.reduce(taps, "max", windows.tapAxes), x.dtype);
    return [values, windows.firstGreatest(taps, windows.unfold(positions, LAST))];
  },
};
