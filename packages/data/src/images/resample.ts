// Resizes without a compile for each size. A `jit` function is compiled for its shapes, so it is given tiles of one
// shape, whose taps are data. What does not suit a tile runs as eager ops, which take any shape.
import { allocate, allow, ARRAY_CLASS, bytesOf, type HostArray, type TypedArray } from "@weft/core";
import { jit } from "@weft/tensor";
import { constant, read, scalar, type Tensor, type TensorObject } from "@weft/tensor/internal";
import { blendMatrix, spending, type TapTensors } from "./blending.ts";
import { type Blend, outputCount, type Taps } from "./filters.ts";
import { borrow, giveBack } from "./spare-memory.ts";
import { type Band, bandsOf, type Extent, type Part, type Strip, stripsOf } from "./tiles.ts";

export interface Resampling {
  readonly rows: Taps;
  readonly columns: Taps;
  readonly blend: Blend;
  readonly gain: number;
}

/** A tile's size, in rows and in elements of a row. Its inputs and sums fit the second-level cache. */
const TILE: Record<"rows" | "columns", Extent> = {
  rows: { inputs: 64, outputs: 48 },
  columns: { inputs: 2048, outputs: 768 },
};
/** A result with fewer elements would leave most of a tile idle. */
const SMALLEST_TILED = 8192;
const MOST_CHANNELS = 16;

/** The image is `[height, width, channels]`. */
export async function resample(image: HostArray, resampling: Resampling): Promise<HostArray> {
  const { rows, columns, blend } = resampling;
  const channels = image.shape[2];
  const shape = [outputCount(rows), outputCount(columns), channels];
  const suitsTiles =
    shape[0] * shape[1] * channels >= SMALLEST_TILED &&
    channels <= MOST_CHANNELS &&
    Math.max(rows.count, columns.count) <= blend.kernelTaps;
  const data = await (suitsTiles ? inTiles(image, resampling) : atOnce(image, resampling));
  return { dtype: image.dtype, shape, data };
}

const UNLIMITED: Extent = { inputs: Infinity, outputs: Infinity };

function atOnce(image: HostArray, { rows, columns, blend, gain }: Resampling): Promise<TypedArray> {
  const channels = image.shape[2];
  const [[band], [strip]] = [bandsOf(rows, UNLIMITED), stripsOf(columns, UNLIMITED)];
  const shape = [band.rows.length, strip.width * channels];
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
  const bands = bandsOf(rows, TILE.rows);
  const strips = stripsOf(columns, {
    inputs: Math.floor(TILE.columns.inputs / channels),
    outputs: Math.floor(TILE.columns.outputs / channels),
  });
  const ofBands = bands.map((band) => tensorsOf(rows, band, 1, [blend.kernelTaps, TILE.rows.outputs]));
  const pitch = outputCount(columns) * channels;
  const result = allocate({ dtype, shape: [outputCount(rows), pitch] });
  const elements = TILE.rows.inputs * TILE.columns.inputs;
  const data = new ARRAY_CLASS[dtype](borrow(elements * bytesOf(dtype)).buffer, 0, elements);
  const window = { dtype, shape: [TILE.rows.inputs, TILE.columns.inputs], data };
  for (const strip of strips) {
    const ofStrip = tensorsOf(columns, strip, channels, [blend.kernelTaps, TILE.columns.outputs]);
    for (const [at, band] of bands.entries()) {
      fill(window, image, band, strip);
      const input = constant(window);
      const output = kernel(input, [ofBands[at], ofStrip], factor);
      // Without a pause, one image is done before the next begins, and all use the same window.
      const reading = read(output as unknown as TensorObject);
      const { data: tile } = reading instanceof Promise ? await reading : reading;
      for (let row = 0; row < band.size; row++) {
        const start = row * TILE.columns.outputs;
        result.set(
          tile.subarray(start, start + strip.size * channels),
          (band.first + row) * pitch + strip.first * channels,
        );
      }
      spending(input, output).dispose();
    }
    spending(ofStrip.positions, ofStrip.weights).dispose();
  }
  giveBack(data);
  return result;
}

/** Copies what a tile reads into its window. */
function fill(window: HostArray, { shape, data }: HostArray, band: Band, strip: Strip): void {
  const [, width, channels] = shape;
  band.rows.forEach((row, at) => {
    const start = (row * width + strip.left) * channels;
    window.data.set(data.subarray(start, start + strip.width * channels), at * window.shape[1]);
  });
}

/** A part's taps, for each channel, with positions in its window. `shape` may have room to spare. */
function tensorsOf(taps: Taps, { first, size, places }: Part, channels: number, shape: number[]): TapTensors {
  const [count, length] = shape;
  const [positions, weights] = [new Int32Array(count * length), new Float32Array(count * length)];
  for (let tap = 0; tap < count; tap++) {
    for (let at = 0, to = tap * length; at < size; at++) {
      const from = at * taps.count + Math.min(tap, taps.count - 1);
      const weight = tap < taps.count ? taps.weights[first * taps.count + from] : 0;
      for (let channel = 0; channel < channels; channel++, to++) {
        positions[to] = places[from] * channels + channel;
        weights[to] = weight;
      }
    }
  }
  return {
    positions: constant({ dtype: "int32", shape, data: positions }),
    weights: constant({ dtype: "float32", shape, data: weights }),
  };
}
