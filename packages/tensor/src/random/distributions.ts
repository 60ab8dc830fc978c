// Random draws. Each is the same, bit for bit, eagerly and compiled and on every backend: it takes only integer
// arithmetic and float steps that round one way.
import { ArgumentError, type DType, rangeOf, type Shape } from "@weft/core";
import {
  checkRank,
  fixedSize,
  readAxis,
  readChoice,
  readList,
  readNumber,
  readOptions,
} from "../ops/arguments.ts";
import { FLOAT32_MAX } from "../ops/host-values.ts";
import { lowBits } from "../ops/bitwise.ts";
import { check, type Complaint } from "../ops/check.ts";
import { op, opError } from "../ops/op.ts";
import * as p from "../ops/primitives.ts";
import { lacksFloat64 } from "../runtime/capabilities.ts";
import { type TensorLike, toFloat, toTensor } from "../ops/promotion.ts";
import { argmax } from "../ops/reductions.ts";
import { readSizes, type Sizes, sizesOf, stretchTo } from "../ops/sizes.ts";
import { apply, isTensor, type Operand, type Tensor, weaken } from "../runtime/index.ts";
import { drawWords, type RandomOptions } from "./generator.ts";
import { GUMBEL, NORMAL, normalTail, quantilesOf, SLICES } from "./quantiles.ts";
import type { Words } from "./threefry.ts";

const SOURCE = ["key", "generator"] as const;

function readFloatType(dtype: DType | undefined): "float32" | "float64" {
  return readChoice("the dtype", dtype ?? "float32", ["float32", "float64"]);
}

/** A parameter of a distribution, which may differ from element to element but may not add any. */
function parameter(value: TensorLike, dtype: DType, sizes: Sizes): Tensor {
  const given = toTensor(value, dtype);
  return given.shape.length === 0 ? given : stretchTo(given, sizes);
}

/** Plain parameters are tested here and now, so that they cost a compiled function nothing. */
function demand(holds: boolean | (() => Tensor), shown: Operand, complaint: Complaint): void {
  if (holds === false) throw opError(complaint.kind, complaint.problem.join(String(shown)), complaint.fix);
  if (holds === true) return;
  const fine = holds();
  check(fine, p.broadcast(shown as Tensor, fine.shape, fine), complaint);
}

function oneWord([x, y]: Words<Tensor>): Tensor {
  return p.xor(x, y);
}

/** Uniform on [0, 1): 23 random bits in float32, and 53 in float64. */
function unitInterval(words: Words<Tensor>, dtype: DType): Tensor {
  const high = (word: Tensor, count: number): Tensor =>
    p.cast(p.cast(p.shr(word, 32 - count), "int32"), dtype);
  if (dtype === "float32") return p.mul(high(oneWord(words), 23), 2 ** -23);
  // The leading bits of the same draw: any more could round up to 1.
  if (lacksFloat64()) return p.mul(high(words[0], 24), 2 ** -24);
  return p.mul(p.add(p.mul(high(words[0], 27), 2 ** 26), high(words[1], 26)), 2 ** -53);
}

/** `offset + x * scale`, rounded twice. */
function rescale(x: Tensor, scale: Tensor | undefined, offset: Tensor | undefined): Tensor {
  const scaled = scale ? p.mul(x, scale) : x;
  if (!offset) return scaled;
  // The max changes no finite value, but keeps a backend from fusing the steps, as it may in float32.
  return p.add(scale && x.dtype === "float32" ? p.max(scaled, -FLOAT32_MAX) : scaled, offset);
}

/** What `Math.random()` is in staged code. */
export const drawNumber = op("Math.random", (): Tensor =>
  weaken(unitInterval(drawWords({ shape: [] }, {}), "float64"), false),
);

/** uint32 values, all equally likely. */
export const randomBits = op("randomBits", (shape: Shape, options?: RandomOptions): Tensor =>
  oneWord(drawWords(readSizes(shape), readOptions(options, SOURCE))),
);

/** The options of `rand`. */
export interface UniformOptions extends RandomOptions {
  /** 0 and 1 unless given. */
  readonly min?: TensorLike;
  readonly max?: TensorLike;
  readonly dtype?: DType;
}

/** Uniform from `min` up to but not including `max`. */
export const rand = op("rand", (shape: Shape, options?: UniformOptions): Tensor => {
  const given = readOptions(options, ["min", "max", "dtype", ...SOURCE]);
  const [sizes, dtype] = [readSizes(shape), readFloatType(given.dtype)];
  if (given.min === undefined && given.max === undefined) return unitInterval(drawWords(sizes, given), dtype);
  const [least, most] = [given.min ?? 0, given.max ?? 1];
  const [low, high] = [parameter(least, dtype, sizes), parameter(most, dtype, sizes)];
  const arePlain = typeof least === "number" && typeof most === "number";
  const span = p.sub(high, low);
  const holds = arePlain
    ? least <= most && most - least < Infinity
    : () => p.and(p.le(0, span), p.lt(span, Infinity));
  demand(holds, arePlain ? most - least : span, {
    kind: ArgumentError,
    problem: ["max - min is ", "."],
    fix: "Give finite bounds, in order.",
  });
  const value = rescale(unitInterval(drawWords(sizes, given), dtype), span, low);
  // The sum can round up to the bound that it must not reach.
  return p.select(p.lt(value, high), value, low);
});

