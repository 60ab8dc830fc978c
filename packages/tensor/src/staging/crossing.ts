// How any leaf crosses the edge of a region: as one tensor, as a list's columns, or not at all.
import { describe, formatType, type TensorType, Unmergeable, UNUSED } from "@weft/core/internal";
import { booleanFlagOf, setBooleanFlag } from "../runtime/booleans.ts";
import { sameStructure } from "../runtime/index.ts";
import { scalarFlagOf, setScalarFlag } from "../runtime/stretching.ts";
import type { TensorObject } from "../runtime/tensor.ts";
import {
  filler,
  formOfTerm,
  lowerTerm,
  sameTensorForm,
  type TensorForm,
  type Term,
  widenTensors,
} from "./forms.ts";
import { columnType, isTerm, type ItemForm, ITEMS_FIX, TensorList, widenItems } from "./list.ts";

export type Form =
  | { readonly kind: "unused" }
  /** Needs no tensor: a string that stays the same, or an `Unmergeable`. */
  | { readonly kind: "fixed"; readonly value: unknown }
  | {
      readonly kind: "tensor";
      readonly tensor: TensorForm;
      readonly mayBeScalar: boolean;
      readonly mayBeBoolean: boolean;
    }
  | { readonly kind: "list"; readonly item: ItemForm | undefined };

function asList(leaf: unknown): TensorList | undefined {
  if (leaf instanceof TensorList) return leaf;
  return Array.isArray(leaf) ? TensorList.from(leaf) : undefined;
}

function conflict(problem: string, fix: string): Form {
  return { kind: "fixed", value: new Unmergeable(problem, fix) };
}

export function formOf(leaf: unknown, name: string): Form {
  if (leaf === UNUSED) return { kind: "unused" };
  if (isTerm(leaf)) {
    const mayBeScalar = typeof leaf === "object" && scalarFlagOf(leaf) !== undefined;
    return {
      kind: "tensor",
      tensor: formOfTerm(leaf),
      mayBeScalar,
      mayBeBoolean: booleanFlagOf(leaf) !== undefined,
    };
  }
  const list = asList(leaf);
  if (list) return { kind: "list", item: list.form };
  if (!Array.isArray(leaf)) return { kind: "fixed", value: leaf };
  return conflict(`The length of ${name} depends on a tensor, and its items are not all alike.`, ITEMS_FIX);
}

/** The narrowest form that holds both. It is `a` itself if that does. */
export function widen(a: Form, b: Form, name: string): Form {
  if (b.kind === "unused" || (a.kind === "fixed" && a.value instanceof Unmergeable)) return a;
  if (a.kind === "unused" || (b.kind === "fixed" && b.value instanceof Unmergeable)) return b;
  if (a.kind === "fixed" && b.kind === "fixed" && Object.is(a.value, b.value)) return a;
  if (a.kind === "tensor" && b.kind === "tensor") {
    const tensor = widenTensors(a.tensor, b.tensor);
    const mayBeScalar = a.mayBeScalar || b.mayBeScalar || a.tensor.shape.length !== b.tensor.shape.length;
    const isMixed =
      a.mayBeBoolean || b.mayBeBoolean || (a.tensor.dtype === "bool") !== (b.tensor.dtype === "bool");
    if (tensor)
      return { kind: "tensor", tensor, mayBeScalar, mayBeBoolean: isMixed && tensor.shape.length === 0 };
  }
  if (a.kind === "list" && b.kind === "list") {
    const item = a.item && b.item ? widenItems(a.item, b.item) : (a.item ?? b.item);
    if (item || !a.item) return { kind: "list", item };
    return conflict(`The length of ${name} depends on a tensor, and its items are not all alike.`, ITEMS_FIX);
  }
  return conflict(
    `${name} is ${show(a)} on one path and ${show(b)} on another, and a tensor decides which.`,
    a.kind === "tensor" && b.kind === "tensor"
      ? "Give it the same shape on every path. Only the first axis may differ."
      : "Use it inside the branch, or let a number stand for each case.",
  );
}

function show(form: Form): string {
  if (form.kind === "tensor") return form.tensor.weakness ? "a number" : formatType(form.tensor);
  return form.kind === "fixed" ? describe(form.value) : "an array";
}

export function sameForm(a: Form, b: Form): boolean {
  if (a.kind === "tensor" && b.kind === "tensor") {
    return (
      sameTensorForm(a.tensor, b.tensor) &&
      a.mayBeScalar === b.mayBeScalar &&
      a.mayBeBoolean === b.mayBeBoolean
    );
  }
  if (a.kind !== "list" || b.kind !== "list") return a === b;
  const [x, y] = [a.item, b.item];
  if (!x || !y) return x === y;
  return (
    sameStructure(x.structure, y.structure) &&
    x.leaves.every((leaf, at) => sameTensorForm(leaf, y.leaves[at]))
  );
}

export function typesOfForm(form: Form): TensorType[] {
  if (form.kind === "list") return form.item?.leaves.map((leaf) => columnType(leaf)) ?? [];
  if (form.kind !== "tensor") return [];
  // Only a larger tensor has the one flag, and only a scalar the other.
  return form.mayBeScalar || form.mayBeBoolean ? [form.tensor, formOfTerm(false)] : [form.tensor];
}

/** A leaf as the tensors of a form that holds it, in the open block. */
export function lower(leaf: unknown, form: Form): TensorObject[] {
  const types = typesOfForm(form);
  if (types.length === 0 || leaf === UNUSED) return types.map(filler);
  if (form.kind !== "list") {
    const term = leaf as Term;
    const isScalar = typeof term !== "object" || term.shape.length === 0 || (scalarFlagOf(term) ?? false);
    const flag = form.kind === "tensor" && form.mayBeBoolean ? isBooleanTerm(term) : isScalar;
    return types.map((type, at) => lowerTerm(at === 0 ? term : flag, type));
  }
  return (asList(leaf) as TensorList).columns(form.item).map((column, at) => lowerTerm(column, types[at]));
}

/** Whether a term stands for a boolean, which may be known only at run time. */
export function isBooleanTerm(term: Term): boolean | TensorObject {
  return booleanFlagOf(term) ?? formOfTerm(term).dtype === "bool";
}

/** The leaf that new tensors of a form's types stand for. */
export function raise(form: Form, tensors: readonly TensorObject[]): unknown {
  switch (form.kind) {
    case "unused":
      return UNUSED;
    case "fixed":
      return form.value;
    case "tensor":
      tensors[0].weakness = form.tensor.weakness;
      if (form.mayBeScalar) setScalarFlag(tensors[0], tensors[1]);
      if (form.mayBeBoolean) setBooleanFlag(tensors[0], tensors[1]);
      return tensors[0];
    case "list":
      return form.item ? new TensorList(form.item, tensors, []) : TensorList.EMPTY;
  }
}
