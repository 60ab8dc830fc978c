// Every standard operator against its definition in plain JavaScript, and its gradient against finite differences.
import { initializeParams, sym } from "@weft/mxnet";
import { grad, mean, ones, std, sum, tensor, useBackend } from "@weft/sdk";
import { fromJSON, operator, variable } from "@weft/symbol";
import { beforeAll, describe, expect, test } from "vitest";
import "./layer-cases.ts";
import { CASES, softmax } from "./operator-cases.ts";
import { array, noise, tabulate, toTensor } from "./plain-arrays.ts";

beforeAll(() => useBackend("reference"));

const x = variable("x");
const dot = (a, b) => [...a].reduce((total, value, at) => total + value * b[at], 0);

function expectClose(actual, wanted, tolerance = 1e-6) {
  expect(actual.shape).toEqual(wanted.shape);
  const errors = [...actual.dataSync()].map((value, at) => Math.abs(value - wanted.data[at]));
  expect(Math.max(...errors)).toBeLessThan(tolerance);
}

test.each(CASES)("$op $options", ({ op, options, inputs, outputs, indices, training }) => {
  const names = inputs.map((_, at) => `in${at}`);
  const named = (make) => Object.fromEntries(names.map((name, at) => [name, make(inputs[at], at)]));
  const symbol = fromJSON(JSON.stringify(sym[op](...names.map((name) => variable(name)), options)));
  expect(symbol.inferShape(named(({ shape }) => shape)).outputs).toEqual(outputs.map(({ shape }) => shape));

  const executor = symbol.bind(named(toTensor), { training });
  const results = executor.forward();
  results.forEach((result, at) => expectClose(result, outputs[at]));
  expect(symbol.inferDType(named(() => "float64")).outputs).toEqual(results.map(({ dtype }) => dtype));

  if (inputs.every((_, at) => indices.includes(at))) return;
  const seeds = outputs.map(({ shape }) => noise(shape));
  const directions = inputs.map(({ shape }, at) =>
    indices.includes(at) ? tabulate(shape, () => 0) : noise(shape),
  );
  const gradients = executor.backward(seeds.map(toTensor));
  const objective = (step) => {
    const moved = named(({ shape, data }, at) =>
      toTensor(
        array(
          shape,
          data.map((value, i) => value + step * directions[at].data[i]),
        ),
      ),
    );
    return executor
      .forward(moved)
      .reduce((total, result, at) => total + dot(result.dataSync(), seeds[at].data), 0);
  };
  const slope = names.reduce(
    (total, name, at) => total + dot(gradients[name]?.dataSync() ?? [], directions[at].data),
    0,
  );
  expect(slope).toBeCloseTo((objective(1e-6) - objective(-1e-6)) / 2e-6, 4);
});

// An image that comes from a convolution is held with its channels last.
test.each(CASES.filter(({ inputs, options }) => [3, 4].includes(inputs[0]?.shape.length) && !options.layout))(
  "$op $options is the same after a layer of images",
  ({ op, options, inputs, outputs, training }) => {
    const [first, ...rest] = inputs.map((_, at) => variable(`in${at}`));
    const pooled = sym.Pooling(first, { kernel: inputs[0].shape.slice(2).map(() => 1) });
    const values = Object.fromEntries(inputs.map((input, at) => [`in${at}`, toTensor(input)]));
    const results = sym[op](pooled, ...rest, options)
      .bind(values, { training })
      .forward();
    results.forEach((result, at) => expectClose(result, outputs[at]));
  },
);

const [m, cube, targets] = [noise([2, 3]), noise([2, 3, 2]), noise([2, 3], 0, 1)];
const [p, q, r] = [softmax(m, [1]), softmax(cube, [1]), softmax(cube, [2])];
const [labels, grid] = [array([2], [2, 0]), array([2, 2], [0, 2, -1, 1])];
const hot = (i, j) => Number(labels(i) === j);
const sigmoid = (value) => 1 / (1 + Math.exp(-value));
const logistic = tabulate([2, 3], (i, j) => sigmoid(m(i, j)));
const multi = { multi_output: true, use_ignore: true };
const pixel = (b, c, k) => (grid(b, k) < 0 ? 0 : q(b, c, k) - Number(grid(b, k) === c));

