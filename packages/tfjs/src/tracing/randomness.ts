// TensorFlow.js draws its random numbers on the host, so a trace would keep the first ones for ever. With a seed
// that is right, since each call gives the same numbers anyway. Without one, the op asks `Math.random` for a seed.
// That marks its result, which is then replaced by a draw in the graph, from the distribution of its generator.
import * as tf from "@tensorflow/tfjs-core";
import { type DType, journal, type Shape } from "@weft/core/internal";
import { rand, randn, RandomGenerator, round, type Tensor, truncatedNormal, whileLoop } from "@weft/tensor";
import { constant, outsideTrace, primitives as p, refuse } from "@weft/tensor/internal";
import { hostArrayOf } from "../backend/backend.ts";
import { filled } from "../kernels/arrays.ts";
import { intercept } from "./intercept.ts";

/** The fields of the three generator classes of TensorFlow.js. */
interface HostGenerator extends Readonly<
  Record<"min" | "range" | "mean" | "stdDev" | "alpha" | "beta", number>
> {
  readonly truncated: boolean;
}

type Distribution = (shape: Shape, source: HostGenerator, dtype: tf.DataType) => Tensor;

const hostRandom = Math.random;
let stream: { generator: RandomGenerator } | undefined;

/** Like the unseeded ops that it stands in for, it differs from one run of the program to the next. */
function ownStream(): { generator: RandomGenerator } {
  return (stream ??= outsideTrace(() => ({
    generator: new RandomGenerator(Math.floor(hostRandom() * 2 ** 52)),
  })));
}

const roundedFor = (x: Tensor, dtype: tf.DataType): Tensor => (dtype === "float32" ? x : round(x));

const normal: Distribution = (shape, { mean, stdDev, truncated }, dtype) => {
  const standard = (truncated ? truncatedNormal : randn)(shape, ownStream());
  return roundedFor(p.add(p.mul(standard, Number(stdDev)), Number(mean)), dtype);
};

/** Marsaglia and Tsang's method. The generator's `beta` is the rate. */
const gamma: Distribution = (shape, { alpha, beta }, dtype) => {
  const d = (alpha < 1 ? alpha + 1 : alpha) - 1 / 3;
  const [cubes] = whileLoop(
    ([, isDone]) => p.not(p.reduce(isDone, "min", [...shape.keys()])),
    ([kept, isDone]) => {
      const x = randn(shape, ownStream());
      const root = p.add(p.mul(x, 1 / Math.sqrt(9 * d)), 1);
      const cube = p.mul(p.mul(root, root), root);
      const bound = p.add(p.mul(p.mul(x, x), 0.5), p.mul(p.add(p.sub(1, cube), p.log(cube)), d));
      const isRefused = p.or(p.le(root, 0), p.le(bound, p.log(rand(shape, ownStream()))));
      return [p.select(isDone, kept, cube), p.or(isDone, p.not(isRefused))];
    },
    [filled(shape, 0, "float32"), filled(shape, 0, "bool")],
  );
  const draws = p.mul(cubes, d / beta);
  return roundedFor(alpha < 1 ? p.mul(draws, p.pow(rand(shape, ownStream()), 1 / alpha)) : draws, dtype);
};

/** By the name of the scope that the op opens. */
const DISTRIBUTIONS = new Map<string | undefined, Distribution>([
  [
    "randomUniform__op",
    (shape, { min, range }) => p.add(p.mul(rand(shape, ownStream()), range), Number(min)),
  ],
  ["randomNormal__op", normal],
  ["truncatedNormal__op", normal],
  ["randomGamma__op", gamma],
]);

/** The op that is drawing now. */
let drawing: { isSeeded: boolean; source?: HostGenerator } | undefined;

/**
 * The classes are not exported, and tfjs-converter has copies of its own. But a generator that has asked for a seed
 * sets `field` next, and so shows itself.
 */
function catchGenerator(field: string, found: (source: HostGenerator) => void): void {
  const set = function (this: HostGenerator, value: unknown): void {
    Reflect.deleteProperty(Object.prototype, field);
    Object.defineProperty(this, field, { value, writable: true, enumerable: true, configurable: true });
    found(this);
  };
  Reflect.defineProperty(Object.prototype, field, { set, configurable: true });
}

export function hookRandomness(): void {
  const engine = tf.engine();
  const scope = (): string | undefined => engine.state.activeScope?.name;
  const seedFor = (): number | undefined => {
    // The kernel takes 0 for no seed.
    if (scope() === "multinomial__op") return 0;
    if (!drawing || !DISTRIBUTIONS.has(scope())) return undefined;
    const draw = drawing;
    draw.isSeeded = false;
    catchGenerator(scope() === "randomGamma__op" ? "randu" : "random", (source) => (draw.source ??= source));
    return hostRandom();
  };
  intercept(engine, "startScope", ({ session, original }, name) => {
    session.seedFor = seedFor;
    if (name === "rand__op")
      journal.tracer?.cannotRepeat?.("it calls tf.rand, whose function runs on the host");
    if (DISTRIBUTIONS.has(name)) drawing = { isSeeded: true };
    original(name);
  });
  intercept(engine, "makeTensor", ({ session, original }, values, shape, dtype, backend) => {
    const distribution = DISTRIBUTIONS.get(scope());
    if (!distribution || drawing?.isSeeded !== false || shape.includes(0))
      return original(values, shape, dtype, backend);
    if (!drawing.source) {
      throw refuse(
        "The random ops of this TensorFlow.js cannot be traced.",
        "Use TensorFlow.js 4.22, or draw outside the compiled function and pass the tensor in.",
      );
    }
    const sample = hostArrayOf(values as tf.BackendValues, shape, dtype);
    const draws = distribution(sample.shape, drawing.source, dtype);
    const value = p.cast(dtype === "float32" ? draws : p.cast(draws, "int32"), dtype as DType);
    return session.tensorOf(value, {
      compute: () => constant({ ...sample, data: sample.data.slice() }),
      isDrawn: true,
    });
  });
}
