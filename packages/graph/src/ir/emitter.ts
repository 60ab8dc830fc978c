// A builder with the short vocabulary that rules are written in. It emits nothing that would change nothing.
import {
  type DType,
  DYNAMIC,
  isDynamic,
  type Node,
  type Reducer,
  sameShape,
  type Shape,
  type TensorType,
  type Value,
  type BinaryOp,
  type CompareOp,
  type UnaryOp,
} from "@weft/core";
import { Builder } from "./builder.ts";
import { range } from "./range.ts";

/** A number takes the dtype of the value beside it. */
export type Term = Value | number;

export class Emitter extends Builder {
  readonly #definitions = new Map<Value, Node>();
  readonly #lengths = new Map<Value, Value>();

  /** Lets rules see how a value of the source graph was made. */
  study(node: Node): void {
    for (const output of node.outputs) this.#definitions.set(output, node);
  }

  definitionOf(value: Value): Node | undefined {
    return this.#definitions.get(value);
  }

  /** The number that a value is known to be, if it is a scalar constant. */
  numberOf(value: Value): number | undefined {
    const node = this.definitionOf(value);
    if (node?.op === "cast" && node.dtype === "float32") {
      const source = this.definitionOf(node.inputs[0]);
      return source?.op === "constant" && source.value.shape.length === 0
        ? Math.fround(source.value.data[0])
        : undefined;
    }
    return node?.op === "constant" && node.value.shape.length === 0 ? node.value.data[0] : undefined;
  }

  /** Adds a node of the source graph as it is, so that its outputs stay the same values. */
  keep(node: Node): void {
    this.current.nodes.push(node);
  }

  unary(op: UnaryOp, x: Value): Value {
    return this.emit({ op }, [x]);
  }

  binary(op: BinaryOp | CompareOp, a: Term, b: Term): Value {
    return this.emit({ op }, this.#pair(a, b));
  }

  add(a: Term, b: Term): Value {
    return this.binary("add", a, b);
  }

  sub(a: Term, b: Term): Value {
    return this.binary("sub", a, b);
  }

  mul(a: Term, b: Term): Value {
    return this.binary("mul", a, b);
  }

  div(a: Term, b: Term): Value {
    return this.binary("div", a, b);
  }

  select(test: Value, a: Term, b: Term): Value {
    return this.emit({ op: "select" }, [test, ...this.#pair(a, b)]);
  }

  cast(x: Value, dtype: DType): Value {
    return x.type.dtype === dtype ? x : this.emit({ op: "cast", dtype }, [x]);
  }

  reshape(x: Value, shape: Shape): Value {
    return sameShape(x.type.shape, shape) ? x : this.emit({ op: "reshape", shape }, [x]);
  }

  transpose(x: Value, perm: readonly number[]): Value {
    return perm.every((axis, at) => axis === at) ? x : this.emit({ op: "transpose", perm }, [x]);
  }

  moveAxis(x: Value, from: number, to: number): Value {
    return this.transpose(x, range(x.type.shape.length).toSpliced(from, 1).toSpliced(to, 0, from));
  }

  reduce(reducer: Reducer, x: Value, axes: readonly number[]): Value {
    return axes.length === 0 ? x : this.emit({ op: "reduce", reducer, axes }, [x]);
  }

  gather(x: Value, indices: Value, axis = 0): Value {
    return this.emit({ op: "gather", axis, batchDims: 0 }, [x, indices]);
  }

  /** The part of x from `start`, of `size` elements, along one static axis. */
  narrow(x: Value, axis: number, start: number, size: number): Value {
    const { shape } = x.type;
    if (size === shape[axis]) return x;
    return this.emit(
      {
        op: "slice",
        start: shape.map((_, at) => (at === axis ? start : 0)),
        step: shape.map(() => 1),
        shape: shape.with(axis, size),
      },
      [x],
    );
  }

  /** The leading dimension of x, as an int32 scalar. */
  length(x: Value): Value {
    const { shape } = x.type;
    if (!isDynamic(shape)) return this.scalar(shape[0], "int32");
    return this.#lengths.get(x) ?? this.emit({ op: "length" }, [x]);
  }

  /** Takes the length of a dynamic value now, so that asking for it later does not keep the value alive. */
  measure(x: Value): void {
    if (isDynamic(x.type.shape)) this.#lengths.set(x, this.emit({ op: "length" }, [x]));
  }

  /** The positions along an axis of x. */
  positions(x: Value, axis: number): Value {
    const size = x.type.shape[axis];
    return this.emit({ op: "iota", size }, size === DYNAMIC ? [this.length(x)] : []);
  }

  /** x stretched to a static shape. */
  broadcast(x: Value, shape: Shape): Value {
    return sameShape(x.type.shape, shape) ? x : this.emit({ op: "broadcast", shape }, [x]);
  }

  /** x stretched to the shape that `model` has when the graph runs. */
  broadcastLike(x: Value, model: Value): Value {
    const { shape } = model.type;
    if (!isDynamic(shape) || sameShape(x.type.shape, shape)) return this.broadcast(x, shape);
    return this.emit({ op: "broadcast", shape }, [x, this.length(model)]);
  }

  zerosLike(model: Value): Value {
    return this.broadcastLike(this.scalar(0, model.type.dtype), model);
  }

  /** Zeros of a type. A dynamic one has no rows. */
  zeros({ dtype, shape }: TensorType): Value {
    const zero = this.scalar(0, dtype);
    if (!isDynamic(shape)) return this.broadcast(zero, shape);
    return this.emit({ op: "broadcast", shape }, [zero, this.scalar(0, "int32")]);
  }

  /** Undoes a broadcast from `shape`, by summing along the axes that it stretched. */
  sumTo(x: Value, shape: Shape): Value {
    const wide = x.type.shape;
    const offset = wide.length - shape.length;
    const axes = range(wide.length).filter(
      (axis) => wide[axis] !== 1 && (axis < offset || shape[axis - offset] === 1),
    );
    return this.reshape(this.reduce("sum", x, axes), shape);
  }

  /** The sum of the terms that there are. At least one is. */
  total(terms: readonly (Value | undefined)[]): Value {
    return terms.filter((term) => term !== undefined).reduce((sum, term) => this.add(sum, term));
  }

  #pair(a: Term, b: Term): Value[] {
    const model = typeof a === "number" ? b : a;
    if (typeof model === "number") throw new TypeError("One of two terms must be a value.");
    return [a, b].map((term) => (typeof term === "number" ? this.scalar(term, model.type.dtype) : term));
  }
}