/** The options of `randn`. */
export interface NormalOptions extends RandomOptions {
  /** 0 and 1 unless given. */
  readonly mean?: TensorLike;
  readonly std?: TensorLike;
  readonly dtype?: DType;
}

/** Normal values from slices of the distribution. In float64, the second word fills in the bits below the table's. */
function normal(
  shape: Shape,
  given: NormalOptions,
  slicesOf: (word: Tensor) => Tensor,
  limit: (z: Tensor) => Tensor = (z) => z,
): Tensor {
  const [sizes, dtype] = [readSizes(shape), readFloatType(given.dtype)];
  const [std, mean] = [given.std, given.mean].map((value) =>
    value === undefined ? undefined : parameter(value, dtype, sizes),
  );
  const words = drawWords(sizes, given);
  let z = p.cast(quantilesOf(slicesOf(oneWord(words)), NORMAL), dtype);
  if (dtype === "float64")
    z = p.add(z, p.mul(p.cast(p.cast(words[1], "int32"), dtype), NORMAL.unit * 2 ** -32));
  return rescale(limit(z), std, mean);
}

/** Normally distributed. */
export const randn = op("randn", (shape: Shape, options?: NormalOptions): Tensor =>
  normal(shape, readOptions(options, ["mean", "std", "dtype", ...SOURCE]), (word) => p.shr(word, 8)),
);

/** The high word of the 64-bit product of two uint32. */
function highProduct(a: Tensor, b: Tensor): Tensor {
  const [[a0, a1], [b0, b1]] = [a, b].map((word) => [p.and(word, 0xffff), p.shr(word, 16)]);
  const middle = p.add(p.mul(a1, b0), p.shr(p.mul(a0, b0), 16));
  const other = p.add(p.mul(a0, b1), p.and(middle, 0xffff));
  return p.add(p.add(p.mul(a1, b1), p.shr(middle, 16)), p.shr(other, 16));
}

/** The options of `truncatedNormal`. */
export interface TruncatedNormalOptions extends NormalOptions {
  /** The bounds, in standard deviations from the mean: -2 and 2 unless given. */
  readonly lower?: number;
  readonly upper?: number;
}

/** With fewer slices of the distribution than this between the bounds, the draws would be visibly coarse. */
const MIN_SLICES = 256;

/** Normally distributed, but for the values outside two bounds. `std` is that of the whole distribution. */
export const truncatedNormal = op(
  "truncatedNormal",
  (shape: Shape, options?: TruncatedNormalOptions): Tensor => {
    const given = readOptions(options, ["mean", "std", "lower", "upper", "dtype", ...SOURCE]);
    const [lower, upper] = [readNumber("lower", given.lower ?? -2), readNumber("upper", given.upper ?? 2)];
    const [first, end] = [lower, upper].map((bound) => Math.round(normalTail(-bound) * SLICES));
    if (end - first < MIN_SLICES) {
      throw opError(
        ArgumentError,
        `the bounds ${lower} and ${upper} leave too little of the distribution to draw from.`,
        `Give them in order, with a probability of at least ${MIN_SLICES} in ${SLICES} between them.`,
      );
    }
    const slicesOf = (word: Tensor): Tensor =>
      p.add(highProduct(word, toTensor(end - first, "uint32")), first);
    return normal(shape, given, slicesOf, (z) => p.min(p.max(z, lower), upper));
  },
);

/** The options of `randint`. */
export interface IntegerOptions extends RandomOptions {
  /** 0 unless given. */
  readonly min?: number;
  /** One more than the greatest value that is drawn. */
  readonly max: number;
  /** int32 unless given. */
  readonly dtype?: DType;
}

