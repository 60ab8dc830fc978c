import { ArgumentError, describe } from "@weft/core/internal";
import { isTensor, type Operand, tensor, type Tensor } from "@weft/tensor";
import { plain } from "@weft/tensor/internal";
import { read } from "../tracked.ts";
import { Module } from "./module.ts";

/** A module whose `forward` takes one tensor, or a plain function such as `relu`. */
export type Layer = (Module & { forward(x: Tensor): Operand }) | ((x: Tensor) => Operand);

/** Passes its input through each layer in turn. */
export class Sequential extends Module {
  layers: Layer[];

  constructor(layers: readonly Layer[]) {
    super();
    if (!Array.isArray(layers)) {
      throw new ArgumentError(`Sequential: expected an array of layers, but got ${describe(layers)}.`, {
        fix: "Write new Sequential([first, second]).",
      });
    }
    this.layers = layers.map(checkLayer);
  }

  forward(x: Operand): Tensor {
    const layers = read(this, "layers");
    let value = tensor(x);
    for (let at = 0; at < plain(read(layers, "length")); at++) {
      const layer = read(layers, at);
      const result: unknown = typeof layer === "function" ? layer(value) : layer.forward(value);
      if (!isTensor(result) && typeof result !== "number") {
        throw new ArgumentError(`Sequential: layer ${at} gave ${describe(result)}, not a tensor.`, {
          fix: "Return one tensor from it. For a layer that gives several, write a Module of your own.",
        });
      }
      value = tensor(result);
    }
    return value;
  }
}

function checkLayer(layer: unknown, at: number): Layer {
  const isModuleClass = typeof layer === "function" && layer.prototype instanceof Module;
  const hasForward = layer instanceof Module && "forward" in layer && typeof layer.forward === "function";
  if (hasForward || (typeof layer === "function" && !isModuleClass)) return layer as Layer;
  throw new ArgumentError(`Sequential: layer ${at} is ${describe(layer)}.`, {
    fix: "A layer is a function of one tensor, or an instance of a Module that has a forward method.",
  });
}
