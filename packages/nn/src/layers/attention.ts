import {
  ArgumentError,
  checkOptions,
  DTypeError,
  formatShape,
  isFloat,
  sameShape,
  ShapeError,
} from "@weft/core/internal";
import {
  add,
  any,
  expandDims,
  logicalAnd,
  matmul,
  multiply,
  notEqual,
  type Operand,
  reshape,
  softmax,
  split,
  tensor,
  type Tensor,
  transpose,
  tri,
  where,
} from "@weft/tensor";
import { checkCount, checkFlag, checkLayout, checkNumber, named } from "../arguments.ts";
import { Module } from "../modules/module.ts";
import { read } from "../tracked.ts";
import { dropout } from "./dropout.ts";
import { Linear } from "./linear.ts";
import { addBias, WEIGHT_OPTIONS, type WeightOptions } from "./weights.ts";

/** The options of `attention`. */
export interface AttentionOptions {
  /** Broadcasts to `[..., queries, keys]`. A bool is true where a query may look, and a float is added. */
  readonly mask?: Operand | boolean;
  /** Hides later keys. The last query lines up with the last key, as it does beside a key-value cache. */
  readonly causal?: boolean;
  /** Multiplies the scores: one over the root of the features unless given. */
  readonly scale?: Operand;
  /** The dropout rate of the weights. */
  readonly dropout?: Operand;
}

/** Scaled dot-product attention over `[..., length, features]`. A query that may look nowhere gives zeros. */
export function attention(query: Operand, key: Operand, value: Operand, options?: AttentionOptions): Tensor {
  const given = checkOptions("attention", options, ["mask", "causal", "scale", "dropout"]);
  const queries = checkLayout("attention", query, ["...", "queries", "features"]);
  const features = queries.shape[queries.shape.length - 1];
  const keys = checkLayout("attention", key, ["...", "keys", features]);
  const isCausal = checkFlag("attention", "causal", given.causal);
  return named("attention", () => {
    let scores = multiply(matmul(queries, keys, { transposeB: true }), given.scale ?? features ** -0.5);
    const [rows, columns] = scores.shape.slice(-2);
    let visible = isCausal ? tri(rows, { columns, offset: columns - rows, dtype: "bool" }) : undefined;
    if (given.mask !== undefined) {
      const mask = checkMask(tensor(given.mask), scores);
      if (mask.dtype !== "bool") scores = add(scores, mask);
      const allowed = mask.dtype === "bool" ? mask : notEqual(mask, -Infinity);
      visible = visible === undefined ? allowed : logicalAnd(visible, allowed);
    }
    const mayBeBlind = given.mask !== undefined || rows > columns;
    let weights = visible === undefined ? softmax(scores) : softmaxOver(visible, scores, mayBeBlind);
    if (given.dropout !== undefined) weights = dropout(weights, { rate: given.dropout });
    return matmul(weights, value);
  });
}

/** The softmax of a row with nothing visible would be NaN, and so would its gradient: it is made zero. */
function softmaxOver(visible: Tensor, scores: Tensor, mayBeBlind: boolean): Tensor {
  if (!mayBeBlind) return softmax(where(visible, scores, -Infinity));
  const sees = visible.shape.length === 0 ? visible : any(visible, { axis: -1, keepDims: true });
  return where(sees, softmax(where(visible, scores, where(sees, -Infinity, 0))), 0);
}

function checkMask(mask: Tensor, scores: Tensor): Tensor {
  if (mask.dtype !== "bool" && !isFloat(mask.dtype)) {
    throw new DTypeError(`attention: the mask is ${mask.dtype}.`, {
      fix: 'Cast a mask of ones and zeros to "bool". A float mask is added to the scores.',
    });
  }
  const extra = scores.shape.length - mask.shape.length;
  if (extra >= 0 && mask.shape.every((size, at) => size === 1 || size === scores.shape[extra + at]))
    return mask;
  throw new ShapeError(
    `attention: the mask's shape ${formatShape(mask.shape)} does not stretch to the scores' ${formatShape(scores.shape)}.`,
    { fix: "A mask's last two axes are the queries and the keys." },
  );
}

/** The options of `MultiHeadAttention`. */
export interface MultiHeadAttentionOptions extends WeightOptions {
  /** It must divide the features. */
  readonly heads: number;
  /** The dropout rate of the attention weights while training. */
  readonly dropout?: number;
}

