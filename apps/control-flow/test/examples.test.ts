import { allClose, grad, jit, logSoftmax, rand, randn, set, setSeed, tensor } from "@weft/sdk";
import { beforeEach, expect, test } from "vitest";
import { END, search, START } from "../src/beam-search.ts";
import { EXAMPLES } from "../src/examples.ts";
import { adaptedError } from "../src/maml.ts";
import { encode } from "../src/rnn.ts";

beforeEach(() => setSeed(0));

const staged = (name: string) => jit(EXAMPLES[name]())();

test("the RNN stops at each sequence's own length", () => {
  const [sequences, lengths] = [
    [
      [1, 2, 9],
      [-1, 9, 9],
      [3, 1, 2],
    ],
    [2, 1, 3],
  ];
  const lasts = sequences.map((xs, row) =>
    xs.slice(0, lengths[row]).reduce((h, x) => Math.tanh(0.3 * x - 0.7 * h), 0),
  );
  const total = jit(encode)(
    tensor([[0.3]]),
    tensor([[-0.7]]),
    tensor(sequences).expandDims(2),
    tensor(lengths),
  );
  expect(total.item()).toBeCloseTo(
    lasts.reduce((a, b) => a + b),
    5,
  );
});

test("a wide beam finds what trying every path does", () => {
  const next = logSoftmax(set(3 * randn([5, 5]), [START, END], -20));
  const table = next.toArray();
  const finish = (path, score) => [
    { path, score: score + table[path.at(-1)][END] },
    ...(path.length < 4 ? [0, 2, 3, 4] : []).flatMap((token) =>
      finish([...path, token], score + table[path.at(-1)][token]),
    ),
  ];
  const [{ path }] = finish([START], 0).sort((a, b) => b.score - a.score);
  expect(jit(search)(next, 64, 5).toArray()).toEqual([...path, ...Array(5 - path.length).fill(END)]);
});

test("L-BFGS finds the bottom of Rosenbrock's valley", () => {
  expect(allClose(staged("lbfgs"), 1, { atol: 1e-5 }).item()).toBe(true);
});

test("MAML's gradient agrees with a finite difference", () => {
  const dtype = "float64";
  const [weights, phases, points] = [
    randn([3, 4], { dtype }),
    rand([3], { dtype }),
    randn([2, 6], { dtype }),
  ];
  const nudge = randn([3, 4], { dtype });
  const errorAt = (distance) => Number(adaptedError(tensor(weights + distance * nudge), phases, points));
  const slope = jit(grad(adaptedError))(weights, phases, points).mul(nudge).sum().item();
  expect(slope).toBeCloseTo((errorAt(1e-6) - errorAt(-1e-6)) / 2e-6, 5);
});

test("the solver's derivative is that of cos(5 √k)", () => {
  expect(staged("ode").item()).toBeCloseTo((-5 * Math.sin(5 * Math.SQRT2)) / (2 * Math.SQRT2), 4);
});

test("the training loop reaches its target", () => {
  expect(staged("training-loop").item()).toBeLessThanOrEqual(0.005);
});
