// A convolution and both its gradients are products whose left side is a sliding window: overlapping
// strided axes over a padded image. No patch matrix is made.
import { type Shape, stridesOf, type Window } from "@weft/core";
import { type Axis, axesOf } from "../indexing/axes.ts";
import { pad } from "./padding.ts";
import { multiply } from "./products.ts";
import { reduce } from "./reductions.ts";
import type { Factor, Term } from "./term.ts";
import type { Terms } from "./terms.ts";

export interface Geometry {
  readonly window: Window;
  /** NHWC, HWIO and NHWC. */
  readonly image: Shape;
  readonly filter: Shape;
  readonly output: Shape;
  /** The number of images, if it is dynamic. */
  readonly length: Term | undefined;
}

/** An image under a sliding window. */
interface Patches {
  readonly source: Term;
  readonly offset: number;
  readonly images: Axis;
  /** Where the window stands, and where its taps lie: each as a row and a column. */
  readonly places: readonly Axis[];
  readonly taps: readonly Axis[];
  readonly groups: Axis;
  readonly channels: Axis;
}

/** A filter as the right side of a product. */
interface Weights {
  readonly source: Term;
  readonly offset: number;
  readonly taps: readonly Axis[];
  readonly groups: Axis;
  readonly inputs: Axis;
  readonly outputs: Axis;
}

export function convolve(terms: Terms, image: Term, filter: Term, geometry: Geometry): Term {
  return slide(terms, patchesOf(terms, image, geometry), weightsOf(filter, geometry), geometry.length);
}

/** Slides the mirrored filter over the cotangent, which is spread out by the stride. */
export function convolveInput(terms: Terms, cotangent: Term, filter: Term, geometry: Geometry): Term {
  const { window, image, output } = geometry;
  const reach = [0, 1].map((axis) => (geometry.filter[axis] - 1) * window.dilation[axis]);
  const sides = [0, 1].map((axis) => {
    const spread = (output[axis + 1] - 1) * window.stride[axis] + 1;
    return reach[axis] + Math.max(spread, window.padding[axis][0] + image[axis + 1]);
  });
  const shape = [output[0], ...sides, output[3]];
  const lattice = { start: [0, ...reach, 0], step: [1, ...window.stride, 1], shape: output };
  const [images, row, column] = stridesOf(shape);
  const weights = weightsOf(filter, geometry);
  const patches: Patches = {
    source: pad(terms, cotangent, terms.literal(cotangent.dtype, 0), shape, lattice),
    offset: window.padding[0][0] * row + window.padding[1][0] * column,
    images: { size: image[0], stride: images },
    places: axesOf(image.slice(1, 3), [row, column]),
    taps: axesOf(geometry.filter.slice(0, 2), [row * window.dilation[0], column * window.dilation[1]]),
    groups: weights.groups,
    channels: weights.outputs,
  };
  const mirrored: Weights = {
    ...weights,
    offset: weights.taps.reduce((last, { size, stride }) => last + (size - 1) * stride, 0),
    taps: weights.taps.map(({ size, stride }) => ({ size, stride: -stride })),
    inputs: weights.outputs,
    outputs: weights.inputs,
  };
  return slide(terms, patches, mirrored, geometry.length);
}

/** Sums over images and places, with the taps as rows. */
export function convolveFilter(terms: Terms, image: Term, cotangent: Term, geometry: Geometry): Term {
  const { source, offset, images, places, taps, groups, channels } = patchesOf(terms, image, geometry);
  const { length } = geometry;
  const depth = axesOf(geometry.output).slice(0, 3);
  const outputs = geometry.output[3] / groups.size;
  const rightGroups = { size: groups.size, stride: outputs };
  if (channels.size === 1 && outputs === 1 && !length) {
    const window = terms.view(source, [images, ...places, ...taps, groups], { offset });
    const spread = terms.view(cotangent, [...depth, ...taps.map(still), rightGroups]);
    const spans = [...depth.map(summed), ...[...taps, groups].map(kept)];
    return reduce(terms, terms.binary("mul", window, spread), "sum", spans);
  }
  const product = multiply(terms, {
    left: { source, offset, batch: [groups], free: [...taps, channels], depth: [images, ...places] },
    right: {
      source: cotangent,
      offset: 0,
      batch: [rightGroups],
      free: [{ size: outputs, stride: 1 }],
      depth,
    },
    length,
  });
  const rows = taps[0].size * taps[1].size * channels.size;
  return terms.view(product, axesOf([rows, groups.size, outputs], [outputs, rows * outputs, 1]));
}

function patchesOf(terms: Terms, source: Term, { window, image, filter, output }: Geometry): Patches {
  const [[top, bottom], [left, right]] = window.padding;
  const shape = [image[0], top + image[1] + bottom, left + image[2] + right, image[3]];
  const lattice = { start: [0, top, left, 0], step: [1, 1, 1, 1], shape: image };
  const [images, row, column] = stridesOf(shape);
  return {
    source: pad(terms, source, terms.literal(source.dtype, 0), shape, lattice),
    offset: 0,
    images: { size: image[0], stride: images },
    places: axesOf(output.slice(1, 3), [row * window.stride[0], column * window.stride[1]]),
    taps: axesOf(filter.slice(0, 2), [row * window.dilation[0], column * window.dilation[1]]),
    groups: { size: window.groups, stride: filter[2] },
    channels: { size: filter[2], stride: 1 },
  };
}

function weightsOf(source: Term, { window, filter }: Geometry): Weights {
  const [rows, columns, inputs] = axesOf(filter);
  const outputs = { size: filter[3] / window.groups, stride: 1 };
  return {
    source,
    offset: 0,
    taps: [rows, columns],
    groups: { size: window.groups, stride: outputs.size },
    inputs,
    outputs,
  };
}

/** The NHWC sums of patches times weights. */
function slide(terms: Terms, patches: Patches, weights: Weights, length: Term | undefined): Term {
  const { source, offset, images, places, taps, groups, channels } = patches;
  const { outputs } = weights;
  if (channels.size === 1 && outputs.size === 1 && !length) {
    // Depthwise: there is no matrix to tile, but the groups lie side by side, as the lanes of a vector do.
    const window = terms.view(source, [images, ...places, ...taps, groups], { offset });
    const stretched = [...[images, ...places].map(still), ...weights.taps, weights.groups];
    const spread = terms.view(weights.source, stretched, { offset: weights.offset });
    const spans = [...[images, ...places].map(kept), ...taps.map(summed), kept(groups)];
    return reduce(terms, terms.binary("mul", window, spread), "sum", spans);
  }
  const left: Factor = { source, offset, batch: [images, groups], free: places, depth: [...taps, channels] };
  const right: Factor = {
    ...{ source: weights.source, offset: weights.offset, batch: [still(images), weights.groups] },
    ...{ free: [outputs], depth: [...weights.taps, weights.inputs] },
  };
  const plane = places[0].size * places[1].size * outputs.size;
  const shape = [images.size, places[0].size * places[1].size, groups.size, outputs.size];
  const product = multiply(terms, { left, right, length });
  return terms.view(product, axesOf(shape, [plane * groups.size, outputs.size, plane, 1]));
}

const still = ({ size }: Axis): Axis => ({ size, stride: 0 });
const kept = ({ size }: Axis) => ({ size, reduced: false });
const summed = ({ size }: Axis) => ({ size, reduced: true });