/** Integers from `min` up to but not including `max`, all equally likely. */
export const randint = op("randint", (shape: Shape, options: IntegerOptions): Tensor => {
  const given = readOptions(options, ["min", "max", "dtype", ...SOURCE]);
  const sizes = readSizes(shape);
  const dtype = readChoice("the dtype", given.dtype ?? "int32", ["int32", "uint32", "uint8"]);
  const [least, most] = [given.min ?? 0, given.max as number].map((bound, at) =>
    isTensor(bound) ? bound : readNumber(at === 0 ? "min" : "max", bound),
  );
  const [low, high] = [parameter(least, "float64", sizes), parameter(most, "float64", sizes)];
  const [floor, ceiling] = rangeOf(dtype);
  const arePlain = !isTensor(least) && !isTensor(most);
  const areWhole = (): Tensor => p.and(p.eq(p.floor(low), low), p.eq(p.floor(high), high));
  const holds = arePlain
    ? Number.isInteger(least) &&
      Number.isInteger(most) &&
      floor <= least &&
      least < most &&
      most <= ceiling + 1
    : () => p.and(p.and(areWhole(), p.lt(low, high)), p.and(p.le(floor, low), p.le(high, ceiling + 1)));
  demand(holds, arePlain ? most : high, {
    kind: ArgumentError,
    problem: ["min and max (", `) are no range of ${dtype} values.`],
    fix: "Give whole numbers that the dtype holds, with min below max.",
  });
  const count = lowBits(p.sub(high, low), "uint32");
  // All 64 bits scale the count, so that the bias is below one in 2^32. A count of 2^32 has wrapped to 0.
  const [x, y] = drawWords(sizes, given);
  const fraction = p.mul(x, count);
  const carry = p.cast(p.lt(p.add(fraction, highProduct(y, count)), fraction), "uint32");
  const offset = p.select(p.eq(count, 0), x, p.add(highProduct(x, count), carry));
  return p.cast(p.add(offset, lowBits(low, "uint32")), dtype);
});

/** The options of `bernoulli`. */
export interface BernoulliOptions extends RandomOptions {
  /** That of the probabilities unless given. */
  readonly shape?: Shape;
}

/** Bools, each true with its probability. */
export const bernoulli = op("bernoulli", (probability: TensorLike, options?: BernoulliOptions): Tensor => {
  const given = readOptions(options, ["shape", ...SOURCE]);
  const own = toFloat(probability);
  const sizes = given.shape === undefined ? sizesOf(own) : readSizes(given.shape);
  const chance = parameter(own, own.dtype, sizes);
  const isPlain = typeof probability === "number";
  demand(
    isPlain ? probability >= 0 && probability <= 1 : () => p.and(p.le(0, own), p.le(own, 1)),
    isPlain ? probability : own,
    {
      kind: ArgumentError,
      problem: ["", " is not a probability."],
      fix: "Give numbers from 0 to 1.",
    },
  );
  return p.lt(unitInterval(drawWords(sizes, given), chance.dtype), chance);
});

/** The options of `categorical`. */
export interface CategoricalOptions extends RandomOptions {
  /** The axis of the classes: the last unless given. */
  readonly axis?: number;
  /** The shape of the result, to draw several times from each distribution. That of the other axes unless given. */
  readonly shape?: Shape;
}

/** int32 class numbers, drawn from the softmax of the logits. A class whose logit is -Infinity is never drawn. */
export const categorical = op("categorical", (logits: TensorLike, options?: CategoricalOptions): Tensor => {
  const given = readOptions(options, ["axis", "shape", ...SOURCE]);
  const scores = p.stopGradient(toFloat(logits));
  checkRank("the logits", scores, 1);
  const last = scores.shape.length - 1;
  const rows = p.moveAxis(scores, readAxis(given.axis ?? -1, scores.shape), last);
  const sizes =
    given.shape === undefined
      ? sizesOf(rows)
      : readSizes([...readList("the shape", given.shape), fixedSize(rows, last)]);
  const peak = p.reduce(rows, "max", [last], true);
  check(p.lt(p.abs(peak), Infinity), peak, {
    kind: ArgumentError,
    problem: ["a row's greatest logit is ", ", so it is no distribution."],
    fix: "Give each row a finite logit, and none that is NaN or Infinity.",
  });
  // Far from 0, the noise would be lost to rounding.
  const centred = stretchTo(p.sub(rows, peak), sizes);
  const noise = quantilesOf(p.shr(oneWord(drawWords(sizes, given)), 8), GUMBEL);
  return argmax(p.add(centred, p.cast(noise, rows.dtype)), { axis: -1 });
});

/** The int32 numbers from 0 up to `count`, in a random order. */
export const permutation = op("permutation", (count: number, options?: RandomOptions): Tensor => {
  const [x, y] = drawWords(readSizes([count]), readOptions(options, SOURCE));
  const sorting = (words: Tensor): Tensor => apply({ op: "argsort", descending: false }, [words]);
  // Two stable sorts order by all 64 bits. With 32, ties would keep long inputs partly in order.
  const byLow = sorting(y);
  return p.gather(byLow, sorting(p.gather(x, byLow, 0)), 0);
});

/** The options of `shuffle`. */
export interface ShuffleAxisOptions extends RandomOptions {
  /** The first unless given. */
  readonly axis?: number;
}

/** The slices along an axis, in a random order. */
export const shuffle = op("shuffle", (x: TensorLike, options?: ShuffleAxisOptions): Tensor => {
  const { axis: given = 0, ...source } = readOptions(options, ["axis", ...SOURCE]);
  const value = toTensor(x);
  const axis = readAxis(given, value.shape);
  return p.gather(value, permutation(p.extent(value, axis), source), axis);
});