const LOSSES = [
  ["SoftmaxOutput", {}, m, labels, p, (i, j) => p(i, j) - hot(i, j)],
  ["Softmax", { grad_scale: 3, normalization: "batch" }, m, labels, p, (i, j) => 1.5 * (p(i, j) - hot(i, j))],
  ["SoftmaxOutput", { smooth_alpha: 0.2 }, m, labels, p, (i, j) => p(i, j) - (hot(i, j) ? 0.8 : 0.1)],
  ["SoftmaxOutput", { use_ignore: true, ignore_label: 2 }, m, labels, p, (i, j) => i * (p(i, j) - hot(i, j))],
  ["SoftmaxOutput", {}, m, targets, p, (i, j) => p(i, j) - targets(i, j)],
  ["SoftmaxOutput", multi, cube, grid, q, (...at) => pixel(...at) / 2],
  ["SoftmaxOutput", { ...multi, normalization: "batch" }, cube, grid, q, (...at) => pixel(...at) / 4],
  ["SoftmaxOutput", { ...multi, normalization: "valid" }, cube, grid, q, (...at) => pixel(...at) / 3],
  [
    "SoftmaxOutput",
    { preserve_shape: true },
    cube,
    tabulate([2, 3], (i) => i),
    r,
    (i, j, k) => r(i, j, k) - Number(i === k),
  ],
  ["LinearRegressionOutput", { grad_scale: 2 }, m, targets, m, (i, j) => (2 * (m(i, j) - targets(i, j))) / 3],
  ["MAERegressionOutput", {}, m, targets, m, (i, j) => Math.sign(m(i, j) - targets(i, j)) / 3],
  ["LogisticRegressionOutput", {}, m, targets, logistic, (i, j) => (logistic(i, j) - targets(i, j)) / 3],
  [
    "SVMOutput",
    {},
    m,
    labels,
    m,
    (i, j) => (hot(i, j) ? -2 * Math.max(1 - m(i, j), 0) : 2 * Math.max(1 + m(i, j), 0)),
  ],
  ["MakeLoss", { grad_scale: 3, normalization: "batch" }, m, undefined, m, () => 1.5],
];

test.each(LOSSES)(
  "%s %j predicts without its label, and has MXNet's gradient",
  (op, options, data, label, output, gradient) => {
    const executor = operator(op)(x, { ...options, name: "loss" }).bind();
    expectClose(executor.forward({ x: toTensor(data) })[0], output);
    const given = { loss_label: label && toTensor(label) };
    const wanted = tabulate(data.shape, gradient);
    expectClose(executor.forwardBackward({ ...given, x: toTensor(data) }).gradients.x, wanted);
    expectClose(grad((x) => executor.loss({ ...given, x }))(toTensor(data)), wanted);
  },
);

describe("random operators", () => {
  const drawn = (symbol, training) => symbol.bind({ x: -ones([40, 50]) }).forward({}, { training })[0];

  test.each([
    ["Dropout", sym.Dropout(x, { p: 0.2 }), true, -1, 0.5],
    ["Dropout that is always on", sym.Dropout(x, { mode: "always" }), false, -1, 1],
    [
      "rrelu",
      sym.LeakyReLU(x, { act_type: "rrelu", lower_bound: 0, upper_bound: 1 }),
      true,
      -0.5,
      12 ** -0.5,
    ],
    ["_random_uniform", sym._random_uniform({ shape: [2000], low: 2, high: 3 }), false, 2.5, 12 ** -0.5],
    ["_random_normal", sym._random_normal({ shape: [2000], loc: 2, scale: 0.5 }), false, 2, 0.5],
  ])("%s has its mean and spread", (_, symbol, training, centre, spread) => {
    const values = drawn(symbol, training);
    expect([mean(values).item(), std(values).item()]).toEqual([
      expect.closeTo(centre, 1),
      expect.closeTo(spread, 1),
    ]);
  });

  test("Dropout shares its mask along some axes", () => {
    expect(new Set(sum(drawn(sym.Dropout(x, { axes: [1] }), true), { axis: 1 }).toArray())).toEqual(
      new Set([0, -100]),
    );
  });
});

test("every operator has a case", () => {
  const tested = new Set([...CASES.map(({ op }) => op), ...LOSSES.map(([op]) => op)]);
  expect(Object.keys(sym).filter((name) => !tested.has(name))).toEqual(["_random_uniform", "_random_normal"]);
});

