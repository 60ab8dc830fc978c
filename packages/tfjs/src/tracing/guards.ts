// TensorFlow.js is not converted, so what it reads of its own objects must be reported to the journal for it.
import * as tf from "@tensorflow/tfjs-core";
import { journal } from "@weft/core/internal";

type Fields = Record<string, unknown>;

/** Makes a call trace again unless `holds` is still true. */
export function guard(name: string, holds: () => boolean): void {
  journal.read({ name: `that says ${name}`, exact: true, get: holds, set() {} });
}

/** Makes a call trace again if one of these properties has changed. */
export function guardFields(name: string, owner: object, keys: readonly string[]): void {
  const values = keys.map((key) => (owner as Fields)[key]);
  guard(`whether ${name} has the same settings`, () => {
    for (let at = 0; at < keys.length; at++)
      if (!Object.is((owner as Fields)[keys[at]], values[at])) return false;
    return true;
  });
}

export function isValue(value: unknown): value is tf.Tensor {
  return value instanceof tf.Tensor && !(value instanceof tf.Variable);
}

/** Runs code that reads and replaces these properties directly, as if it went through the journal. */
export function throughJournal<Result>(owner: object, keys: readonly string[], body: () => Result): Result {
  const fields = owner as Fields;
  const originals = keys.map((key) => fields[key]);
  const standIns = keys.map((key) => journal.get(fields, key));
  keys.forEach((key, at) => (fields[key] = standIns[at]));
  try {
    return body();
  } finally {
    keys.forEach((key, at) => {
      const now = fields[key];
      fields[key] = originals[at];
      if (now !== standIns[at]) journal.set(fields, key, now);
    });
  }
}
