// Every op against recorded values, its gradient against finite differences, and its batching against a loop.
import * as weft from "@weft/sdk";
import {
  add,
  compress,
  flatten,
  flip,
  grad,
  jit,
  jvp,
  multiply,
  ones,
  RandomGenerator,
  randn,
  reshape,
  stack,
  sum,
  type Tensor,
  useBackend,
  vmap,
} from "@weft/sdk";
import * as tensorPackage from "@weft/tensor";
import { beforeAll, describe, expect, test } from "vitest";
import { useNative } from "./backends.ts";
import {
  arraysIn,
  call,
  type Case,
  CASES,
  expectedOf,
  expectValues,
  floorFor,
  inputsOf,
  valuesOf,
} from "./table.ts";

const FLOATS = ["float32", "float64"] as const;

/** WEFT_TEST_ALL_OPS=1 compiles every case natively in both float dtypes, and not one for each op in float32. */
const EVERYTHING = process.env.WEFT_TEST_ALL_OPS === "1";

/** They give plain values, and arguments.test.ts has them. */
const READERS = ["shape", "dtype", "ndim", "size", "item", "toArray", "dataSync", "data"];

test("every op is in the table", () => {
  // All ops are made by one function, so they share its source.
  const ops = Object.entries(tensorPackage).filter(([, value]) => String(value) === String(weft.add));
  const covered = new Set([...READERS, ...CASES.map(({ op }) => op)]);
  expect(ops.length).toBeGreaterThan(150);
  expect(ops.map(([name]) => name).filter((name) => !covered.has(name))).toEqual([]);
});

/** Whether the result's shape depends on the inputs' values. */
function hasRunTimeLength({ op, title }: Case) {
  return ["flatNonzero", "compress", "unique"].includes(op) || (op === "slice" && title.includes("int32"));
}

function checkGradient(each: Case) {
  const inputs = inputsOf(each, "float64");
  const moving = [...inputs.keys()].filter((at) => inputs[at].dtype === "float64");
  const generator = new RandomGenerator(1);
  const like = (x: Tensor) => randn(x.shape, { generator, dtype: "float64" });
  const weights = call(each, inputs).map(like);
  const dot = (xs: Tensor[], ys: Tensor[]) => sum(stack(xs.map((x, at) => sum(multiply(x, ys[at])))));
  const loss = (xs: Tensor[]) => {
    const all = inputs.map((input, at) => xs[moving.indexOf(at)] ?? input);
    return dot(call(each, all), weights);
  };
  const point = moving.map((at) => inputs[at]);
  const gradient = grad(loss)(point);
  for (let trial = 0; trial < 2; trial++) {
    const direction = point.map(like);
    const at = (step: number) =>
      loss(point.map((x, index) => add(x, multiply(direction[index], step)))).item();
    const slope = (at(1e-6) - at(-1e-6)) / 2e-6;
    const derivative = trial === 0 ? dot(gradient, direction) : jvp(loss, [point], [direction])[1];
    expect(Math.abs(derivative.item() - slope)).toBeLessThan(1e-6 * Math.max(1, Math.abs(slope)));
  }
}

function checkBatching(each: Case) {
  const first = inputsOf(each, "float64");
  // The same elements in reverse are still in the op's domain, if positions stay on their axes.
  const second = first.map((x) => reshape(flip(flatten(x)), x.shape));
  const choices = first.length === 1 ? [[0]] : [[...first.keys()], [0], [first.length - 1]];
  for (const batched of choices) {
    const run = (xs: Tensor[]) =>
      call(
        each,
        first.map((input, at) => xs[batched.indexOf(at)] ?? input),
      );
    const [a, b] = [first, second].map((inputs) => run(batched.map((at) => inputs[at])));
    const results = vmap(run)(batched.map((at) => stack([first[at], second[at]])));
    expectValues(
      results,
      a.map((x, at) => valuesOf(stack([x, b[at]]))),
    );
  }
}

