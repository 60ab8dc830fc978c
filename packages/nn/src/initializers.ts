// Initialisers draw a parameter's first value from the global random state. A weight's last axis is its
// outputs and the one before it its inputs; any earlier axes are a filter's window.
import {
  allow,
  ArgumentError,
  checkChoice,
  checkOptions,
  type DType,
  formatShape,
  type Shape,
  ShapeError,
  sizeOf,
} from "@weft/core/internal";
import {
  cast,
  currentBackend,
  full,
  matmul,
  multiply,
  type Operand,
  rand,
  randn,
  reshape,
  rsqrt,
  set,
  subtract,
  take,
  tensor,
  type Tensor,
  transpose,
  truncatedNormal,
  zeros,
} from "@weft/tensor";
import { checkFlag, checkNumber } from "./arguments.ts";

/** `zeros`, `ones` and `randn` are initialisers too. */
export type Initializer = (shape: Shape, options?: { readonly dtype?: DType }) => Operand;

type Draw = (shape: Shape, options?: { readonly dtype?: DType }) => Tensor;

/** The standard deviation of a unit normal that is cut off at ±2. */
const TRUNCATED_DEVIATION = 0.8796256610342398;

/** An initialiser that gives every element one value. */
export function constantInit(options: { readonly value: number }): Draw {
  const value = checkNumber(
    "constantInit",
    "value",
    checkOptions("constantInit", options, ["value"]).value,
    "finite",
  );
  return (shape, typed) => full(shape, value, typed);
}

/** Uniform from `min` to `max`: -1 and 1 unless given. */
export function uniformInit(options?: { readonly min?: number; readonly max?: number }): Draw {
  const { min = -1, max = 1 } = checkOptions("uniformInit", options, ["min", "max"]);
  if (checkNumber("uniformInit", "min", min, "finite") >= checkNumber("uniformInit", "max", max, "finite")) {
    throw new ArgumentError(`uniformInit: min is ${min}, which is not below max, ${max}.`);
  }
  return (shape, typed) => rand(shape, { ...typed, min, max });
}

/** The options of `normalInit`. */
export interface NormalInitOptions {
  /** 0 unless given. */
  readonly mean?: number;
  /** 1 unless given. */
  readonly std?: number;
  /** Draws only within two `std` of the mean. */
  readonly truncated?: boolean;
}

/** An initialiser that draws from a normal distribution. */
export function normalInit(options?: NormalInitOptions): Draw {
  const {
    mean = 0,
    std = 1,
    truncated = false,
  } = checkOptions("normalInit", options, ["mean", "std", "truncated"]);
  checkNumber("normalInit", "mean", mean, "finite");
  checkNumber("normalInit", "std", std, "non-negative");
  const draw = checkFlag("normalInit", "truncated", truncated) ? truncatedNormal : randn;
  return (shape, typed) => draw(shape, { ...typed, mean, std });
}

/** The options of `lecunInit`, `heInit` and `glorotInit`. */
export interface VarianceScalingOptions {
  /** The variance is this over the fan. */
  readonly scale?: number;
  /** The number of a unit's inputs, of its outputs, or the mean of both. */
  readonly fan?: "in" | "out" | "average";
  readonly distribution?: "uniform" | "normal" | "truncated";
}

function scaledByFan(
  name: string,
  defaults: Required<VarianceScalingOptions>,
  options?: VarianceScalingOptions,
): Draw {
  const given = checkOptions(name, options, ["scale", "fan", "distribution"]);
  const scale = checkNumber(name, "scale", given.scale ?? defaults.scale, "positive");
  const fan = checkChoice(name, "fan", given.fan ?? defaults.fan, ["in", "out", "average"]);
  const distribution = checkChoice(name, "distribution", given.distribution ?? defaults.distribution, [
    "uniform",
    "normal",
    "truncated",
  ]);
  return allow((shape, typed) => {
    const [fanIn, fanOut] = fansOf(name, shape);
    const std = Math.sqrt(
      scale / Math.max(1, { in: fanIn, out: fanOut, average: (fanIn + fanOut) / 2 }[fan]),
    );
    if (distribution === "uniform") {
      return uniformInit({ min: -Math.sqrt(3) * std, max: Math.sqrt(3) * std })(shape, typed);
    }
    const truncated = distribution === "truncated";
    return normalInit({ std: truncated ? std / TRUNCATED_DEVIATION : std, truncated })(shape, typed);
  });
}

