// The cases of the operators that slide a window, recur or suppress, as the loops that define them.
import { add } from "./operator-cases.ts";
import { array, noise, positions, tabulate, total } from "./plain-arrays.ts";

const image = noise([2, 4, 5, 6]);

function convolution(data, options, spatial) {
  const { kernel, num_filter, num_group = 1, stride = [], dilate = [], pad = [] } = options;
  const width = data.shape[1] / num_group;
  const [weight, bias] = [noise([num_filter, width, ...kernel]), noise([num_filter])];
  const output = tabulate(
    [data.shape[0], num_filter, ...spatial],
    (b, f, ...at) =>
      bias(f) +
      total([width, ...kernel], (c, ...tap) => {
        const source = at.map(
          (i, axis) => i * (stride[axis] ?? 1) + tap[axis] * (dilate[axis] ?? 1) - (pad[axis] ?? 0),
        );
        return (
          (data(b, Math.floor((f * num_group) / num_filter) * width + c, ...source) ?? 0) *
          weight(f, c, ...tap)
        );
      }),
  );
  add("Convolution", options, [data, weight, bias], output);
  return [data, weight, bias, output];
}

const lastOf = (x) =>
  x.shape.length < 4
    ? x
    : tabulate([x.shape[0], ...x.shape.slice(2), x.shape[1]], (b, y, i, c) => x(b, c, y, i));
const plain = convolution(image, { kernel: [3, 2], num_filter: 2 }, [3, 5]).map(lastOf);
add("Convolution", { kernel: [3, 2], num_filter: 2, layout: "NHWC" }, plain.slice(0, 3), plain[3]);
convolution(
  image,
  { kernel: [3, 2], num_filter: 6, num_group: 2, stride: [2, 1], dilate: [1, 2], pad: [1, 2] },
  [3, 8],
);
convolution(noise([1, 2, 7]), { kernel: [3], num_filter: 2, stride: [2], pad: [1] }, [4]);
convolution(
  noise([2, 2, 5, 3, 3]),
  { kernel: [2, 2, 3], num_filter: 2, stride: [2, 1, 1], dilate: [2, 1, 1], pad: [1, 0, 1] },
  [3, 2, 3],
);

/** Each input pixel stamps the kernel on the output. */
function stamped(data, weight, groups, stride, pad, spatial) {
  const [channels, width, ...kernel] = weight.shape;
  const share = channels / groups;
  return tabulate([data.shape[0], width * groups, ...spatial], (b, f, ...at) =>
    total([share, ...kernel], (inner, ...tap) => {
      const c = Math.floor(f / width) * share + inner;
      return (
        (data(b, c, ...at.map((i, axis) => (i + pad[axis] - tap[axis]) / stride[axis])) ?? 0) *
        weight(c, f % width, ...tap)
      );
    }),
  );
}

const [patch, stamp] = [noise([1, 4, 3, 2]), noise([4, 3, 3, 3])];
const DECONVOLUTION = { kernel: [3, 3], num_filter: 6, num_group: 2 };
add(
  "Deconvolution",
  { ...DECONVOLUTION, stride: [2, 3], pad: [1, 0], adj: [1, 2] },
  [patch, stamp],
  stamped(patch, stamp, 2, [2, 3], [1, 0], [6, 8]),
);
add(
  "Deconvolution",
  { ...DECONVOLUTION, stride: [2, 1], target_shape: [5, 3] },
  [patch, stamp],
  stamped(patch, stamp, 2, [2, 1], [1, 1], [5, 3]),
);
const [volume, brush] = [noise([2, 2, 3, 2, 2]), noise([2, 1, 3, 2, 2])];
for (const [stride, pad, adj, spatial] of [
  [
    [2, 1, 2],
    [1, 0, 0],
    [1, 0, 1],
    [6, 3, 5],
  ],
  [
    [3, 2, 1],
    [0, 1, 0],
    [2, 0, 0],
    [11, 2, 3],
  ],
]) {
  const options = { kernel: [3, 2, 2], num_filter: 1, stride, pad, adj };
  add("Deconvolution", options, [volume, brush], stamped(volume, brush, 1, stride, pad, spatial));
}
const [line, comb] = [noise([2, 2, 3]), noise([2, 1, 2])];
add(
  "Deconvolution",
  { kernel: [2], num_filter: 1, stride: [2] },
  [line, comb],
  stamped(line, comb, 1, [2], [0], [6]),
);