/** How the cases start whose first tensor cannot have a run-time length, since it would leave the first axis or be split. */
const NEEDS_FIXED_LENGTH = [
  ...[
    "where(bool[2],",
    "tensor([float",
    "full([2,5]",
    "broadcastTo(float[5]",
    "meshgrid",
    "split(float[3,4],3)",
  ],
  ...["stack([float[5]", "tile(float[3,4],[2,1,2]", "reshape(float[2,3,4],[2,-1]", "squeeze(float[1,3,1])"],
  ...["transpose(float[2,3,4])", "moveAxis(float[2,3,4],0", "pad(float[3,4],[[1,0]", "diag("],
  ...["matmul(float[3],float[2,", "matmul(float[2,3],float[2,", "tensordot(float[2,3,2],float[2,4,3]"],
  ...[
    "einsum(ba",
    "einsum(ii",
    "einsum(iji",
    "einsum(ij,jk,kl->li",
    "einsum(Ab",
    "resize(float[7",
    "resize(uint8",
  ],
];

function checkRunTimeLength(each: Case) {
  const [first, ...rest] = inputsOf(each, "float64");
  const mask = ones([first.shape[0]], { dtype: "bool" });
  const run = () => jit((keep: Tensor) => call(each, [compress(first, keep), ...rest]))(mask);
  if (NEEDS_FIXED_LENGTH.some((start) => each.title.startsWith(start))) {
    expect(run).toThrow(new RegExp(`^${each.op}: .*\\?[^]*table\\.ts:\\d+`));
  } else {
    expectValues(run(), expectedOf(each, "float64"), floorFor(each));
  }
}

describe("on the reference backend", () => {
  beforeAll(() => useBackend("reference"));

  describe.each(CASES.map((each) => [each.title, each] as const))("%s", (_, each) => {
    test("gives the recorded values, eagerly and compiled", () => {
      for (const float of FLOATS) {
        const [inputs, expected] = [inputsOf(each, float), expectedOf(each, float)];
        expectValues(call(each, inputs), expected, floorFor(each));
        expectValues(jit((xs: Tensor[]) => call(each, xs))(inputs), expected, floorFor(each));
      }
    });

    const [inputs, results] = [arraysIn(each.args), arraysIn(each.result)];
    const isDifferentiable = [inputs, results].every((arrays) => arrays.some(({ $ }) => $ === "float"));
    if (each.smooth && isDifferentiable)
      test("has the slope of finite differences", () => checkGradient(each));
    if (inputs.length > 0 && !hasRunTimeLength(each)) {
      test("batches as a loop would", () => checkBatching(each));
    }
    if (inputs[0]?.shape.length > 0 && !each.title.includes("uint32[2]"))
      test("takes a run-time length", () => checkRunTimeLength(each));
  });
});

describe("on the native backend", () => {
  test("every case gives the recorded values eagerly", async (context) => {
    await useNative(context);
    for (const each of CASES) {
      for (const float of EVERYTHING ? FLOATS : FLOATS.slice(0, 1)) {
        expectValues(call(each, inputsOf(each, float)), expectedOf(each, float), floorFor(each), each.title);
      }
    }
  });

  test.for(EVERYTHING ? FLOATS : FLOATS.slice(0, 1))(
    "each op gives them compiled, in %s",
    async (float, context) => {
      await useNative(context);
      const chosen = CASES.filter((each) => EVERYTHING || CASES.find(({ op }) => op === each.op) === each);
      // The C compiler is slow to start, so many cases share a graph.
      for (let start = 0; start < chosen.length; start += 100) {
        const batch = chosen.slice(start, start + 100);
        const run = jit((inputs: Tensor[][]) => batch.map((each, at) => call(each, inputs[at])));
        run(batch.map((each) => inputsOf(each, float))).forEach((results, at) =>
          expectValues(results, expectedOf(batch[at], float), floorFor(batch[at]), batch[at].title),
        );
      }
    },
  );
});
