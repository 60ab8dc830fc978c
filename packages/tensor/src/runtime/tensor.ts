// What a tensor is. One class serves all three kinds, so that the hot paths see one object layout:
// an eager tensor has storage, a symbolic one has a value in a trace, and a variable points at another tensor.
/// <reference lib="esnext.disposable" preserve="true" />
import {
  DESCRIBE,
  type DeviceBuffer,
  type DType,
  formatType,
  type HostArray,
  type Shape,
  type StartedBackend,
  type TensorType,
  type Value,
} from "@weft/core/internal";
import type { Block } from "./block.ts";

/** A tensor's elements as nested arrays, or the one element of a scalar. */
export type NestedArray<Element = number> = Element | NestedArray<Element>[];

/** What every tensor can do. The op library adds its methods by declaration merging. */
export interface TensorMethods extends Disposable {
  /** The sizes of the axes, in a new array each time. A size of -1 is known only when the compiled function runs. */
  readonly shape: Shape;
  readonly dtype: DType;
  /** The size of the first axis, and the rows along it. */
  readonly length: number;
  readonly [index: number]: Tensor;
  [Symbol.iterator](): Iterator<Tensor>;
  /** The only element. That of a bool tensor is `true` or `false`. */
  item(): number;
  /** The elements as nested arrays. */
  toArray(): NestedArray;
  /** A copy of the elements, in row-major order. */
  dataSync(): HostArray["data"];
  /** As `dataSync`, on any backend. */
  data(): Promise<HostArray["data"]>;
  toJSON(): NestedArray;
  /** Frees the storage now, as `using` does. Without it, the garbage collector does. */
  dispose(): void;
}

/** An immutable array of numbers. It is typed as a number so that TypeScript accepts operators on it. */
export type Tensor = number & TensorMethods;

/** What ops take, and what TypeScript makes of an operator's result. */
export type Operand = Tensor | number;

/** What a variable can do that other tensors cannot. */
export interface VariableMethods {
  /** Replaces a row. */
  [index: number]: Tensor;
  /** Replaces the value. The shape and dtype stay. */
  assign(value: Operand | boolean): void;
}

/** A tensor that can be given a new value. */
export type Variable = Tensor & VariableMethods;

/**
 * Marks a scalar that stands for a JavaScript number or boolean, and so takes the dtype of the tensor that it
 * meets. A "whole" one is known to be an integer.
 */
export type Weakness = "whole" | "real" | undefined;

/** The outermost op that is running, which is the one that the user called. */
export const running: { op: string | undefined } = { op: undefined };

export class TensorObject implements TensorType {
  readonly dtype: DType;
  /** Shared with other tensors, buffers and graphs. */
  sizes: Shape;
  weakness: Weakness = undefined;

  /** An eager tensor's elements until a backend needs them, or those of a symbolic constant. */
  host: HostArray | undefined = undefined;
  buffer: DeviceBuffer | undefined = undefined;
  backend: StartedBackend | undefined = undefined;
  /** Whether another tensor may use the same buffer, which then is not freed early. */
  shared = false;
  /** Whether it is or was a variable's value, which only the garbage collector may then free. */
  held = false;

  value: Value | undefined = undefined;
  /** Where `value` is defined. */
  block: Block | undefined = undefined;
  /** One bit for each traced number that this depends on, and the lowest for anything else. */
  sources = 0n;

  /** A variable's value. */
  current: TensorObject | undefined = undefined;
  /** Whether nothing but this variable has seen `current`, so that a compiled function may overwrite it. */
  exclusive = false;

  constructor(type: TensorType) {
    this.dtype = type.dtype;
    this.sizes = type.shape;
  }

  /** Outside an op this is a copy, which its taker may change. A frozen array would slow every op that reads it. */
  get shape(): Shape {
    return running.op === undefined ? this.sizes.slice() : this.sizes;
  }

  [DESCRIBE](): string {
    if (this.weakness) return this.dtype === "bool" ? "a boolean" : "a number";
    return `a tensor ${formatType(this)}`;
  }
}

export class VariableObject extends TensorObject {
  declare current: TensorObject;
}

// Stack traces and type errors should speak of the public names.
Object.defineProperty(TensorObject, "name", { value: "Tensor" });
Object.defineProperty(VariableObject, "name", { value: "Variable" });

/** Whether a value is a tensor. A variable is one too. */
export function isTensor(value: unknown): value is Tensor {
  return value instanceof TensorObject;
}

/** Whether a value is a variable, and not only a tensor. */
export function isVariable(value: unknown): value is Variable {
  return value instanceof VariableObject;
}

/** The object behind the public type. */
export function unwrap(tensor: Tensor | TensorObject): TensorObject {
  return tensor as unknown as TensorObject;
}

export function wrap(object: TensorObject): Tensor {
  return object as unknown as Tensor;
}

export function onHost(array: HostArray): TensorObject {
  const tensor = new TensorObject(array);
  tensor.host = array;
  return tensor;
}

export function onDevice(buffer: DeviceBuffer, backend: StartedBackend): TensorObject {
  const tensor = new TensorObject(buffer);
  tensor.buffer = buffer;
  tensor.backend = backend;
  return tensor;
}

/** The same elements under another mark. */
export function withWeakness(tensor: TensorObject, weakness: Weakness): TensorObject {
  if (tensor.weakness === weakness) return tensor;
  tensor.shared = true;
  return Object.assign(new TensorObject(tensor), tensor, { weakness });
}
