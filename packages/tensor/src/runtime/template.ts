// A template is any JavaScript value with holes where its symbolic tensors were. It is made once, during a
// trace, and filled at each call: results, writes to outside state, logged values and thrown errors all are one.
import {
  ColumnList,
  factsOf,
  journal,
  List,
  listOf,
  OneSided,
  requireNotStale,
  settle,
  Text,
  Unsettled,
} from "@weft/core/internal";
import { openBlock, refuse } from "./block.ts";
import { booleanFlagOf, setBooleanFlag } from "./booleans.ts";
import { fillerFor, lockOf, makerFor } from "./copying.ts";
import { itemOf } from "./reading.ts";
import { onHost, TensorObject, unwrap, VariableObject, type Weakness, withWeakness, wrap } from "./tensor.ts";
import { asArray, checkDepth, containerOf, flatten, unflatten } from "./tree.ts";
import { type Wrapper, wrapperOf } from "./wrappers.ts";

/**
 * What becomes of scalars. A "result" boxes numbers, "state" gives traced numbers back as plain ones, "shown" does
 * so for every scalar, and "traced" leaves all as they are, for filling within a trace.
 */
export type Purpose = "result" | "state" | "shown" | "traced";

export interface Filling {
  /** One for each of the builder's `tensors`. */
  readonly values: readonly TensorObject[];
  /** What the call was given, for the builder's `known`. */
  readonly given: readonly unknown[];
  /** Whether the objects that the trace made may be handed out themselves, as they may once. */
  readonly isFirst?: boolean;
  /** The objects made so far, so that one that is reached twice is made once. */
  made?: Map<object, unknown>;
}

export type Template = (filling: Filling) => unknown;

/** A symbolic value that says itself how it comes back: a run-time list, or a number being formatted. */
export interface Templated {
  toTemplate(builder: TemplateBuilder, purpose: Purpose): Template;
}

/** The older objects that a merged copy may be, each with the value that `number` has if it is. */
export interface Alternatives {
  readonly number: unknown;
  readonly objects: ReadonlyMap<object, number>;
}

export interface TemplateOptions {
  /** Whether an object was made by the traced code, so that each call needs its own. */
  readonly isFresh: (object: object) => boolean;
  /** Whether a function is known to be older than the trace. */
  readonly isOlder?: (fn: object) => boolean;
  /** Outside objects that hold symbolic values only until the trace ends. */
  readonly written?: ReadonlySet<object | undefined>;
  /** A way to have an object or tensor without rebuilding or computing it, such as one of the arguments. */
  readonly known?: (object: object, purpose: Purpose) => Template | undefined;
  readonly alternativesTo?: (copy: object) => Alternatives | undefined;
}

export class TemplateBuilder {
  /** The holes, valid in the block that was open when they were met. */
  readonly tensors: TensorObject[] = [];
  /** Why it can be filled only once, if so: it holds something that the trace made and that cannot be copied. */
  unrepeatable: string | undefined;
  readonly #options: TemplateOptions;
  readonly #holes = new Map<unknown, number>();
  readonly #met = new Set<object>();
  readonly #repeated = new Set<object>();
  readonly #originals: Partial<Record<Purpose, Map<unknown, Template>>> = {};

  constructor(options: TemplateOptions = { isFresh: (object) => !journal.isOutside(object) }) {
    this.#options = options;
  }

  /** The position of a tensor's value among the holes. A `private` one shares its storage with no other. */
  hole(tensor: TensorObject, { isPrivate = false } = {}): number {
    const adopted = openBlock().adopt(tensor);
    if (isPrivate) return this.tensors.push(adopted) - 1;
    const at = this.#holes.get(adopted.value) ?? this.tensors.push(adopted) - 1;
    this.#holes.set(adopted.value, at);
    return at;
  }

  of(value: unknown, purpose: Purpose, depth = 0): Template {
    if (isPrimitiveScalar(value)) {
      return purpose === "result" ? () => boxOnHost(value) : () => value;
    }
    if (
      typeof value === "function" &&
      factsOf(value).isOnlyStaged &&
      this.#options.isOlder?.(value) === false
    ) {
      this.unrepeatable ??= "it makes a function that outlives the call";
    }
    if (typeof value !== "object" || value === null) return () => value;
    checkDepth(depth);
    requireNotStale(value);
    const known = this.#options.known?.(value, purpose);
    if (known) return known;
    if (value instanceof TensorObject) return this.#tensor(value, purpose);
    const wrapper = wrapperOf(value);
    if (wrapper) return this.#wrapped(wrapper, value, purpose);
    if (isTemplated(value)) return value.toTemplate(this, purpose);
    if (value instanceof ColumnList) return this.#columns(value, purpose);
    if (Unsettled.is(value)) return this.#unsettled(value, purpose, depth);
    const copy = this.#container(value, purpose, depth);
    const alternatives =
      purpose === "state" || purpose === "result" ? this.#options.alternativesTo?.(value) : undefined;
    return alternatives ? this.#orOriginal(copy, alternatives, purpose) : copy;
  }

