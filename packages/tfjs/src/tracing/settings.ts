// Layers and optimisers keep their settings in plain properties, also of the objects that they hold: a regulariser,
// an activation, a cell. Unconverted code reads those unseen, so all of them are guarded.
import * as tf from "@tensorflow/tfjs-core";
import { layers, SymbolicTensor } from "@tensorflow/tfjs-layers";
import { journal } from "@weft/core/internal";
import { guard, isValue } from "./guards.ts";

interface Setting {
  readonly owner: Record<string, unknown>;
  readonly key: string;
  readonly value: unknown;
}

/** What TensorFlow.js changes as it goes, and that either decides no result or is traced in a way of its own. */
export const BOOKKEEPING: ReadonlySet<string> = new Set([
  ...["inboundNodes", "outboundNodes", "inputSpec", "stateSpec", "_refCount", "iterations_"],
  ...["states_", "keptStates", "dropoutMask", "recurrentDropoutMask"],
]);

/** Anything deeper or larger is taken for data, and compared by identity. */
const MAX_DEPTH = 3;
const MAX_PARTS = 256;

const isPrimitive = (value: unknown): boolean => Object(value) !== value;

function hasSettings(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  if ([tf.Tensor, SymbolicTensor, layers.Layer].some((type) => value instanceof type)) return false;
  const isList = Array.isArray(value) || ArrayBuffer.isView(value);
  return (isList ? (value as unknown[]) : Object.keys(value)).length <= MAX_PARTS;
}

function settingsOf(object: object, depth: number): Setting[] {
  const owner = object as Setting["owner"];
  const keys = [...Object.keys(owner), ...(Array.isArray(object) ? ["length"] : [])];
  return keys.flatMap((key) => {
    const value = owner[key];
    // The tensors at the top go through the journal.
    if (BOOKKEEPING.has(key) || (depth === 0 && isValue(value))) return [];
    const inner = depth < MAX_DEPTH && hasSettings(value) ? settingsOf(value, depth + 1) : [];
    return [{ owner, key, value }, ...inner];
  });
}

const holds = ({ owner, key, value }: Setting): boolean => Object.is(owner[key], value);

/** Runs unconverted code of `owner`'s. A change of a setting, by that code or later, leads to another trace. */
export function guardingSettings<Result>(name: string, owner: object, body: () => Result): Result {
  const before = settingsOf(owner, 0);
  const isNew = owner instanceof layers.Layer && !owner.built;
  const result = body();
  // To fill in what was missing is no change.
  const changed = before.filter(
    (one) => !holds(one) && one.key !== "_built" && one.value != null && isPrimitive(one.value),
  );
  if (changed.length > 0) journal.tracer?.cannotRepeat?.(`${name} changes its ${changed[0].key}`);
  // A trace may be thrown away, and its changes must go with it. But a layer is built only once, and a list
  // that has grown holds state that is made only once.
  for (const setting of isNew ? [] : changed.filter(({ owner: part }) => !Array.isArray(part))) {
    const now = setting.owner[setting.key];
    setting.owner[setting.key] = setting.value;
    journal.set(setting.owner, setting.key, now);
  }
  const settings = [
    ...before.filter((one) => !isPrimitive(one.value) && holds(one)),
    ...settingsOf(owner, 0).filter(({ value }) => isPrimitive(value)),
  ];
  if (settings.length > 0) guard(`whether ${name} has the same settings`, () => settings.every(holds));
  return result;
}
