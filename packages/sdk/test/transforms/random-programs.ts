// Random graphs that are smooth almost everywhere, and rich in what makes differentiation hard: nested branches and
// loops whose tests depend on the data, lists that grow and shrink, look-ups, shared weights and guarded singularities.
import { DYNAMIC, type PureOperation, sameType, type TensorType, type Value } from "@weft/core";
import { Builder, typesOf } from "@weft/graph/internal";
import { noise, type Point, type Random } from "./graph-checks.ts";

const float = (...shape: number[]): TensorType => ({ dtype: "float64", shape });
const [SCALAR, ROW, MATRIX, LIST] = [float(), float(1, 3), float(3, 3), float(DYNAMIC, 3)];
const INDEX: TensorType = { dtype: "int32", shape: [] };
const FIRST_AXIS = { axis: 0, batchDims: 0 };

class Program {
  readonly builder = new Builder();
  readonly pool: Value[] = [];
  readonly #random: Random;
  #depth = 0;

  constructor(random: Random) {
    this.#random = random;
  }

  #below(count: number): number {
    return Math.floor(this.#random() * count);
  }

  #oneOf<Item>(items: readonly Item[]): Item {
    return items[this.#below(items.length)];
  }

  #emit(operation: PureOperation, ...inputs: Value[]): Value {
    return this.builder.emit(operation, inputs);
  }

  #int(value: number): Value {
    return this.builder.scalar(value, "int32");
  }

  #sum(x: Value): Value {
    return this.#emit({ op: "reduce", reducer: "sum", axes: [...x.type.shape.keys()] }, x);
  }

  /** Likelier a recent one, so that derivatives have far to go. */
  pick(type = this.#oneOf([SCALAR, ROW, ROW, MATRIX, LIST])): Value {
    const fitting = this.pool.filter((value) => sameType(value.type, type));
    return this.#oneOf(this.#random() < 0.6 ? fitting.slice(-2) : fitting);
  }

  #test(): Value {
    if (this.#random() < 0.2) return this.#emit({ op: "lt" }, this.pick(INDEX), this.#int(2));
    const wave = this.#emit(
      { op: "sin" },
      this.#emit({ op: "mul" }, this.#sum(this.pick()), this.builder.scalar(5, "float64")),
    );
    return this.#emit({ op: "lt" }, wave, this.builder.scalar(0.4, "float64"));
  }

  #index(size: Value): Value {
    return this.#emit({ op: "rem" }, this.pick(INDEX), size);
  }

  #region(
    types: readonly TensorType[],
    results: (params: readonly Value[]) => readonly Value[],
    steps = 1 + this.#below(5),
  ) {
    const visible = this.pool.length;
    this.#depth++;
    const region = this.builder.region(types, (params) => {
      this.pool.push(...params);
      this.grow(steps);
      return results(params);
    });
    this.#depth--;
    this.pool.length = visible;
    return region;
  }

  #if(test: Value, then: () => Value, otherwise: Value): readonly Value[] {
    const regions = [this.#region([], () => [then()], 0), this.#region([], () => [otherwise], 0)] as const;
    return this.builder.emitAll({ op: "if", regions }, [test]);
  }

  #branch(): readonly Value[] {
    const test = this.#test();
    const first = this.#region([], () => [this.pool[this.pool.length - 1], this.pick()]);
    const second = this.#region([], () => first.results.map(({ type }) => this.pick(type)));
    return this.builder.emitAll(
      { op: "if", regions: this.#random() < 0.5 ? [first, second] : [second, first] },
      [test],
    );
  }

  #loop(): readonly Value[] {
    const trips = this.#oneOf([DYNAMIC, DYNAMIC, DYNAMIC, 0, 1, 3, 3]);
    const initial = Array.from({ length: 1 + this.#below(3) }, () => this.pick());
    const go = this.#test();
    const body = this.#region([INDEX, ...typesOf(initial)], ([iteration, ...carried]) => [
      this.#emit({ op: "and" }, this.#emit({ op: "lt" }, iteration, this.#int(2)), this.#test()),
      ...carried.map((value) => {
        if (this.#random() < 0.3) return this.pick(value.type);
        if (sameType(value.type, LIST)) return this.#emit({ op: "concat", axis: 0 }, value, this.pick(ROW));
        return this.#emit({ op: "sin" }, this.#emit({ op: "add" }, value, this.pick(value.type)));
      }),
      ...(this.#random() < 0.3 ? [this.#emit({ op: "reshape", shape: [3] }, this.pick(ROW))] : []),
    ]);
    const outputs = this.builder.emitAll({ op: "loop", trips, regions: [body] }, [go, ...initial]);
    return outputs.map((output, at) =>
      at < initial.length || trips === DYNAMIC
        ? output
        : this.#emit({ op: "resize" }, output, this.#int(trips)),
    );
  }

  #row(x: Value, size: Value): Value {
    return this.#emit(
      { op: "reshape", shape: [1, 3] },
      this.#emit({ op: "gather", ...FIRST_AXIS }, x, this.#index(size)),
    );
  }

  #step(): Value | readonly Value[] {
    const matmul = (transposeA: boolean, transposeB: boolean, a: Value, b: Value) =>
      this.#emit({ op: "tanh" }, this.#emit({ op: "matmul", transposeA, transposeB }, a, b));
    const list = this.pick(LIST);
    const length = () => this.#emit({ op: "length" }, list);
    const isFilled = () => this.#emit({ op: "lt" }, this.#int(0), length());
    const x = this.pick();
    const simple = [
      () => this.#emit({ op: this.#oneOf(["sin", "tanh", "cos"]) }, x),
      () => this.#emit({ op: "mul" }, x, this.pick(this.#oneOf([SCALAR, ROW]))),
      () => this.#emit({ op: "sub" }, this.pick(this.#oneOf([SCALAR, ROW])), x),
      () => this.#emit({ op: "sin" }, this.#sum(x)),
      () =>
        matmul(false, this.#random() < 0.5, this.pick(this.#oneOf([ROW, MATRIX, LIST])), this.pick(MATRIX)),
      () => matmul(this.#random() < 0.5, false, this.pick(MATRIX), this.pick(MATRIX)),
      () => matmul(true, false, list, list),
      () => {
        const joined = (axis: number, type: TensorType) =>
          this.#emit({ op: "concat", axis }, this.pick(type), this.pick(type));
        return matmul(false, false, joined(1, ROW), joined(0, MATRIX));
      },
      () => this.#row(this.pick(MATRIX), this.#int(3)),
      () =>
        this.#emit(
          { op: "scatter", combine: this.#oneOf(["set", "add"]), ...FIRST_AXIS },
          this.pick(MATRIX),
          this.#index(this.#int(3)),
          this.#emit({ op: "reshape", shape: [3] }, this.pick(ROW)),
        ),
      () =>
        this.#emit(
          { op: "slice", start: [this.#below(3), 0], step: [1, 1], shape: [1, 3] },
          this.pick(MATRIX),
        ),
      () =>
        this.#emit(
          { op: "concat", axis: 0 },
          ...this.#oneOf([
            [list, this.pick(ROW)],
            [this.pick(ROW), list],
          ]),
        ),
      () => this.#emit({ op: "add" }, this.pick(INDEX), this.#int(1)),
      // A value from before a branch that only one side uses.
      () => {
        const s = this.pick(SCALAR);
        const wave = this.#emit({ op: "cos" }, s);
        return this.#if(this.#emit({ op: "lt" }, this.builder.scalar(0.2, "float64"), s), () => wave, s);
      },
      // Unguarded, these would fault or give NaN.
      () => this.#if(isFilled(), () => this.#row(list, length()), this.pick(ROW)),
      () =>
        this.#if(
          isFilled(),
          () => this.#emit({ op: "resize" }, list, this.#emit({ op: "sub" }, length(), this.#int(1))),
          list,
        ),
      () => {
        const s = this.pick(SCALAR);
        return this.#if(
          this.#emit({ op: "lt" }, this.builder.scalar(0.2, "float64"), s),
          () => this.#emit({ op: "sqrt" }, s),
          s,
        );
      },
    ];
    if (this.#random() > 0.4 - 0.13 * this.#depth) return this.#oneOf(simple)();
    return this.#random() < 0.4 ? this.#branch() : this.#loop();
  }

  grow(steps: number): void {
    for (let step = 0; step < steps; step++) this.pool.push(...[this.#step()].flat());
  }

  finish(): Point["graph"] {
    const used = this.pool.slice(-6).filter(({ type }) => type.dtype === "float64");
    return this.builder.finish(
      "random",
      used.map((value) => (sameType(value.type, LIST) ? this.#sum(this.#emit({ op: "sin" }, value)) : value)),
    );
  }
}

export function randomProgram(random: Random): Point {
  const program = new Program(random);
  const { builder, pool } = program;
  const inputs = [SCALAR, ROW, MATRIX, MATRIX].map((type) => noise(type, random));
  pool.push(...inputs.map((input) => builder.param(input)), builder.scalar(1, "int32"));
  pool.push(builder.emit({ op: "resize" }, [pool[2], builder.scalar(Math.floor(random() * 3), "int32")]));
  program.grow(6);
  return { graph: program.finish(), inputs };
}
