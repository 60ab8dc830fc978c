// Gradients of ordinary TypeScript, as a user writes it.
import { ArgumentError, DTypeError, ShapeError, StagingError } from "@weft/core";
import {
  customGradient,
  exp,
  grad,
  gradients,
  hessian,
  jacobian,
  jit,
  jvp,
  Linear,
  matmul,
  maximum,
  max,
  norm,
  type Operand,
  randn,
  relu,
  reshape,
  setSeed,
  stack,
  stopGradient,
  sum,
  tanh,
  tensor,
  type Tensor,
  useBackend,
  valueAndGrad,
  variable,
  vjp,
  conv2d,
  vmap,
} from "@weft/sdk";
import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";

beforeAll(() => useBackend("reference"));
afterEach(() => vi.restoreAllMocks());

const exact = (value: number | number[] | number[][]) => tensor(value, { dtype: "float64" });
const near = (values: number[]) => values.map((value) => expect.closeTo(value, 4));
const flat = (x: Tensor) => [...x.dataSync()];

describe.each([
  { name: "eagerly", run: <F>(f: F) => f },
  { name: "under jit", run: jit as <F>(f: F) => F },
])("$name", ({ run }) => {
  test("a branch in a loop", () => {
    const f = (x: Tensor) => {
      let v: Operand = 1;
      for (let i = 0; i < 4; i++) if (v > 0) v *= x;
      return v;
    };
    expect(run(grad(f))(tensor(3)).item()).toBe(108);
  });

  test("the side not taken gives no NaN", () => {
    expect(run(grad((x: Tensor) => (x > 0.5 ? Math.sqrt(x) : 1)))(tensor(0)).item()).toBe(0);
  });

  test("nor does a value that only the side not taken uses", () => {
    const clipped = (v: Tensor) => {
      const length = Math.sqrt(sum(v * v));
      return sum(length > 1 ? v / length : v);
    };
    expect(flat(run(grad(clipped))(tensor([0, 0])))).toEqual([1, 1]);
    expect(flat(run(grad(clipped))(tensor([3, 4])))).toEqual(near([4 / 125, -3 / 125]));
    const ofBatch = (vs: Tensor) => sum(vmap(vmap(clipped))(vs));
    expect(flat(run(grad(ofBatch))(reshape(tensor([0, 0, 3, 4]), [1, 2, 2])))).toEqual(
      near([1, 1, 4 / 125, -3 / 125]),
    );
    expect(flat(run(hessian(clipped))(tensor([0, 0])))).toEqual(near([0, 0, 0, 0]));
  });

  test("nor does one that a loop's last iteration leaves for a next", () => {
    const approach = (goal: Tensor) => {
      let [x, gap]: Operand[] = [goal * 0, goal];
      let distance = Math.sqrt(sum(gap * gap));
      while (distance > 1e-6) {
        x += (gap / distance) * Math.min(distance, 5);
        gap = goal - x;
        distance = Math.sqrt(sum(gap * gap));
      }
      return sum(x);
    };
    const goals = tensor([
      [0, 2],
      [0, 8],
      [0, 0],
    ]);
    const expected = near([1, 1, 1, 1, 0, 0]);
    expect(flat(run(grad(approach))(tensor([0, 8])))).toEqual(near([1, 1]));
    expect(flat(run(vmap(grad(approach)))(goals))).toEqual(expected);
    expect(flat(run(grad((batch: Tensor) => sum(vmap(approach)(batch))))(goals))).toEqual(expected);
  });

  test("nor does one that no iteration uses", () => {
    const shrink = (v: Tensor, steps: Tensor) => {
      const length = Math.sqrt(sum(v * v));
      let total: Operand = sum(v);
      for (let i = 0; i < steps; i++) if (length > 1) total /= length;
      return total;
    };
    for (const steps of [0, 2])
      expect(flat(run(grad(shrink))(tensor([0, 0]), tensor(steps)))).toEqual([1, 1]);
  });

  test("a function of Math", () => {
    expect(run(grad(Math.sin))(tensor(0)).item()).toBe(1);
  });

  test("a dilated convolution", () => {
    const f = ([x, w]: Tensor[]) =>
      sum(conv2d(reshape(x, [1, 1, 5, 1]), reshape(w, [1, 2, 1, 1]), { dilation: 2, padding: "valid" }));
    expect(run(grad(f))([tensor([1, 2, 3, 4, 5]), tensor([1, 1])]).map(flat)).toEqual([
      [1, 1, 2, 1, 1],
      [6, 12],
    ]);
  });

  test("the second derivative of tanh", () => {
    expect(run(grad(grad((x: Tensor) => tanh(x))))(tensor(2)).item()).toBeCloseTo(-0.13622, 5);
  });

  test("ties share a gradient, and relu has none at 0", () => {
    expect(flat(run(grad((x: Tensor) => max(x)))(tensor([2, 1, 2])))).toEqual([0.5, 0, 0.5]);
    expect(flat(run(grad((x: Tensor) => sum(maximum(x, 0))))(tensor([-1, 0, 1])))).toEqual([0, 0.5, 1]);
    expect(flat(run(grad((x: Tensor) => sum(relu(x))))(tensor([-1, 0, 1])))).toEqual([0, 0, 1]);
  });

  test("powers are smooth at 0", () => {
    const slopes = [0, 1, 2, 3].map((n) =>
      run(grad((x: Tensor, y: Tensor) => x ** y))(tensor(0), tensor(n)).item(),
    );
    expect(slopes).toEqual([0, 1, 0, 0]);
    expect(run(grad(grad((x: Tensor) => x ** 2)))(tensor(0)).item()).toBe(2);
  });

  test("trees, other arguments and aux", () => {
    const f = (p: { w: Tensor; rest: Map<string, Tensor>; name: string }, scale: number) =>
      [sum(p.w * p.w) * scale, { doubled: p.w * 2, label: p.name }] as const;
    const [[value, aux], gradient] = run(valueAndGrad(f, { hasAux: true }))(
      { w: tensor([1, 2]), rest: new Map([["b", tensor([5])]]), name: "p" },
      3,
    );
    expect([value.item(), flat(aux.doubled), aux.label]).toEqual([15, [2, 4], "p"]);
    expect([flat(gradient.w), [...gradient.rest.values()].map(flat), gradient.name]).toEqual([
      [6, 12],
      [[0]],
      "p",
    ]);
  });

  test("a whole number is differentiated as a real one", () => {
    expect(run(grad((x: number) => sum(tensor([1, 2], { dtype: "int32" }) * x * x)))(3).item()).toBe(18);
  });

  test("an inner derivative does not mix with an outer one", () => {
    const f = (x: Tensor) => x * grad((y: Tensor) => x + y)(x);
    const g = (x: Tensor) => x * jvp((y: Tensor) => x * y, [x], [1])[1];
    expect([run(grad(f))(tensor(5)).item(), run(grad(g))(tensor(5)).item()]).toEqual([1, 10]);
  });

  test("effects and writes happen once", () => {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    const calls = variable(0);
    const seen = { count: 0 };
    const f = (x: Tensor) => {
      calls.assign(calls + 1);
      seen.count++;
      let y: Operand = x;
      while (sum(y) < 10) {
        console.log("doubling");
        y = y * x;
      }
      return sum(y);
    };
    const transformed = [
      grad(f),
      jacobian(f, { mode: "forward" }),
      jacobian(f, { mode: "reverse" }),
      hessian(f),
    ];
    for (const derivative of transformed) run(derivative)(tensor([2, 1]));
    expect([log.mock.calls.length, calls.item(), Number(seen.count)]).toEqual([4 * 3, 4, 4]);
  });

  test("a throw reaches the caller", () => {
    const root = run(
      grad((x: Tensor) => {
        if (x < 0) throw new RangeError("negative");
        return Math.sqrt(x);
      }),
    );
    expect(root(tensor(4)).item()).toBe(0.25);
    expect(() => root(tensor(-4))).toThrow(RangeError);
  });

  test("the gradient sees the same random draws as the value", () => {
    setSeed(1);
    const step = run(valueAndGrad((x: Tensor) => x * randn([])));
    const [[first, slope], [second]] = [step(tensor(1)), step(tensor(1))];
    expect(slope.item()).toBe(first.item());
    expect(second.item()).not.toBe(first.item());
  });

  test("gradients by variables, through an assignment", () => {
    const [w, unused] = [variable(tensor([1, 2])), variable(7)];
    const step = run(() => {
      const { value, grads, aux } = gradients(
        () => {
          w.assign(w * 3);
          return [sum(w * w), norm(w)] as const;
        },
        new Set([w, unused]),
        { hasAux: true },
      );
      return [value, aux, ...grads.values()];
    });
    expect(step().map(flat)).toEqual([[45], near([Math.sqrt(45)]), [18, 36], [0]]);
    expect(flat(w)).toEqual([3, 6]);
  });

  test("Jacobians and Hessians have the output's axes first", () => {
    const m = tensor([
      [1, 2],
      [3, 4],
      [5, 6],
    ]);
    const f = ({ x, s }: { x: Tensor; s: Tensor }) => [matmul(m, x) * s, s * s];
    for (const mode of ["forward", "reverse", undefined] as const) {
      const [first, second] = run(jacobian(f, { mode }))({ x: tensor([1, 1]), s: tensor(2) });
      expect([first.x, first.s, second.x, second.s].map((block) => block.toArray())).toEqual([
        [
          [2, 4],
          [6, 8],
          [10, 12],
        ],
        [3, 7, 11],
        [0, 0],
        4,
      ]);
    }
    const cubic = (x: Tensor) => sum(x * x * x) + sum(x) ** 2;
    expect(run(hessian(cubic))(tensor([1, 2])).toArray()).toEqual([
      [8, 2],
      [2, 14],
    ]);
  });

  test("stopGradient", () => {
    expect(run(grad((x: Tensor) => x * stopGradient({ x }).x))(tensor(3)).item()).toBe(3);
    const straightThrough = (x: Tensor) => x + stopGradient(Math.round(x) - x);
    expect(run(valueAndGrad(straightThrough))(tensor(2.25)).map((y) => y.item())).toEqual([2, 1]);
  });

  test("a custom gradient serves every transformation", () => {
    const softplus = customGradient(
      (x: Tensor) => Math.log(1 + exp(x)),
      (dy, [x]) => [dy * (1 - 1 / (1 + exp(x)))],
    );
    const total = (x: Tensor) => sum(vmap(softplus)(x));
    const xs = tensor([0, 100]);
    expect(flat(run(grad(total))(xs))).toEqual([0.5, 1]);
    expect(flat(run(vmap(grad(softplus)))(xs))).toEqual([0.5, 1]);
    expect(flat(run((x: Tensor) => jvp(softplus, [x], [2])[1])(xs))).toEqual([1, 2]);
    expect(run(hessian(softplus))(tensor(0)).item()).toBe(0.25);
    expect(flat(run(grad((x: Tensor) => sum(jit(softplus)(x))))(xs))).toEqual([0.5, 1]);
  });

  test("a custom gradient may capture, branch, and leave an argument out", () => {
    const limit = variable(1);
    const clipGradient = customGradient(
      (x: Tensor, _scale: Tensor) => x,
      (dy) => [dy > limit ? limit : dy, null],
    );
    const slopes = run(grad(([x, scale]: Tensor[]) => clipGradient(x, scale) * scale));
    expect(slopes([tensor(2), tensor(5)]).map((y) => y.item())).toEqual([1, 2]);
    limit.assign(9);
    expect(slopes([tensor(2), tensor(5)]).map((y) => y.item())).toEqual([5, 2]);
  });
});

