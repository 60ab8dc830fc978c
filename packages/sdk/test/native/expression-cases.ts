// Every expression of the loop program on awkward values, as one program with what it must give.
import {
  ARRAY_CLASS,
  BINARY_OPS,
  COMPARE_OPS,
  type DType,
  DTYPES,
  type HostArray,
  isFloat,
  isInteger,
  rangeOf,
  type TypedArray,
} from "@weft/core";
import { scalarFunction } from "@weft/graph/internal";
import {
  type Buffer,
  Code,
  expandMath,
  type Expression,
  expressions as e,
  Kernels,
  type Program,
} from "@weft/kernel/internal";

const INTEGERS = [0, 1, -1, 2, -2, 3, 7, -7, 31, 32, 33, 128, 255, 256, 65537, 1e9, 2 ** 31 - 1, -(2 ** 31)];
const FLOATS = [
  ...[0, -0, 1, -1, 0.5, -2.5, 3, 6, -7, 0.1, 0.3, 255.5, 256, 1e9 + 7, 2 ** 31, -(2 ** 31) - 300, 2 ** 32],
  ...[2 ** 24 + 2, 3 * 2 ** 48 - 1, 2 ** 53 - 1, -1e20, 3e38, 1e300, 1e-40, 5e-324, Infinity, -Infinity, NaN],
];
/** Room for every pair of them, in whole vectors. */
const COUNT = 800;

export interface Case {
  readonly name: string;
  readonly expected: HostArray;
  /** Whether 0 and -0 count as the same. */
  readonly eitherZero: boolean;
}

interface Recipe {
  readonly name: string;
  readonly dtype: DType;
  readonly build: (code: Code, a: Expression, b: Expression) => Expression;
  readonly compute: (a: number, b: number, position: number) => number;
}

function operands(dtype: DType): [HostArray, HostArray] {
  const values = isFloat(dtype) ? FLOATS : dtype === "bool" ? [0, 1] : INTEGERS;
  const array = (pick: (i: number) => number) => ({
    dtype,
    shape: [COUNT],
    data: new ARRAY_CLASS[dtype](Array.from({ length: COUNT }, (_, i) => values[pick(i) % values.length])),
  });
  return [array((i) => i), array((i) => Math.floor(i / values.length))];
}

function recipes(dtype: DType, lanes: number, first: HostArray): Recipe[] {
  const found: Recipe[] = [];
  const add = (name: string, build: Recipe["build"], compute: Recipe["compute"]) =>
    found.push({ name, dtype, build, compute });
  const bitwise = ["and", "or", "xor"];
  const unaries = isFloat(dtype)
    ? (["neg", "abs", "floor", "sqrt"] as const)
    : isInteger(dtype)
      ? (["neg", "abs", "not"] as const)
      : (["not"] as const);
  for (const op of unaries) add(op, (code, a) => expandMath(code, op, [a]), scalarFunction({ op }, dtype));

  for (const op of [...BINARY_OPS, ...COMPARE_OPS]) {
    const isAllowed = isFloat(dtype)
      ? ![...bitwise, "shl", "shr", "pow", "atan2"].includes(op)
      : isInteger(dtype)
        ? op !== "atan2"
        : [...bitwise, ...COMPARE_OPS].includes(op);
    if (!isAllowed) continue;
    const compute = scalarFunction({ op }, dtype);
    add(op, (code, a, b) => expandMath(code, op, [a, b]), compute);
    // A literal operand takes other ways through the emitter.
    const isBound = op === "min" || op === "max";
    const literals = op === "rem" ? [0, -1, 3, isFloat(dtype) ? 0.1 : 8] : op === "div" ? [0, -1, 7] : [];
    for (const given of isBound ? [0, isFloat(dtype) ? NaN : 3] : literals) {
      const [value] = new ARRAY_CLASS[dtype]([given]);
      add(
        `${op} ${value}`,
        (_, a) => e.binary(op, a, value),
        (a) => compute(a, value, 0),
      );
    }
  }
  for (const to of DTYPES.filter((other) => other !== dtype)) {
    add(`cast to ${to}`, (_, a) => e.cast(a, to), scalarFunction({ op: "cast", dtype: to }, dtype));
  }
  add(
    "select",
    (_, a, b) => e.select(e.cast(b, "bool"), a, b),
    (a, b) => (b ? a : b),
  );
  // The product is exact, so it does not matter whether the target fuses.
  if (isFloat(dtype))
    add(
      "fma",
      (_, a, b) => e.multiplyAdd(a, -1, b),
      (a, b) => b - a,
    );
  const [least] = rangeOf(dtype);
  add(
    "literal",
    () => e.literal(least, { element: dtype, lanes }),
    () => least,
  );
  if (lanes === 1) return found;

  const start = (position: number) => position - (position % lanes);
  add(
    "reversed lanes",
    (_, a) => e.vector(Array.from({ length: lanes }, (_, i) => e.lane(a, lanes - 1 - i))),
    (_a, _b, position) => first.data[start(position) + lanes - 1 - (position % lanes)],
  );
  for (const reducer of isInteger(dtype) ? (["min", "sum", "prod"] as const) : (["min", "max"] as const)) {
    const combine = scalarFunction(
      { op: reducer === "sum" ? "add" : reducer === "prod" ? "mul" : reducer },
      dtype,
    );
    add(
      `fold ${reducer}`,
      (_, a) => e.splat(e.fold(reducer, a), lanes),
      (_a, _b, position) =>
        [...first.data.subarray(start(position), start(position) + lanes)].reduce((x, y) => combine(x, y, 0)),
    );
  }
  return found;
}