const [tent, half] = [noise([4, 1, 5, 5]), noise([1, 4, 6, 4])];
add(
  "UpSampling",
  { scale: 3, sample_type: "bilinear", num_filter: 4 },
  [patch, tent],
  stamped(patch, tent, 4, [3, 3], [1, 1], [9, 6]),
);
add(
  "UpSampling",
  { scale: 2, sample_type: "nearest" },
  [patch, half],
  tabulate([1, 8, 6, 4], (b, c, y, x) => patch(b, c, y >> 1, x >> 1) ?? half(b, c - 4, y, x)),
);
add(
  "UpSampling",
  { scale: 2, sample_type: "nearest", multi_input_mode: "sum" },
  [patch, half],
  tabulate([1, 4, 6, 4], (b, c, y, x) => patch(b, c, y >> 1, x >> 1) + half(b, c, y, x)),
);

function pooling(data, options, spatial) {
  const { kernel, stride = kernel.map(() => 1), pad = kernel.map(() => 0) } = options;
  const sizes = data.shape.slice(2);
  const sum = (values) => values.reduce((a, b) => a + b);
  const pooled = (b, c, ...at) => {
    const window = positions(kernel)
      .map((tap) => tap.map((i, axis) => at[axis] * stride[axis] - pad[axis] + i))
      .filter((source) => source.every((i, axis) => i < sizes[axis] + pad[axis]));
    const values = window.map((source) => data(b, c, ...source)).filter((value) => value !== undefined);
    const divisor = options.count_include_pad === false ? values.length : window.length;
    return {
      max: Math.max(...values),
      sum: sum(values),
      avg: sum(values) / divisor,
      lp: Math.hypot(...values),
    }[options.pool_type];
  };
  add("Pooling", options, [data], tabulate([...data.shape.slice(0, 2), ...spatial], pooled));
}

for (const kind of [
  { pool_type: "max" },
  { pool_type: "avg" },
  { pool_type: "avg", count_include_pad: false },
  { pool_type: "sum" },
  { pool_type: "lp", p_value: 2 },
]) {
  pooling(image, { ...kind, kernel: [2, 2], stride: [2, 2] }, [2, 3]);
  pooling(image, { ...kind, kernel: [2, 2], stride: [2, 2], pooling_convention: "full" }, [3, 3]);
  pooling(
    image,
    { ...kind, kernel: [3, 3], stride: [2, 2], pad: [1, 1], pooling_convention: "full" },
    [3, 4],
  );
}
pooling(noise([1, 2, 5]), { pool_type: "max", kernel: [3], stride: [2], pooling_convention: "same" }, [3]);
pooling(noise([1, 1, 3, 3, 3]), { pool_type: "avg", kernel: [2, 2, 2] }, [2, 2, 2]);
const averages = tabulate([2, 4, 1, 1], (b, c) => total([5, 6], (y, x) => image(b, c, y, x)) / 30);
add("Pooling", { pool_type: "avg", global_pool: true, kernel: [7, 7], pad: [1, 1] }, [image], averages);
add("_contrib_AdaptiveAvgPooling2D", {}, [image], averages);
add(
  "_contrib_AdaptiveAvgPooling2D",
  { output_size: [1, 2] },
  [array([1, 1, 1, 3], [1, 2, 6])],
  array([1, 1, 1, 2], [1.5, 4]),
);
add(
  "_contrib_BilinearResize2D",
  { height: 1, width: 5 },
  [array([1, 1, 1, 2], [0, 8])],
  array([1, 1, 1, 5], [0, 2, 4, 6, 8]),
);
add(
  "_contrib_BilinearResize2D",
  { scale_height: 1, scale_width: 2, align_corners: false },
  [array([1, 1, 1, 2], [0, 8])],
  array([1, 1, 1, 4], [0, 2, 6, 8]),
);

