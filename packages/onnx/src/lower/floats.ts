// Float functions that ONNX lacks, or that common runtimes have only in float32.
import type { GraphWriter, Term } from "../model/writer.ts";

/** True for -0 too. */
export function hasSignBit(w: GraphWriter, x: Term): Term {
  return w.op("Or", [w.op("Less", [x, 0]), w.op("Less", [w.op("Div", [1, x]), 0])]);
}

/** Near 0, the rounding error of `exp` is measured by its own logarithm, and divided out. */
export function expm1(w: GraphWriter, x: Term): Term {
  const grown = w.op("Exp", [x]);
  const plain = w.op("Sub", [grown, 1]);
  const corrected = w.op("Mul", [plain, w.op("Div", [x, w.op("Log", [grown])])]);
  const near = w.where(w.op("Equal", [grown, 1]), x, corrected);
  return w.where(w.op("Less", [w.op("Abs", [x]), 1]), near, plain);
}

/** Likewise for the rounding error of `1 + x`. */
export function log1p(w: GraphWriter, x: Term): Term {
  const sum = w.op("Add", [x, 1]);
  const plain = w.op("Log", [sum]);
  const corrected = w.op("Mul", [plain, w.op("Div", [x, w.op("Sub", [sum, 1])])]);
  const near = w.where(w.op("Equal", [sum, 1]), x, corrected);
  return w.where(w.op("Less", [w.op("Abs", [x]), 1]), near, plain);
}

/** C gives 1 for 1 to the power of NaN, and for ±1 to an infinite power. JavaScript gives NaN. */
export function power(w: GraphWriter, base: Term, exponent: Term): Term {
  const plain = w.op("Pow", [base, exponent]);
  const isTame = (x: Term, test: (value: number) => boolean): boolean =>
    x.constant?.data.length === 1 && test(Number(x.constant.data[0]));
  if (isTame(exponent, Number.isFinite) || isTame(base, (value) => Math.abs(value) !== 1)) return plain;
  const isWild = w.op("Not", [w.op("Less", [w.op("Abs", [exponent]), Infinity])]);
  return w.where(w.op("And", [w.op("Equal", [w.op("Abs", [base]), 1]), isWild]), NaN, plain);
}

export function atan2(w: GraphWriter, y: Term, x: Term): Term {
  const [rise, run] = [w.op("Abs", [y]), w.op("Abs", [x])];
  const isSteep = w.op("Greater", [rise, run]);
  const quotient = w.where(isSteep, w.op("Div", [run, rise]), w.op("Div", [rise, run]));
  // Two zeros lie on the axis, and two infinities on the diagonal.
  const slope = w.where(w.op("Equal", [rise, run]), w.op("Sign", [rise]), quotient);
  const octant = atanOfFraction(w, slope);
  const quadrant = w.where(isSteep, w.op("Sub", [Math.PI / 2, octant]), octant);
  const half = w.where(hasSignBit(w, x), w.op("Sub", [Math.PI, quadrant]), quadrant);
  return w.op("Mul", [half, w.where(hasSignBit(w, y), -1, 1, y.dtype)]);
}

/** In float64, one step of Newton's method from the float32 angle, which triples its digits. */
function atanOfFraction(w: GraphWriter, slope: Term): Term {
  const rough = w.cast(w.op("Atan", [w.cast(slope, "float32")]), slope.dtype);
  if (slope.dtype === "float32") return rough;
  const [sine, cosine] = [w.op("Sin", [rough]), w.op("Cos", [rough])];
  const across = w.op("Sub", [w.op("Mul", [slope, cosine]), sine]);
  const along = w.op("Add", [cosine, w.op("Mul", [slope, sine])]);
  return w.op("Add", [rough, w.op("Div", [across, along])]);
}

const ERF_TERMS = 80;

/** In float64, a series up to 2, and past that the continued fraction of 1 - erf. Both run from their tails. */
export function erf(w: GraphWriter, x: Term): Term {
  if (x.dtype === "float32") return w.op("Erf", [x]);
  const flat = w.op("Reshape", [x, [-1]]);
  const size = w.op("Abs", [flat]);
  const square = w.op("Mul", [flat, flat]);
  const [series, fraction] = w.repeat(w.scalar("int64", ERF_TERMS), [size, size], ([sum, tail], trip) => {
    const depth = w.op("Sub", [ERF_TERMS, w.cast(trip, x.dtype)]);
    return [
      w.op("Add", [1, w.op("Div", [w.op("Mul", [sum, square]), w.op("Add", [depth, 0.5])])]),
      w.op("Add", [size, w.op("Div", [w.op("Div", [depth, 2]), tail])]),
    ];
  });
  const bell = w.op("Div", [w.op("Exp", [w.op("Neg", [square])]), Math.sqrt(Math.PI)]);
  const near = w.op("Mul", [flat, w.op("Mul", [w.op("Mul", [bell, 2]), series])]);
  const far = w.op("Mul", [w.op("Sign", [flat]), w.op("Sub", [1, w.op("Div", [bell, fraction])])]);
  const result = w.where(w.op("Greater", [size, 2]), far, near);
  return w.op("Reshape", [result, w.op("Shape", [x], {}, "int64")], { allowzero: 1 });
}
