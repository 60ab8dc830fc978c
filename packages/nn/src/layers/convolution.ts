// Convolutions as layers. Channels are last, and the options are those of the ops.
import { ArgumentError, checkOptions } from "@weft/core/internal";
import {
  conv1d,
  conv2d,
  type ConvOptions,
  convTranspose1d,
  convTranspose2d,
  type ConvTransposeOptions,
  type Operand,
  type PerAxis,
  type Tensor,
  type Variable,
} from "@weft/tensor";
import { readPadding, readPair } from "@weft/tensor/internal";
import { checkCount, checkLayout, named } from "../arguments.ts";
import { Module } from "../modules/module.ts";
import { read } from "../tracked.ts";
import { addBias, makeBias, makeWeight, WEIGHT_OPTIONS, type WeightOptions } from "./weights.ts";

/** The options of `Conv1d` and `Conv2d`. */
export interface ConvLayerOptions extends ConvOptions, WeightOptions {
  /** Of the filter: one number, or one for each axis. */
  readonly size: PerAxis;
}

/** The options of `ConvTranspose1d` and `ConvTranspose2d`. */
export interface ConvTransposeLayerOptions extends ConvLayerOptions, ConvTransposeOptions {}

interface Kind {
  readonly layer: string;
  readonly axes: readonly ["length"] | readonly ["height", "width"];
  readonly isTransposed?: boolean;
  readonly convolve: (x: Operand, filter: Operand, options: ConvTransposeOptions) => Tensor;
}

abstract class Convolution extends Module {
  /** `[...size, inputs / groups, outputs]`, or `[...size, outputs / groups, inputs]` if transposed. */
  weight: Variable;
  bias: Variable | undefined;
  readonly #kind: Kind;
  readonly #inputs: number;
  readonly #window: ConvTransposeOptions;

  constructor(kind: Kind, inputs: number, outputs: number, options: ConvTransposeLayerOptions) {
    super();
    const { layer, axes, isTransposed } = kind;
    const known = [
      "size",
      "stride",
      "padding",
      "dilation",
      "groups",
      ...(isTransposed ? ["outputPadding"] : []),
    ];
    const { size, bias, init, dtype, ...window } = checkOptions(layer, options, [
      ...known,
      ...WEIGHT_OPTIONS,
    ]);
    const channels = [checkCount(layer, "inputs", inputs), checkCount(layer, "outputs", outputs)];
    const groups = checkCount(layer, "groups", window.groups ?? 1);
    if (channels.some((count) => count % groups !== 0)) {
      throw new ArgumentError(
        `${layer}: ${groups} groups do not divide ${channels.join(" inputs and ")} outputs.`,
        {
          fix: "Make both multiples of the groups.",
        },
      );
    }
    const sizes = named(layer, () => {
      readPair("the stride", window.stride ?? 1, axes.length);
      readPair("the dilation", window.dilation ?? 1, axes.length);
      readPadding(window.padding ?? "valid", axes.length, () => 0);
      return readPair("the size", size, axes.length).slice(-axes.length);
    });
    const [grouped, whole] = isTransposed ? channels.toReversed() : channels;
    this.weight = makeWeight(layer, [...sizes, grouped / groups, whole], { init, dtype });
    this.bias = makeBias(layer, channels[1], { bias, dtype });
    this.#kind = kind;
    this.#inputs = channels[0];
    this.#window = window;
  }

  forward(x: Operand): Tensor {
    const { layer, axes, convolve } = this.#kind;
    const input = checkLayout(layer, x, ["batch", ...axes, this.#inputs]);
    return named(layer, () =>
      addBias(convolve(input, read(this, "weight"), this.#window), read(this, "bias")),
    );
  }
}

/** Over `[batch, length, inputs]`. */
export class Conv1d extends Convolution {
  constructor(inputs: number, outputs: number, options: ConvLayerOptions) {
    super({ layer: "Conv1d", axes: ["length"], convolve: conv1d }, inputs, outputs, options);
  }
}

/** Over `[batch, height, width, inputs]`. */
export class Conv2d extends Convolution {
  constructor(inputs: number, outputs: number, options: ConvLayerOptions) {
    super({ layer: "Conv2d", axes: ["height", "width"], convolve: conv2d }, inputs, outputs, options);
  }
}

/** Over `[batch, length, inputs]`, which the stride stretches. */
export class ConvTranspose1d extends Convolution {
  constructor(inputs: number, outputs: number, options: ConvTransposeLayerOptions) {
    const kind = { layer: "ConvTranspose1d", axes: ["length"], isTransposed: true } as const;
    super({ ...kind, convolve: convTranspose1d }, inputs, outputs, options);
  }
}

/** Over `[batch, height, width, inputs]`, which the stride stretches. */
export class ConvTranspose2d extends Convolution {
  constructor(inputs: number, outputs: number, options: ConvTransposeLayerOptions) {
    const kind = { layer: "ConvTranspose2d", axes: ["height", "width"], isTransposed: true } as const;
    super({ ...kind, convolve: convTranspose2d }, inputs, outputs, options);
  }
}