test("a pullback runs many times, later, and under other transformations", () => {
  const [powers, pullback] = vjp(
    (x: Tensor) => {
      const found = [];
      for (let y: Operand = x; y < 20; y *= x) found.push(y);
      return stack(found);
    },
    [exact(2)],
  );
  expect(flat(powers)).toEqual([2, 4, 8, 16]);
  expect(pullback(1)[0].item()).toBe(1 + 4 + 12 + 32);
  expect(jit(pullback)(exact([0, 0, 1, 0]))[0].item()).toBe(12);
  expect(
    flat(
      vmap(pullback)(
        exact([
          [1, 0, 0, 0],
          [0, 0, 0, 1],
        ]),
      )[0],
    ),
  ).toEqual([1, 32]);
});

test("disposing of one result leaves the others", () => {
  const [first, second] = grad(([a, b]: Tensor[]) => sum(exp(a + b)))([tensor([0]), tensor([0])]);
  const [y, pullback] = vjp((x: Tensor) => exp(x), [tensor([0])]);
  first.dispose();
  y.dispose();
  expect([second, pullback(2)[0]].map(flat)).toEqual([[1], [2]]);
});

test("an operator's result will do as an argument of any transformed function", () => {
  const cubes = (v: Tensor) => sum(v * v * v);
  const x = tensor([1]) * 2;
  const slopes = [grad(cubes)(x), jacobian(cubes)(x), hessian(cubes)(x), jvp(cubes, [x], [1])[1]];
  expect([...slopes, vjp(cubes, [x])[1](1)[0]].flatMap(flat)).toEqual([12, 12, 12, 12, 12]);
});

