// What the analysis knows of a value. All the objects that one place in the file makes are one `Shape`. Once code
// that the file does not show can reach a shape, it has escaped: anything may then be in it, and it may be anything.
import { GrowingSet, Network } from "./cells.ts";

/** `null` and `undefined` are the absence of any of these. */
export type Value =
  /** A number, a bigint or a boolean. */
  | "number"
  | "text"
  | "typed array"
  | "Math"
  /** One of `Math`'s functions. */
  | "formula"
  /** What an overloaded operator gives. Unlike an unknown value, as a key it names no method. */
  | "operand"
  | "unknown"
  | Shape;

export type Cell = GrowingSet<Value>;

export interface Signature {
  readonly self: Cell;
  readonly parameters: readonly Cell[];
  readonly rest: Cell;
  readonly result: Cell;
}

export interface Shape {
  readonly kind: "record" | "instance" | "array" | "iterator" | "Map" | "Set" | "function" | "class";
  /** All that it refers to. A property `x` is ".x", so the other names are free for what JavaScript hides. */
  readonly parts: Map<string, Cell>;
  /** The keys of `parts`, for whoever must hear of later ones too. */
  readonly names: GrowingSet<string>;
  /** Empty, until it escapes and this gets "unknown". */
  readonly exposure: Cell;
  readonly signature?: Signature;
}

/** The part for elements, whatever their indices, and for the values of a collection. */
export const ITEMS = "items";

export function isShape(value: Value, ...kinds: Shape["kind"][]): value is Shape {
  return typeof value === "object" && (kinds.length === 0 || kinds.includes(value.kind));
}

export class Values {
  readonly network = new Network();
  /** Whatever flows here escapes. */
  readonly outside = this.cell();
  /** These three are only ever read. */
  readonly unknown = this.cell("unknown");
  readonly number = this.cell("number");
  readonly nothing = this.cell();
  /** The cells that are sure to hold a function, and so not `undefined`. */
  readonly functions = new Set<Cell>();

  constructor() {
    this.outside.each((value) => {
      if (!isShape(value)) return;
      value.exposure.add("unknown");
      value.names.each((name) => this.escape(this.part(value, name)));
      if (!value.signature) return;
      const { self, parameters, rest, result } = value.signature;
      for (const given of [self, ...parameters, rest]) given.add("unknown");
      this.escape(result);
    });
  }

  cell(...values: Value[]): Cell {
    const cell = new GrowingSet<Value>(this.network);
    for (const value of values) cell.add(value);
    return cell;
  }

  union(...cells: Cell[]): Cell {
    const all = this.cell();
    for (const cell of cells) cell.flowTo(all);
    return all;
  }

  shape(kind: Shape["kind"], signature?: Signature): Shape {
    return { kind, parts: new Map(), names: new GrowingSet(this.network), exposure: this.cell(), signature };
  }

  /** A new array, iterator or collection of these items. */
  holding(kind: Shape["kind"], ...items: Cell[]): Shape {
    const shape = this.shape(kind);
    for (const cell of items) cell.flowTo(this.part(shape, ITEMS));
    return shape;
  }

  part(shape: Shape, name: string): Cell {
    let cell = shape.parts.get(name);
    if (!cell) {
      shape.parts.set(name, (cell = this.cell()));
      shape.names.add(name);
      shape.exposure.flowTo(cell);
    }
    return cell;
  }

  escape(...cells: Cell[]): void {
    for (const cell of cells) cell.flowTo(this.outside);
  }

  /** What an operator gives: a number, or whatever an overload makes of its operands. */
  operate(operands: readonly Cell[], { coerces = true } = {}): Cell {
    const result = this.cell("number");
    // Coercion calls an object's methods.
    if (coerces) this.escape(...operands);
    for (const operand of operands) {
      operand.each((value) => {
        if (mayBeOverloaded(value)) result.add("operand");
        else if (isShape(value)) value.exposure.each(() => result.add("operand"));
      });
    }
    return result;
  }
}

/** Any class can be given overloads by whoever can name it, but for `Object`, `Array` and `Function`. */
export function mayBeOverloaded(value: Value): boolean {
  if (!isShape(value)) return value === "unknown" || value === "operand" || value === "typed array";
  if (value.kind === "function" || value.kind === "class") return false;
  return value.exposure.members.size > 0 || !["record", "instance", "array"].includes(value.kind);
}

export function isPlain(cell: Cell): boolean {
  return ![...cell.members].some(mayBeOverloaded);
}
