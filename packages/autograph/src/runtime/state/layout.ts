// A layout says how the values that one place holds on different paths come apart into leaves, which an
// overload can join or carry. It is widened until all of them fit; then each is flattened, and one is rebuilt.
import {
  ABSENT,
  contentsSlot,
  describe,
  factsOf,
  journal,
  type Leaf,
  List,
  OneSided,
  propertySlot,
  type Slot,
  Unmergeable,
  UNUSED,
} from "@weft/core/internal";
import { PartlyDefined } from "../control/conditions.ts";
import { isObject, isOverloaded } from "../dispatch.ts";
import { refusal, requireFeature } from "../refusals.ts";
import { identityOf, isStale, noteCopy, noteListItem } from "./aliases.ts";
import { Columns } from "./columns.ts";

/** One path's view of the state. */
export interface View {
  read(slot: Slot): unknown;
  /** Objects born since then belong to the path, and may hold values that mean nothing outside it. */
  readonly start: number;
}

interface ContainerLayout {
  readonly sources: Set<object>;
  /** Whether it may be an object that outlives the call. Its first leaf then says which. */
  readonly hasIdentity: boolean;
}

interface RecordLayout extends ContainerLayout {
  readonly kind: "record";
  readonly prototype: object | null;
  readonly isArray: boolean;
  readonly fields: ReadonlyMap<PropertyKey, Layout>;
}

export type Layout =
  | { readonly kind: "unused" }
  | { readonly kind: "same"; readonly value: unknown; readonly view: View }
  | { readonly kind: "leaf" }
  | { readonly kind: "optional"; readonly otherwise: unknown; readonly inner: Layout }
  | RecordLayout
  | ({ readonly kind: "list"; readonly item: Layout } & ContainerLayout)
  | { readonly kind: "conflict"; readonly conflict: Unmergeable };

export const NO_LAYOUT: Layout = { kind: "unused" };
const LEAF: Layout = { kind: "leaf" };
const MAX_DEPTH = 16;

export const CURRENT: View = { read: (slot) => journal.read(slot), start: Infinity };

export function isLeaf(value: unknown): boolean {
  const type = typeof value;
  return type === "number" || type === "boolean" || type === "string" || isOverloaded(value);
}

function isMissing(value: unknown): boolean {
  return value === undefined || value === null || value === ABSENT;
}

