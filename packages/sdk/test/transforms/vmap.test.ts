import { ArgumentError, IndexError, ShapeError, StagingError } from "@weft/core";
import {
  foldIn,
  grad,
  gradients,
  jit,
  matmul,
  type Operand,
  rand,
  RandomGenerator,
  randomKey,
  setSeed,
  stack,
  sum,
  take,
  tensor,
  type Tensor,
  useBackend,
  variable,
  vmap,
  zeros,
} from "@weft/sdk";
import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";

beforeAll(() => useBackend("reference"));
afterEach(() => vi.restoreAllMocks());

const flat = (x: Tensor) => [...x.dataSync()];
const m = () =>
  tensor([
    [1, 2, 3],
    [4, 5, 6],
  ]);

function countUpTo(n: Tensor) {
  const numbers = [];
  for (let i = 0; i < n; i++) numbers.push(n * i);
  return stack(numbers);
}

describe.each([
  { name: "eagerly", run: <F>(f: F) => f },
  { name: "under jit", run: jit as <F>(f: F) => F },
])("$name", ({ run }) => {
  test("an example never enters a loop that is not its own", () => {
    const f = (x: Operand) => {
      if (x > 0) while (x !== 0) x--;
      return x;
    };
    expect(flat(run(vmap(f))(tensor([2, -1])))).toEqual([0, -1]);
  });

  test("nor meets a fault, a throw or a NaN", () => {
    const table = tensor([10, 20]);
    const lookUp = (i: Tensor) => (i < 2 ? take(table, i) : -1);
    expect(flat(run(vmap(lookUp))(tensor([5, 1, 7], { dtype: "int32" })))).toEqual([-1, 20, -1]);
    expect(() => run(vmap(lookUp))(tensor([5, -9], { dtype: "int32" }))).toThrow(IndexError);

    const root = (x: Tensor, w: Tensor) => {
      if (x < -5) throw new RangeError(`too low: ${x}`);
      return x > 0 ? Math.sqrt(x * w) : 0;
    };
    const total = ([xs, w]: Tensor[]) => sum(vmap(root, { inAxes: [0, null] })(xs, w));
    expect(run(grad(total))([tensor([-1, 4, 0]), tensor(1)]).map(flat)).toEqual([[0, 0.25, 0], [1]]);
    expect(() => run(total)([tensor([1, -7]), tensor(1)])).toThrow("too low: -7");
  });

  test("axes in and out, and trees", () => {
    const f = ({ x, w }: { x: Tensor; w: Tensor }, shift: number) => ({ y: x * w + shift, w, label: "same" });
    const { y, w, label } = run(vmap(f, { inAxes: [{ x: -1, w: null }, 0], outAxes: { y: 1, w: null } }))(
      { x: m(), w: tensor([1, 10]) },
      0.5,
    );
    expect([y.toArray(), flat(w), label]).toEqual([
      [
        [1.5, 2.5, 3.5],
        [40.5, 50.5, 60.5],
      ],
      [1, 10],
      "same",
    ]);
  });

  test("a result that all share is repeated, and a number becomes float32", () => {
    const result = run(vmap((_: Tensor) => 7))(m());
    expect([result.dtype, flat(result)]).toEqual(["float32", [7, 7]]);
  });

  test("each example has its own variables, and its own booleans", () => {
    const f = (x: Tensor) => {
      const scratch = variable(x);
      scratch.assign(scratch * 2);
      return [scratch + 1, true];
    };
    expect(run(vmap(f))(tensor([1, 2])).map((result) => (result as Tensor).toArray())).toEqual([
      [3, 5],
      [true, true],
    ]);
  });

  test("nested, over a closure", () => {
    const distances = (xs: Tensor) => vmap((a: Tensor) => vmap((b: Tensor) => Math.abs(a - b))(xs))(xs);
    expect(run(distances)(tensor([1, 4])).toArray()).toEqual([
      [0, 3],
      [3, 0],
    ]);
  });

  test("lists of different lengths inside, a list as the batch, and no examples at all", () => {
    const total = (n: Tensor) => sum(countUpTo(n));
    expect(flat(run(vmap(total))(tensor([3, 0, 4])))).toEqual([9, 0, 24]);
    expect(flat(run((n: Tensor) => vmap(total)(countUpTo(n)))(tensor(2)))).toEqual([0, 2]);
    expect(run(vmap((x: Tensor) => (sum(x) > 0 ? x : -x)))(zeros([0, 3])).shape).toEqual([0, 3]);
  });

  test("prints come in the order of a loop", () => {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    run(
      vmap((x: Tensor) => {
        console.log(`in ${x}`);
        if (x > 1) console.log(`big ${x}`);
        return x;
      }),
    )(tensor([2, 1, 3]));
    expect(log.mock.calls.map((call) => call.at(-1))).toEqual(["in 2", "big 2", "in 1", "in 3", "big 3"]);
  });

  test("each example draws for itself, afresh at each call", () => {
    const generator = new RandomGenerator(3);
    const draws = (x: Tensor) => stack([x + rand([]), rand([]), rand([], { generator })]);
    const f = run((xs: Tensor) => [rand([2]), vmap(vmap(draws))(xs), rand([2])]);
    const all = [...f(zeros([2, 3])), ...f(zeros([2, 3]))].flatMap(flat);
    expect(new Set(all).size).toBe(2 * 22);
  });

  test("a key is shared like any tensor", () => {
    const key = randomKey(1);
    const [same, own] = run(vmap((i: Tensor) => [rand([], { key }), rand([], { key: foldIn(key, i) })]))(
      tensor([0, 1]),
    );
    expect([new Set(flat(same)).size, new Set(flat(own)).size]).toEqual([1, 2]);
  });

  test("per-example gradients of variables", () => {
    const w = variable(tensor([1, 1, 1]));
    const perExample = vmap((x: Tensor) => gradients(() => matmul(x, w) ** 2, w).grads);
    expect([...run(perExample)(m()).values()][0].toArray()).toEqual([
      [12, 24, 36],
      [120, 150, 180],
    ]);
  });
});

