import { checkOptions } from "@weft/core/internal";
import { matmul, type Operand, type Tensor, type Variable } from "@weft/tensor";
import { checkCount, checkLayout } from "../arguments.ts";
import { Module } from "../modules/module.ts";
import { read } from "../tracked.ts";
import { addBias, makeBias, makeWeight, WEIGHT_OPTIONS, type WeightOptions } from "./weights.ts";

/** `matmul(x, weight) + bias`, over the last axis. */
export class Linear extends Module {
  /** `[inputs, outputs]` */
  weight: Variable;
  bias: Variable | undefined;

  constructor(inputs: number, outputs: number, options?: WeightOptions) {
    super();
    const given = checkOptions("Linear", options, WEIGHT_OPTIONS);
    const shape = [checkCount("Linear", "inputs", inputs), checkCount("Linear", "outputs", outputs)];
    this.weight = makeWeight("Linear", shape, given);
    this.bias = makeBias("Linear", shape[1], given);
  }

  forward(x: Operand): Tensor {
    const weight = read(this, "weight");
    return addBias(matmul(checkLayout("Linear", x, ["...", weight.shape[0]]), weight), read(this, "bias"));
  }
}
