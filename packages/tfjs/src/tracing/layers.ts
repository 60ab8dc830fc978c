// A layer keeps its settings in plain properties, makes its weights when it is first applied, and, if it is a
// stateful RNN, replaces tensors of its own at each step.
import type * as tf from "@tensorflow/tfjs-core";
import { layers, RNN } from "@tensorflow/tfjs-layers";
import { factsOf, journal } from "@weft/core";
import { outsideTrace } from "@weft/tensor/internal";
import { guardFields, isValue, throughJournal } from "./guards.ts";
import { intercept } from "./intercept.ts";

type Layer = layers.Layer;

const isPrimitive = (value: unknown): boolean =>
  value === null || !["object", "function"].includes(typeof value);

/** Runs a layer that is not converted. Its tensors go through the journal, and its settings are guarded. */
function watching<Result>(layer: Layer, body: () => Result): Result {
  if (factsOf(layer.call).kind === "converted") return body();
  const wasBuilt = layer.built;
  const before = Object.entries(layer);
  const tensors = before.flatMap(([key, value]) => (isValue(value) && !value.isDisposed ? [key] : []));
  const result = throughJournal(layer, tensors, body);
  const fields = layer as unknown as Record<string, unknown>;
  const settings = before.filter(([key, value]) => isPrimitive(value) && isPrimitive(fields[key]));
  const changed = settings.find(([key, value]) => !Object.is(fields[key], value));
  if (changed && wasBuilt)
    journal.tracer?.cannotRepeat?.(`the layer ${layer.name} changes its ${changed[0]}`);
  const keys = settings.map(([key]) => key);
  guardFields(`the layer ${layer.name}`, layer, keys);
  return result;
}

/** The initialisers run at once, and stay out of the graph. */
function buildingEagerly<Result>(layer: Layer, body: () => Result): Result {
  if (layer.built) return body();
  const own = Object.getOwnPropertyDescriptor(layer, "build");
  const build = layer.build.bind(layer);
  layer.build = (shape) => outsideTrace(() => build(shape));
  try {
    return body();
  } finally {
    if (own) Object.defineProperty(layer, "build", own);
    else Reflect.deleteProperty(layer, "build");
    // If the function makes the layer too, each call has new weights.
    if (layer.weights.length > 0) journal.tracer?.cannotRepeat?.(`it builds the layer ${layer.name}`);
  }
}

interface Stateful {
  states_: tf.Tensor[];
  keptStates: tf.Tensor[][];
}

function carryingStates<Result>(layer: Stateful, body: () => Result): Result {
  const { states_: original, keptStates } = layer;
  const states = journal.get(layer, "states_");
  const before = states.map((_, at) => journal.get(states, at));
  Object.assign(layer, { states_: [...before], keptStates: [] });
  try {
    const result = body();
    layer.states_.forEach((state, at) => journal.set(states, at, state));
    for (const state of before) state.dispose();
    return result;
  } finally {
    Object.assign(layer, { states_: original, keptStates });
  }
}

export function hookLayers(): void {
  intercept(layers.Layer.prototype, "apply", ({ session, self, original }, ...args) => {
    const { mark } = session;
    const result = watching(self, () => buildingEagerly(self, () => original(...args)));
    for (const tensor of session.keptSince(mark)) session.keptByLayers.add(tensor);
    return result;
  });
  intercept(RNN.prototype, "call", ({ self, original }, ...args) => {
    const settings = Object.entries(self.cell).flatMap(([key, value]) =>
      typeof value === "number" ? [key] : [],
    );
    if (factsOf(self.cell.call).kind !== "converted")
      guardFields(`the cell of ${self.name}`, self.cell, settings);
    return self.stateful
      ? carryingStates(self as unknown as Stateful, () => original(...args))
      : original(...args);
  });
}
