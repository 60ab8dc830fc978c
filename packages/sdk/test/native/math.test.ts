// The expanded transcendentals against JavaScript's float64 ones. WEFT_MATH_ROUNDS tries more arguments.
import { NativeExecutable, type Runtime } from "@weft/backend-native/internal";
import { ARRAY_CLASS, type BinaryOp, type DType, type UnaryOp } from "@weft/core";
import { scalarFunction } from "@weft/graph/internal";
import { type Buffer, Code, expandMath, expressions as e, Kernels } from "@weft/kernel/internal";
import { expect, test } from "vitest";
import { need, runtimeFor, TOOLCHAINS } from "./toolchains.ts";

const COUNT = 2 ** 15;
const ROUNDS = Number(process.env.WEFT_MATH_ROUNDS ?? 1);
const EDGES = [
  ...[
    0,
    1e-45,
    1e-40,
    2 ** -126,
    2 ** -25,
    1e-3,
    0.5,
    1 - 2 ** -24,
    1,
    1 + 2 ** -23,
    Math.PI / 2,
    2,
    3,
    Math.PI,
  ],
  ...[4, 9, 10, 87.4, 88.72283, 88.72284, 103.9, 104, 176, 252.898_209, 2 ** 17, 2 ** 24 - 1, 1e22, 3.4e38],
  ...[Infinity, NaN],
].flatMap((value) => [value, -value]);

const FUNCTIONS: { op: UnaryOp | BinaryOp; exponent?: number }[] = [
  ...(["exp", "expm1", "log", "log1p", "tanh", "erf", "sin", "cos", "pow", "atan2"] as const).map((op) => ({
    op,
  })),
  ...[0, 0.5, 1, 2, 3, 4, -0.5, -1, -2, 1.5].map((exponent) => ({ op: "pow" as const, exponent })),
];

/** Each pair of edge cases, and then random bits, random numbers of everyday sizes, and near quarter turns. */
function argumentsFor(dtype: DType, round: number) {
  let state = round + 1;
  const word = () => (state = (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x9e3779b9) >>> 0);
  const unit = () => word() / 2 ** 31 - 1 + word() / 2 ** 63;
  const draws = [
    () => new Float32Array(Uint32Array.of(word()).buffer)[0],
    ...[0.6, 2, 10, 110].map((scale) => () => scale * unit()),
    () => Math.round(2 ** (17 * Math.abs(unit()))) * (Math.PI / 2),
    () => Math.round(20 * unit()),
  ];
  return [(i: number) => i % EDGES.length, (i: number) => Math.floor(i / EDGES.length)].map((edge) => {
    const pick = (i: number) =>
      i < EDGES.length ** 2 ? EDGES[edge(i)] : draws[(word() >>> 8) % draws.length]();
    return {
      dtype,
      shape: [COUNT],
      data: new ARRAY_CLASS[dtype](Array.from({ length: COUNT }, (_, i) => pick(i))),
    };
  });
}

/** Each function in vectors, and then each in scalars. */
function compile(runtime: Runtime, dtype: DType) {
  const type = { dtype, shape: [COUNT] };
  const buffer = (kind: "input" | "output", position: number): Buffer => ({
    name: kind,
    dtype,
    storage: { kind, position },
  });
  const kernels = new Kernels();
  const outputs: (typeof type)[] = [];
  const main = Code.of((outer) => {
    for (const lanes of [runtime.target.vectorBytes / (dtype === "float32" ? 4 : 8), 1]) {
      for (const { op, exponent } of FUNCTIONS) {
        const result = buffer("output", outputs.push(type) - 1);
        const invocation = kernels.procedure(op, (code) =>
          code.for("i", 0, COUNT, lanes, (index) => {
            const [x, y] = [0, 1].map((position) =>
              e.load({ buffer: buffer("input", position), index }, lanes),
            );
            const second = exponent === undefined ? y : e.literal(exponent, y.type);
            code.store(
              { buffer: result, index },
              expandMath(code, op, op === "pow" || op === "atan2" ? [x, second] : [x]),
            );
          }),
        );
        outer.add({ kind: "call", ...invocation });
      }
    }
  });
  const rest = { donations: [], arenaBytes: 0, scratchBytes: 0, kernels: kernels.all, main };
  return new NativeExecutable(runtime, { name: "math", inputs: [type, type], outputs, ...rest });
}

function ulps(actual: number, truth: number, dtype: DType): number {
  const rounded = dtype === "float32" ? Math.fround(truth) : truth;
  if (Object.is(actual, rounded)) return 0;
  if (truth === 0 || actual * rounded < 0 || (actual === 0 && rounded === 0)) return Infinity;
  const [digits, least] = dtype === "float32" ? [23, -126] : [52, -1022];
  const error =
    Math.abs(actual - truth) / 2 ** (Math.max(Math.floor(Math.log2(Math.abs(truth))), least) - digits);
  return Number.isNaN(error) ? Infinity : error;
}

const CASES = [
  ...TOOLCHAINS.map((toolchain) => ({ ...toolchain, dtype: "float32" as const, bound: 4 })),
  // Two libraries, each with its own error.
  { ...TOOLCHAINS[0], dtype: "float64" as const, bound: 16 },
];

test.for(CASES)(
  "$dtype is within $bound ulp: $compiler $march",
  { timeout: 0 },
  ({ dtype, bound, ...toolchain }, context) => {
    need(context, toolchain.compiler);
    const runtime = runtimeFor(toolchain);
    const executable = compile(runtime, dtype);
    const worst = FUNCTIONS.map((it) => ({ ...it, error: 0, x: 0, y: 0 }));
    for (let round = 0; round < ROUNDS; round++) {
      const [xs, ys] = argumentsFor(dtype, round);
      const outputs = executable.run([xs, ys].map((array) => runtime.memory.adopt(array)));
      FUNCTIONS.forEach(({ op, exponent }, position) => {
        const [vectors, scalars] = [position, position + FUNCTIONS.length].map((at) => outputs[at].view());
        const truth = scalarFunction({ op }, dtype);
        for (let i = 0; i < COUNT; i++) {
          const [x, y] = [xs.data[i], exponent ?? ys.data[i]];
          const error = Object.is(vectors[i], scalars[i])
            ? ulps(vectors[i], truth(x, y, 0), dtype)
            : Infinity;
          if (error > worst[position].error) Object.assign(worst[position], { error, x, y });
        }
      });
    }
    if (ROUNDS > 1) console.table(worst);
    expect(worst.filter(({ error }) => error > bound)).toEqual([]);
  },
);
