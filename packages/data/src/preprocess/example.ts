// What flows through a chain of ops: named values. Numbers are tensors, and text and encoded files stay as they are.
import { ArgumentError, describe, type DType, isRecord } from "@weft/core/internal";
import { isTensor, tensor, type Tensor } from "@weft/tensor";

/** Named values: tensors, texts, bytes, and arrays and objects of them. */
export type Example = Record<string, unknown>;

const DEEPEST = 32;

/** Its own copy of the arrays and objects in a value, with tensors for its numbers. */
export function withTensors(value: unknown, depth = 0): unknown {
  if (depth > DEEPEST) {
    throw new ArgumentError(`the example contains itself, or is nested more than ${DEEPEST} deep.`, {
      fix: "Give a flatter example.",
    });
  }
  if (isRecord(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, part]) => [key, withTensors(part, depth + 1)]),
    );
  if (ArrayBuffer.isView(value))
    return value instanceof Uint8Array || value instanceof DataView ? value : tensor(value as Float32Array);
  const dtype = dtypeOf(value);
  if (dtype) return tensor(value as number, { dtype });
  return Array.isArray(value) ? value.map((part) => withTensors(part, depth + 1)) : value;
}

/** The dtype of a number, a boolean or a rectangular array of them. Whole numbers are never rounded. */
function dtypeOf(value: unknown): DType | undefined {
  let level: unknown[] = [value];
  for (let depth = 0; Array.isArray(level[0]) && depth < DEEPEST; depth++) {
    const { length } = level[0];
    if (!level.every((row) => Array.isArray(row) && row.length === length)) return undefined;
    level = level.flat();
  }
  if (level.length > 0 && level.every((item) => typeof item === "boolean")) return "bool";
  if (!level.every((item) => typeof item === "number")) return undefined;
  if (level.every((item) => (item | 0) === item)) return "int32";
  return level.every(Number.isInteger) ? "float64" : "float32";
}

/** What is inside the arrays and objects of a value that `withTensors` has accepted. */
export function leavesOf(value: unknown): unknown[] {
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(leavesOf) : [value];
}

export function valueAt(example: Example, key: string): unknown {
  if (Object.hasOwn(example, key) && example[key] !== undefined) return example[key];
  const keys = Object.keys(example).map((name) => JSON.stringify(name));
  throw new ArgumentError(`the example has no ${JSON.stringify(key)}.`, {
    fix: keys.length > 0 ? `Its keys are ${keys.slice(0, 30).join(", ")}.` : "It has no keys at all.",
  });
}

export function asTensor(value: unknown): Tensor {
  if (isTensor(value)) return value;
  if (value instanceof Uint8Array) {
    throw new ArgumentError("expected a tensor, but got bytes.", {
      fix: "Put decode before this op, or make a tensor of the bytes.",
    });
  }
  const made = withTensors(value);
  if (isTensor(made)) return made;
  throw new ArgumentError(`expected a tensor, but got ${describe(value)}.`, { fix: "Check the op's key." });
}

/** Text may come as UTF-8. */
export function asText(value: unknown): string {
  if (typeof value === "string") return value;
  if (value instanceof Uint8Array) return new TextDecoder().decode(value);
  throw new ArgumentError(`expected text, but got ${describe(value)}.`, { fix: "Check the op's key." });
}

/** An empty list is a tensor by the time an op sees it, although it may stand for a list of texts. */
export function asTexts(value: unknown): unknown {
  return isTensor(value) && value.shape[0] === 0 ? [] : value;
}

/** Works on a text, or on each of nested arrays of them. */
export function mapTexts(given: unknown, change: (text: string) => unknown): unknown {
  const value = asTexts(given);
  return Array.isArray(value) ? value.map((part) => mapTexts(part, change)) : change(asText(value));
}
