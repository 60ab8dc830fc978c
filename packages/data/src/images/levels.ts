// Changes of an image's range, such as `value_range`: a few steps of float32 arithmetic, with one operand for all
// channels or one for each. They run as eager ops, which take any shape, or as the last part of a resize's kernel.
import { ArgumentError, formatShape, type Shape, ShapeError, type TypedArray } from "@weft/core";
import { apply, constant, scalar, type Tensor } from "@weft/tensor/internal";
import { type Arithmetic, update } from "./blending.ts";

export type Step = readonly [op: Arithmetic, operands: readonly number[]];

const NEUTRAL: Partial<Record<Arithmetic, number>> = { add: 0, sub: 0, mul: 1, div: 1 };

export function adjusted(x: Tensor, ops: readonly Arithmetic[], operands: readonly Tensor[]): Tensor {
  return ops.reduce(
    (sum, op, at) => update(op, sum, operands[at]),
    apply({ op: "cast", dtype: "float32" }, [x]),
  );
}

export class Levels {
  readonly ops: readonly Arithmetic[];
  readonly #numbers: readonly (readonly number[])[];
  readonly #operands: readonly Tensor[];
  readonly #rows = new Map<number, Tensor[]>();
  readonly #tables = new Map<number, Promise<TypedArray>>();

  constructor(steps: readonly Step[]) {
    if (steps.some(([op, operands]) => op === "div" && operands.includes(0)))
      throw new ArgumentError("it would divide by 0.", { fix: "Give a range or a deviation that is not 0." });
    const needed = steps.filter(([op, operands]) => operands.length > 1 || operands[0] !== NEUTRAL[op]);
    this.ops = needed.map(([op]) => op);
    this.#numbers = needed.map(([, numbers]) => numbers);
    this.#operands = this.#numbers.map((numbers) =>
      numbers.length > 1 ? repeated(numbers, numbers.length) : scalar(numbers[0], "float32"),
    );
  }

  applyTo(x: Tensor): Tensor {
    if (this.suits(x.shape) || (x.shape.at(-1) ?? 1) === 1) return adjusted(x, this.ops, this.#operands);
    const count = Math.max(...this.#numbers.map(({ length }) => length));
    throw new ShapeError(`there are ${count} numbers for the channels of ${formatShape(x.shape)}.`, {
      fix: "Give one number for each channel.",
    });
  }

  /** Whether the result would have this same shape. One channel is stretched to as many as there are numbers. */
  suits(shape: Shape): boolean {
    return this.#numbers.every(({ length }) => length === 1 || length === shape.at(-1));
  }

  /** What each byte becomes, as `[256, channels]`. */
  table(channels: number): Promise<TypedArray> {
    let table = this.#tables.get(channels);
    if (!table) {
      const data = Uint8Array.from({ length: 256 * channels }, (_, at) => at / channels);
      table = this.applyTo(constant({ dtype: "uint8", shape: [256, channels], data })).data();
      this.#tables.set(channels, table);
    }
    return table;
  }

  /** The operands for a row of so many elements, which starts with a pixel's first channel. */
  rows(length: number): Tensor[] {
    const rows = this.#rows.get(length) ?? this.#numbers.map((numbers) => repeated(numbers, length));
    this.#rows.set(length, rows);
    return rows;
  }
}

function repeated(numbers: readonly number[], length: number): Tensor {
  const data = Float32Array.from({ length }, (_, at) => numbers[at % numbers.length]);
  return constant({ dtype: "float32", shape: [length], data });
}