export function expressionCases(vectorBytes: number): {
  program: Program;
  inputs: HostArray[];
  cases: Case[];
} {
  const kernels = new Kernels();
  const inputs: HostArray[] = [];
  const cases: Case[] = [];
  const main = Code.of((outer) => {
    for (const dtype of DTYPES) {
      const [first, second] = operands(dtype);
      const sources = [first, second].map((array): Buffer => {
        return { name: "x", dtype, storage: { kind: "input", position: inputs.push(array) - 1 } };
      });
      // Beside float64, the other dtypes come in half vectors; beside those, float64 comes in double ones.
      const hasHalves = ["float64", "float32", "bool"].includes(dtype);
      for (const lanes of [1, ...(hasHalves ? [vectorBytes / 8] : []), vectorBytes / 4]) {
        const invocation = kernels.task(dtype, (code, task) => {
          const index = code.let("i", e.mul(task, lanes));
          const [a, b] = sources.map((buffer) => code.let("x", e.load({ buffer, index }, lanes)));
          for (const { name, build, compute } of recipes(dtype, lanes, first)) {
            const value = build(code, a, b);
            const type = value.type.element as DType;
            const storage = { kind: "output", position: cases.length } as const;
            code.store({ buffer: { name: "y", dtype: type, storage }, index }, value);
            const numbers = Array.from(first.data, (x, i) => compute(x, second.data[i], i));
            cases.push({
              name: `${name} on ${dtype} in ${lanes} lanes`,
              expected: { dtype: type, shape: [COUNT], data: new ARRAY_CLASS[type](numbers) },
              eitherZero: dtype === "float32" && /min|max/.test(name),
            });
          }
        });
        outer.add({ kind: "launch", tasks: e.literal(COUNT / lanes), nodes: [], ...invocation });
      }
    }
  });
  const outputs = cases.map(({ expected }) => expected);
  const sizes = { arenaBytes: 0, scratchBytes: 0 };
  const program = { name: "cases", inputs, outputs, donations: [], ...sizes, kernels: kernels.all, main };
  return { program, inputs, cases };
}

/** The first wrong element of each case that has one. */
export function mistakes(cases: readonly Case[], outputs: readonly TypedArray[]): string[] {
  return cases.flatMap(({ name, expected, eitherZero }, position) => {
    const actual = outputs[position];
    const at = expected.data.findIndex(
      (value, i) => !Object.is(value, actual[i]) && !(eitherZero && value === actual[i]),
    );
    return at < 0 ? [] : [`${name}: element ${at} is ${actual[at]}, not ${expected.data[at]}`];
  });
}
