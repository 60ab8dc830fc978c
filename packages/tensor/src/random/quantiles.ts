// Turns random bits into a distribution with integer arithmetic alone. The usual logarithms and cosines differ
// in their last bit between backends; this does not.
//
// 24 bits pick one of 2^24 equally likely slices of the distribution, and the result is that slice's middle
// quantile. The quantile function is a table of quadratics in fixed point: 32 for each power of two of the
// distance to the nearer end, so the pieces get shorter where the function gets steep.
import { allocate } from "@weft/core";
import * as p from "../ops/primitives.ts";
import { constant, outsideTrace, type Tensor } from "../runtime/index.ts";
import { runsOnHost } from "./threefry.ts";

export const SLICES = 2 ** 24;

const OCTAVES = 24;
const PIECE_BITS = 5;
const PIECES = OCTAVES << PIECE_BITS;
/** The bits of the position within a piece. */
const POSITION_BITS = 15;
const MANTISSA_BITS = 23;
const EXPONENT_BIAS = 127;

export interface Distribution {
  /** The value with the probability `tail` below it, or if `upper` above it. */
  quantile(tail: number, upper: boolean): number;
  /** The fixed point's unit. Every value must be under 2^24 units, so that a float32 holds it exactly. */
  readonly unit: number;
}

/** For each piece, `[a, b, c]` in `a + t * (b + t * c)`, where t goes from 0 to 1. */
interface Table {
  readonly columns: readonly Int32Array[];
  readonly tensors: readonly Tensor[];
}

function tabulate({ quantile, unit }: Distribution): Table {
  const columns = [0, 1, 2].map(() => new Int32Array(2 * PIECES));
  for (let piece = 0; piece < 2 * PIECES; piece++) {
    const [octave, step] = [(piece % PIECES) >> PIECE_BITS, piece % 2 ** PIECE_BITS];
    const [start, middle, end] = [0, 0.5, 1].map((t) => {
      const distance = 2 ** octave * (1 + (step + t) / 2 ** PIECE_BITS);
      return quantile(distance / (2 * SLICES), piece >= PIECES) / unit;
    });
    columns[0][piece] = Math.round(start);
    columns[2][piece] = Math.round(2 * (start + end) - 4 * middle);
    columns[1][piece] = Math.round(end - start) - columns[2][piece];
  }
  const tensors = columns.map((data) =>
    constant({ dtype: "int32", shape: [data.length], data: data.slice() }),
  );
  return { columns, tensors };
}

const tables = new Map<Distribution, Table>();

const LOW_BITS = MANTISSA_BITS - PIECE_BITS;
const HALF = 2 ** (POSITION_BITS - 1);

/** `quantilesOf` in one loop, for eager draws. */
function quantilesOnHost(slices: Tensor, [a, b, c]: readonly Int32Array[], unit: number): Tensor {
  const given = slices.dataSync();
  const data = allocate({ dtype: "float32", shape: slices.shape });
  for (let at = 0; at < data.length; at++) {
    const middle = 2 * given[at] + 1;
    const upper = middle >> OCTAVES;
    const distance = middle + upper * 2 * (SLICES - middle);
    const octave = 31 - Math.clz32(distance);
    const mantissa = (distance << (MANTISSA_BITS - octave)) - (1 << MANTISSA_BITS);
    const piece = upper * PIECES + (octave << PIECE_BITS) + (mantissa >> LOW_BITS);
    const t = (mantissa >> (LOW_BITS - POSITION_BITS)) & (2 * HALF - 1);
    const slope = b[piece] + ((Math.imul(c[piece], t) + HALF) >> POSITION_BITS);
    data[at] = (a[piece] + ((Math.imul(slope, t) + HALF) >> POSITION_BITS)) * unit;
  }
  return constant({ dtype: "float32", shape: slices.shape, data });
}

/** The float32 quantiles of slices, which are numbered from 0 to `SLICES - 1` in a uint32 tensor. */
export function quantilesOf(slices: Tensor, distribution: Distribution): Tensor {
  const table = tables.get(distribution) ?? outsideTrace(() => tabulate(distribution));
  tables.set(distribution, table);
  if (runsOnHost()) return quantilesOnHost(slices, table.columns, distribution.unit);
  const middle = p.add(p.shl(p.cast(slices, "int32"), 1), 1);
  const isUpper = p.lt(SLICES, middle);
  const distance = p.select(isUpper, p.sub(2 * SLICES, middle), middle);
  // The distance has at most 24 bits, so as a float it is exact, and its exponent is its octave.
  const bits = p.bitcast(p.cast(distance, "float32"), "int32");
  const lowerPiece = p.sub(p.shr(bits, LOW_BITS), EXPONENT_BIAS << PIECE_BITS);
  const piece = p.select(isUpper, p.add(lowerPiece, PIECES), lowerPiece);
  const t = p.and(p.shr(bits, LOW_BITS - POSITION_BITS), 2 * HALF - 1);
  const [a, b, c] = table.tensors.map((column) => p.gather(column, piece, 0));
  const times = (factor: Tensor): Tensor => p.shr(p.add(p.mul(factor, t), HALF), POSITION_BITS);
  return p.mul(p.cast(p.add(a, times(p.add(b, times(c)))), "float32"), distribution.unit);
}

function normalDensity(z: number): number {
  return Math.exp(-0.5 * z * z) / Math.sqrt(2 * Math.PI);
}

/** The probability that a standard normal value is above z, to about 1e-16 in absolute terms. */
export function normalTail(z: number): number {
  if (Math.abs(z) > 8) return z > 0 ? 0 : 1;
  let sum = 0;
  for (let term = z, odd = 3; sum + term !== sum; odd += 2) {
    sum += term;
    term *= (z * z) / odd;
  }
  return 0.5 - sum * normalDensity(z);
}

export const NORMAL: Distribution = {
  unit: 2 ** -21,
  quantile(tail, upper) {
    // Newton's method on the logarithm, which is nearly a parabola, from a start that is too far out.
    let z = Math.sqrt(-2 * Math.log(2 * tail));
    for (let step = 0; step < 6; step++) {
      const above = normalTail(z);
      z += (Math.log(above / tail) * above) / normalDensity(z);
    }
    return upper ? z : -z;
  },
};

/** Adding this to logits and taking the greatest draws from their softmax. */
export const GUMBEL: Distribution = {
  unit: 2 ** -19,
  quantile: (tail, upper) => -Math.log(-(upper ? Math.log1p(-tail) : Math.log(tail))),
};
