// Checks sizes and options where they are given, in the op library's words, under the caller's name.
import { checkInteger, formatShape, ShapeError, wrongValue } from "@weft/core/internal";
import { type Operand, tensor, type Tensor } from "@weft/tensor";
import { op, plain, readFlag } from "@weft/tensor/internal";

/** Runs `body`, and reports any op's failure in it under this name. */
export function named<Result>(name: string, body: () => Result): Result {
  return op(name, body)();
}

export function checkCount(caller: string, role: string, given: unknown, least = 1): number {
  return checkInteger(caller, role, plain(given), least);
}

export function checkFlag(caller: string, role: string, given: unknown): boolean {
  return named(caller, () => readFlag(role, given));
}

const RANGES = {
  finite: { holds: () => true, words: "a finite number" },
  positive: { holds: (value: number) => value > 0, words: "a finite number above 0" },
  "non-negative": { holds: (value: number) => value >= 0, words: "a finite number, 0 or more" },
  fraction: { holds: (value: number) => value >= 0 && value <= 1, words: "a number from 0 to 1" },
  "below-one": { holds: (value: number) => value >= 0 && value < 1, words: "a number from 0 to below 1" },
};

export function checkNumber(
  caller: string,
  role: string,
  given: unknown,
  range: keyof typeof RANGES,
): number {
  const value: unknown = plain(given);
  const { holds, words } = RANGES[range];
  if (typeof value === "number" && Number.isFinite(value) && holds(value)) return value;
  throw wrongValue(caller, role, value, words);
}

/**
 * A layer's input, which must have this layout. A name stands for any size, and a leading "..." for any number
 * of axes.
 */
export function checkLayout(caller: string, given: Operand, layout: readonly (string | number)[]): Tensor {
  const x = named(caller, () => tensor(given));
  const sizes = layout[0] === "..." ? layout.slice(1) : layout;
  const extra = x.shape.length - sizes.length;
  const rankFits = layout[0] === "..." ? extra >= 0 : extra === 0;
  if (rankFits && sizes.every((size, at) => typeof size === "string" || size === x.shape[extra + at]))
    return x;
  throw new ShapeError(
    `${caller}: expected the shape [${layout.join(", ")}], but got ${formatShape(x.shape)}.`,
    {
      fix: "Check the sizes that the layer was made with. Features and channels go on the last axis.",
    },
  );
}
