// Checks sizes and options where they are given, in the op library's words, under the caller's name.
import { ArgumentError, formatShape, ShapeError } from "@weft/core";
import { type Operand, tensor, type Tensor } from "@weft/tensor";
import { describe, op, plain, readChoice, readFlag, readInteger, readOptions } from "@weft/tensor/internal";

/** Runs `body`, and reports any op's failure in it under this name. */
export function named<Result>(name: string, body: () => Result): Result {
  return op(name, body)();
}

export function checkOptions<Options extends object>(
  caller: string,
  options: Options | undefined,
  known: readonly string[],
): Options {
  return named(caller, () => readOptions(options, known as (keyof Options & string)[]) as Options);
}

export function checkCount(caller: string, role: string, given: unknown, least = 1): number {
  return named(caller, () => readInteger(role, given, least));
}

export function checkFlag(caller: string, role: string, given: unknown): boolean {
  return named(caller, () => readFlag(role, given));
}

export function checkChoice<Choice extends string>(
  caller: string,
  role: string,
  given: unknown,
  choices: readonly Choice[],
): Choice {
  return named(caller, () => readChoice(role, given, choices));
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
  throw new ArgumentError(`${caller}: ${role} cannot be ${describe(value)}.`, { fix: `Give ${words}.` });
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
