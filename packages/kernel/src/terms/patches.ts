// An image under a sliding window: overlapping strided axes, with zeros past the image's edges.
import { type Shape, sizeOf, stridesOf } from "@weft/core";
import { type Axis, still } from "../indexing/axes.ts";
import { pad } from "./padding.ts";
import type { Term } from "./term.ts";
import type { Terms } from "./terms.ts";

/** Zeros before and after an image's rows, and its columns. */
type Margins = readonly (readonly [before: number, after: number])[];

/** What a window reads along the rows or the columns, in pixels from the image's first. */
export interface Reach {
  readonly first: number;
  /** Where the window stands, and where its taps lie from there. */
  readonly places: Axis;
  readonly taps: Axis;
}

/** The axes of a window, in elements. `places` and `taps` each have a row and a column. */
export interface Strided {
  readonly source: Term;
  readonly offset: number;
  readonly images: Axis;
  readonly places: readonly Axis[];
  readonly taps: readonly Axis[];
}

/** From this many channels on, testing a tap for the edge costs less than copying its pixel. */
const MANY_CHANNELS = 32;
/** An offset that stays negative when another is added to it, and does not overflow. */
const OUTSIDE = -(2 ** 30);

/** NHWC images with margins. It copies them at most once, for all the windows that need that. */
export class Patches {
  #padded: Term | undefined;

  constructor(
    readonly terms: Terms,
    readonly source: Term,
    readonly shape: Shape,
    readonly margins: Margins,
  ) {}

  /** The window over a copy that holds its margins. */
  strided(reaches: readonly Reach[]): Strided {
    const { terms, source, shape, margins } = this;
    const sides = margins.map(([before, after], axis) => before + shape[axis + 1] + after);
    const outer = [shape[0], ...sides, shape[3]];
    const lattice = { start: [0, margins[0][0], margins[1][0], 0], step: [1, 1, 1, 1], shape };
    this.#padded ??= pad(terms, source, terms.literal(source.dtype, 0), outer, lattice);
    const [images, ...strides] = stridesOf(outer);
    const scaled = ({ size, stride }: Axis, axis: number): Axis => ({ size, stride: stride * strides[axis] });
    return {
      source: this.#padded,
      offset: reaches.reduce((sum, { first }, axis) => sum + (margins[axis][0] + first) * strides[axis], 0),
      images: { size: shape[0], stride: images },
      places: reaches.map(({ places }, axis) => scaled(places, axis)),
      taps: reaches.map(({ taps }, axis) => scaled(taps, axis)),
    };
  }

  /** The window's elements, as [images, ...places, ...taps, channels]. */
  elements(reaches: readonly Reach[]): Term {
    const { terms, shape, margins } = this;
    const channels = { size: shape[3], stride: 1 };
    const hasMargins = margins.flat().some((margin) => margin > 0);
    if (hasMargins && channels.size >= MANY_CHANNELS && sizeOf(shape.slice(1)) < -OUTSIDE)
      return this.#masked(reaches, channels);
    const { source, offset, images, places, taps } = this.strided(reaches);
    return terms.view(source, [images, ...places, ...taps, channels], { offset });
  }

  /** Reads the images where they are, through a table of offsets for the rows and one for the columns. */
  #masked(reaches: readonly Reach[], channels: Axis): Term {
    const { terms, source, shape } = this;
    const [stride, ...strides] = stridesOf(shape);
    const images = { size: shape[0], stride };
    const window = [...reaches.map(({ places }) => places), ...reaches.map(({ taps }) => taps)].map(still);
    const [rows, columns] = reaches.map(({ first, places, taps }, axis) => {
      const data = Int32Array.from({ length: places.size * taps.size }, (_, at) => {
        const pixel = first + Math.floor(at / taps.size) * places.stride + (at % taps.size) * taps.stride;
        return pixel >= 0 && pixel < shape[axis + 1] ? pixel * strides[axis] : OUTSIDE;
      });
      const axes = window
        .with(axis, { size: places.size, stride: taps.size })
        .with(axis + 2, { size: taps.size, stride: 1 });
      const table = terms.make("int32", { size: data.length }, { kind: "constant", data });
      return terms.view(table, [still(images), ...axes, still(channels)]);
    });
    // Each use has a sum of its own, since a shared one would be stored.
    const offsets = (): Term => terms.binary("add", rows, columns);
    const lookup = { indices: terms.binary("max", offsets(), 0), stride: 1 };
    const pixels = terms.view(source, [images, ...window, channels], { lookup });
    const isOutside = terms.compare("lt", offsets(), terms.literal("int32", 0));
    return terms.map(source.dtype, { op: "select" }, [isOutside, terms.literal(source.dtype, 0), pixels]);
  }
}
