// The part of MNIST that the page uses. A file is gzipped, and holds a byte for each label and then for each pixel.

export const SIDE = 28;
export const PIXELS = SIDE * SIDE;

export interface DigitSet {
  /** Beside the page. Its name gives the format's version. */
  readonly file: string;
  readonly source: "train" | "t10k";
  readonly count: number;
}

export const DIGIT_SETS = {
  training: { file: "digits/training-v1.bin", source: "train", count: 20_000 },
  test: { file: "digits/test-v1.bin", source: "t10k", count: 2000 },
} as const satisfies Record<string, DigitSet>;
