// Resizes without a compile for each size. A `jit` function is compiled for its shapes, so it is given tiles of one
// shape, whose taps are data. What does not suit a tile runs as eager ops, which take any shape.
import { allocate, allow, type HostArray, type TypedArray } from "@weft/core";
import { jit } from "@weft/tensor";
import { constant, scalar, type Tensor } from "@weft/tensor/internal";
import { blendMatrix, spending, type TapTensors } from "./blending.ts";
import type { Blend, Taps } from "./filters.ts";

export interface Resampling {
  readonly rows: Taps;
  readonly columns: Taps;
  readonly blend: Blend;
  readonly gain: number;
}

interface Extent {
  readonly inputs: number;
  readonly outputs: number;
}

/** A tile's size, in rows and in elements of a row. Its inputs and sums fit the second-level cache. */
const TILE: Record<"rows" | "columns", Extent> = {
  rows: { inputs: 128, outputs: 96 },
  columns: { inputs: 1024, outputs: 384 },
};
/** A result with fewer elements would leave most of a tile idle. */
const SMALLEST_TILED = 8192;
const MOST_CHANNELS = 16;

/** Some consecutive outputs along an axis, and the inputs that they read, in the order that a tile holds them. */
interface Part {
  readonly first: number;
  readonly size: number;
  readonly inputs: readonly number[];
}

/** The image is `[height, width, channels]`. */
export async function resample(image: HostArray, resampling: Resampling): Promise<HostArray> {
  const { rows, columns, blend } = resampling;
  const channels = image.shape[2];
  const shape = [sizeOfTaps(rows), sizeOfTaps(columns), channels];
  const suitsTiles =
    shape[0] * shape[1] * channels >= SMALLEST_TILED &&
    channels <= MOST_CHANNELS &&
    Math.max(rows.count, columns.count) <= blend.kernelTaps;
  const data = await (suitsTiles ? inTiles(image, resampling) : atOnce(image, resampling));
  return { dtype: image.dtype, shape, data };
}

function sizeOfTaps({ count, positions }: Taps): number {
  return positions.length / count;
}

function atOnce(image: HostArray, { rows, columns, blend, gain }: Resampling): Promise<TypedArray> {
  const channels = image.shape[2];
  const [[band], [strip]] = [rows, columns].map((taps, axis) => split(taps, Infinity, Infinity, axis === 0));
  const shape = [band.inputs.length, strip.inputs.length * channels];
  const window = { dtype: image.dtype, shape, data: allocate({ dtype: image.dtype, shape }) };
  fill(window, image, band, strip);
  const taps = [
    tensorsOf(rows, band, 1, [rows.count, band.size]),
    tensorsOf(columns, strip, channels, [columns.count, strip.size * channels]),
  ];
  return blendMatrix(constant(window), taps, scalar(gain, "float32"), blend).data();
}

type TileKernel = (window: Tensor, taps: TapTensors[], gain: Tensor) => Tensor;

const kernels = new Map<Blend, TileKernel>();

function kernelFor(blend: Blend): TileKernel {
  const kernel =
    kernels.get(blend) ??
    jit(
      allow<TileKernel>((window, taps, gain) => blendMatrix(window, taps, gain, blend)),
      { name: "resize" },
    );
  kernels.set(blend, kernel);
  return kernel;
}

async function inTiles(image: HostArray, { rows, columns, blend, gain }: Resampling): Promise<TypedArray> {
  const { dtype, shape } = image;
  const channels = shape[2];
  const [kernel, factor] = [kernelFor(blend), scalar(gain, "float32")];
  const pixels = (elements: number): number => Math.floor(elements / channels);
  const bands = split(rows, TILE.rows.inputs, TILE.rows.outputs, true);
  const strips = split(columns, pixels(TILE.columns.inputs), pixels(TILE.columns.outputs), false);
  const ofBands = bands.map((band) => tensorsOf(rows, band, 1, [blend.kernelTaps, TILE.rows.outputs]));
  const pitch = sizeOfTaps(columns) * channels;
  const result = allocate({ dtype, shape: [sizeOfTaps(rows), pitch] });
  const type = { dtype, shape: [TILE.rows.inputs, TILE.columns.inputs] };
  const window = { ...type, data: allocate(type) };
  for (const strip of strips) {
    const ofStrip = tensorsOf(columns, strip, channels, [blend.kernelTaps, TILE.columns.outputs]);
    for (const [at, band] of bands.entries()) {
      fill(window, image, band, strip);
      const input = constant(window);
      const output = kernel(input, [ofBands[at], ofStrip], factor);
      const tile = await output.data();
      spending(input, output).dispose();
      for (let row = 0; row < band.size; row++) {
        const start = row * TILE.columns.outputs;
        result.set(
          tile.subarray(start, start + strip.size * channels),
          (band.first + row) * pitch + strip.first * channels,
        );
      }
    }
  }
  return result;
}

/**
 * Cuts an axis into parts within the limits. Rows that nothing reads can be skipped, but a run of columns is
 * copied whole.
 */
function split(taps: Taps, mostInputs: number, mostOutputs: number, skipsUnread: boolean): Part[] {
  const { count, positions } = taps;
  const parts: Part[] = [];
  for (let first = 0, end = 0; first < sizeOfTaps(taps); first = end) {
    const read = new Set<number>();
    let [least, most] = [Infinity, -Infinity];
    for (; end < sizeOfTaps(taps) && end - first < mostOutputs; end++) {
      // One output's positions are in order, up or down.
      const [a, b] = [positions[end * count], positions[end * count + count - 1]];
      const [low, high] = [Math.min(least, a, b), Math.max(most, a, b)];
      if ((skipsUnread ? read.size + count : high - low + 1) > mostInputs) break;
      [least, most] = [low, high];
      if (skipsUnread) for (let tap = 0; tap < count; tap++) read.add(positions[end * count + tap]);
    }
    const inputs = skipsUnread ? [...read] : [];
    if (!skipsUnread) for (let input = least; input <= most; input++) inputs.push(input);
    parts.push({ first, size: end - first, inputs });
  }
  return parts;
}

/** Copies what a tile reads into its window. */
function fill(window: HostArray, { shape, data }: HostArray, band: Part, strip: Part): void {
  const [, width, channels] = shape;
  band.inputs.forEach((row, at) => {
    const start = (row * width + strip.inputs[0]) * channels;
    window.data.set(data.subarray(start, start + strip.inputs.length * channels), at * window.shape[1]);
  });
}

/** A part's taps, for each channel, with positions in its window. `shape` may have room to spare. */
function tensorsOf(taps: Taps, { first, size, inputs }: Part, channels: number, shape: number[]): TapTensors {
  const [count, length] = shape;
  const [positions, weights] = [new Int32Array(count * length), new Float32Array(count * length)];
  const least = inputs.reduce((a, b) => Math.min(a, b));
  const places: number[] = [];
  inputs.forEach((input, place) => (places[input - least] = place));
  for (let tap = 0; tap < count; tap++) {
    for (let at = 0, to = tap * length; at < size; at++) {
      const from = (first + at) * taps.count + Math.min(tap, taps.count - 1);
      const start = places[taps.positions[from] - least] * channels;
      const weight = tap < taps.count ? taps.weights[from] : 0;
      for (let channel = 0; channel < channels; channel++, to++) {
        positions[to] = start + channel;
        weights[to] = weight;
      }
    }
  }
  return {
    positions: constant({ dtype: "int32", shape, data: positions }),
    weights: constant({ dtype: "float32", shape, data: weights }),
  };
}