/** Whether an object is nothing but its own data properties, so that a copy of those is as good. */
function isTransparent(value: unknown): value is object {
  if (!isObject(value) || isOverloaded(value) || value instanceof Unmergeable) return false;
  if (Array.isArray(value)) return Object.getPrototypeOf(value) === Array.prototype;
  let at = Object.getPrototypeOf(value) as object | null;
  for (; at && at !== Object.prototype; at = Object.getPrototypeOf(at) as object | null) {
    if (!Object.hasOwn(at, "constructor") || factsOf(at.constructor).kind === "native") return false;
    if (/\.#[\w$]/.test(Function.prototype.toString.call(at.constructor))) return false;
  }
  return Object.values(Object.getOwnPropertyDescriptors(value)).every((property) => "value" in property);
}

function contentsOf(array: unknown[], view: View): unknown[] | List | Unmergeable {
  if (!journal.watchesElements(array))
    return view.read(contentsSlot(array)) as unknown[] | List | Unmergeable;
  journal.read(propertySlot(array, "length"));
  return array.map((_, at) => journal.read(propertySlot(array, at)));
}

function fieldsOf(object: object, view: View): Map<PropertyKey, unknown> {
  if (!Array.isArray(object)) {
    return new Map(Reflect.ownKeys(object).map((key) => [key, view.read(propertySlot(object, key))]));
  }
  return new Map((contentsOf(object, view) as unknown[]).entries());
}

function conflict(problem: string): Layout {
  const fix = journal.tracer?.listsHoldAnything
    ? "Give it data of the same structure on every path."
    : "Give it a tensor, a number or the same structure of those on every path.";
  return { kind: "conflict", conflict: new Unmergeable(problem, fix) };
}

function mismatch(name: string, layout: Layout, value: unknown): Layout {
  if (journal.tracer?.listsHoldAnything) {
    // Its leaves can be objects too, so a plain object meets one as a whole.
    const isWhole = (one: unknown): boolean => isLeaf(one) || (isTransparent(one) && !Array.isArray(one));
    const fits =
      layout.kind === "same"
        ? isWhole(layout.value)
        : layout.kind === "leaf" || (layout.kind === "record" && !layout.isArray);
    const hasLeaf =
      isLeaf(value) || layout.kind === "leaf" || (layout.kind === "same" && isLeaf(layout.value));
    if (fits && hasLeaf && isWhole(value)) return LEAF;
  }
  const leaf = journal.tracer?.listsHoldAnything ? "a value from the run" : "a tensor or a number";
  const kinds: Partial<Record<Layout["kind"], string>> = { leaf, list: "an array" };
  const one =
    layout.kind === "same" ? describe(layout.value) : (kinds[layout.kind] ?? "an array or an object");
  const other = one === describe(value) ? "another" : describe(value);
  return conflict(`${name} is ${one} on one path and ${other} on another, under a symbolic condition.`);
}

/** The layout that also fits `value`. It is the same object if `layout` already does. */
export function widen(name: string, layout: Layout, value: unknown, view: View, depth = 0): Layout {
  if (value === UNUSED || layout.kind === "conflict") return layout;
  if (layout.kind === "same" && Object.is(layout.value, value)) return layout;
  if (value instanceof Unmergeable) return { kind: "conflict", conflict: value };
  if (depth > MAX_DEPTH) return conflict(`${name} is nested too deeply, or in a cycle, to be merged.`);
  if (isObject(value) && isStale(value)) return conflict(`${name} may or may not have been changed.`);
  const again = (from: Layout, to: unknown, by = view): Layout => widen(name, from, to, by, depth + 1);

  if (layout.kind === "optional") {
    if (value === layout.otherwise) return layout;
    const inner = again(layout.inner, presentPart(value, layout.otherwise));
    return inner === layout.inner ? layout : inner.kind === "conflict" ? inner : { ...layout, inner };
  }
  if (layout.kind === "same" && (isMissing(layout.value) || layout.value instanceof OneSided)) {
    const otherwise = layout.value instanceof OneSided ? layout.value.otherwise : layout.value;
    return again(again({ kind: "optional", otherwise, inner: NO_LAYOUT }, layout.value, layout.view), value);
  }
  if (value instanceof OneSided || (isMissing(value) && layout.kind !== "unused")) {
    const otherwise = value instanceof OneSided ? value.otherwise : value;
    const inner = layout.kind === "same" && isOverloaded(layout.value) ? LEAF : layout;
    return again({ kind: "optional", otherwise, inner }, value);
  }
  switch (layout.kind) {
    case "unused":
      if (isOverloaded(value)) return LEAF;
      if (isObject(value) && journal.birthOf(value) >= view.start && isTransparent(value)) {
        return open(name, value, view, (field, inner) => widen(inner, NO_LAYOUT, field, view, depth + 1));
      }
      return { kind: "same", value, view };
    case "same": {
      if (isLeaf(layout.value) && isLeaf(value)) return LEAF;
      if (!isTransparent(layout.value) || !isTransparent(value)) return mismatch(name, layout, value);
      const same = (field: unknown): Layout => ({ kind: "same", value: field, view: layout.view });
      return again(open(name, layout.value, layout.view, same), value);
    }
    case "leaf":
      return isLeaf(value) ? layout : mismatch(name, layout, value);
    case "record":
      return widenRecord(name, layout, value, view, depth);
    case "list":
      return Array.isArray(value) ? widenList(name, layout, value, view) : mismatch(name, layout, value);
  }
}

function presentPart(value: unknown, otherwise: unknown): unknown {
  return value instanceof OneSided && value.otherwise === otherwise ? value.value : value;
}

function fieldName(name: string, key: PropertyKey): string {
  return typeof key === "number" ? `${name}[${key}]` : `${name}.${String(key)}`;
}

/** The layout of one container, a level deep. */
function open(
  name: string,
  object: object,
  view: View,
  field: (value: unknown, name: string) => Layout,
): Layout {
  const sources = new Set([object]);
  const hasIdentity = identityOf(object) !== 0;
  const isArray = Array.isArray(object);
  if (isArray && !Array.isArray(contentsOf(object, view))) {
    return widenList(name, { kind: "list", item: NO_LAYOUT, sources, hasIdentity }, object, view);
  }
  const fields = new Map<PropertyKey, Layout>();
  for (const [key, value] of fieldsOf(object, view)) fields.set(key, field(value, fieldName(name, key)));
  return {
    kind: "record",
    prototype: Object.getPrototypeOf(object) as object | null,
    isArray,
    fields,
    sources,
    hasIdentity,
  };
}

function widenRecord(name: string, layout: RecordLayout, value: unknown, view: View, depth: number): Layout {
  if (!isTransparent(value) || Object.getPrototypeOf(value) !== layout.prototype) {
    return mismatch(name, layout, value);
  }
  const { sources } = layout;
  sources.add(value);
  const hasIdentity = layout.hasIdentity || identityOf(value) !== 0;
  if (Array.isArray(value)) {
    const contents = contentsOf(value, view);
    if (!Array.isArray(contents) || contents.length !== layout.fields.size) {
      const item = [...layout.fields.values()].reduce((all, one) => unite(name, all, one), NO_LAYOUT);
      return widenList(name, { kind: "list", item, sources, hasIdentity }, value, view);
    }
  }
  const values = fieldsOf(value, view);
  const fields = new Map(layout.fields);
  let isWider = hasIdentity !== layout.hasIdentity;
  for (const key of new Set([...fields.keys(), ...values.keys()])) {
    const before = fields.get(key) ?? { kind: "same", value: ABSENT, view };
    const after = widen(
      fieldName(name, key),
      before,
      values.has(key) ? values.get(key) : ABSENT,
      view,
      depth + 1,
    );
    fields.set(key, after);
    isWider ||= after !== before;
  }
  return isWider ? { ...layout, fields, hasIdentity } : layout;
}

function widenList(name: string, layout: Layout & { kind: "list" }, array: unknown[], view: View): Layout {
  requireFeature("lists", "An array whose length depends on a symbolic condition");
  layout.sources.add(array);
  const contents = contentsOf(array, view);
  if (contents instanceof Unmergeable) return { kind: "conflict", conflict: contents };
  let { item } = layout;
  if (contents instanceof List)
    item = unite(name, item, contents instanceof Columns ? contents.layout : LEAF);
  else for (const value of contents) item = unite(name, item, { kind: "same", value, view });
  if (item.kind === "conflict") return item;
  const hasIdentity = layout.hasIdentity || identityOf(array) !== 0;
  return item === layout.item && hasIdentity === layout.hasIdentity
    ? layout
    : { ...layout, item, hasIdentity };
}

/** The layout for a list's items: a leaf, or a record of those, that is the same for all of them. */
function unite(name: string, all: Layout, one: Layout, depth = 0): Layout {
  if (all.kind === "conflict" || one.kind === "unused") return all;
  if (one.kind === "conflict") return one;
  if (one.kind === "same" && isLeaf(one.value)) return unite(name, all, LEAF);
  if (one.kind === "same" && isTransparent(one.value) && depth < MAX_DEPTH) {
    const same = (value: unknown): Layout => ({ kind: "same", value, view: one.view });
    return unite(name, all, open(name, one.value, one.view, same), depth);
  }
  if (one.kind === "leaf" && (all.kind === "leaf" || all.kind === "unused")) return LEAF;
  if (one.kind === "record" && one.fields.size > 0 && (all.kind === "unused" || hasSameKeys(all, one))) {
    const fields = new Map<PropertyKey, Layout>();
    for (const [key, field] of one.fields) {
      const united = unite(
        name,
        (all.kind === "record" && all.fields.get(key)) || NO_LAYOUT,
        field,
        depth + 1,
      );
      if (united.kind === "conflict") return united;
      fields.set(key, united);
    }
    const isKept =
      all.kind === "record" && [...fields].every(([key, field]) => all.fields.get(key) === field);
    return isKept ? all : { ...one, fields, sources: new Set(), hasIdentity: false };
  }
  if (journal.tracer?.listsHoldAnything) return LEAF;
  return {
    kind: "conflict",
    conflict: new Unmergeable(
      `The length of ${name} depends on a symbolic condition, and its items are not all alike.`,
      "Keep only tensors or numbers in it, or objects of those with the same keys.",
    ),
  };
}

function hasSameKeys(a: Layout, b: RecordLayout): boolean {
  if (a.kind !== "record" || a.prototype !== b.prototype || a.fields.size !== b.fields.size) return false;
  return [...a.fields.keys()].every((key) => b.fields.has(key));
}

/** The leaves of one item of a list, which must be like the others. */
export function flattenItem(layout: Layout, item: unknown, view: View): Leaf[] {
  const united = unite("this array", layout, { kind: "same", value: item, view });
  if (united.kind === "conflict") united.conflict.settle();
  if (united !== layout && layout.kind === "record") {
    throw refusal("This item is not like the others in its array.", "Give all of them the same keys.");
  }
  return flatten(layout, item, view, noteListItem);
}

/** A copy of data as one path left it, for a list that holds it whole. */
function copyOf(value: unknown, view: View, depth = 0): unknown {
  if (!isTransparent(value) || depth > MAX_DEPTH) return value;
  noteListItem(value);
  const copy = (part: unknown): unknown => copyOf(part, view, depth + 1);
  if (!Array.isArray(value)) {
    const fields = [...fieldsOf(value, view)].filter(([, field]) => field !== ABSENT);
    const record = Object.fromEntries(fields.map(([key, field]) => [key, copy(field)]));
    return Object.setPrototypeOf(record, Object.getPrototypeOf(value) as object | null);
  }
  const contents = contentsOf(value, view);
  return Array.isArray(contents) ? contents.map(copy) : contents;
}

/** The leaves of a value that fits the layout. Every value that fits it has the same number of them. */
export function flatten(
  layout: Layout,
  value: unknown,
  view: View,
  visit?: (record: object) => void,
): Leaf[] {
  switch (layout.kind) {
    case "unused":
    case "same":
    case "conflict":
      return [];
    case "leaf":
      return [copyOf(value, view)];
    case "optional": {
      const isMissingHere = value === layout.otherwise;
      const inner = flatten(
        layout.inner,
        isMissingHere ? UNUSED : presentPart(value, layout.otherwise),
        view,
      );
      const isPartial = value instanceof OneSided && value.otherwise === layout.otherwise;
      return [value === UNUSED ? UNUSED : isPartial ? value.isPresent : !isMissingHere, ...inner];
    }
    case "record": {
      const values = value === UNUSED ? undefined : fieldsOf(value as object, view);
      if (values) visit?.(value as object);
      const leaves = [...layout.fields].flatMap(([key, field]) =>
        flatten(field, !values ? UNUSED : values.has(key) ? values.get(key) : ABSENT, view, visit),
      );
      return withIdentity(layout, value, leaves);
    }
    case "list": {
      const columns = flatten(layout.item, UNUSED, view);
      const contents = value === UNUSED ? undefined : contentsOf(value as unknown[], view);
      if (contents instanceof List)
        return withIdentity(layout, value, contents instanceof Columns ? [...contents.columns] : [contents]);
      if (!Array.isArray(contents)) return withIdentity(layout, value, columns);
      const rows = Array.from(contents, (item) => flattenItem(layout.item, item, view));
      const filled = columns.map((_, at) => rows.map((row) => row[at]));
      return withIdentity(layout, value, filled);
    }
  }
}

function withIdentity({ hasIdentity }: ContainerLayout, value: unknown, leaves: Leaf[]): Leaf[] {
  return hasIdentity ? [value === UNUSED ? UNUSED : identityOf(value as object), ...leaves] : leaves;
}

/** The inverse of `flatten`. It takes its leaves from the front of `leaves`. */
export function rebuild(
  name: string,
  layout: Layout,
  leaves: unknown[],
  visit?: (record: object) => void,
): unknown {
  const identity = "hasIdentity" in layout && layout.hasIdentity ? leaves.shift() : 0;
  switch (layout.kind) {
    case "unused":
      return UNUSED;
    case "same":
      return layout.value;
    case "conflict":
      return layout.conflict;
    case "leaf":
      return leaves.shift();
    case "optional": {
      const isPresent = leaves.shift();
      const value = rebuild(name, layout.inner, leaves);
      if (isPresent === false || value === UNUSED) return layout.otherwise;
      if (isPresent === true || value instanceof Unmergeable) return value;
      return new PartlyDefined(name, isPresent, value, layout.otherwise);
    }
    case "record": {
      const record = journal.created(layout.isArray ? [] : (Object.create(layout.prototype) as object));
      for (const [key, field] of layout.fields) {
        const value = rebuild(fieldName(name, key), field, leaves, visit);
        if (value === ABSENT) continue;
        Object.defineProperty(record, key, { value, writable: true, enumerable: true, configurable: true });
      }
      if (layout.sources.size > 0 && [...layout.sources].every(Object.isFrozen)) Object.freeze(record);
      noteCopy(record, layout.sources, identity);
      visit?.(record);
      return record;
    }
    case "list": {
      const columns = leaves.splice(0, flatten(layout.item, UNUSED, CURRENT).length);
      const failed = columns.find((column) => column instanceof Unmergeable);
      if (failed) return failed;
      const array = journal.created([]);
      const isLeafList = layout.item.kind === "leaf";
      contentsSlot(array).set(isLeafList ? columns[0] : new Columns(layout.item, columns as List[]));
      noteCopy(array, layout.sources, identity);
      return array;
    }
  }
}

/** The first part of a layout of this kind, at any depth. */
export function findPart<Kind extends Layout["kind"]>(
  layout: Layout,
  kind: Kind,
): (Layout & { kind: Kind }) | undefined {
  if (layout.kind === kind) return layout as Layout & { kind: Kind };
  const parts =
    layout.kind === "optional" ? [layout.inner] : layout.kind === "record" ? layout.fields.values() : [];
  return [...parts].map((part) => findPart(part, kind)).find(Boolean);
}
