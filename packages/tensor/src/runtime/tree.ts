// Trees: nested arrays, plain objects and Maps, with tensors at their leaves.
import {
  ArgumentError,
  contentsSlot,
  journal,
  List,
  listOf,
  requireNotStale,
  settle,
} from "@weft/core/internal";
import { refuse } from "./block.ts";
import { isTensor, type Operand, type Tensor } from "./tensor.ts";

const MAX_DEPTH = 200;

export type Container = "array" | "object" | "map";

/** A tree without its leaves. What is neither a leaf nor a container is kept as it is. */
export type Structure =
  | { readonly kind: "leaf" }
  | { readonly kind: "static"; readonly value: unknown }
  | { readonly kind: Container; readonly keys: readonly unknown[]; readonly children: readonly Structure[] };

const LEAF: Structure = { kind: "leaf" };

export function isOperand(value: unknown): value is Operand {
  return typeof value === "number" || isTensor(value);
}

export function containerOf(value: unknown): Container | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return "object";
  if (prototype === Array.prototype) return "array";
  return prototype === Map.prototype ? "map" : undefined;
}

/** A run-time list that can give its items as one tensor. */
export abstract class StackableList extends List {
  abstract stacked(ofNumbers?: (float64: Tensor) => Tensor): Tensor;
}

/**
 * The items along a new first axis, if the value is an array that has become a run-time list. Numbers become
 * float32, unless `ofNumbers` converts them.
 */
export function stackedList(value: unknown, ofNumbers?: (float64: Tensor) => Tensor): Tensor | undefined {
  const list = value instanceof List ? value : listOf(value);
  return list instanceof StackableList ? list.stacked(ofNumbers) : undefined;
}

/** Staged code hands a function that is not converted the list itself, in place of its array. */
export function asArray(list: List): unknown[] {
  const array = journal.created([]);
  contentsSlot(array).set(list);
  return array;
}

/** During a trace, it reads an outside container through the journal, so that nothing goes stale. */
export function entriesOf(container: object, kind: Container): [unknown, unknown][] {
  requireNotStale(container);
  if (kind === "map") return [...(container as Map<unknown, unknown>)];
  if (kind === "object")
    return Object.keys(container).map((key) => [key, journal.get(container, key as never)]);
  const array = container as unknown[];
  const isWatched = journal.watchesElements(array);
  const list = listOf(array);
  const length = list ? list.length : isWatched ? journal.get(array, "length") : array.length;
  if (typeof length !== "number") {
    throw refuse("This array's length is known only at run time.", "Make it one tensor with stack().");
  }
  return Array.from({ length }, (_, at) => [
    at,
    list ? list.item(at) : isWatched ? journal.get(array, at) : array[at],
  ]);
}

export function assemble(kind: Container, keys: readonly unknown[], children: unknown[]): object {
  if (kind === "array") return journal.created(children);
  const entries = keys.map((key, at) => [key, children[at]] as const);
  return journal.created(kind === "map" ? new Map(entries) : (Object.fromEntries(entries) as object));
}

export function checkDepth(depth: number): void {
  if (depth <= MAX_DEPTH) return;
  throw new ArgumentError(`This value contains itself, or is nested more than ${MAX_DEPTH} deep.`, {
    fix: "Pass only the parts that hold tensors, or an instance of a class, which is not taken apart.",
  });
}

/** The leaves in order, by default tensors and numbers, and what it takes to put others in their place. */
export function flatten(tree: unknown): { leaves: Operand[]; structure: Structure };
export function flatten<Leaf>(
  tree: unknown,
  isLeaf: (value: unknown) => value is Leaf,
): { leaves: Leaf[]; structure: Structure };
export function flatten(
  tree: unknown,
  isLeaf: (value: unknown) => boolean = isOperand,
): { leaves: unknown[]; structure: Structure } {
  const leaves: unknown[] = [];
  const visit = (given: unknown, depth: number): Structure => {
    const value = given instanceof List ? asArray(given) : settle(given);
    if (isLeaf(value)) {
      leaves.push(value);
      return LEAF;
    }
    const kind = containerOf(value);
    if (!kind) return { kind: "static", value };
    checkDepth(depth);
    const entries = entriesOf(value as object, kind);
    return { kind, keys: entries.map(([key]) => key), children: entries.map(([, x]) => visit(x, depth + 1)) };
  };
  return { leaves, structure: visit(tree, 0) };
}

export function unflatten(structure: Structure, leaves: readonly unknown[]): unknown {
  let next = 0;
  const build = (node: Structure): unknown => {
    if (node.kind === "leaf") return leaves[next++];
    return node.kind === "static" ? node.value : assemble(node.kind, node.keys, node.children.map(build));
  };
  return build(structure);
}

export function sameStructure(a: Structure, b: Structure): boolean {
  if (a.kind === "leaf" || b.kind === "leaf") return a.kind === b.kind;
  if (a.kind === "static" || b.kind === "static") {
    return a.kind === "static" && b.kind === "static" && Object.is(a.value, b.value);
  }
  return (
    a.kind === b.kind &&
    a.keys.length === b.keys.length &&
    a.keys.every((key, at) => Object.is(key, b.keys[at]) && sameStructure(a.children[at], b.children[at]))
  );
}