test("bilinear up-sampling starts as interpolation", () => {
  const net = sym.UpSampling(x, { scale: 2, sample_type: "bilinear" });
  const ramp = tabulate([1, 1, 3, 3], (b, c, y, i) => 4 * i);
  const [output] = net
    .bind(initializeParams(net, { x: ramp.shape }))
    .forward({ x: toTensor(ramp).cast("float32") });
  expect(output.toArray()[0][0][2].slice(1, 5)).toEqual([1, 3, 5, 7]);
});

test.each([
  ["Reshape", { shape: [5, -1] }, [2, 3], /cannot be reshaped to \(5, -1\)/],
  ["Reshape", { shape: [0, 0, 0] }, [2, 3], /cannot be reshaped/],
  ["Convolution", { kernel: [3, 3], num_filter: 1 }, [1, 1, 2, 2], /too small for the kernel/],
  ["Convolution", { kernel: [3, 3], num_filter: 1 }, [1, 4, 4], /must have 4 axes/],
  ["Convolution", { kernel: [3, 3], num_filter: 1, stride: [2] }, [1], /stride and kernel differ/],
  ["Pooling", { kernel: [2, 2], pool_type: "mean" }, [1], /one of "max", "avg"/],
  ["slice_axis", { axis: 1, begin: 0, end: 9 }, [2, 3], /no slice from 0 to 9/],
  ["sum", { axis: 2 }, [2, 3], /has no axis 2/],
  ["SliceChannel", { num_outputs: 2 }, [2, 3], /does not split into 2/],
])("%s %j is refused for %j", (op, options, shape, message) => {
  expect(() => sym[op](x, options).inferShape({ x: shape })).toThrow(message);
});

test("the first version of pooling pads with zeros, and divides by the whole kernel", () => {
  const pooled = (op, options) =>
    operator(op)(x, { kernel: [1, 2], stride: [1, 2], ...options })
      .bind({ x: tensor([[[[-2, -4, -6]]]]) })
      .forward()[0]
      .toArray()
      .flat(3);
  const [max, avg] = [{ pad: [0, 1] }, { pool_type: "avg", pooling_convention: "full" }];
  expect([pooled("Pooling", max), pooled("Pooling_v1", max)]).toEqual([
    [-2, -4],
    [0, -4],
  ]);
  expect([pooled("Pooling", avg), pooled("Pooling_v1", avg)]).toEqual([
    [-3, -6],
    [-3, -3],
  ]);
});

test("the weights of a two-way recurrent layer share what is left of its parameters", () => {
  const flat = (name, shape) => sym.Reshape(variable(name, { shape }), { shape: [-1] });
  const parts = [
    flat("l_i2h", [2, -1]),
    flat("l_h2h", [2, 2]),
    flat("r_i2h", [2, -1]),
    flat("r_h2h", [2, 2]),
  ];
  const parameters = operator("_rnn_param_concat")(...parts, flat("biases", [8]), { dim: 0 });
  const net = sym.RNN(x, parameters, { mode: "rnn_tanh", state_size: 2, num_layers: 1, bidirectional: true });
  expect(net.inferShape({ x: [7, 1, 5] }).args).toMatchObject({ l_i2h: [2, 5], r_i2h: [2, 5] });
});

test.each([
  ["SoftmaxOutput", {}, "label"],
  ["SVMOutput", {}, "label"],
  ["take", { mode: "raise" }, "indices"],
  ["SequenceLast", { use_sequence_length: true, axis: 1 }, "sequence_length"],
  ["SequenceReverse", { use_sequence_length: true, axis: 1 }, "sequence_length"],
])("an index that %s finds out of range as it runs names the node", (op, options, input) => {
  const executor = sym[op](x, variable("at"), { ...options, name: "last" }).bind({ x: ones([1, 2]) });
  expect(() => executor.forwardBackward({ at: tensor([9]) })).toThrow(`The ${input} of node "last": index`);
});

test("first values follow the dtype of those that are kept, and a constant that the file states", () => {
  const scale = variable("scale", { shape: [2], attrs: { __init__: '["constant", {"value": 20.0}]' } });
  const net = sym.broadcast_mul(sym.FullyConnected(x, { name: "fc", num_hidden: 2 }), scale);
  const params = initializeParams(
    net,
    { x: [1, 1] },
    { params: { fc_weight: ones([2, 1], { dtype: "float64" }) } },
  );
  expect([params.fc_bias.dtype, params.scale.dtype, params.scale.toArray()]).toEqual([
    "float64",
    "float64",
    [20, 20],
  ]);
});
