// Each case is an operator, its options, its inputs, and its outputs as MXNet's documentation defines them.
import { array, noise, positions, tabulate, total } from "./plain-arrays.ts";

export const CASES = [];

/** `indices` are the inputs, by position, that have no gradient. */
export function add(op, options, inputs, outputs, { indices = [], training = false } = {}) {
  CASES.push({ op, options, inputs, outputs: [outputs].flat(), indices, training });
}

const map = (x, f) =>
  array(
    x.shape,
    x.data.map((value, at) => Number(f(value, at))),
  );
const vector = (...data) => array([data.length], data);
const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const softplus = (x) => Math.log1p(Math.exp(x));
const erf = (x) =>
  (2 / Math.sqrt(Math.PI)) * (x / 2000) * total([2000], (i) => Math.exp(-((((i + 0.5) * x) / 2000) ** 2)));
const FLAT = { indices: [0, 1] };

const [m, n, positive, small] = [
  noise([2, 3]),
  noise([2, 3]),
  noise([2, 3], 1.2, 3),
  noise([2, 3], -0.9, 0.9),
];
const [cube, image] = [noise([2, 3, 4]), noise([2, 4, 5, 6])];

const ACTIVATIONS = {
  relu: (x) => Math.max(x, 0),
  sigmoid,
  tanh: Math.tanh,
  softsign: (x) => x / (1 + Math.abs(x)),
  log_sigmoid: (x) => Math.log(sigmoid(x)),
  mish: (x) => x * Math.tanh(softplus(x)),
};
for (const [act_type, f] of Object.entries({ ...ACTIVATIONS, softrelu: softplus }))
  add("Activation", { act_type }, [m], map(m, f));

const {
  abs,
  sign,
  ceil,
  floor,
  trunc,
  exp,
  expm1,
  sin,
  cos,
  tan,
  sinh,
  cosh,
  sqrt,
  cbrt,
  log,
  log2,
  log10,
  log1p,
} = Math;
for (const [x, table] of [
  [m, { ...ACTIVATIONS, abs, sign, ceil, floor, trunc, fix: trunc, exp, expm1, sin, cos, sinh, cosh, erf }],
  [m, { negative: (x) => -x, square: (x) => x * x, arctan: Math.atan, arcsinh: Math.asinh, _copy: (x) => x }],
  [
    m,
    {
      degrees: (x) => (x * 180) / Math.PI,
      radians: (x) => (x * Math.PI) / 180,
      zeros_like: () => 0,
      ones_like: () => 1,
    },
  ],
  [m, { _contrib_div_sqrt_dim: (x) => x / sqrt(3), hard_sigmoid: (x) => 0.2 * x + 0.5 }],
  [m, { smooth_l1: (x) => (abs(x) < 1 ? (x * x) / 2 : abs(x) - 0.5) }],
  [small, { tan, arcsin: Math.asin, arccos: Math.acos, arctanh: Math.atanh }],
  [positive, { sqrt, cbrt, log, log2, log10, log1p, arccosh: Math.acosh, reciprocal: (x) => 1 / x }],
  [positive, { rsqrt: (x) => x ** -0.5, rcbrt: (x) => x ** (-1 / 3) }],
]) {
  for (const [op, f] of Object.entries(table)) add(op, {}, [x], map(x, f));
}
add("round", {}, [vector(-2.5, -1.4, 1.5, 2.5)], vector(-3, -1, 2, 3), FLAT);
add("rint", {}, [vector(-1.5, 1.5, -1.9, 2.6)], vector(-2, 1, -2, 3), FLAT);
add("logical_not", {}, [vector(0, 2)], vector(1, 0), FLAT);
add("BlockGrad", {}, [m], m, FLAT);
add(
  "clip",
  { a_min: -1, a_max: 0.5 },
  [m],
  map(m, (x) => Math.min(Math.max(x, -1), 0.5)),
);
add("Cast", { dtype: "int64" }, [m], map(m, trunc), FLAT);
add(
  "add_n",
  {},
  [m, n, m],
  tabulate([2, 3], (i, j) => 2 * m(i, j) + n(i, j)),
);
add(
  "where",
  {},
  [vector(0, 2), m, n],
  tabulate([2, 3], (i, j) => (i ? m : n)(i, j)),
  { indices: [0] },
);
add(
  "where",
  {},
  [array([2, 3], [1, 0, 0, 0, 0, 1]), m, n],
  tabulate([2, 3], (i, j) => (2 * i === j ? m : n)(i, j)),
  { indices: [0] },
);

