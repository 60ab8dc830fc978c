// What a trace assumed of one argument or one piece of outside state. Matching a pattern checks that, and
// collects the parts that are inputs. This runs at every call, so it allocates next to nothing.
import { ABSENT, describe, type DType, formatType, type Shape, type TypedArray } from "@weft/core/internal";
import { itemOf } from "../runtime/reading.ts";
import { TensorObject, type Weakness } from "../runtime/tensor.ts";
import { type Container, containerOf } from "../runtime/tree.ts";
import { heldBy, type Wrapper, wrapperOf } from "../runtime/wrappers.ts";

/** `at` is where the matched value goes among the call's given values. */
export type Pattern =
  | { readonly kind: "same"; readonly value: unknown }
  | {
      readonly kind: "tensor";
      readonly at: number;
      readonly dtype: DType;
      readonly shape: Shape;
      readonly weakness: Weakness;
    }
  /** `whole` is set when the trace's dtypes depend on it. */
  | { readonly kind: "number"; readonly at: number; whole: boolean | undefined }
  | {
      readonly kind: Container;
      readonly at: number;
      readonly prototype: object | null;
      readonly keys: readonly unknown[];
      readonly children: readonly Pattern[];
    }
  /** Another library's tensor. */
  | { readonly kind: "wrapped"; readonly at: number; readonly wrapper: Wrapper; readonly inner: Pattern }
  /** The very container that was matched earlier. */
  | { readonly kind: "again"; readonly at: number }
  /** A typed array, whose elements the trace may have copied. */
  | { readonly kind: "elements"; readonly at: number; readonly copy: TypedArray };

/** A number that `jit` boxed, as a number again if it can be read. */
export function unboxed(value: unknown): unknown {
  if (!(value instanceof TensorObject) || !value.weakness || value.block) return value;
  return value.backend?.capabilities.synchronous === false ? value : itemOf(value);
}

export function isNumberLike(value: unknown): value is number | TensorObject {
  if (typeof value === "number") return true;
  return (
    value instanceof TensorObject && value.weakness !== undefined && value.dtype === "float64" && !value.block
  );
}

export function isWholeNumber(value: number | TensorObject): boolean {
  return typeof value === "number" ? Number.isInteger(value) : value.weakness === "whole";
}

export function matches(pattern: Pattern, value: unknown, given: unknown[]): boolean {
  switch (pattern.kind) {
    case "same":
      return Object.is(value, pattern.value) || Object.is(unboxed(value), pattern.value);
    case "tensor": {
      if (!(value instanceof TensorObject) || value.current || value.dtype !== pattern.dtype) return false;
      const { shape } = pattern;
      if (value.weakness !== pattern.weakness || value.sizes.length !== shape.length) return false;
      for (let axis = 0; axis < shape.length; axis++) if (value.sizes[axis] !== shape[axis]) return false;
      given[pattern.at] = value;
      return true;
    }
    case "number":
      given[pattern.at] = value;
      return isNumberLike(value) && (pattern.whole === undefined || pattern.whole === isWholeNumber(value));
    case "wrapped":
      given[pattern.at] = value;
      return (
        wrapperOf(value) === pattern.wrapper &&
        matches(pattern.inner, heldBy(pattern.wrapper, value as object), given)
      );
    case "again":
      return value === given[pattern.at];
    case "elements":
      given[pattern.at] = value;
      return sameElements(pattern.copy, value);
    case "array":
      given[pattern.at] = value;
      return containerOf(value) === "array" && matchesAll(pattern.children, value as unknown[], given);
    case "object":
    case "map": {
      if (typeof value !== "object" || value === null) return false;
      if (Object.getPrototypeOf(value) !== pattern.prototype) return false;
      given[pattern.at] = value;
      const keys = keysOf(value);
      if (keys.length !== pattern.keys.length) return false;
      for (let at = 0; at < keys.length; at++) {
        if (keys[at] !== pattern.keys[at]) return false;
        if (!matches(pattern.children[at], partOf(value, keys[at]), given)) return false;
      }
      return true;
    }
  }
}

export function matchesAll(
  patterns: readonly Pattern[],
  values: readonly unknown[],
  given: unknown[],
): boolean {
  if (values.length !== patterns.length) return false;
  for (let at = 0; at < patterns.length; at++) if (!matches(patterns[at], values[at], given)) return false;
  return true;
}

export function keysOf(container: object): unknown[] {
  return container instanceof Map || Array.isArray(container)
    ? [...container.keys()]
    : Object.keys(container);
}

export function partOf(container: object, key: unknown): unknown {
  return container instanceof Map
    ? container.get(key)
    : (container as Record<string, unknown>)[key as string];
}

export function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && !(value instanceof DataView);
}

function sameElements(copy: TypedArray, value: unknown): boolean {
  if (!isTypedArray(value) || value.constructor !== copy.constructor || value.length !== copy.length)
    return false;
  for (let at = 0; at < copy.length; at++) if (!Object.is(copy[at], value[at])) return false;
  return true;
}

export function pathTo(path: string, kind: Container, key: unknown): string {
  return kind === "object" ? `${path}.${String(key)}` : `${path}[${describe(key)}]`;
}

/** Says where and how a value fails to match, or gives `undefined` if it does match. */
export function mismatch(
  pattern: Pattern,
  value: unknown,
  path: string,
  given: unknown[],
): string | undefined {
  if (matches(pattern, value, given)) return undefined;
  const show = (shown: unknown): string => (shown === ABSENT ? "unset" : describe(unboxed(shown)));
  const changed = (before: string): string =>
    before === show(value)
      ? `${path} is ${before}, but not the same one as before`
      : `${path} was ${before} and is now ${show(value)}`;
  switch (pattern.kind) {
    case "same":
      return changed(show(pattern.value));
    case "tensor":
      return changed(`a tensor ${formatType(pattern)}`);
    case "number":
      return changed(pattern.whole === undefined ? "a number" : pattern.whole ? "an integer" : "a fraction");
    case "wrapped": {
      const held =
        wrapperOf(value) === pattern.wrapper ? heldBy(pattern.wrapper, value as object) : undefined;
      return mismatch(pattern.inner, held ?? value, path, given) ?? `${path} is another kind of tensor now`;
    }
    case "again":
      return `${path} is no longer the same object as another input`;
    case "elements":
      return `the elements of the typed array ${path} have changed`;
    default: {
      const keys = containerOf(value) === pattern.kind ? keysOf(value as object) : undefined;
      if (keys?.length !== pattern.keys.length || keys.some((key, at) => key !== pattern.keys[at])) {
        return `${path} has another ${pattern.kind === "array" ? "length" : "set of keys"}`;
      }
      if (Object.getPrototypeOf(value) !== pattern.prototype) return `${path} has another prototype`;
      for (const [at, key] of keys.entries()) {
        const why = mismatch(
          pattern.children[at],
          partOf(value as object, key),
          pathTo(path, pattern.kind, key),
          given,
        );
        if (why) return why;
      }
      return undefined;
    }
  }
}
