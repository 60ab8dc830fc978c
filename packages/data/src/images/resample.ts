// Resizes without a compile for each size. A `jit` function is compiled for its shapes, so it is given tiles of one
// shape, whose taps are data. What does not suit a tile runs as eager ops, which take any shape.
import { allocate, allow, type DType, sizeOf, type HostArray, type TypedArray } from "@weft/core";
import { jit } from "@weft/tensor";
import {
  constant,
  keepToOneThread,
  read,
  scalar,
  type Tensor,
  type TensorObject,
} from "@weft/tensor/internal";
import { adjusted, type Levels } from "./levels.ts";
import { type Arithmetic, blendMatrix, type TapTensors } from "./blending.ts";
import { type Blend, outputCount, type Taps } from "./filters.ts";
import { borrowExactly } from "../spare-memory.ts";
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

/** The image is `[height, width, channels]`. The result may be borrowed. */
export async function resample(image: HostArray, resampling: Resampling): Promise<HostArray> {
  const { dtype } = image;
  const shape = shapeOf(image, resampling);
  const data = await (suitsTiles(image, resampling) ? inTiles : atOnce)(image, resampling);
  return { dtype, shape, data };
}

/** Resizes and changes the range in one kernel, if that can be done. The result is borrowed. */
export async function resampleTo(
  image: HostArray,
  resampling: Resampling,
  levels: Levels,
): Promise<HostArray | undefined> {
  if (!suitsTiles(image, resampling) || !levels.suits(image.shape)) return undefined;
  return {
    dtype: "float32",
    shape: shapeOf(image, resampling),
    data: await inTiles(image, resampling, levels),
  };
}

function shapeOf(image: HostArray, { rows, columns }: Resampling): number[] {
  return [outputCount(rows), outputCount(columns), image.shape[2]];
}

function suitsTiles(image: HostArray, resampling: Resampling): boolean {
  const { rows, columns, blend } = resampling;
  return (
    sizeOf(shapeOf(image, resampling)) >= SMALLEST_TILED &&
    image.shape[2] <= MOST_CHANNELS &&
    Math.max(rows.count, columns.count) <= blend.kernelTaps
  );
}

const UNLIMITED: Extent = { inputs: Infinity, outputs: Infinity };

function atOnce(image: HostArray, { rows, columns, blend, gain }: Resampling): Promise<TypedArray> {
  const channels = image.shape[2];
  const [[band], [strip]] = [bandsOf(rows, UNLIMITED), stripsOf(columns, UNLIMITED)];
  const shape = [band.rows.length, strip.width * channels];
  const window = { dtype: image.dtype, shape, data: allocate({ dtype: image.dtype, shape }) };
  fill(window, image, band, strip);
  const taps = [
    tensorsOf(rows, band, 1, tableOf(rows.count, band.size)),
    tensorsOf(columns, strip, channels, tableOf(columns.count, strip.size * channels)),
  ];
  return blendMatrix(constant(window), taps, scalar(gain, "float32"), blend).data();
}

async function inTiles(
  image: HostArray,
  { rows, columns, blend, gain }: Resampling,
  levels?: Levels,
): Promise<TypedArray> {
  const { dtype, shape } = image;
  const channels = shape[2];
  const tiler = tilerFor(blend, dtype, levels?.ops);
  const [factor, operands] = [scalar(gain, "float32"), levels?.rows(TILE.columns.outputs) ?? []];
  const bands = bandsOf(rows, TILE.rows);
  const strips = stripsOf(columns, {
    inputs: Math.floor(TILE.columns.inputs / channels),
    outputs: Math.floor(TILE.columns.outputs / channels),
  });
  const pitch = outputCount(columns) * channels;
  const result = borrowExactly({ dtype: levels ? "float32" : dtype, shape: [outputCount(rows), pitch] });
  // Only a backend that makes its caller wait has more than one image in hand at a time.
  const arrays = tiler.idle ?? tileArrays(blend, dtype);
  tiler.idle = undefined;
  for (const strip of strips) {
    const ofStrip = tensorsOf(columns, strip, channels, arrays.columns);
    for (const band of bands) {
      fill(arrays.window, image, band, strip);
      const [input, ofBand] = [constant(arrays.window), tensorsOf(rows, band, 1, arrays.rows)];
      const output = tiler.kernel(input, [ofBand, ofStrip], factor, operands);
      const reading = read(output as unknown as TensorObject);
      const { data: tile } = reading instanceof Promise ? await reading : reading;
      for (let row = 0; row < band.size; row++) {
        const start = row * TILE.columns.outputs;
        result.set(
          tile.subarray(start, start + strip.size * channels),
          (band.first + row) * pitch + strip.first * channels,
        );
      }
      for (const spent of [input, ofBand.positions, ofBand.weights, output]) spent.dispose();
    }
    for (const spent of [ofStrip.positions, ofStrip.weights]) spent.dispose();
  }
  tiler.idle = arrays;
  return result;
}

type TileKernel = (window: Tensor, taps: TapTensors[], gain: Tensor, operands: Tensor[]) => Tensor;

/** Where taps are written down for a tensor: a row for each tap, and a column for each output. */
interface Table {
  readonly shape: readonly [taps: number, outputs: number];
  readonly positions: Int32Array;
  readonly weights: Float32Array;
}

interface TileArrays {
  readonly window: HostArray;
  readonly rows: Table;
  readonly columns: Table;
}

/** A kernel, and the arrays for its inputs while no image is using them. */
interface Tiler {
  readonly kernel: TileKernel;
  idle?: TileArrays | undefined;
}

const tilers = new Map<string, Tiler>();

/** `ops` change the range of the result, and make it float32. */
function tilerFor(blend: Blend, dtype: DType, ops: readonly Arithmetic[] | undefined): Tiler {
  const key = [blend.rule, blend.firstAxis, blend.kernelTaps, dtype, ops?.length, ops].join();
  const known = tilers.get(key);
  if (known) return known;
  const body: TileKernel = (window, taps, gain, operands) => {
    const resized = blendMatrix(window, taps, gain, blend);
    return ops ? adjusted(resized, ops, operands) : resized;
  };
  const tiler = { kernel: jit(allow(body), { name: "resize" }) };
  // A tile takes microseconds, and the other cores are decoding.
  keepToOneThread(tiler.kernel);
  tilers.set(key, tiler);
  return tiler;
}

function tileArrays({ kernelTaps }: Blend, dtype: DType): TileArrays {
  const type = { dtype, shape: [TILE.rows.inputs, TILE.columns.inputs] };
  return {
    window: { ...type, data: allocate(type) },
    rows: tableOf(kernelTaps, TILE.rows.outputs),
    columns: tableOf(kernelTaps, TILE.columns.outputs),
  };
}

function tableOf(taps: number, outputs: number): Table {
  const size = taps * outputs;
  return { shape: [taps, outputs], positions: new Int32Array(size), weights: new Float32Array(size) };
}

/** Copies what a tile reads into its window. */
function fill(window: HostArray, { shape, data }: HostArray, band: Band, strip: Strip): void {
  const [, width, channels] = shape;
  band.rows.forEach((row, at) => {
    const start = (row * width + strip.left) * channels;
    window.data.set(data.subarray(start, start + strip.width * channels), at * window.shape[1]);
  });
}

/** A part's taps, for each channel, with positions in its window. The table may have room to spare. */
function tensorsOf(taps: Taps, { first, size, places }: Part, channels: number, table: Table): TapTensors {
  const { shape, positions, weights } = table;
  const [count, length] = shape;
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