const BINARY = {
  ...{ add: (a, b) => a + b, sub: (a, b) => a - b, mul: (a, b) => a * b, div: (a, b) => a / b },
  ...{ power: (a, b) => a ** b, mod: (a, b) => (b === 0 ? 0 : a - b * floor(a / b)) },
  ...{ maximum: Math.max, minimum: Math.min, hypot: Math.hypot },
};
const TESTS = {
  ...{
    equal: (a, b) => a === b,
    not_equal: (a, b) => a !== b,
    greater: (a, b) => a > b,
    lesser: (a, b) => a < b,
  },
  ...{ greater_equal: (a, b) => a >= b, lesser_equal: (a, b) => a <= b },
  ...{
    logical_and: (a, b) => !!(a && b),
    logical_or: (a, b) => !!(a || b),
    logical_xor: (a, b) => !a !== !b,
  },
};
for (const [name, f] of Object.entries({ ...BINARY, ...TESTS })) {
  const isTest = name in TESTS;
  const [a, b, scalar] = isTest
    ? [array([2, 3], [0, 1, 2, 0, 1, 2]), array([2, 3], [0, 0, 0, 1, 1, 1]), 1]
    : [positive, n, 1.7];
  const [column, extra] = [tabulate([2, 1], (i) => b(i, 0)), isTest ? FLAT : {}];
  const isBasic = ["add", "sub", "mul", "div"].includes(name);
  add(
    isBasic ? `elemwise_${name}` : `_${name}`,
    {},
    [a, b],
    tabulate([2, 3], (i, j) => f(a(i, j), b(i, j))),
    extra,
  );
  add(
    `broadcast_${name}`,
    {},
    [a, column],
    tabulate([2, 3], (i, j) => f(a(i, j), b(i, 0))),
    extra,
  );
  const stem = { add: "plus", sub: "minus" }[name] ?? name;
  add(
    `_${stem}_scalar`,
    { scalar },
    [a],
    map(a, (x) => f(x, scalar)),
    extra,
  );
  if (["sub", "div", "mod", "power"].includes(name))
    add(
      `_r${stem}_scalar`,
      { scalar },
      [a],
      map(a, (x) => f(scalar, x)),
    );
}
add("_mod", {}, [vector(-7, 7, 7), vector(3, -3, 0)], vector(2, -2, 0), FLAT);

for (const [act_type, f] of Object.entries({
  leaky: (x) => (x > 0 ? x : 0.25 * x),
  rrelu: (x) => (x > 0 ? x : ((0.125 + 0.334) / 2) * x),
  elu: (x) => (x > 0 ? x : 0.25 * expm1(x)),
  selu: (x) => 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * expm1(x)),
  gelu: (x) => (x * (1 + erf(x / Math.SQRT2))) / 2,
  gelu_tanh: (x) => (x * (1 + Math.tanh(sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)))) / 2,
}))
  add("LeakyReLU", { act_type }, [m], map(m, f));
for (const gamma of [noise([3]), noise([1])]) {
  const output = tabulate(
    cube.shape,
    (i, j, k) => cube(i, j, k) * (cube(i, j, k) > 0 ? 1 : (gamma(j) ?? gamma(0))),
  );
  add("LeakyReLU", { act_type: "prelu" }, [cube, gamma], output);
}
for (const gamma of [noise([1, 3]), noise([2, 3])]) {
  // The last axis is as long as the channels, so slopes that lay along it would fit too.
  const data = noise([2, 3, 3]);
  const slope = (i, j) => gamma(i, j) ?? gamma(0, j);
  const output = tabulate(data.shape, (i, j, k) => data(i, j, k) * (data(i, j, k) > 0 ? 1 : slope(i, j)));
  add("LeakyReLU", { act_type: "prelu" }, [data, gamma], output);
}
add("Dropout", {}, [m], m);

/** The elements that differ from a position only on some axes. */
const around = (x, at, axes) =>
  positions(x.shape)
    .filter((other) => other.every((i, axis) => axes.includes(axis) || i === at[axis]))
    .map((other) => x(...other));
const sum = (values) => values.reduce((a, b) => a + b, 0);
const mean = (values) => sum(values) / values.length;
const variance = (values) => mean(values.map((value) => (value - mean(values)) ** 2));
export const softmax = (x, axes) =>
  tabulate(x.shape, (...at) => exp(x(...at)) / sum(around(x, at, axes).map(exp)));

