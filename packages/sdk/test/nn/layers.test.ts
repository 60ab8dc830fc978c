import {
  attention,
  BatchNorm,
  binaryCrossEntropy,
  concat,
  Conv1d,
  Conv2d,
  ConvTranspose2d,
  Dropout,
  dropout,
  Embedding,
  expandDims,
  grad,
  gradients,
  GRU,
  huberLoss,
  jit,
  klDivergence,
  LayerNorm,
  Linear,
  LSTM,
  mean,
  meanAbsoluteError,
  meanSquaredError,
  type Module,
  MultiHeadAttention,
  ones,
  type Operand,
  RMSNorm,
  setSeed,
  softmax,
  stack,
  sum,
  tensor,
  type Tensor,
  useBackend,
  variable,
  zeros,
} from "@weft/sdk";
import { trace } from "@weft/tensor/internal";
import { beforeEach, describe, expect, test } from "vitest";
import { expectClose, type Precision, recorded, valuesOf, wave } from "./numbers.ts";

interface Case {
  shapes: number[][];
  make(dtype: Precision): { module?: Module; run(...inputs: Tensor[]): Operand };
}

const layer = <Made extends Module>(
  make: (dtype: Precision) => Made,
  shapes: number[][],
  run: (module: Made, ...inputs: Tensor[]) => Operand = (module, x) => (module as never as Linear).forward(x),
): Case => ({
  shapes,
  make(dtype) {
    const module = make(dtype);
    return { module, run: (...inputs) => run(module, ...inputs) };
  },
});

const pure = (shapes: number[][], run: (...inputs: Tensor[]) => Operand): Case => ({
  shapes,
  make: () => ({ run }),
});

const withState = ({ output, state }: { output: Tensor; state: Record<string, Tensor> }) =>
  concat([output, ...Object.values(state).map((part) => expandDims(part, 1))], { axis: 1 });

const bools = (rows: number[][]) => tensor(rows, { dtype: "bool" });
const ints = (values: number[] | number[][]) => tensor(values, { dtype: "int32" });
const shapes = (text: string) => text.split(" ").map((shape) => shape.split("x").map(Number));

const QKV = shapes("2x3x4 2x5x4 2x5x2");
const PAIR = shapes("2x3 2x3");
const SEQUENCE = shapes("2x4x3");

// prettier-ignore
const CASES: Record<string, Case> = {
  linear: layer((dtype) => new Linear(3, 4, { dtype }), shapes("2x2x3")),
  conv1d: layer((dtype) => new Conv1d(2, 3, { size: 3, stride: 2, padding: 1, dtype }), shapes("2x7x2")),
  "conv2d same, dilated, grouped": layer(
    (dtype) => new Conv2d(4, 2, { size: 3, padding: "same", dilation: 2, groups: 2, dtype }), shapes("1x5x4x4")),
  "conv2d strided, without a bias": layer(
    (dtype) => new Conv2d(1, 3, { size: [3, 2], stride: [2, 1], bias: false, dtype }), shapes("2x5x4x1")),
  "transposed conv2d": layer((dtype) => new ConvTranspose2d(2, 3, { size: 3, stride: 2, dtype }), shapes("1x3x2x2")),
  "embedding, tied to the output": layer(
    (dtype) => new Embedding(5, 3, { dtype }), [], (table) => table.logits(table.forward(ints([[3, 0], [3, 1]])))),
  "layer norm": layer((dtype) => new LayerNorm(4, { dtype }), shapes("3x4")),
  "rms norm": layer((dtype) => new RMSNorm(4, { epsilon: 1e-3, dtype }), shapes("3x4")),
  "batch norm": layer((dtype) => new BatchNorm(3, { momentum: 0.3, dtype }), shapes("2x2x2x3"),
    (norm, x) => concat([norm.forward(x), norm.forward(2 * x + 1), norm.eval().forward(x)])),
  lstm: layer((dtype) => new LSTM(3, 2, { dtype }), SEQUENCE, (lstm, x) => withState(lstm.forward(x))),
  "lstm from a state": layer((dtype) => new LSTM(3, 2, { dtype }), shapes("2x4x3 2x2 2x2"),
    (lstm, x, hidden, cell) => withState(lstm.forward(x, { state: { hidden, cell } }))),
  "lstm reversed, with lengths": layer((dtype) => new LSTM(3, 2, { reverse: true, dtype }), SEQUENCE,
    (lstm, x) => withState(lstm.forward(x, { lengths: ints([2, 4]) }))),
  gru: layer((dtype) => new GRU(3, 2, { dtype }), SEQUENCE, (gru, x) => withState(gru.forward(x))),
  "gru with lengths": layer((dtype) => new GRU(3, 2, { dtype }), SEQUENCE,
    (gru, x) => withState(gru.forward(x, { lengths: ints([3, 1]) }))),
  "attention with a blind query": pure(QKV,
    (q, k, v) => attention(q, k, v, { mask: bools([[1, 0, 1, 1, 0], [0, 0, 0, 0, 0], [0, 1, 0, 0, 0]]) })),
  "attention with a float mask": pure([...QKV, [3, 5]], (q, k, v, mask) => attention(q, k, v, { mask, scale: 0.7 })),
  "attention beside a cache": pure(QKV, (q, k, v) => attention(q, k, v, { causal: true })),
  "causal self-attention": layer((dtype) => new MultiHeadAttention(4, { heads: 2, dtype }), shapes("2x3x4"),
    (heads, x) => heads.forward(x, { causal: true })),
  "cross-attention with padding": layer((dtype) => new MultiHeadAttention(4, { heads: 2, dtype }), shapes("2x3x4 2x5x4"),
    (heads, x, context) => heads.forward(x, { context, keyMask: bools([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]]) })),
  "mean squared error": pure(PAIR, meanSquaredError),
  "mean absolute error": pure(PAIR, (x, y) => meanAbsoluteError(x, y, { reduction: "sum" })),
  "huber loss": pure(PAIR, (x, y) => huberLoss(x, y, { reduction: "none", delta: 0.8 })),
  "binary cross-entropy": pure(PAIR, (x, y) => binaryCrossEntropy(30 * x, y * y, { positiveWeight: 2 })),
  "kl divergence": pure(PAIR, (x, y) => klDivergence(x, softmax(y))),
};

