// A convolution and both its gradients are products whose left side is a sliding window. No patch matrix is made.
import { type Shape, type Window } from "@weft/core";
import { type Axis, axesOf, still } from "../indexing/axes.ts";
import { assemble, latticeIn, pad } from "./padding.ts";
import { Patches, type Reach } from "./patches.ts";
import { multiply } from "./products.ts";
import { contract } from "./reductions.ts";
import type { Factor, Piece, Span, Term } from "./term.ts";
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
  const patches = new Patches(terms, image, geometry.image, geometry.window.padding);
  return slide(patches, reachesOf(geometry), weightsOf(filter, geometry), geometry.length);
}

/**
 * The image's rows or columns that leave one remainder under the stride. They all meet the same taps of the
 * filter, so their gradient is a convolution of the cotangent with those taps alone.
 */
interface Phase {
  readonly first: number;
  readonly size: number;
  /** The taps that meet the phase, evenly spaced, from the last to the first. */
  readonly taps: readonly number[];
  /** For each of those, the place in the cotangent that it pairs the phase's first element with. */
  readonly places: readonly number[];
}

/** Each phase is a kernel to compile. Past this many, zeros between the cotangent's elements make them one. */
const MOST_PHASES = 16;

export function convolveInput(terms: Terms, cotangent: Term, filter: Term, geometry: Geometry): Term {
  const { window, image, output, length } = geometry;
  const zero = terms.literal(cotangent.dtype, 0);
  const phases = [0, 1].map((axis) => phasesOf(geometry, axis));
  if (phases[0].length * phases[1].length > MOST_PHASES) {
    const spread = output.map((size, axis) =>
      axis % 3 === 0 ? size : (size - 1) * window.stride[axis - 1] + 1,
    );
    const lattice = { start: [0, 0, 0, 0], step: [1, ...window.stride, 1], shape: output };
    const dense = { ...geometry, output: spread, window: { ...window, stride: [1, 1] as const } };
    return convolveInput(terms, pad(terms, cotangent, zero, spread, lattice), filter, dense);
  }

  const margins = phases.map((side, axis) => {
    const before = Math.max(0, ...side.map(({ places }) => -places[0]));
    const after = Math.max(
      0,
      ...side.map(({ places, size }) => places[places.length - 1] + size - output[axis + 1]),
    );
    return [before, after] as const;
  });
  const patches = new Patches(terms, cotangent, output, margins);
  const weights = weightsOf(filter, geometry);
  const spaced = (values: readonly number[], stride: number): Axis => ({
    size: values.length,
    stride: ((values.at(1) ?? values[0]) - values[0]) * stride,
  });
  const pieces = phases[0].flatMap((rows) =>
    phases[1].map((columns): Piece => {
      const both = [rows, columns];
      const reaches = both.map(({ places, size }): Reach => ({
        first: places[0],
        places: { size, stride: 1 },
        taps: spaced(places, 1),
      }));
      const mirrored: Weights = {
        ...weights,
        offset: both.reduce((sum, { taps }, axis) => sum + taps[0] * weights.taps[axis].stride, 0),
        taps: both.map(({ taps }, axis) => spaced(taps, weights.taps[axis].stride)),
        inputs: weights.outputs,
        outputs: weights.inputs,
      };
      const lattice = {
        start: [0, rows.first, columns.first, 0],
        step: [1, ...window.stride, 1],
        shape: [image[0], rows.size, columns.size, image[3]],
      };
      return { source: slide(patches, reaches, mirrored, length), into: latticeIn(image, lattice) };
    }),
  );
  return assemble(terms, pieces, zero, image, length);
}

/** Those that some tap meets. */
function phasesOf({ window, image, filter }: Geometry, axis: number): Phase[] {
  const [stride, side] = [window.stride[axis], image[axis + 1]];
  const backwards = Array.from({ length: filter[axis] }, (_, tap) => filter[axis] - 1 - tap);
  return Array.from({ length: Math.min(stride, side) }, (_, first): Phase => {
    const placeOf = (tap: number): number =>
      (first + window.padding[axis][0] - tap * window.dilation[axis]) / stride;
    const taps = backwards.filter((tap) => Number.isInteger(placeOf(tap)));
    return { first, size: Math.ceil((side - first) / stride), taps, places: taps.map(placeOf) };
  }).filter(({ taps }) => taps.length > 0);
}

/** Sums over images and places, with the taps as rows. */
export function convolveFilter(terms: Terms, image: Term, cotangent: Term, geometry: Geometry): Term {
  const { length, window, output } = geometry;
  const [patches, reaches] = [new Patches(terms, image, geometry.image, window.padding), reachesOf(geometry)];
  const channels = { size: geometry.filter[2], stride: 1 };
  const groups = { size: window.groups, stride: channels.size };
  const depth = axesOf(output).slice(0, 3);
  const outputs = output[3] / groups.size;
  const rightGroups = { size: groups.size, stride: outputs };
  if (channels.size === 1 && outputs === 1 && !length) {
    const taps = reaches.map(({ taps }) => still(taps));
    const spread = terms.view(cotangent, [...depth, ...taps, rightGroups]);
    const spans = [...depth.map(summed), ...[...taps, groups].map(kept)];
    return contract(terms, patches.elements(reaches), spread, spans);
  }
  const { source, offset, images, places, taps } = patches.strided(reaches);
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

function reachesOf({ window, filter, output }: Geometry): Reach[] {
  return [0, 1].map((axis) => ({
    first: -window.padding[axis][0],
    places: { size: output[axis + 1], stride: window.stride[axis] },
    taps: { size: filter[axis], stride: window.dilation[axis] },
  }));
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
function slide(
  patches: Patches,
  reaches: readonly Reach[],
  weights: Weights,
  length: Term | undefined,
): Term {
  const { terms } = patches;
  const { outputs } = weights;
  const channels = { size: weights.inputs.size, stride: 1 };
  const groups = { size: weights.groups.size, stride: channels.size };
  if (channels.size === 1 && outputs.size === 1 && !length) {
    // Depthwise: there is no matrix to tile, but the groups lie side by side, as the lanes of a vector do.
    const pixels = [{ size: patches.shape[0], stride: 0 }, ...reaches.map(({ places }) => still(places))];
    const spread = terms.view(weights.source, [...pixels, ...weights.taps, weights.groups], {
      offset: weights.offset,
    });
    const spans = [...pixels.map(kept), ...weights.taps.map(summed), kept(groups)];
    return contract(terms, patches.elements(reaches), spread, spans);
  }
  const { source, offset, images, places, taps } = patches.strided(reaches);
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

const kept = ({ size }: Axis): Span => ({ size, reduced: false });
const summed = ({ size }: Axis): Span => ({ size, reduced: true });
