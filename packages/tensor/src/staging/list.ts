// Run-time lists. The items all have one structure, and each of its leaves is kept as a column: a tensor with a
// row for each item. Appended items wait in a tail, so that a loop which only appends can stack them instead.
import {
  allocate,
  BackendError,
  describe,
  DYNAMIC,
  isDynamic,
  sameShape,
  settle,
  type TensorType,
} from "@weft/core/internal";
import { convert } from "../ops/promotion.ts";
import { openBlock } from "../runtime/block.ts";
import { booleanFlagOf } from "../runtime/booleans.ts";
import { applyEagerly } from "../runtime/eager.ts";
import { apply, constant, refuse, scalar, snapshot, type Tensor } from "../runtime/index.ts";
import {
  present,
  type Purpose,
  type Template,
  type TemplateBuilder,
  type Templated,
} from "../runtime/template.ts";
import { TensorObject, unwrap, withWeakness, wrap } from "../runtime/tensor.ts";
import { flatten, sameStructure, StackableList, type Structure, unflatten } from "../runtime/tree.ts";
import { formOfTerm, lowerTerm, type TensorForm, type Term, widenTensors } from "./forms.ts";
import { asCount, rowOf, toPosition, withRow } from "./indexing.ts";

/** What each item of a list is like. */
export interface ItemForm {
  readonly structure: Structure;
  readonly leaves: readonly TensorForm[];
}

export function isTerm(value: unknown): value is Term {
  return value instanceof TensorObject || typeof value === "number" || typeof value === "boolean";
}

export function widenItems(a: ItemForm, b: ItemForm): ItemForm | undefined {
  if (!sameStructure(a.structure, b.structure)) return undefined;
  const leaves = a.leaves.flatMap((leaf, at) => {
    const other = b.leaves[at];
    const fits = sameShape(leaf.shape, other.shape) || leaf.weakness || other.weakness;
    // A column has no room to say which of its rows are booleans.
    const isMixed = (leaf.dtype === "bool") !== (other.dtype === "bool") && leaf.shape.length === 0;
    return (fits && !isMixed && widenTensors(leaf, other)) || [];
  });
  return leaves.length === a.leaves.length ? { structure: a.structure, leaves } : undefined;
}

/** The type of one leaf's column in a list of this length. */
export function columnType({ dtype, shape }: TensorType, length = DYNAMIC): TensorType {
  return { dtype, shape: [length, ...shape] };
}

export const ITEMS_FIX =
  "Keep tensors or numbers of one shape in it, or plain objects or arrays of them that are all alike. Booleans and numbers do not mix: use Number().";

export class TensorList extends StackableList implements Templated {
  static readonly EMPTY = new TensorList(undefined, undefined, []);

  /** Unknown as long as the list has never had an item. */
  readonly form: ItemForm | undefined;
  /** The columns of the items before the tail. */
  readonly head: readonly TensorObject[] | undefined;
  readonly tail: readonly (readonly Term[])[];

  constructor(form: ItemForm | undefined, head: TensorList["head"], tail: TensorList["tail"]) {
    super();
    this.form = form;
    this.head = head;
    this.tail = tail;
  }

  /** A list of these items, or `undefined` if they are not alike. */
  static from(items: readonly unknown[]): TensorList | undefined {
    let form: ItemForm | undefined;
    const tail: Term[][] = [];
    for (const item of items) {
      const added = admit(form, item);
      if (!added) return undefined;
      form = added.form;
      tail.push(added.terms);
    }
    return new TensorList(form, undefined, tail);
  }

  /** The number of items, or DYNAMIC. */
  get size(): number {
    const size = this.head?.[0].shape[0] ?? 0;
    return size === DYNAMIC ? DYNAMIC : size + this.tail.length;
  }

  get length(): number | TensorObject {
    if (!this.head || this.size !== DYNAMIC) return this.size;
    const length = apply({ op: "length" }, [wrap(this.head[0])]);
    const { length: extra } = this.tail;
    return asCount(unwrap(extra === 0 ? length : apply({ op: "add" }, [length, scalar(extra, "int32")])));
  }

  get subject(): TensorObject {
    return this.head?.[0] ?? unwrap(scalar(0, "int32"));
  }

  /** All the items, as one tensor for each leaf of a form that holds them. */
  columns(form = this.#known()): TensorObject[] {
    return form.leaves.map((leaf, at) => {
      const terms = this.tail.map((item) => item[at]);
      const parts = [...(this.head ? [widenColumn(this.head[at], leaf)] : []), ...rowsOf(terms, leaf)];
      if (parts.length === 1) return openBlock().adopt(unwrap(parts[0]));
      if (parts.length > 1) return unwrap(apply({ op: "concat", axis: 0 }, parts));
      const type = columnType(leaf, 0);
      return unwrap(constant({ ...type, data: allocate(type) }));
    });
  }

  stacked(ofNumbers = (numbers: Tensor): Tensor => convert(numbers, "float32")): Tensor {
    const { structure, leaves } = this.#known();
    if (structure.kind !== "leaf") {
      throw refuse(
        "A list of objects or arrays whose length is known only at run time cannot become one tensor.",
        "Push tensors or numbers to it, or keep a list for each part.",
      );
    }
    const [{ dtype, weakness }] = leaves;
    const column = convert(wrap(this.columns()[0]), dtype);
    return weakness && dtype !== "bool" ? ofNumbers(column) : column;
  }

  item(position: unknown): unknown {
    const form = this.#known();
    const inTail = !this.head && typeof position === "number" ? this.tail[position] : undefined;
    const at = inTail ? undefined : toPosition(position);
    const terms =
      inTail ??
      this.columns().map((column, leaf) => withWeakness(rowOf(column, at), form.leaves[leaf].weakness));
    // The item is a copy, so a change to it would be lost in silence.
    return deepFreeze(unflatten(form.structure, terms), form.structure);
  }