add(
  "softmax",
  { axis: 1, temperature: 2 },
  [cube],
  softmax(
    map(cube, (x) => x / 2),
    [1],
  ),
);
add("log_softmax", {}, [cube], map(softmax(cube, [2]), log));
add(
  "softmin",
  {},
  [cube],
  softmax(
    map(cube, (x) => -x),
    [2],
  ),
);
add(
  "softmax",
  { use_length: true },
  [m, vector(2, 0)],
  array([2, 3], [sigmoid(m(0, 0) - m(0, 1)), sigmoid(m(0, 1) - m(0, 0)), 0, 0, 0, 0]),
  { indices: [1] },
);
add("SoftmaxActivation", {}, [cube], softmax(cube, [1, 2]));
add("SoftmaxActivation", { mode: "channel" }, [cube], softmax(cube, [1]));

const [gamma, beta, centre, spread] = [noise([3]), noise([3]), noise([3]), noise([3], 0.5, 2)];
const normalized = (x, axes, eps, at) =>
  (x(...at) - mean(around(x, at, axes))) / sqrt(variance(around(x, at, axes)) + eps);
const STATES = { indices: [3, 4] };
add(
  "BatchNorm",
  {},
  [cube, gamma, beta, centre, spread],
  tabulate(cube.shape, (i, j, k) => (cube(i, j, k) - centre(j)) / sqrt(spread(j) + 1e-3) + beta(j)),
  STATES,
);
add(
  "BatchNorm",
  { fix_gamma: false, eps: 0.1 },
  [cube, gamma, beta, centre, spread],
  tabulate(cube.shape, (...at) => normalized(cube, [0, 2], 0.1, at) * gamma(at[1]) + beta(at[1])),
  { ...STATES, training: true },
);
add(
  "BatchNorm",
  { axis: -1, use_global_stats: true, output_mean_var: true },
  [m, gamma, beta, centre, spread],
  [
    tabulate(m.shape, (i, j) => (m(i, j) - centre(j)) / sqrt(spread(j) + 1e-3) + beta(j)),
    centre,
    map(spread, (v) => (v + 1e-3) ** -0.5),
  ],
  { ...STATES, training: true },
);
add(
  "LayerNorm",
  { axis: 1 },
  [cube, gamma, beta],
  tabulate(cube.shape, (...at) => normalized(cube, [1], 1e-5, at) * gamma(at[1]) + beta(at[1])),
);
for (const size of [2, 4]) {
  const [scale, shift] = [noise([size]), noise([size])];
  const grouped = array([2, 2, 60], image.data);
  const output = tabulate(image.shape, (b, c, y, x) => {
    const at = Math.floor((c * size) / 4);
    return normalized(grouped, [2], 1e-5, [b, c >> 1, (c & 1) * 30 + y * 6 + x]) * scale(at) + shift(at);
  });
  add("GroupNorm", { num_groups: 2 }, [image, scale, shift], output);
}
add(
  "InstanceNorm",
  {},
  [cube, gamma, beta],
  tabulate(cube.shape, (...at) => normalized(cube, [2], 1e-3, at) * gamma(at[1]) + beta(at[1])),
);
for (const [mode, axes] of Object.entries({ instance: [1, 2], channel: [1], spatial: [2] }))
  add(
    "L2Normalization",
    { mode },
    [cube],
    tabulate(cube.shape, (...at) => cube(...at) / Math.hypot(...around(cube, at, axes))),
  );
add(
  "LRN",
  { nsize: 3, alpha: 0.5 },
  [image],
  tabulate(
    image.shape,
    (b, c, y, x) =>
      image(b, c, y, x) / (2 + (0.5 / 3) * total([3], (d) => (image(b, c + d - 1, y, x) ?? 0) ** 2)) ** 0.75,
  ),
);

const product = (values) => values.reduce((a, b) => a * b);
for (const [op, f] of Object.entries({
  sum,
  mean,
  prod: product,
  nansum: sum,
  nanprod: product,
  max: (all) => Math.max(...all),
  min: (all) => Math.min(...all),
  norm: (all) => Math.hypot(...all),
})) {
  add(op, {}, [m], vector(f(m.data)));
  add(
    op,
    { axis: [0, -1], keepdims: true },
    [cube],
    tabulate([1, 3, 1], (...at) => f(around(cube, at, [0, 2]))),
  );
  if (op !== "norm")
    add(
      op,
      { axis: 1, exclude: true },
      [cube],
      tabulate([3], (j) => f(around(cube, [0, j, 0], [0, 2]))),
    );
}
add("nansum", {}, [vector(1, NaN, 2)], vector(3), FLAT);
const ranked = array([2, 3], [3, 9, 5, 8, 1, 4]);
add("argmax", { axis: 1 }, [ranked], vector(1, 0));
add("argmin", {}, [ranked], vector(4));
add("argmax_channel", {}, [ranked], vector(1, 0));
add("sort", { axis: 0 }, [ranked], array([2, 3], [3, 1, 4, 8, 9, 5]));
add("argsort", { axis: null, is_ascend: false }, [ranked], vector(1, 3, 2, 5, 0, 4));
add("topk", { k: 2, ret_typ: "both" }, [ranked], [array([2, 2], [9, 5, 8, 4]), array([2, 2], [1, 2, 0, 2])]);
add("topk", { ret_typ: "mask", is_ascend: true }, [ranked], array([2, 3], [1, 0, 0, 0, 1, 0]));