test("eager and compiled batches draw the same numbers", () => {
  const f = vmap((x: Tensor) => x + Math.random());
  const [eager, compiled] = [f, jit(f)].map((draw) => {
    setSeed(5);
    return flat(draw(zeros([3])));
  });
  expect(compiled).toEqual(eager);
  expect(new Set(eager).size).toBe(3);
});

test("a write that examples disagree on is refused, and not made", () => {
  const last = variable(0);
  expect(() => vmap((x: Tensor) => last.assign(x))(tensor([1, 2]))).toThrow(StagingError);
  expect(last.item()).toBe(0);
});

const add = (a: Tensor, b: Tensor) => a + b;

test.each<[string, () => unknown, new (...args: never[]) => Error]>([
  ["the sizes 2 and 3", () => vmap(add)(m(), zeros([3])), ShapeError],
  ["holds a scalar", () => vmap(add)(m(), tensor(1)), ShapeError],
  ["axis 2 is out of range", () => vmap(add, { inAxes: 2 })(m(), m()), ShapeError],
  ["an array of numbers", () => vmap(add)(m(), [1, 2] as never), ArgumentError],
  ["each of the 2 arguments", () => vmap(add, { inAxes: [0] })(m(), m()), ArgumentError],
  ["no tensor to map over", () => vmap(add, { inAxes: null })(m(), m()), ArgumentError],
  ["outAxes is null", () => vmap(add, { outAxes: null })(m(), m()), ArgumentError],
  ['no option "in_axes"', () => vmap(add, { in_axes: 0 } as never), ArgumentError],
  ["do not stack", () => vmap(countUpTo)(tensor([1, 2])), ShapeError],
])("refuses with: %s", (message, attempt, kind) => {
  expect(attempt).toThrow(message);
  expect(attempt).toThrow(kind);
});