  with(position: unknown, item: unknown): TensorList {
    const { form, terms } = this.#admit(item);
    const at = toPosition(position);
    const columns = this.columns(form).map((column, leaf) =>
      withRow(column, at, lowerTerm(terms[leaf], form.leaves[leaf])),
    );
    return new TensorList(form, columns, []);
  }

  append(item: unknown): TensorList {
    const { form, terms } = this.#admit(item);
    return new TensorList(form, this.head, [...this.tail, terms]);
  }

  prepend(item: unknown): TensorList {
    const { form, terms } = this.#admit(item);
    if (!this.head) return new TensorList(form, undefined, [terms, ...this.tail]);
    const first = new TensorList(form, undefined, [terms]).columns();
    const columns = this.columns(form).map((rest, at) =>
      apply({ op: "concat", axis: 0 }, [first[at], rest].map(wrap)),
    );
    return new TensorList(form, columns.map(unwrap), []);
  }

  dropFirst(): TensorList {
    if (!this.head) return new TensorList(this.form, undefined, this.tail.slice(1));
    const columns = this.columns().map((column) => {
      const positions = apply({ op: "iota", size: DYNAMIC }, [oneShorter(column)]);
      return rowOf(column, apply({ op: "add" }, [positions, scalar(1, "int32")]));
    });
    return new TensorList(this.form, columns, []);
  }

  dropLast(): TensorList {
    if (!this.head || this.tail.length > 0)
      return new TensorList(this.form, this.head, this.tail.slice(0, -1));
    const columns = this.head.map((column) =>
      unwrap(apply({ op: "resize" }, [wrap(column), oneShorter(column)])),
    );
    return new TensorList(this.form, columns, []);
  }

  toTemplate(builder: TemplateBuilder, purpose: Purpose): Template {
    const { form } = this;
    if (!form) return () => (purpose === "traced" ? this : []);
    const holes = this.columns().map((column) => builder.hole(column));
    return ({ values }) => {
      const columns = holes.map((at) => values[at]);
      if (purpose === "traced") return new TensorList(form, columns, []);
      if (isDynamic(columns[0].shape)) {
        throw new BackendError("This backend cannot tell an array's length without waiting.", {
          fix: "Return stack(items) instead of the array.",
        });
      }
      return Array.from({ length: columns[0].shape[0] }, (_, row) => {
        const leaves = form.leaves.map(({ weakness }, at) =>
          present(eagerRow(columns[at], row), weakness, purpose),
        );
        return unflatten(form.structure, leaves);
      });
    };
  }

  /** The form, where the list is used as if it had items. That fails at run time if it never had one. */
  #known(): ItemForm {
    return this.form ?? { structure: { kind: "leaf" }, leaves: [formOfTerm(0)] };
  }

  #admit(item: unknown): { form: ItemForm; terms: Term[] } {
    const added = admit(this.form, item);
    if (added) return added;
    throw refuse(
      `This array's length is known only at run time, and it cannot hold ${describe(item)}.`,
      ITEMS_FIX,
    );
  }
}

function admit(form: ItemForm | undefined, item: unknown): { form: ItemForm; terms: Term[] } | undefined {
  const { leaves, structure } = flatten(settle(item), isTerm);
  if (leaves.some((leaf) => typeof leaf === "object" && (isDynamic(leaf.shape) || booleanFlagOf(leaf))))
    return undefined;
  const terms = leaves.map((leaf) => (typeof leaf === "object" ? unwrap(snapshot(wrap(leaf))) : leaf));
  // Items that are all the same string have no leaves, and still need counting.
  if (terms.length === 0) terms.push(false);
  const own = { structure, leaves: terms.map(formOfTerm) };
  const widened = form ? widenItems(form, own) : own;
  return widened && { form: widened, terms };
}

function oneShorter(column: TensorObject): Tensor {
  return apply({ op: "sub" }, [apply({ op: "length" }, [wrap(column)]), scalar(1, "int32")]);
}

/** Terms as pieces of a column. */
export function rowsOf(terms: readonly Term[], leaf: TensorType): Tensor[] {
  if (terms.length > 1 && leaf.shape.length === 0 && terms.every((term) => typeof term !== "object")) {
    const type = columnType(leaf, terms.length);
    const data = allocate(type);
    data.set(terms.map(Number));
    return [constant({ ...type, data })];
  }
  return terms.map((term) =>
    apply({ op: "reshape", shape: [1, ...leaf.shape] }, [wrap(lowerTerm(term, leaf))]),
  );
}

function widenColumn(given: TensorObject, leaf: TensorType): Tensor {
  const column = convert(wrap(given), leaf.dtype);
  if (column.shape.length > leaf.shape.length) return column;
  const [size] = column.shape;
  const spread = apply({ op: "reshape", shape: [size, ...leaf.shape.map(() => 1)] }, [column]);
  const length = size === DYNAMIC ? [apply({ op: "length" }, [column])] : [];
  return apply({ op: "broadcast", shape: [size, ...leaf.shape] }, [spread, ...length]);
}

function eagerRow(column: TensorObject, row: number): TensorObject {
  return applyEagerly({ op: "gather", axis: 0, batchDims: 0 }, [column, unwrap(scalar(row, "int32"))]);
}

function deepFreeze(value: unknown, structure: Structure): unknown {
  if (structure.kind === "leaf" || structure.kind === "static") return value;
  const items = value instanceof Map ? [...value.values()] : Object.values(value as object);
  items.forEach((item, at) => deepFreeze(item, structure.children[at]));
  return Object.freeze(value);
}