/** The options of one call of `MultiHeadAttention`. */
export interface AttendOptions extends Pick<AttentionOptions, "causal"> {
  /** Where the keys and values come from, `[batch, keys, features]`: the input itself unless given. */
  readonly context?: Operand;
  /** As in `attention`: `[queries, keys]`, `[batch, queries, keys]` or `[batch, heads, queries, keys]`. */
  readonly mask?: Operand | boolean;
  /** Bools `[batch, keys]`, which are false at padding. */
  readonly keyMask?: Operand | boolean;
}

/** Self-attention or cross-attention over `[batch, length, features]`. */
export class MultiHeadAttention extends Module {
  /** Makes the queries, keys and values, side by side. */
  qkv: Linear;
  output: Linear;
  readonly #features: number;
  readonly #heads: number;
  readonly #dropout: number;

  constructor(features: number, options: MultiHeadAttentionOptions) {
    super();
    const layer = "MultiHeadAttention";
    const {
      heads,
      dropout = 0,
      ...weights
    } = checkOptions(layer, options, ["heads", "dropout", ...WEIGHT_OPTIONS]);
    this.#features = checkCount(layer, "features", features);
    this.#heads = checkCount(layer, "heads", heads);
    this.#dropout = checkNumber(layer, "dropout", dropout, "fraction");
    if (this.#features % this.#heads !== 0) {
      throw new ArgumentError(
        `${layer}: ${this.#features} features cannot be shared among ${this.#heads} heads.`,
        {
          fix: "Make the features a multiple of the heads.",
        },
      );
    }
    this.qkv = new Linear(this.#features, 3 * this.#features, weights);
    this.output = new Linear(this.#features, this.#features, weights);
  }

  forward(x: Operand, options?: AttendOptions): Tensor {
    const layer = "MultiHeadAttention";
    const { context, causal, ...masks } = checkOptions(layer, options, [
      "context",
      "causal",
      "mask",
      "keyMask",
    ]);
    const input = checkLayout(layer, x, ["batch", "length", this.#features]);
    const [query, key, value] = this.#project(input, context).map((part) =>
      transpose(
        reshape(part, [...part.shape.slice(0, 2), this.#heads, this.#features / this.#heads]),
        [0, 2, 1, 3],
      ),
    );
    const mask = combineMasks(masks, input.shape[0], key.shape[2]);
    const rate = this.#dropout > 0 && this.training ? this.#dropout : undefined;
    const mixed = named(layer, () => attention(query, key, value, { mask, causal, dropout: rate }));
    return read(this, "output").forward(reshape(transpose(mixed, [0, 2, 1, 3]), input.shape));
  }

  #project(input: Tensor, context: Operand | undefined): Tensor[] {
    const qkv = read(this, "qkv");
    if (context === undefined) return split(qkv.forward(input), 3, { axis: -1 });
    const source = checkLayout("MultiHeadAttention", context, [input.shape[0], "keys", this.#features]);
    const bias = read(qkv, "bias");
    const biases = bias === undefined ? [] : split(bias, 3);
    return split(read(qkv, "weight"), 3, { axis: 1 }).map((weight, part) =>
      addBias(matmul(part === 0 ? input : source, weight), biases.at(part)),
    );
  }
}

/** One mask that stretches to `[batch, heads, queries, keys]`. */
function combineMasks({ mask, keyMask }: AttendOptions, batch: number, keys: number): Tensor | undefined {
  let combined = mask === undefined ? undefined : tensor(mask);
  if (combined?.shape.length === 3) combined = expandDims(combined, 1);
  if (keyMask === undefined) return combined;
  const present = tensor(keyMask);
  if (present.dtype !== "bool" || !sameShape(present.shape, [batch, keys])) {
    throw new ShapeError(
      `MultiHeadAttention: keyMask must be bool${formatShape([batch, keys])}, but is ${present.dtype}${formatShape(present.shape)}.`,
      { fix: "Give a bool for each key of each example, which is false at padding." },
    );
  }
  const stretched = expandDims(present, [1, 2]);
  if (combined === undefined) return stretched;
  return where(stretched, combined, isFloat(combined.dtype) ? -Infinity : false);
}