function check(name: string, dtype: Precision, compile: boolean) {
  const expected = recorded.layers[name];
  const { module, run } = CASES[name].make(dtype);
  const inputs = CASES[name].shapes.map((shape) => variable(zeros(shape, { dtype })));
  const operands = [...inputs, ...(module?.parameters() ?? [])];
  operands.forEach((operand, at) => operand.assign(wave(operand.shape, at + 1, dtype)));
  const weights = wave(expected.shape, 0, dtype);
  const output = variable(weights);
  const differentiate = () => {
    const { grads } = gradients(() => {
      const result = tensor(run(...inputs));
      output.assign(result);
      return sum(result * weights);
    }, operands);
    return [...grads.values()];
  };
  const grads = compile ? jit(differentiate)() : differentiate();
  const tolerance = dtype === "float64" ? 1e-9 : 1e-4;
  expectClose(valuesOf(output), expected.output, tolerance);
  expectClose(grads.flatMap(valuesOf), expected.grads.flat(), tolerance);
}

beforeEach(() => useBackend("reference"));

describe("values and gradients match PyTorch's", () => {
  test("every recorded case is checked", () =>
    expect(Object.keys(CASES)).toEqual(Object.keys(recorded.layers)));
  test.each(Object.keys(CASES))("%s, eagerly in float64", (name) => check(name, "float64", false));
  test.each(Object.keys(CASES))("%s, compiled in float32", (name) => check(name, "float32", true));
  test.each(["batch norm", "lstm reversed, with lengths", "cross-attention with padding"])(
    "%s, natively",
    async (name) => {
      await useBackend("native");
      check(name, "float32", true);
    },
  );
});

describe("recurrent layers", () => {
  test.each([LSTM, GRU])("%o is one loop, whatever the length", (Layer) => {
    const recurrent = new Layer(3, 2);
    const opsFor = (time: number) =>
      trace(
        ([x]) => [recurrent.forward(x).output],
        [{ dtype: "float32", shape: [2, time, 3] }],
      ).region.nodes.map((node) => node.op);
    expect(opsFor(500)).toEqual(opsFor(5));
    expect(opsFor(500).filter((op) => op === "loop")).toHaveLength(1);
  });

  test("step, in a loop of the user's, agrees with forward", () => {
    const lstm = new LSTM(3, 2);
    const steps = wave([4, 1, 3], 1);
    const byHand = jit((steps: Tensor) => {
      let state = { hidden: zeros([1, 2]), cell: zeros([1, 2]) };
      const outputs = [];
      for (const x of steps) {
        state = lstm.step(x, state);
        outputs.push(state.hidden);
      }
      return stack(outputs);
    });
    expectClose(valuesOf(byHand(steps)), valuesOf(lstm.forward(steps.reshape([1, 4, 3])).output), 1e-6);
  });

  test("a length of 0 keeps the state, and one past the end is refused", () => {
    const gru = new GRU(3, 2);
    const run = jit((lengths: Tensor) =>
      gru.forward(ones([1, 4, 3]), { lengths, state: { hidden: ones([1, 2]) } }),
    );
    expect(valuesOf(run(ints([0])).state.hidden)).toEqual([1, 1]);
    expect(() => run(ints([5]))).toThrow("GRU: a length is 5, and there are 4 steps");
  });
});

