// The inputs of one trace. Each argument, and each piece of outside state that is read, becomes a pattern to
// check at later calls, and a stand-in for the function to work on.
import { journal, type Slot, type Value } from "@weft/core/internal";
import { type Block, DATA } from "../runtime/block.ts";
import { TensorObject, wrap } from "../runtime/tensor.ts";
import { outsideTrace } from "../runtime/trace.ts";
import { assemble, checkDepth, type Container, containerOf } from "../runtime/tree.ts";
import { heldBy, wrapperOf } from "../runtime/wrappers.ts";
import { LastingObjects } from "./identities.ts";
import type { Lessons, Place } from "./lessons.ts";
import {
  isNumberLike,
  isTypedArray,
  isWholeNumber,
  keysOf,
  partOf,
  pathTo,
  type Pattern,
  unboxed,
} from "./pattern.ts";

export interface Guard {
  readonly slot: Slot;
  readonly pattern: Pattern;
}

/** A container that the function got a copy of, with stand-ins in it. */
export interface Copy {
  readonly at: number;
  readonly place: Place;
  readonly original: object;
  readonly entries: ReadonlyMap<unknown, unknown>;
}

interface Bound {
  readonly pattern: Pattern;
  readonly standIn: unknown;
}

const FLOAT64_SCALAR = { dtype: "float64", shape: [] } as const;

/** Whether a copy would lose something: a getter, a hole, or a property that is not listed. */
export function hasHiddenParts(container: object, kind: Container): boolean {
  if (kind === "map") return false;
  const listed = Object.keys(container);
  if (
    kind === "array" &&
    (listed.length !== (container as unknown[]).length || listed.some((key, at) => key !== String(at)))
  ) {
    return true;
  }
  return (
    Reflect.ownKeys(container).length !== listed.length + Number(kind === "array") ||
    listed.some((key) => !("value" in (Object.getOwnPropertyDescriptor(container, key) ?? {})))
  );
}

export class Inputs {
  /** The values that the patterns collect, for the call that is being traced. */
  readonly given: unknown[] = [];
  readonly guards: Guard[] = [];
  /** For each param that stands for a given value, its position among them. */
  readonly positions = new Map<Value, number>();
  readonly copies = new Map<object, Copy>();
  readonly identities = new LastingObjects(this.copies);
  /** The typed arrays among the arguments, which any other with the same elements can replace. */
  readonly views = new Map<ArrayBufferView, { at: number; place: Place }>();
  /** The stand-ins for other libraries' tensors, and where those are among the given values. */
  readonly wrapped = new Map<object, number>();
  readonly #numbers: { pattern: Extract<Pattern, { kind: "number" }>; place: Place; bit: bigint }[] = [];
  readonly #copied = new Map<unknown, Bound & { at: number }>();
  readonly #root: Block;
  readonly #lessons: Lessons;

  constructor(root: Block, lessons: Lessons) {
    this.#root = root;
    this.#lessons = lessons;
  }

  argument(value: unknown, position: number): Bound {
    return this.#bind(value, { slot: undefined, path: String(position) }, true, 0);
  }

  /** The stand-in for outside state. Its tensors are inputs, and the rest is guarded until it is seen to change. */
  read(slot: Slot, value: unknown): unknown {
    if (value instanceof TensorObject && value.block) return value;
    if (wrapperOf(value) && !journal.isOutside(value as object)) return value;
    const { pattern, standIn } = slot.exact
      ? { pattern: { kind: "same", value } as const, standIn: value }
      : this.#bind(value, { slot, path: "" }, this.#lessons.lifted.has(slot), 0);
    this.guards.push({ slot, pattern });
    return standIn;
  }

  /** Where the traced numbers among these sources came from. */
  numbersIn(sources: bigint): Place[] {
    return this.#numbers.filter(({ bit }) => (sources & bit) !== 0n).map(({ place }) => place);
  }

  /** Makes the patterns tell integers from fractions. */
  guardWholeness(): void {
    for (const { pattern } of this.#numbers) pattern.whole = isWholeNumber(this.given[pattern.at] as number);
  }

  #bind(given: unknown, place: Place, isLifted: boolean, depth: number): Bound {
    const value = unboxed(given);
    const isTraced = isLifted && !this.#lessons.isPlain(place);
    if (typeof value === "number" ? isTraced : isNumberLike(value))
      return this.#number(value as number, place);
    if (value instanceof TensorObject && !value.current && !value.block) {
      const { dtype, shape, weakness } = value;
      const [at, standIn] = this.#param(value, this.#root.param(value, weakness, DATA));
      return { pattern: { kind: "tensor", at, dtype, shape, weakness }, standIn };
    }
    const wrapper = wrapperOf(value);
    const held = wrapper && outsideTrace(() => heldBy(wrapper, value as object));
    if (wrapper && held !== undefined) {
      const inner = this.#bind(held, place, isLifted, depth);
      const at = this.given.push(value) - 1;
      const standIn = wrapper.wrap(wrap(inner.standIn as TensorObject), value as object);
      this.wrapped.set(standIn, at);
      return { pattern: { kind: "wrapped", at, wrapper, inner: inner.pattern }, standIn };
    }
    if (isTypedArray(value) && !place.slot && isTraced) {
      const at = this.given.push(value) - 1;
      this.views.set(value, { at, place });
      return { pattern: { kind: "elements", at, copy: value.slice() }, standIn: value };
    }
    const kind = isTraced ? containerOf(value) : undefined;
    if (!kind || hasHiddenParts(value as object, kind))
      return { pattern: { kind: "same", value }, standIn: value };
    const earlier = this.#copied.get(value);
    if (earlier) return { pattern: { kind: "again", at: earlier.at }, standIn: earlier.standIn };
    checkDepth(depth);
    const original = value as object;
    const at = this.given.push(original) - 1;
    const keys = keysOf(original);
    const parts = keys.map((key) => {
      const part = partOf(original, key);
      // The numbers of an array, such as a shape, are specialised on together.
      const path = kind === "array" && isNumberLike(part) ? `${place.path}[]` : pathTo(place.path, kind, key);
      return this.#bind(part, { slot: place.slot, path }, true, depth + 1);
    });
    const standIns = parts.map(({ standIn }) => standIn);
    const entries = new Map(keys.map((key, index) => [key, standIns[index]]));
    const standIn = journal.created(assemble(kind, keys, standIns));
    const prototype = Object.getPrototypeOf(original) as object | null;
    if (prototype === null) Object.setPrototypeOf(standIn, null);
    const children = parts.map(({ pattern }) => pattern);
    const bound = { pattern: { kind, at, prototype, keys, children }, standIn };
    this.copies.set(standIn, { at, place, original, entries });
    this.#copied.set(original, { ...bound, at });
    return bound;
  }

  #number(value: number | TensorObject, place: Place): Bound {
    const last = this.#numbers.at(-1);
    const isSibling = last !== undefined && last.place.slot === place.slot && last.place.path === place.path;
    const bit = isSibling ? last.bit : (last?.bit ?? DATA) << 1n;
    const param = this.#root.param(FLOAT64_SCALAR, isWholeNumber(value) ? "whole" : "real", bit);
    const [at, standIn] = this.#param(value, param);
    const pattern = { kind: "number" as const, at, whole: undefined };
    this.#numbers.push({ pattern, place, bit });
    return { pattern, standIn };
  }

  #param(value: unknown, param: TensorObject): [number, TensorObject] {
    const at = this.given.push(value) - 1;
    this.positions.set(param.value as Value, at);
    return [at, param];
  }
}