for (const [options, shape] of [
  [{ shape: [4, 0, 2] }, [4, 3, 2]],
  [{ shape: [6, 1, -1] }, [6, 1, 4]],
  [{ shape: [-2, 1, 1] }, [2, 3, 4, 1, 1]],
  [{ shape: [-3, -2] }, [6, 4]],
  [{ shape: [0, -3] }, [2, 12]],
  [{ shape: [-4, 1, 2, -2] }, [1, 2, 3, 4]],
  [{ shape: [2, -4, -1, 3, -2] }, [2, 1, 3, 4]],
  [{ shape: [-1, 0] }, [8, 3]],
  [{ shape: [-1, 0], reverse: true }, [6, 4]],
  [{ target_shape: [0, 6] }, [4, 6]],
  [{ target_shape: [9, 0], keep_highest: true }, [2, 12]],
])
  add("Reshape", options, [cube], array(shape, cube.data));
add("Flatten", {}, [cube], array([2, 12], cube.data));
add("expand_dims", { axis: -1 }, [m], array([2, 3, 1], m.data));
add("squeeze", {}, [array([1, 6, 1], m.data)], vector(...m.data));
add("reshape_like", {}, [m, noise([3, 2])], array([3, 2], m.data));
add(
  "transpose",
  {},
  [cube],
  tabulate([4, 3, 2], (k, j, i) => cube(i, j, k)),
);
add(
  "transpose",
  { axes: [1, 2, 0] },
  [cube],
  tabulate([3, 4, 2], (j, k, i) => cube(i, j, k)),
);
add(
  "SwapAxis",
  { dim2: 1 },
  [cube],
  tabulate([3, 2, 4], (j, i, k) => cube(i, j, k)),
);
add(
  "reverse",
  { axis: 1 },
  [m],
  tabulate([2, 3], (i, j) => m(i, 2 - j)),
);
const row = noise([1, 3]);
const rows = tabulate([2, 3], (_, j) => row(0, j));
add("broadcast_axis", { axis: 0, size: 2 }, [row], rows);
add("broadcast_to", { shape: [2, 0] }, [row], rows);
add("broadcast_like", {}, [row, m], rows);
add("broadcast_like", { lhs_axes: 0, rhs_axes: 0 }, [row, cube], rows);
add(
  "tile",
  { reps: [2, 1, 2] },
  [m],
  tabulate([2, 2, 6], (_, i, j) => m(i, j % 3)),
);
add(
  "repeat",
  { repeats: 2, axis: -1 },
  [m],
  tabulate([2, 6], (i, j) => m(i, j >> 1)),
);
const spatial = tabulate([2, 1, 10, 12], (b, _, y, x) => image(b, (y % 2) * 2 + (x % 2), y >> 1, x >> 1));
add("depth_to_space", { block_size: 2 }, [image], spatial);
add("space_to_depth", { block_size: 2 }, [spatial], image);

