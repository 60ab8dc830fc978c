import { checkOptions } from "@weft/core/internal";
import { matmul, type Operand, type Tensor, type Variable } from "@weft/tensor";
import { apply, toIndices } from "@weft/tensor/internal";
import { checkCount, checkLayout, named } from "../arguments.ts";
import { normalInit } from "../initializers.ts";
import { Module } from "../modules/module.ts";
import { read } from "../tracked.ts";
import { makeWeight, type WeightOptions } from "./weights.ts";

/** A table with a vector for each token. Unless `init` is given, each starts with a length of about 1. */
export class Embedding extends Module {
  /** `[tokens, features]` */
  weight: Variable;

  constructor(tokens: number, features: number, options?: Omit<WeightOptions, "bias">) {
    super();
    const { init, dtype } = checkOptions("Embedding", options, ["init", "dtype"]);
    const shape = [checkCount("Embedding", "tokens", tokens), checkCount("Embedding", "features", features)];
    this.weight = makeWeight("Embedding", shape, {
      dtype,
      init: init ?? normalInit({ std: shape[1] ** -0.5 }),
    });
  }

  /** Adds an axis of features to integer tokens. A token outside the table is an error. */
  forward(tokens: Operand): Tensor {
    // Not `take`, which would read a padding token of -1 as the last row.
    const lookUp = { op: "gather", axis: 0, batchDims: 0 } as const;
    return named("Embedding", () => apply(lookUp, [read(this, "weight"), toIndices(tokens)]));
  }

  /** Scores `x` against each token's vector: an output layer that is tied to the table. */
  logits(x: Operand): Tensor {
    const weight = read(this, "weight");
    return matmul(checkLayout("Embedding", x, ["...", weight.shape[1]]), weight, { transposeB: true });
  }
}
