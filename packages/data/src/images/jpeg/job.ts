// Writes down what a thread is to do, in one piece of memory. assembly/job.ts reads it.
import { borrow } from "../../spare-memory.ts";
import { type Blend, outputCount, type Taps } from "../filters.ts";

/** Which pixels are wanted. Without a blend, each is a copy of the one that it reads. */
export interface Plan {
  readonly rows: Taps;
  readonly columns: Taps;
  readonly blend?: Blend;
  readonly gain?: number;
}

export interface EncodedImage {
  readonly bytes: Uint8Array;
  readonly height: number;
  readonly width: number;
  readonly isGrey: boolean;
  /** Of the result: 1 or 3. */
  readonly channels: number;
}

/** A sum blends the rows first, and the others the columns. */
const RULES = [undefined, "lerp", "sum", "fused"];
const FIELDS = 17;
const GAIN_FIELD = 5;

/** The result is borrowed. `levels` has a float32 for each byte and channel. */
export function writeJob(image: EncodedImage, plan: Plan, levels?: ArrayBufferView): Uint8Array {
  const { bytes, height, width, isGrey, channels } = image;
  const { rows, columns, blend, gain = 1 } = plan;
  const arrays = [rows.positions, rows.weights, columns.positions, columns.weights, levels, bytes];
  const job = borrow(arrays.reduce((size, array) => size + (array?.byteLength ?? 0), 4 * FIELDS));
  let used = 4 * FIELDS;
  const put = (array: ArrayBufferView): number => {
    job.set(new Uint8Array(array.buffer, array.byteOffset, array.byteLength), used);
    used += array.byteLength;
    return used - array.byteLength;
  };
  const fieldsOf = (taps: Taps): number[] => [
    outputCount(taps),
    taps.count,
    put(taps.positions),
    put(taps.weights),
  ];
  const axes = [...fieldsOf(rows), ...fieldsOf(columns)];
  const [rule, levelsAt, fileAt] = [RULES.indexOf(blend?.rule), levels ? put(levels) : 0, put(bytes)];
  const fields = [height, width, Number(isGrey), channels, rule, 0, levelsAt, fileAt, bytes.length, ...axes];
  new Int32Array(job.buffer, 0, FIELDS).set(fields);
  new Float32Array(job.buffer, 0, FIELDS)[GAIN_FIELD] = gain;
  return job;
}
