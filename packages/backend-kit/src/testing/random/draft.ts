// A random graph while it is being made: the values in sight, and ways to get an operand of a wanted type.
import {
  type DType,
  DYNAMIC,
  type HostArray,
  isDynamic,
  isFloat,
  type Operation,
  type PureOperation,
  type Region,
  sameShape,
  type Shape,
  sizeOf,
  type TensorType,
  type Value,
} from "@weft/core";
import { Builder, inferType, typesOf } from "@weft/graph/internal";
import { Dice, edgeValues } from "./dice.ts";

/** Adds a few nodes, and gives the results that later ones may use. It may throw if its choices do not fit. */
export type Recipe = (draft: Draft) => Value | readonly Value[];

/** A recipe asked for a value that is too large, or that cannot exist. */
export class Unfit extends Error {}

export class Draft {
  readonly builder = new Builder();
  readonly dice: Dice;
  readonly inputs: HostArray[] = [];
  /** What later nodes may use, oldest first. */
  readonly pool: Value[] = [];
  readonly dtypes: readonly DType[];
  /** The most elements in a value. */
  readonly room: number;
  /** How many regions are open. */
  depth = 0;
  /** What the next `choose` gives, if it fits. */
  focus: Value | undefined;
  readonly #favourite: DType;
  #line = 0;

  constructor(dice: Dice, dtypes: readonly DType[], room: number) {
    this.dice = dice;
    this.dtypes = dtypes;
    this.room = room;
    this.#favourite = dice.chance(0.6) ? "float32" : dice.pick(dtypes);
  }

  /** Each node gets a line of its own, by which an error names it. */
  add(operation: Operation, inputs: readonly Value[]): readonly Value[] {
    const site = { file: "random", line: ++this.#line, column: 1 };
    return this.builder.at({ site }, () => this.builder.emitAll(operation, inputs));
  }

  emit(operation: PureOperation, ...inputs: Value[]): Value {
    const { shape } = inferType(operation, typesOf(inputs));
    if (sizeOf(isDynamic(shape) ? shape.with(0, 4) : shape) > 2 * this.room) throw new Unfit();
    return this.add(operation, inputs)[0];
  }

  region(types: readonly TensorType[], body: (params: readonly Value[]) => readonly Value[]): Region {
    const visible = this.pool.length;
    this.depth++;
    try {
      return this.builder.region(types, body);
    } finally {
      this.depth--;
      this.pool.length = visible;
    }
  }

  dtype(allowed: (dtype: DType) => boolean = () => true): DType {
    const isFavoured = allowed(this.#favourite) && this.dice.chance(0.7);
    return isFavoured ? this.#favourite : this.dice.pick(this.dtypes.filter(allowed));
  }

  param(array: HostArray): Value {
    this.inputs.push(array);
    return this.builder.param(array);
  }

  int(value: number): Value {
    return this.builder.scalar(value, "int32");
  }

  /** A value in sight, likelier a recent one so that chains form, or else a new param. */
  choose(fits: (type: TensorType) => boolean = () => true, rank?: number): Value {
    const { dice, focus } = this;
    this.focus = undefined;
    if (focus && fits(focus.type)) return focus;
    const candidates = this.pool.filter(
      ({ type }) => fits(type) && (rank ?? type.shape.length) === type.shape.length,
    );
    if (candidates.length > 0 && dice.chance(0.93))
      return dice.pick(dice.chance(0.65) ? candidates.slice(-2) : candidates);
    for (let tries = 0; tries < 20; tries++) {
      const type = { dtype: this.dtype(), shape: dice.shape(this.room, rank) };
      if (fits(type)) return this.#remember(this.param(dice.array(type)));
    }
    throw new Unfit();
  }

  /** A chosen value, cast if its dtype is not allowed. */
  chooseOf(allowed: (dtype: DType) => boolean, fits?: (type: TensorType) => boolean, rank?: number): Value {
    const x = this.choose(fits, rank);
    return allowed(x.type.dtype) ? x : this.cast(x, this.dtype(allowed));
  }

  cast(x: Value, dtype: DType): Value {
    return x.type.dtype === dtype ? x : this.emit({ op: "cast", dtype }, x);
  }

  /** Some value of a type. A dynamic one gets the length of `like`, but for a rare slip. */
  obtain(dtype: DType, shape: Shape, like?: Value): Value {
    const { dice } = this;
    if (shape.includes(DYNAMIC, 1)) throw new Unfit();
    if (isDynamic(shape)) {
      const length = like && dice.chance(0.95) ? this.emit({ op: "length" }, like) : this.below(5);
      return this.emit({ op: "resize" }, this.obtain(dtype, shape.with(0, dice.between(0, 5))), length);
    }
    const same = this.pool.filter(({ type }) => sameShape(type.shape, shape));
    if (same.length > 0 && dice.chance(0.6)) return this.cast(dice.pick(same.slice(-5)), dtype);
    if (sizeOf(shape) > 2 * this.room) throw new Unfit();
    if (dice.chance(shape.length === 0 ? 0.6 : 0.12)) {
      const simple =
        dtype === "bool" ? [0, 1] : isFloat(dtype) ? [0, 0, -0, 1, -1, 2, 4, 0.5] : [0, 1, -1, 2];
      const fill = this.builder.scalar(dice.pick(dice.chance(0.8) ? simple : edgeValues(dtype)), dtype);
      return shape.length === 0 ? fill : this.emit({ op: "broadcast", shape }, fill);
    }
    const array = dice.array({ dtype, shape });
    return dice.chance(0.2) && sizeOf(shape) < 200
      ? this.builder.constant(array)
      : this.#remember(this.param(array));
  }

  /** A value that broadcasts with x. */
  partner(x: Value, dtype = x.type.dtype): Value {
    const { dice } = this;
    let { shape } = x.type;
    if (dice.chance(0.25)) shape = [];
    else if (dice.chance(0.4)) {
      shape = shape.map((size) => (dice.chance(0.4) ? 1 : size === 1 ? dice.between(1, 3) : size));
      shape = shape.slice(dice.between(0, 1));
    }
    return this.obtain(dtype, shape, x);
  }

  /** Int32s from 0 up to `size`, computed from values that do not depend on rounding where that is easy to see. */
  below(size: number, shape: Shape = []): Value {
    const { dice } = this;
    const known = this.pool.filter(({ type }) => type.dtype === "int32" && sameShape(type.shape, shape));
    if (known.length > 0 && size > 0 && dice.chance(0.5)) {
      const positive = this.emit({ op: "and" }, dice.pick(known), this.int(0xffff));
      return this.emit({ op: "rem" }, positive, this.int(size));
    }
    const array = dice.array({ dtype: "int32", shape });
    array.data.forEach((_, at) => (array.data[at] = dice.between(0, size - 1)));
    if (dice.chance(0.03)) array.data[dice.between(0, array.data.length - 1)] = dice.pick([-1, size]);
    return dice.chance(0.3) && sizeOf(shape) < 200 ? this.builder.constant(array) : this.param(array);
  }

  /** A bool scalar. */
  test(): Value {
    const { dice } = this;
    const known = this.pool.filter(({ type }) => type.dtype === "bool" && type.shape.length === 0);
    const test =
      known.length > 0 && dice.chance(0.4)
        ? dice.pick(known)
        : this.#remember(this.emit({ op: dice.pick(["lt", "le", "eq"]) }, this.below(3), this.int(1)));
    return dice.chance(0.2) ? this.emit({ op: "not" }, test) : test;
  }

  #remember(value: Value): Value {
    this.pool.push(value);
    return value;
  }
}
