// An image whose crops, flips and resize are noted, but not yet carried out. Each only edits the lists of input
// pixels that the rows and the columns read, so a pixel that a later crop would drop is never computed.
import { formatShape, type HostArray, ShapeError } from "@weft/core";
import { constant, type Tensor } from "@weft/tensor/internal";
import { spending } from "./blending.ts";
import { MAX_PIXELS } from "./decode.ts";
import {
  type Blend,
  copying,
  counting,
  filterFor,
  type Method,
  nearestPositions,
  outputCount,
  type Taps,
} from "./filters.ts";
import { Jpeg } from "./jpeg/file.ts";
import type { Plan } from "./jpeg/job.ts";
import type { Levels } from "./levels.ts";
import { resample, resampleTo } from "./resample.ts";
import { borrowExactly, giveBack } from "../spare-memory.ts";

/** The longest side that a resize may give. It bounds the tables of taps. */
const LONGEST_SIDE = 2 ** 20;

export type Size = readonly [height: number, width: number];

export interface Box {
  readonly top: number;
  readonly left: number;
  readonly height: number;
  readonly width: number;
}

/** Without it, each pixel is a copy of the one that it reads. */
interface Blending {
  readonly blend: Blend;
  readonly gain: number;
}

export class Picture {
  private constructor(
    private readonly source: HostArray | Jpeg,
    private readonly rows: Taps,
    private readonly columns: Taps,
    private readonly blending?: Blending,
    /** Whether its pixels are only a crop or a flip of the source. */
    private readonly isWindow = true,
  ) {}

  /** It takes over an array of `[height, width, channels]`, or a file that is yet to be decoded. */
  static of(source: HostArray | Jpeg): Picture {
    return new Picture(source, counting(source.shape[0]), counting(source.shape[1]));
  }

  /** The file that its pixels are to come from, if that is not decoded yet. */
  get file(): Jpeg | undefined {
    return this.source instanceof Jpeg ? this.source : undefined;
  }

  get size(): Size {
    return [outputCount(this.rows), outputCount(this.columns)];
  }

  cropped({ top, left, height, width }: Box): Picture {
    const [rows, columns] = [narrowed(this.rows, top, height), narrowed(this.columns, left, width)];
    return new Picture(this.source, rows, columns, this.blending, this.isWindow);
  }

  mirrored(): Picture {
    return new Picture(this.source, this.rows, reversed(this.columns), this.blending, this.isWindow);
  }

  async resized(size: Size, method: Method, antialias: boolean): Promise<Picture> {
    if (Math.min(...size) < 1 || Math.max(...size) > LONGEST_SIDE) {
      throw new ShapeError(`an image of ${formatShape(this.size)} would become ${formatShape(size)}.`, {
        fix: `Each side must have from 1 to ${LONGEST_SIDE} pixels.`,
      });
    }
    // A resize rounds to the image's dtype, so two do not make one.
    if (!this.isWindow) return Picture.of(await this.pixels()).resized(size, method, antialias);
    const from = this.size;
    const filter = method === "nearest" ? undefined : filterFor(method, antialias);
    const [rows, columns] = [this.rows, this.columns].map(({ positions }, axis) => {
      const taps = filter?.taps(from[axis], size[axis]) ?? copying(nearestPositions(from[axis], size[axis]));
      for (let at = 0; at < taps.positions.length; at++) taps.positions[at] = positions[taps.positions[at]];
      return taps;
    });
    const blending = filter && { blend: filter.blend, gain: filter.gain?.(from, size) ?? 1 };
    return new Picture(this.source, rows, columns, blending, false);
  }

  /** The pixels, in an array that is the caller's, and may be borrowed. */
  async pixels(): Promise<HostArray> {
    this.#checkSize();
    return (await this.file?.rendered(this.#plan)) ?? this.#computed(await this.#decoded());
  }

  /** The pixels in another range. */
  async adjusted(levels: Levels): Promise<Tensor> {
    const { rows, columns, blending } = this;
    this.#checkSize();
    const rendered = await this.file?.rendered(this.#plan, levels);
    if (rendered) return constant(rendered);
    const source = await this.#decoded();
    const fused = blending && (await resampleTo(source, { rows, columns, ...blending }, levels));
    if (fused) return constant(fused);
    const pixels = constant(await this.#computed(source));
    return spending(pixels, levels.applyTo(pixels));
  }

  get #plan(): Plan {
    return { rows: this.rows, columns: this.columns, ...this.blending };
  }

  #decoded(): HostArray | Promise<HostArray> {
    return this.source instanceof Jpeg ? this.source.decoded() : this.source;
  }

  #computed(source: HostArray): HostArray | Promise<HostArray> {
    const { rows, columns, blending } = this;
    return blending
      ? resample(source, { rows, columns, ...blending })
      : picked(source, rows.positions, columns.positions);
  }

  #checkSize(): void {
    const { size } = this;
    if (this.isWindow || size[0] * size[1] <= MAX_PIXELS) return;
    throw new ShapeError(`the image would be ${formatShape(size)}, and the limit is ${MAX_PIXELS} pixels.`, {
      fix: "Ask for a smaller size.",
    });
  }

  /** Gives up the source, for this picture and for all the others that were made from it. */
  release(): void {
    if (this.source instanceof Jpeg) this.source.release();
    else giveBack(this.source.data);
  }
}

function narrowed({ count, positions, weights }: Taps, first: number, size: number): Taps {
  const [start, end] = [first * count, (first + size) * count];
  return { count, positions: positions.subarray(start, end), weights: weights.subarray(start, end) };
}

/** The outputs change places, and each keeps the order of its taps. */
function reversed({ count, positions, weights }: Taps): Taps {
  const opposite = (at: number): number => positions.length - count - at + 2 * (at % count);
  return {
    count,
    positions: positions.map((_, at) => positions[opposite(at)]),
    weights: weights.map((_, at) => weights[opposite(at)]),
  };
}

function picked(
  { dtype, shape: given, data: source }: HostArray,
  rows: Int32Array,
  columns: Int32Array,
): HostArray {
  const [, width, channels] = given;
  const shape = [rows.length, columns.length, channels];
  const data = borrowExactly({ dtype, shape });
  const isRun = columns.every((column, at) => column === columns[0] + at);
  const pitch = columns.length * channels;
  for (let row = 0, to = 0; row < rows.length; row++, to = row * pitch) {
    const start = rows[row] * width;
    if (isRun) {
      const from = (start + columns[0]) * channels;
      data.set(source.subarray(from, from + pitch), to);
      continue;
    }
    for (let at = 0; at < columns.length; at++) {
      const from = (start + columns[at]) * channels;
      for (let channel = 0; channel < channels; channel++) data[to++] = source[from + channel];
    }
  }
  return { dtype, shape, data };
}