describe("dropout", () => {
  test("drops its share, keeps the mean, and draws afresh at each compiled call", () => {
    setSeed(1);
    const drop = jit((x: Tensor) => dropout(x, { rate: 0.2 }));
    const [first, second] = [drop(ones([4000])), drop(ones([4000]))];
    expect(new Set(valuesOf(first))).toEqual(new Set([0, 1.25]));
    expect(mean(first).item()).toBeCloseTo(1, 1);
    expect(valuesOf(first)).not.toEqual(valuesOf(second));
  });

  test("draws the same on rows whose number is known only at run time", () => {
    const drop = (count: Tensor) => {
      const rows = [];
      for (let row = 0; row < count; row++) rows.push(ones([8]));
      return dropout(stack(rows));
    };
    const [eager, compiled] = [drop, jit(drop)].map((f) => (setSeed(2), valuesOf(f(tensor(3)))));
    expect(compiled).toEqual(eager);
  });

  test("a rate of 1 gives zeros, and zero gradients", () => {
    expect(valuesOf(dropout(ones([2]), { rate: 1 }))).toEqual([0, 0]);
    expect(valuesOf(grad((x: Tensor) => sum(dropout(x, { rate: 1 })))(ones([2])))).toEqual([0, 0]);
  });

  test("attention drops weights only while training", () => {
    const heads = new MultiHeadAttention(4, { heads: 2, dropout: 0.5 });
    const run = () => valuesOf(heads.forward(wave([1, 6, 4], 1)));
    expect(run()).not.toEqual(run());
    heads.eval();
    expect(run()).toEqual(run());
  });
});

// prettier-ignore
test.each<[() => unknown, string]>([
  [() => new Linear(3, 0), "Linear: outputs cannot be 0"],
  [() => new Linear(3, 2, { bais: false } as never), 'Linear: there is no option "bais"'],
  [() => new Linear(3, 2, { init: () => zeros([2, 3]) }), "init was asked for [3, 2], but gave [2, 3]"],
  [() => new Linear(3, 2).forward(ones([5, 4])), "Linear: expected the shape [..., 3], but got [5, 4]"],
  [() => new Conv2d(3, 8, { size: 3 }).forward(ones([1, 3, 8, 8])), "[batch, height, width, 3], but got [1, 3, 8, 8]"],
  [() => new Conv2d(3, 8, { size: 3, groups: 2 }), "Conv2d: 2 groups"],
  [() => new Conv2d(3, 8, { size: 3, padding: "sane" as never }), "Conv2d: "],
  [() => new Embedding(5, 2).forward(ints([5])), "out of range"],
  [() => new Embedding(5, 2).forward(ints([-1])), "out of range"],
  [() => new BatchNorm(3).forward(ones([1, 3])), "has no variance"],
  [() => new Dropout({ rate: 1.5 }), "Dropout: the rate cannot be 1.5"],
  [() => new MultiHeadAttention(6, { heads: 4 }), "6 features cannot be shared among 4 heads"],
  [() => new LSTM(3, 2).step(ones([1, 3]), { hidden: ones([1, 2]) } as never), "with no cell"],
  [() => attention(ones([3, 2]), ones([4, 2]), ones([4, 2]), { mask: ones([4, 3]) }), "[4, 3] does not stretch"],
  [() => attention(ones([1, 2]), ones([1, 2]), ones([1, 2]), { mask: ints([1]) }), "the mask is int32"],
  [() => meanSquaredError(ones([4, 1]), ones([4])), "the shapes [4, 1] and [4]"],
])("refusal %#: $1", (action, message) => expect(action).toThrow(message));

test.each([GRU, LSTM])("what the padding of a sequence holds reaches no gradient: %o", (Layer) => {
  const layer = new Layer(1, 2);
  const gradientsWith = (padding: number) => {
    const x = tensor([1, 2, 3, padding], { shape: [2, 2, 1] });
    const { grads } = gradients(() => sum(layer.forward(x, { lengths: tensor([2, 1]) }).output), layer);
    return layer.parameters().map((parameter) => grads.get(parameter)?.toArray() ?? expect.fail());
  };
  expect(gradientsWith(NaN)).toEqual(gradientsWith(0));
});