add(
  "slice",
  { begin: [null, -1], end: [1, null], step: [null, -2] },
  [cube],
  tabulate([1, 2, 4], (i, j, k) => cube(i, 2 - 2 * j, k)),
);
add(
  "slice_axis",
  { axis: -1, begin: -3, end: -1 },
  [cube],
  tabulate([2, 3, 2], (i, j, k) => cube(i, j, k + 1)),
);
add("slice_like", { axes: [0, -1] }, [cube, noise([1, 1, 2])], tabulate([1, 3, 2], cube));
add(
  "Crop",
  { h_w: [2, 3], offset: [1, 2] },
  [image],
  tabulate([2, 4, 2, 3], (b, c, y, x) => image(b, c, y + 1, x + 2)),
);
add(
  "Crop",
  { center_crop: true },
  [image, noise([1, 1, 2, 2])],
  tabulate([2, 4, 2, 2], (b, c, y, x) => image(b, c, y + 1, x + 2)),
);
add(
  "SliceChannel",
  { num_outputs: 3, squeeze_axis: true },
  [cube],
  [0, 1, 2].map((j) => tabulate([2, 4], (i, k) => cube(i, j, k))),
);
add(
  "SliceChannel",
  { num_outputs: 2, axis: -1 },
  [cube],
  [0, 2].map((from) => tabulate([2, 3, 2], (i, j, k) => cube(i, j, from + k))),
);
add(
  "Concat",
  {},
  [m, n],
  tabulate([2, 6], (i, j) => m(i, j) ?? n(i, j - 3)),
);
add(
  "stack",
  { axis: -1 },
  [m, n],
  tabulate([2, 3, 2], (i, j, k) => [m, n][k](i, j)),
);
for (const [mode, source] of Object.entries({
  constant: (i) => i,
  edge: (i, size) => Math.min(Math.max(i, 0), size - 1),
  reflect: (i, size) => size - 1 - abs(size - 1 - abs(i)),
}))
  add(
    "Pad",
    { mode, pad_width: [0, 0, 0, 0, 2, 1, 0, 3], constant_value: 7 },
    [image],
    tabulate([2, 4, 8, 9], (b, c, y, x) => image(b, c, source(y - 2, 5), source(x, 6)) ?? 7),
  );

add(
  "Embedding",
  { input_dim: 2, output_dim: 3 },
  [vector(1.5, 0, 9), m],
  tabulate([3, 3], (i, j) => m([1, 0, 1][i], j)),
  { indices: [0] },
);
const PICKS = { indices: [1] };
add(
  "take",
  { axis: 1, mode: "wrap" },
  [m, vector(-1, 4)],
  tabulate([2, 2], (i, j) => m(i, [2, 1][j])),
  PICKS,
);
add("take", {}, [m, vector(-1, 4)], m, PICKS);
add("pick", { keepdims: true }, [m, vector(7, 1)], array([2, 1], [m(0, 2), m(1, 1)]), PICKS);
add("one_hot", { depth: 2, on_value: 5, off_value: 1 }, [vector(1, 2)], array([2, 2], [1, 5, 1, 1]), FLAT);
const lengths = vector(1, 3);
const timed = { use_sequence_length: true, axis: 1 };
add(
  "SequenceMask",
  { ...timed, value: 9 },
  [cube, lengths],
  tabulate(cube.shape, (b, t, k) => (t < lengths(b) ? cube(b, t, k) : 9)),
  PICKS,
);
add(
  "SequenceLast",
  timed,
  [cube, lengths],
  tabulate([2, 4], (b, k) => cube(b, lengths(b) - 1, k)),
  PICKS,
);
add(
  "SequenceLast",
  {},
  [cube],
  tabulate([3, 4], (b, k) => cube(1, b, k)),
);
add(
  "SequenceReverse",
  { use_sequence_length: true },
  [cube, vector(2, 1, 2)],
  tabulate(cube.shape, (t, b, k) => cube(b === 1 ? t : 1 - t, b, k)),
  PICKS,
);

add("_zeros", { shape: [2] }, [], vector(0, 0));
add("_ones", { shape: [2], dtype: "int32" }, [], vector(1, 1));
add("_full", { shape: [1], value: 2.5 }, [], vector(2.5));
add("_arange", { start: 3 }, [], vector(0, 1, 2));
add("_arange", { start: 2, stop: 5, step: 1.5, repeat: 2 }, [], vector(2, 2, 3.5, 3.5));

const [wide, other] = [noise([3, 12]), noise([2, 5, 4])];
add(
  "FullyConnected",
  { num_hidden: 3 },
  [cube, wide, beta],
  tabulate([2, 3], (i, o) => beta(o) + total([3, 4], (j, k) => cube(i, j, k) * wide(o, 4 * j + k))),
);
const square = noise([5, 4]);
add(
  "FullyConnected",
  { num_hidden: 5, flatten: false, no_bias: true },
  [cube, square],
  tabulate([2, 3, 5], (i, j, o) => total([4], (k) => cube(i, j, k) * square(o, k))),
);
add(
  "dot",
  { transpose_a: true },
  [m, cube],
  tabulate([3, 3, 4], (a, j, k) => total([2], (i) => m(i, a) * cube(i, j, k))),
);
add("dot", {}, [beta, gamma], vector(total([3], (i) => beta(i) * gamma(i))));
add(
  "batch_dot",
  { transpose_b: true },
  [cube, other],
  tabulate([2, 3, 5], (b, i, j) => total([4], (k) => cube(b, i, k) * other(b, j, k))),
);
add("reshape_like", { lhs_begin: -1, rhs_end: 2 }, [cube, noise([2, 2, 5])], array([2, 3, 2, 2], cube.data));
