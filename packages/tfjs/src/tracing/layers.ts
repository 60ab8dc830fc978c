// A layer keeps its settings in plain properties, makes its weights when it is first applied, and, if it is a
// stateful RNN, replaces tensors of its own at each step.
import * as tf from "@tensorflow/tfjs-core";
import { layers, LayersModel, RNN, Sequential } from "@tensorflow/tfjs-layers";
import { factsOf, journal } from "@weft/core/internal";
import { outsideTrace } from "@weft/tensor/internal";
import { guardFields, isValue, throughJournal } from "./guards.ts";
import { intercept } from "./intercept.ts";
import type { Session } from "./session.ts";
import { BOOKKEEPING, guardingSettings } from "./settings.ts";
import { warnOfCaptures } from "./unconverted.ts";

type Layer = layers.Layer;

/** The layers whose `call` this one may run directly: a model's, a wrapper's, and an RNN's cells. */
function partsOf(layer: Layer): Layer[] {
  const held: unknown[] = layer instanceof LayersModel ? layer.layers : Object.values(layer).flat();
  return held.filter((part) => part instanceof layers.Layer);
}

const watched = new Set<Layer>();

/** Runs a layer. Where it or a part is not converted, tensors go through the journal, and settings are guarded. */
function watching<Result>(session: Session, layer: Layer, body: () => Result): Result {
  if (watched.has(layer)) return body();
  watched.add(layer);
  try {
    const run = partsOf(layer).reduce((inner, part) => () => watching(session, part, inner), body);
    if (layer instanceof LayersModel || factsOf(layer.call).kind === "converted") return run();
    const name = `the layer ${layer.name}`;
    warnOfCaptures(session.mode, layer.call, name);
    const tensors = Object.entries(layer).flatMap(([key, value]) =>
      isValue(value) && !value.isDisposed && !BOOKKEEPING.has(key) ? [key] : [],
    );
    return guardingSettings(name, layer, () => throughJournal(layer, tensors, run));
  } finally {
    watched.delete(layer);
  }
}

/** Tells the session whose code runs. A converted layer may draw with `Math.random()`, whoever applies it. */
function inside<Result>(session: Session, layer: Layer, body: () => Result): Result {
  const before = { mode: session.mode, layer: session.layer };
  session.layer = layer.name;
  if (factsOf(layer.call).kind === "converted") session.mode = { ...session.mode, isConverted: true };
  try {
    return body();
  } finally {
    Object.assign(session, before);
  }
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

/** A cell keeps its dropout masks for as long as nobody clears them, and those of a trace are gone after it. */
function withFreshMasks<Result>(cell: Layer, body: () => Result): Result {
  const run = partsOf(cell).reduce((inner, part) => () => withFreshMasks(part, inner), body);
  if (!("dropoutMask" in cell && "recurrentDropoutMask" in cell)) return run();
  const { dropoutMask, recurrentDropoutMask } = cell;
  Object.assign(cell, { dropoutMask: null, recurrentDropoutMask: null });
  try {
    return run();
  } finally {
    tf.dispose([cell.dropoutMask, cell.recurrentDropoutMask] as tf.TensorContainer);
    Object.assign(cell, { dropoutMask, recurrentDropoutMask });
  }
}

export function hookLayers(): void {
  intercept(layers.Layer.prototype, "apply", ({ session, self, original }, ...args) => {
    const { mark } = session;
    const apply = (): unknown => buildingEagerly(self, () => original(...args));
    const result = watching(session, self, () => inside(session, self, apply));
    for (const tensor of session.keptSince(mark)) session.keptByLayers.add(tensor);
    return result;
  });
  // Regularisers and constraints also run apart from any layer.
  for (const [type] of Object.values(tf.serialization.SerializationMap.getMap().classNameMap)) {
    const prototype = type.prototype as { apply(x: unknown): unknown };
    if (prototype instanceof layers.Layer || !Object.hasOwn(prototype, "apply")) continue;
    intercept(prototype, "apply", ({ self, original }, ...args) =>
      guardingSettings(`a ${type.name}`, self, () => original(...args)),
    );
  }
  for (const key of ["call", "predict", "predictOnBatch"] as const) {
    intercept(
      Sequential.prototype as Record<typeof key, (...args: unknown[]) => unknown>,
      key,
      ({ self, original }, ...args) => {
        const result = original(...args);
        // It hands its work to an inner model, which it makes anew whenever it is built.
        guardFields("the sequential model", self, ["model", "built"]);
        return result;
      },
    );
  }
  intercept(RNN.prototype, "call", ({ self, original }, ...args) => {
    const call = (): unknown => withFreshMasks(self.cell, () => original(...args));
    return self.stateful ? carryingStates(self as unknown as Stateful, call) : call();
  });
}