/** Variance 1 / fan-in, uniform. Linear layers and convolutions start with this. */
export function lecunInit(options?: VarianceScalingOptions): Draw {
  return scaledByFan("lecunInit", { scale: 1, fan: "in", distribution: "uniform" }, options);
}

/** Variance 2 / fan-in, normal, for layers before a ReLU. It is also called Kaiming's. */
export function heInit(options?: VarianceScalingOptions): Draw {
  return scaledByFan("heInit", { scale: 2, fan: "in", distribution: "normal" }, options);
}

/** Variance 2 / (fan-in + fan-out), uniform. It is also called Xavier's. */
export function glorotInit(options?: VarianceScalingOptions): Draw {
  return scaledByFan("glorotInit", { scale: 1, fan: "average", distribution: "uniform" }, options);
}

/** A random matrix whose columns, or rows if there are fewer of those, are orthonormal, times `gain`. */
export function orthogonalInit(options?: { readonly gain?: number }): Draw {
  const { gain = 1 } = checkOptions("orthogonalInit", options, ["gain"]);
  checkNumber("orthogonalInit", "gain", gain, "finite");
  return allow((shape, { dtype = "float32" } = {}) => {
    const [rows] = fansOf("orthogonalInit", shape);
    const columns = shape[shape.length - 1];
    const [count, length] = [Math.min(rows, columns), Math.max(rows, columns)];
    const matrix = orthonormalRows(randn([count, length]), gain, dtype);
    return reshape(rows > columns ? transpose(matrix) : matrix, shape);
  });
}

function orthonormalRows(draw: Tensor, gain: number, dtype: DType): Tensor {
  const { shape } = draw;
  if (currentBackend().capabilities.synchronous) {
    const vectors = orthonormalise(Float64Array.from(draw.dataSync()), shape[1]);
    const scaled = vectors.map((value) => value * gain);
    return tensor(scaled, { shape, dtype });
  }
  // The draw cannot be read, so the device does the work. Projecting twice makes up for float32.
  let done = zeros(shape);
  const project = (row: Tensor): Tensor => subtract(row, matmul(matmul(done, row), done));
  for (let at = 0; at < shape[0]; at++) {
    const index = tensor(at, { dtype: "int32" });
    const row = project(project(take(draw, index, { axis: 0 })));
    done = set(done, index, multiply(row, rsqrt(matmul(row, row))));
  }
  return cast(multiply(done, gain), dtype);
}

/** Modified Gram-Schmidt, in place, on vectors that lie one after another. */
function orthonormalise(vectors: Float64Array, length: number): Float64Array {
  const dot = (a: number, b: number): number => {
    let total = 0;
    for (let at = 0; at < length; at++) total += vectors[a + at] * vectors[b + at];
    return total;
  };
  for (let next = 0; next < vectors.length; next += length) {
    for (let done = 0; done < next; done += length) {
      const overlap = dot(next, done);
      for (let at = 0; at < length; at++) vectors[next + at] -= overlap * vectors[done + at];
    }
    const norm = Math.sqrt(dot(next, next));
    for (let at = 0; at < length; at++) vectors[next + at] /= norm;
  }
  return vectors;
}

function fansOf(name: string, shape: Shape): [fanIn: number, fanOut: number] {
  if (shape.length < 2) {
    throw new ShapeError(
      `${name}: the shape ${formatShape(shape)} has no axis of inputs and one of outputs.`,
      {
        fix: "For a vector, use zeros, uniformInit or normalInit.",
      },
    );
  }
  const window = sizeOf(shape.slice(0, -2));
  return [window * shape[shape.length - 2], window * shape[shape.length - 1]];
}