test("a loss whose forward pass ran outside the function is refused", () => {
  const [w, unused] = [variable(3), variable(1)];
  const early = w * w;
  for (const loss of [() => early, () => exp(early)]) {
    expect(() => gradients(loss, [w])).toThrow("reads none of the variables");
  }
  const step = jit(() => {
    const square = w * w;
    return gradients(() => square, [w]);
  });
  expect(step).toThrow("reads none of the variables");
  expect([...gradients(() => early * w, [w, unused]).grads.values()].flatMap(flat)).toEqual([9, 0]);
});

test.each<[string, () => unknown, new (...args: never[]) => Error]>([
  ["expected a function", () => grad(3 as never), ArgumentError],
  ['no option "argnums"', () => grad((x: Tensor) => x, { argnums: 1 } as never), ArgumentError],
  ["not the shape [2]", () => grad((x: Tensor) => x)(tensor([1, 2])), ShapeError],
  [
    "must return a scalar, not an array",
    () => grad(((x: Tensor) => [x, x]) as never)(tensor(1)),
    ArgumentError,
  ],
  ["must return a pair", () => grad(((x: Tensor) => x) as never, { hasAux: true })(tensor(1)), ArgumentError],
  ["only floats have derivatives", () => grad((x: Tensor) => x)(tensor(1, { dtype: "int32" })), DTypeError],
  ["no tensor to differentiate by", () => grad((_: Date) => 1)(new Date()), ArgumentError],
  ...[new Float32Array(1), new Set([{ deep: tensor(1) }]), new Linear(1, 1)].map(
    (hidden): [string, () => unknown, typeof ArgumentError] => [
      "cannot be taken apart",
      () => grad(({ x }: { x: Tensor; hidden: object }) => x)({ x: tensor(1), hidden }),
      ArgumentError,
    ],
  ),
  ["expected variables", () => gradients(() => 1, [tensor(1)]), ArgumentError],
  ["must be an array", () => jvp((x: Tensor) => x, tensor(1) as never, [1]), ArgumentError],
  ["should be an array of 1", () => jvp((x: Tensor) => x, [tensor(1)], [1, 2] as never), ArgumentError],
  [
    "the shape [3] for a value of [2]",
    () => vjp((x: Tensor) => x, [tensor([1, 2])])[1](tensor([1, 2, 3])),
    ShapeError,
  ],
  [
    "not one of its arguments",
    () =>
      grad((x: Tensor) =>
        customGradient(
          (y: Tensor) => x * y,
          (dy) => [dy],
        )(x),
      )(tensor(1)),
    StagingError,
  ],
])("refuses with: %s", (message, attempt, kind) => {
  expect(attempt).toThrow(message);
  expect(attempt).toThrow(kind);
});
