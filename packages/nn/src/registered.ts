// Layers, optimisers, schedules and initialisers by name, for configs and flags: "adamw(3e-4, weight_decay=0.1)".
// An entry declares no defaults, so what is left out gets those of the function that it stands for.
import { allow, isNamed } from "@weft/core/internal";
import { type Keywords, lookup, parseChain, register } from "@weft/registry";
import * as ops from "@weft/tensor";
import * as nn from "./names.ts";

/** Makes something from an entry's arguments, in camelCase. The function behind it checks their types. */
type Maker = (args: never) => unknown;

/** The parameters that may be a call string themselves, and where that is looked up. */
const NESTED = new Map([
  ["lr", "schedules."],
  ["init", "initializers."],
]);

function optionsOf(keywords: Keywords): Keywords {
  return Object.fromEntries(
    Object.entries(keywords).flatMap(([keyword, value]) => {
      const name = keyword.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
      const prefix = NESTED.get(name);
      if (prefix !== undefined && typeof value === "string") return [[name, lookup(value, {}, { prefix })()]];
      // As in Python, None asks for the default.
      return value === null ? [] : [[name, value]];
    }),
  );
}

function registerAll(
  prefix: string,
  entries: Readonly<Record<string, readonly [params: string, Maker]>>,
): void {
  for (const [name, [params, make]] of Object.entries(entries)) {
    register(prefix + name, { params })((keywords: Keywords) => make(optionsOf(keywords) as never));
  }
}

/** For a layer whose constructor takes these sizes, and then its options. */
function layer(
  Layer: new (...args: never[]) => nn.Module,
  sizes: readonly string[],
  options: string,
): [string, Maker] {
  const make = (args: Keywords): nn.Module => {
    const rest = Object.fromEntries(Object.entries(args).filter(([name]) => !sizes.includes(name)));
    return new Layer(...([...sizes.map((name) => args[name]), rest] as never[]));
  };
  return [[...sizes, options].join(", "), make];
}

/** For an op that a `Sequential` can take as a layer. */
function stateless(op: (x: ops.Tensor, options: never) => ops.Tensor, params = ""): [string, Maker] {
  return [
    params,
    (options: never) => allow((x: ops.Tensor) => op(x, (params ? options : undefined) as never)),
  ];
}

/** Each layer is a call string or a layer, and one string may be a whole chain. */
function sequential({ layers }: { layers: unknown }): nn.Sequential {
  const made = [layers].flat(2).flatMap((given) => {
    if (typeof given !== "string") return [given];
    return parseChain(given).map((call) => lookup(call, {}, { prefix: "layers." })());
  });
  return new nn.Sequential(made as nn.Layer[]);
}

const WEIGHTS = "bias?, init?, dtype?";
const CONVOLUTION = `size, stride?, padding?, *, dilation?, groups?, ${WEIGHTS}`;
const POOL = "size?, stride?, padding?";
const CHANNELS = ["inputs", "outputs"];
const EVERY_OPTIMIZER = "weight_decay?, clip_norm?, clip_value?, accumulate?, groups?";
const ADAM = `lr, beta1?, beta2?, *, epsilon?, ${EVERY_OPTIMIZER}`;
const SCALING = "scale?, fan?, distribution?";

// A page that never reads the registry needs none of these.
if (isNamed("import:lookup import:knows import:registeredNames import:NamedRegistry")) {
  registerAll("layers.", {
    sequential: ["*layers", sequential],
    linear: layer(nn.Linear, CHANNELS, `*, ${WEIGHTS}`),
    conv1d: layer(nn.Conv1d, CHANNELS, CONVOLUTION),
    conv2d: layer(nn.Conv2d, CHANNELS, CONVOLUTION),
    conv_transpose1d: layer(nn.ConvTranspose1d, CHANNELS, `${CONVOLUTION}, output_padding?`),
    conv_transpose2d: layer(nn.ConvTranspose2d, CHANNELS, `${CONVOLUTION}, output_padding?`),
    embedding: layer(nn.Embedding, ["tokens", "features"], "*, init?, dtype?"),
    batch_norm: layer(nn.BatchNorm, ["features"], "*, momentum?, epsilon?, gain?, bias?, dtype?"),
    layer_norm: layer(nn.LayerNorm, ["features"], "*, epsilon?, gain?, bias?, dtype?"),
    rms_norm: layer(nn.RMSNorm, ["features"], "*, epsilon?, gain?, dtype?"),
    dropout: layer(nn.Dropout, [], "rate?"),
    lstm: layer(nn.LSTM, ["inputs", "hidden"], `*, reverse?, ${WEIGHTS}`),
    gru: layer(nn.GRU, ["inputs", "hidden"], `*, reverse?, ${WEIGHTS}`),
    multi_head_attention: layer(nn.MultiHeadAttention, ["features"], `heads, *, dropout?, ${WEIGHTS}`),

    relu: stateless(ops.relu),
    gelu: stateless(ops.gelu, "*, approximate?"),
    silu: stateless(ops.silu),
    sigmoid: stateless(ops.sigmoid),
    tanh: stateless(ops.tanh),
    max_pool1d: stateless(ops.maxPool1d, POOL),
    max_pool2d: stateless(ops.maxPool2d, POOL),
    avg_pool1d: stateless(ops.avgPool1d, `${POOL}, *, count_padding?`),
    avg_pool2d: stateless(ops.avgPool2d, `${POOL}, *, count_padding?`),
    global_avg_pool: stateless((x) => ops.mean(x, { axis: [...x.shape.keys()].slice(1, -1) })),
    flatten: stateless((x) => ops.flatten(x, { startAxis: 1 })),
  });

  registerAll("optimizers.", {
    sgd: [`lr, momentum?, *, nesterov?, ${EVERY_OPTIMIZER}`, nn.sgd],
    adam: [ADAM, nn.adam],
    adamw: [ADAM, nn.adamw],
  });

  registerAll("schedules.", {
    constant_rate: ["lr, warmup?", nn.constantRate],
    linear_decay: ["lr, steps, warmup?, end?", nn.linearDecay],
    cosine_decay: ["lr, steps, warmup?, end?", nn.cosineDecay],
    exponential_decay: ["lr, factor, every?, *, staircase?, warmup?", nn.exponentialDecay],
    piecewise_constant: ["boundaries, rates", nn.piecewiseConstant],
  });

  registerAll("initializers.", {
    zeros: ["", () => ops.zeros],
    ones: ["", () => ops.ones],
    constant_init: ["value", nn.constantInit],
    uniform_init: ["min?, max?", nn.uniformInit],
    normal_init: ["*, mean?, std?, truncated?", nn.normalInit],
    lecun_init: [SCALING, nn.lecunInit],
    he_init: [SCALING, nn.heInit],
    glorot_init: [SCALING, nn.glorotInit],
    orthogonal_init: ["gain?", nn.orthogonalInit],
  });
}
