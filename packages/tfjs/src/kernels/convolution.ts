// Convolutions and their gradients. All come down to Weft's three on images: a depthwise one has a group for each
// channel, and one in three dimensions is a sum over the filter's depth.
import { backend_util } from "@tensorflow/tfjs-core";
import type * as tf from "@tensorflow/tfjs-core";
import { type Shape, sizeOf, type Window } from "@weft/core";
import type { Tensor } from "@weft/tensor";
import { apply, primitives as p } from "@weft/tensor/internal";
import { asFloat, filled, frame } from "./arrays.ts";
import { type Epilogue, finish } from "./elementwise.ts";
import type { Inputs, Kernel, Kernels } from "./kernel.ts";
import { type Slide, slidesOf } from "./sliding.ts";

const NONE = [0, 0] as const;

/** A convolution of NHWC images, as a linear map and its two transposes. */
class Planar {
  readonly #slides: readonly Slide[];
  readonly #window: Window;
  /** Weft pads and never crops, so rows and columns that no window reaches are cut off first. */
  readonly #crop: (readonly [number, number])[];

  constructor(slides: readonly Slide[], groups = 1) {
    const [down, across] = (this.#slides = slides);
    const padding = ({ before, after }: Slide): [number, number] => [Math.max(before, 0), Math.max(after, 0)];
    this.#window = {
      stride: [down.stride, across.stride],
      dilation: [down.dilation, across.dilation],
      padding: [padding(down), padding(across)],
      groups,
    };
    const crop = ({ before, after, stride }: Slide): [number, number] => [
      Math.min(before, 0),
      after <= -stride ? after : 0,
    ];
    this.#crop = [NONE, crop(down), crop(across), NONE];
  }

