// A trace is a second way for a tensor to get in: on a backend that cannot be read at once, a number that it writes to
// older state stays a tensor. A trace starts at a function that has escaped, so the older state is what such
// functions capture, and the code that it runs is what lies within them, or within functions in that state.
import { type Cell, isShape, type Shape, type Values } from "./values.ts";

/** A function or a class around some code. */
export interface Enclosure {
  readonly shape: Shape;
  /** The variables of smaller depth are declared outside it. */
  readonly depth: number;
  readonly isArrow?: boolean;
}

/** Like `Shape.exposure`, a flag is a cell that is empty until it is raised. */
type Flag = Cell;

export class Traces {
  readonly #values: Values;
  /** Whatever flows here can be found by a trace that began after it was made. */
  readonly #older: Cell;
  readonly #flags = new Map<Shape | Cell, Flag>();

  constructor(values: Values) {
    this.#values = values;
    this.#older = values.union(values.outside);
    this.#older.each((value) => {
      if (!isShape(value)) return;
      this.#isOlder(value).add("unknown");
      // A class leads to no instance of its own.
      value.names.each((name) => name !== "instance" && values.part(value, name).flowTo(this.#older));
    });
  }

  #isOlder(state: Shape | Cell): Flag {
    let flag = this.#flags.get(state);
    if (!flag) {
      this.#flags.set(state, (flag = this.#values.cell()));
      if ("members" in state) flag.each(() => state.flowTo(this.#older));
    }
    return flag;
  }

  /** Notes that these functions or classes keep a variable, or a `this`. */
  capture(variable: Cell, keepers: readonly Enclosure[]): void {
    for (const { shape } of keepers) this.#isOlder(shape).flowTo(this.#isOlder(variable));
  }

  /** Notes that a private field is as old as the objects that have it. */
  belong(field: Cell, owners: Cell): void {
    owners.each((owner) =>
      (isShape(owner) ? this.#isOlder(owner) : this.#values.unknown).flowTo(this.#isOlder(field)),
    );
  }

  assign(variable: Cell, around: readonly Enclosure[]): void {
    this.#whenRepeated(variable, around, () => {
      this.#values.escape(variable);
      variable.add("unknown");
    });
  }

  /** Notes a change to some objects, or to those of them that are of certain kinds. */
  change(objects: Cell, around: readonly Enclosure[], ...kinds: Shape["kind"][]): void {
    objects.each((value) => {
      if (isShape(value, ...kinds)) this.#whenRepeated(value, around, () => this.#values.outside.add(value));
    });
  }

  #whenRepeated(state: Shape | Cell, around: readonly Enclosure[], action: () => void): void {
    this.#isOlder(state).each(() => around.forEach(({ shape }) => this.#isOlder(shape).each(action)));
  }
}