  #orOriginal(copy: Template, { number, objects }: Alternatives, purpose: Purpose): Template {
    const chosen = this.of(number, "shown");
    const originals = (this.#originals[purpose] ??= this.#asTheyAre(objects, purpose));
    return (filling) => {
      // It is made on every path, since other templates may share its parts.
      const made = copy(filling);
      return originals.get(chosen(filling))?.(filling) ?? made;
    };
  }

  /** By number, those of the objects that a call can hand on without rebuilding them. */
  #asTheyAre(objects: Alternatives["objects"], purpose: Purpose): Map<unknown, Template> {
    const templates = new Map<unknown, Template>();
    for (const [object, number] of objects) {
      const known = this.#options.known?.(object, purpose);
      if (known) templates.set(number, known);
      else if (!this.#options.isFresh(object) && !this.#holdsSymbolic(object, new Set(), purpose))
        templates.set(number, () => object);
    }
    return templates;
  }

  #container(value: object, purpose: Purpose, depth: number): Template {
    if (this.#met.has(value)) {
      this.#repeated.add(value);
      return ({ made }) => made?.get(value) ?? value;
    }
    const list = listOf(value);
    if (list) {
      const items = this.of(list, purpose, depth);
      return purpose === "traced" ? (filling) => asArray(items(filling) as List) : items;
    }
    const isCopied = purpose === "shown" ? containerOf(value) !== undefined : false;
    const holdsSymbolic = this.#holdsSymbolic(value, new Set(), purpose);
    if (!isCopied && !holdsSymbolic && !this.#options.isFresh(value)) return () => value;
    return this.#object(value, purpose, depth, holdsSymbolic);
  }

  #tensor(tensor: TensorObject, purpose: Purpose): Template {
    if (tensor instanceof VariableObject && purpose !== "shown") return () => tensor;
    const { weakness } = tensor;
    if (!tensor.block && !tensor.current && purpose !== "shown") {
      // Each call gets its own object, so that disposing of one harms no other.
      tensor.shared = true;
      return () => Object.assign(new TensorObject(tensor), tensor);
    }
    const at = this.hole(tensor);
    const flag = booleanFlagOf(tensor);
    if (!flag) return ({ values }) => present(values[at], weakness, purpose);
    const flagAt = this.hole(flag);
    return ({ values }) => presentEither(values[at], values[flagAt], weakness, purpose);
  }

  #wrapped(wrapper: Wrapper, model: object, purpose: Purpose): Template {
    const isNeeded = purpose === "shown" || (this.#options.isFresh(model) && !wrapper.isMutable(model));
    const tensor = isNeeded ? wrapper.unwrap(model) : undefined;
    if (tensor === undefined) return () => model;
    if (purpose === "shown") return this.#tensor(unwrap(tensor), purpose);
    // Each wrapper frees its own storage.
    const at = this.#holes.get(model) ?? this.hole(unwrap(tensor), { isPrivate: true });
    this.#holes.set(model, at);
    return (filling) => {
      const made = (filling.made ??= new Map());
      if (!made.has(model)) made.set(model, wrapper.wrap(wrap(filling.values[at]), model));
      return made.get(model) as unknown;
    };
  }

  #columns(list: ColumnList, purpose: Purpose): Template {
    const templates = list.columns.map((column) => this.of(column, purpose === "result" ? "state" : purpose));
    return (filling) => {
      const columns = templates.map((template) => template(filling));
      if (purpose === "traced") return list.withColumns(columns as List[]);
      return (columns[0] as unknown[]).map((_, row) => {
        const item = list.assemble(columns.map((column) => (column as unknown[])[row]));
        if (purpose !== "result") return item;
        const { leaves, structure } = flatten(item, isPrimitiveScalar);
        return unflatten(structure, leaves.map(boxOnHost));
      });
    };
  }

  #unsettled(value: Unsettled, purpose: Purpose, depth: number): Template {
    if (value instanceof Text && purpose !== "traced") {
      const parts = value.values.map((part) => this.of(part, "shown", depth + 1));
      return (filling) =>
        value.strings.reduce((text, next, at) => text + String(parts[at - 1](filling)) + next);
    }
    if (value instanceof OneSided && purpose !== "traced") {
      const isPresent = this.of(value.isPresent, "shown");
      const [inner, { otherwise }] = [this.of(value.value, purpose, depth + 1), value];
      return (filling) => (isPresent(filling) ? inner(filling) : otherwise);
    }
    return this.of(settle(value), purpose, depth + 1);
  }

  #holdsSymbolic(value: unknown, seen: Set<object>, purpose: Purpose): boolean {
    if (typeof value !== "object" || value === null || seen.has(value)) return false;
    if (value instanceof VariableObject) return this.#options.known?.(value, purpose) !== undefined;
    if (value instanceof TensorObject) return value.block !== undefined;
    if (wrapperOf(value)) return this.#options.isFresh(value);
    if (Unsettled.is(value) || value instanceof List || listOf(value)) return true;
    if (this.#options.written?.has(value) || ArrayBuffer.isView(value)) return false;
    if (!containerOf(value) && !(value instanceof Error) && !this.#options.isFresh(value)) return false;
    if (Text.messageOf(value)) return true;
    seen.add(value);
    const items = value instanceof Map || value instanceof Set ? [...value.values()] : ownValues(value);
    return items.some((item) => this.#holdsSymbolic(item, seen, purpose));
  }

  #object(original: object, purpose: Purpose, depth: number, holdsSymbolic: boolean): Template {
    const kind = containerOf(original);
    const make = makerFor(original);
    if (!make) {
      if (!holdsSymbolic) {
        this.unrepeatable ??= `it makes an instance of ${original.constructor.name} that outlives the call`;
        return () => original;
      }
      throw refuse(
        `An instance of ${original.constructor.name} with run-time values in it leaves the compiled function, and cannot be rebuilt.`,
        "Use a plain object, or a class without private fields.",
      );
    }
    this.#met.add(original);
    const inner = kind || purpose !== "result" ? purpose : "state";
    const fill = fillerFor(original, (item) => this.of(item, inner, depth + 1));
    const lock = lockOf(original);
    // Closures that the trace made hold the original, so the first call's state does too.
    const isReusable = !holdsSymbolic && purpose === "state";
    const repeated = this.#repeated;
    return (filling) => {
      if (isReusable && filling.isFirst) return original;
      const made = make();
      if (repeated.size > 0) (filling.made ??= new Map()).set(original, made);
      fill(made, filling);
      if (made instanceof Error && original instanceof Error) {
        made.stack = original.stack?.replace(original.message, () => made.message);
      }
      lock?.(made);
      return purpose === "traced" ? journal.created(made) : made;
    };
  }
}

