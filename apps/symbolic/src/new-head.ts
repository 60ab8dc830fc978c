// Cuts a network below its classifier, and puts a new one on it.
import { type Checkpoint, sym } from "@weft/mxnet";
import { ArgumentError, type Shape } from "@weft/sdk";
import type { Sym } from "@weft/symbol";

/** What goes into the last layer that has weights, unless a layer is named. */
export function featuresOf(symbol: Sym, layer: string | undefined): Sym {
  const internals = symbol.internals();
  if (layer !== undefined) return internals.output(layer);
  const nodes = symbol.listNodes();
  const last = nodes.findLast(({ op }) => op === "FullyConnected" || op === "Convolution");
  if (!last)
    throw new ArgumentError("The network has no layer to replace.", {
      fix: "Name where to cut it with --layer.",
    });
  // Names may repeat, so the output is found by its position.
  const [{ node, output }] = last.inputs;
  return internals.output(
    nodes.slice(0, node).reduce((count, { outputs }) => count + outputs.length, output),
  );
}

/** The one variable that the checkpoint has no value for, and its number of channels. */
export function inputOf({ symbol, params }: Checkpoint): { name: string; channels: number } {
  const names = symbol.bind(params).listInputs();
  if (names.length !== 1) {
    throw new ArgumentError(
      `The network must have one input, but lacks values for ${names.slice(0, 8).join(", ") || "none"}.`,
      {
        fix: "Give the parameters that were saved with it, or cut it lower with --layer.",
      },
    );
  }
  const nodes = symbol.listNodes();
  const first = nodes.find(({ op, options }) => op === "Convolution" && Number(options.num_group ?? 1) === 1);
  const filter: Shape | undefined = first && params[nodes[first.inputs[1].node].name]?.shape;
  return { name: names[0], channels: filter?.[1] === 1 ? 1 : 3 };
}

/** A linear layer and a softmax, on the mean of each channel if the features are still an image. */
export function withHead(features: Sym, shapes: Record<string, Shape>, classes: number): Sym {
  const [{ length: rank }] = features.inferShape(shapes).outputs;
  const pooled = rank === 4 ? sym.Pooling(features, { global_pool: true, pool_type: "avg" }) : features;
  const taken = new Set(features.listArguments());
  let name = "head";
  for (let count = 2; taken.has(`${name}_weight`) || taken.has(`${name}_bias`); count++)
    name = `head${count}`;
  const logits = sym.FullyConnected(pooled, { name, num_hidden: classes });
  return sym.SoftmaxOutput(logits, { name: "softmax", normalization: "batch" });
}