  forward(x: Tensor, filter: Tensor): Tensor {
    const shape = [x.shape[0], ...this.#slides.map(({ count }) => count), filter.shape[3]];
    if (sizeOf(shape) === 0) return filled(shape, 0, "float32");
    return apply({ op: "conv", window: this.#window }, [frame(asFloat(x), this.#crop, 0), asFloat(filter)]);
  }

  toInput(dy: Tensor, filter: Tensor): Tensor {
    const [height, width] = this.#slides.map(
      ({ size }, at) => size + this.#crop[at + 1][0] + this.#crop[at + 1][1],
    );
    const operation = { op: "convInput", window: this.#window, size: [height, width] } as const;
    const widths = this.#crop.map(([before, after]) => [-before, -after] as const);
    return frame(apply(operation, [this.#fitted(dy), asFloat(filter)]), widths, 0);
  }

  toFilter(x: Tensor, dy: Tensor): Tensor {
    const size = [this.#slides[0].taps, this.#slides[1].taps] as const;
    const operation = { op: "convFilter", window: this.#window, size } as const;
    return apply(operation, [frame(asFloat(x), this.#crop, 0), this.#fitted(dy)]);
  }

  /** A transposed convolution may be asked for any output shape, whatever the size of what it is given. */
  #fitted(dy: Tensor): Tensor {
    const widths = this.#slides.map(({ count }, at) => [0, count - dy.shape[at + 1]] as const);
    return frame(asFloat(dy), [NONE, ...widths, NONE], 0);
  }
}

type Attributes = tf.Conv2DAttrs & Epilogue & { inputShape: Shape; filterShape: Shape };
type Four = [number, number, number, number];
type Five = [...Four, number];

function planarKernels(isDepthwise: boolean): Kernel<Attributes>[] {
  const isChannelsFirst = ({ dataFormat }: Attributes): boolean => !isDepthwise && dataFormat === "NCHW";
  const toImage = (x: Tensor, a: Attributes): Tensor => (isChannelsFirst(a) ? p.moveAxis(x, 1, 3) : x);
  const fromImage = (x: Tensor, a: Attributes): Tensor => (isChannelsFirst(a) ? p.moveAxis(x, 3, 1) : x);
  const grouped = (filter: Tensor): Tensor => {
    const [height, width, channels, multiplier] = filter.shape;
    return isDepthwise ? p.reshape(filter, [height, width, 1, channels * multiplier]) : filter;
  };
  const plan = (input: Shape, filter: Shape, a: Attributes): Planar => {
    const info = backend_util.computeConv2DInfo(
      input as Four,
      filter as Four,
      a.strides,
      a.dilations ?? 1,
      a.pad,
      a.dimRoundingMode,
      isDepthwise,
      isChannelsFirst(a) ? "channelsFirst" : "channelsLast",
    );
    return new Planar(slidesOf(info), isDepthwise ? info.inChannels : 1);
  };
  return [
    (inputs, a) => {
      const { x, filter } = inputs;
      const image = plan(x.shape, filter.shape, a).forward(toImage(x, a), grouped(filter));
      return finish(p.cast(fromImage(image, a), x.dtype), inputs, a);
    },
    ({ dy, filter }, a) =>
      fromImage(plan(a.inputShape, filter.shape, a).toInput(toImage(dy, a), grouped(filter)), a),
    ({ x, dy }, a) =>
      p.reshape(plan(x.shape, a.filterShape, a).toFilter(toImage(x, a), toImage(dy, a)), a.filterShape),
  ];
}

/** A convolution of volumes. Each layer of its filter meets a batch of the volumes' layers. */
class Solid {
  readonly depth: Slide;
  readonly planar: Planar;
  readonly layers: readonly number[];

  constructor(input: Shape, filter: Shape, { strides, dilations, pad }: tf.Conv3DAttrs) {
    const info = backend_util.computeConv3DInfo(input as Five, filter as Five, strides, dilations ?? 1, pad);
    const [depth, ...rest] = slidesOf(info);
    this.depth = depth;
    this.planar = new Planar(rest);
    this.layers = Array.from({ length: depth.taps }, (_, layer) => layer);
  }

  /** What one layer of the filter slides over. */
  imagesFor(x: Tensor, layer: number): Tensor {
    const { before, after, dilation, count, stride } = this.depth;
    const framed = frame(x, [NONE, [before, after], NONE, NONE, NONE], 0);
    return asImages(p.narrow(framed, 1, layer * dilation, count, stride));
  }

  asVolumes(images: Tensor, batch: number): Tensor {
    return p.reshape(images, [batch, this.depth.count, ...images.shape.slice(1)]);
  }

  fitted(dy: Tensor): Tensor {
    return asImages(frame(dy, [NONE, [0, this.depth.count - dy.shape[1]], NONE, NONE, NONE], 0));
  }
}

const asImages = (x: Tensor): Tensor => p.reshape(x, [x.shape[0] * x.shape[1], ...x.shape.slice(2)]);
const layerOf = (filter: Tensor, layer: number): Tensor => asImages(p.narrow(filter, 0, layer, 1));
const total = (terms: readonly Tensor[]): Tensor => terms.reduce((sum, term) => p.add(sum, term));

function toInput3D({ dy, filter }: Inputs, attributes: tf.Conv3DAttrs & { inputShape: Shape }): Tensor {
  const solid = new Solid(attributes.inputShape, filter.shape, attributes);
  const { size, before, after, dilation, stride } = solid.depth;
  const shape = attributes.inputShape.with(1, before + size + after);
  const parts = solid.layers.map((layer) => {
    const part = solid.asVolumes(solid.planar.toInput(solid.fitted(dy), layerOf(filter, layer)), shape[0]);
    const place = { start: [0, layer * dilation, 0, 0, 0], step: [1, stride, 1, 1, 1], shape };
    return apply({ op: "pad", ...place }, [part, filled([], 0, "float32")]);
  });
  return frame(total(parts), [NONE, [-before, -after], NONE, NONE, NONE], 0);
}

const [conv, convInput, convFilter] = planarKernels(false);
const [depthwise, depthwiseInput, depthwiseFilter] = planarKernels(true);

export const CONVOLUTIONS: Kernels = {
  Conv2D: conv,
  Conv2DBackpropFilter: convFilter,
  Conv2DBackpropInput: convInput,
  Conv3D({ x, filter }, attributes: tf.Conv3DAttrs) {
    const solid = new Solid(x.shape, filter.shape, attributes);
    const parts = solid.layers.map((layer) =>
      solid.planar.forward(solid.imagesFor(x, layer), layerOf(filter, layer)),
    );
    return p.cast(solid.asVolumes(total(parts), x.shape[0]), x.dtype);
  },
  Conv3DBackpropFilterV2({ x, dy }, attributes: tf.Conv3DAttrs & { filterShape: Shape }) {
    const solid = new Solid(x.shape, attributes.filterShape, attributes);
    const parts = solid.layers.map((layer) =>
      solid.planar.toFilter(solid.imagesFor(x, layer), solid.fitted(dy)),
    );
    return p.reshape(p.concat(parts, 0), attributes.filterShape);
  },
  Conv3DBackpropInputV2: toInput3D,
  DepthwiseConv2dNative: depthwise,
  DepthwiseConv2dNativeBackpropFilter: depthwiseFilter,
  DepthwiseConv2dNativeBackpropInput: depthwiseInput,
  FusedConv2D: conv,
  FusedDepthwiseConv2D: depthwise,
};