function isPrimitiveScalar(value: unknown): value is number | boolean {
  return typeof value === "number" || typeof value === "boolean";
}

function isTemplated(value: object): value is Templated {
  return (value instanceof List || Unsettled.is(value)) && "toTemplate" in value;
}

function boxOnHost(value: number | boolean): TensorObject {
  const boxed =
    typeof value === "boolean"
      ? onHost({ dtype: "bool", shape: [], data: Uint8Array.of(Number(value)) })
      : onHost({ dtype: "float64", shape: [], data: Float64Array.of(value) });
  boxed.weakness = Number.isInteger(Number(value)) ? "whole" : "real";
  return boxed;
}

/** A computed value as its purpose wants it. */
export function present(tensor: TensorObject, weakness: Weakness, purpose: Purpose): unknown {
  const isNumber = purpose === "shown" ? tensor.shape.length === 0 : weakness !== undefined;
  if (!isNumber) return tensor;
  const isReadable =
    !tensor.block && tensor.shape.length === 0 && tensor.backend?.capabilities.synchronous !== false;
  if (!isReadable || purpose === "traced")
    return tensor.shape.length > 0 ? tensor : withWeakness(tensor, weakness);
  // A float32 is shown with the few digits that an eager one prints with.
  if (tensor.dtype === "float32") return itemOf(tensor) && Number(String(tensor));
  // The trace's mark may be stale, since a number that stops being an integer seldom causes a retrace.
  return purpose === "result" ? boxOnHost(itemOf(tensor)) : itemOf(tensor);
}

/** The same for a scalar that is a boolean if `flag` says so. */
function presentEither(
  tensor: TensorObject,
  flag: TensorObject,
  weakness: Weakness,
  purpose: Purpose,
): unknown {
  if (tensor.block) {
    const copy = Object.assign(new TensorObject(tensor), tensor, { weakness });
    setBooleanFlag(copy, flag);
    return copy;
  }
  if (purpose === "traced" || present(flag, "whole", "shown") !== true)
    return present(tensor, weakness, purpose);
  return present(boxOnHost(Boolean(itemOf(tensor))), "whole", purpose);
}

function ownValues(object: object): unknown[] {
  return Object.values(Object.getOwnPropertyDescriptors(object)).map(({ value }) => value as unknown);
}