function recurrent(options, lengths) {
  const { mode, bidirectional, projection_size } = options;
  const [time, batch, size, sides] = [3, 2, 3, bidirectional ? 2 : 1];
  const [gates, width, cells] = [{ lstm: 4, gru: 3 }[mode] ?? 1, projection_size ?? size, 2 * sides];
  const each = (count, make) => Array.from({ length: count }, (_, at) => make(at));
  const weights = each(cells, (cell) => [
    noise([gates * size, cell < sides ? 2 : width * sides], -1, 1),
    noise([gates * size, width], -1, 1),
    ...(projection_size ? [noise([width, size])] : []),
  ]);
  const biases = each(cells, () => [noise([gates * size]), noise([gates * size])]);
  const [data, h0, c0] = [noise([time, batch, 2]), noise([cells, batch, width]), noise([cells, batch, size])];
  const times = (matrix, vector, bias) =>
    each(matrix.shape[0], (i) => (bias?.(i) ?? 0) + total([vector.length], (j) => matrix(i, j) * vector[j]));
  const sigmoid = (x) => 1 / (1 + Math.exp(-x));
  const sequences = each(batch, (b) => {
    let xs = each(time, (t) => each(2, (k) => data(t, b, k)));
    const finals = [];
    for (let layer = 0; layer < 2; layer++) {
      const runs = each(sides, (side) => {
        const cell = layer * sides + side;
        let [h, c] = [each(width, (k) => h0(cell, b, k)), each(size, (k) => c0(cell, b, k))];
        const outputs = each(time, () => each(width, () => 0));
        const steps = each(lengths?.[b] ?? time, (t) => t);
        for (const t of side ? steps.reverse() : steps) {
          const [p, q] = [xs[t], h].map((vector, at) => times(weights[cell][at], vector, biases[cell][at]));
          const gate = (which, k) => p[which * size + k] + q[which * size + k];
          if (mode === "lstm") {
            c = each(size, (k) => sigmoid(gate(1, k)) * c[k] + sigmoid(gate(0, k)) * Math.tanh(gate(2, k)));
            h = each(size, (k) => sigmoid(gate(3, k)) * Math.tanh(c[k]));
            if (projection_size) h = times(weights[cell][2], h);
          } else if (mode === "gru") {
            const fresh = each(size, (k) =>
              Math.tanh(p[2 * size + k] + sigmoid(gate(0, k)) * q[2 * size + k]),
            );
            h = each(size, (k) => fresh[k] + sigmoid(gate(1, k)) * (h[k] - fresh[k]));
          } else
            h = each(size, (k) => (mode === "rnn_tanh" ? Math.tanh(gate(0, k)) : Math.max(gate(0, k), 0)));
          outputs[t] = h;
        }
        finals.push([h, c]);
        return outputs;
      });
      xs = each(time, (t) => runs.flatMap((outputs) => outputs[t]));
    }
    return { xs, finals };
  });
  const packed = [...weights, ...biases].flat().flatMap((part) => part.data);
  const states = mode === "lstm" ? [h0, c0] : [h0];
  add(
    "RNN",
    {
      ...options,
      state_size: size,
      num_layers: 2,
      state_outputs: true,
      use_sequence_length: lengths !== undefined,
    },
    [data, array([packed.length], packed), ...states, ...(lengths ? [array([2], lengths)] : [])],
    [
      tabulate([time, batch, width * sides], (t, b, k) => sequences[b].xs[t][k]),
      ...states.map(({ shape }, part) => tabulate(shape, (cell, b, k) => sequences[b].finals[cell][part][k])),
    ],
    { indices: [2 + states.length] },
  );
}

for (const mode of ["rnn_relu", "rnn_tanh", "lstm"]) recurrent({ mode });
recurrent({ mode: "gru", bidirectional: true });
recurrent({ mode: "lstm", bidirectional: true, projection_size: 2 }, [2, 3]);

const BOXES = [
  [0, 0.5, 0.3, 0, 1.3, 1], // Overlaps the next, which is itself suppressed.
  [0, 0.6, 0.15, 0, 1.15, 1],
  [1, 0.7, 0, 0, 1, 1],
  [0, 0.9, 0, 0, 1, 1],
  [0, 0.05, 5, 5, 6, 6],
];
const boxes = array([1, 5, 6], BOXES.flat());
const kept = (...rows) => tabulate([1, 5, 6], (_, at, k) => rows[at]?.[k] ?? -1);
const NMS = { overlap_thresh: 0.6, valid_thresh: 0.1, id_index: 0 };
for (const [options, output] of [
  [NMS, kept(BOXES[3], BOXES[2], BOXES[0])],
  [{ ...NMS, force_suppress: true }, kept(BOXES[3], BOXES[0])],
  [{ ...NMS, topk: 3 }, kept(BOXES[3], BOXES[2])],
  [{ ...NMS, background_id: 0, out_format: "center" }, kept([1, 0.7, 0.5, 0.5, 1, 1])],
])
  add("_contrib_box_nms", options, [boxes], output, { indices: [0] });
