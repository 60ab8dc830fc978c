// Every op whose first argument is one tensor is also a method: `x.sum({ axis })` is `sum(x, { axis })`.
import { allow, ifNamed } from "@weft/core/internal";
import { type Tensor, TensorObject } from "../runtime/index.ts";
import type { SplitMethod } from "./joining.ts";
import * as library from "./library.ts";

const NOT_METHODS = [
  ...["tensor", "zeros", "ones", "full", "arange", "linspace", "eye", "tri", "meshgrid"],
  ...["concat", "stack", "broadcastArrays", "einsum"],
  ...["shape", "dtype", "ndim", "size", "item", "toArray", "dataSync", "data", "dispose"],
] as const;

type Library = Omit<typeof library, (typeof NOT_METHODS)[number] | "split">;

type OpMethods = {
  readonly [Name in keyof Library]: Library[Name] extends (x: never, ...rest: infer Rest) => infer Result
    ? (...rest: Rest) => Result
    : never;
};

declare module "../runtime/tensor.ts" {
  interface TensorMethods extends OpMethods {
    readonly split: SplitMethod;
    /** The number of axes. */
    readonly ndim: number;
    /** The number of elements. */
    readonly size: number;
    /** The tensor with its axes reversed. */
    readonly T: Tensor;
  }
}

for (const [name, body] of Object.entries(ifNamed(library)) as [string, (...args: unknown[]) => unknown][]) {
  if ((NOT_METHODS as readonly string[]).includes(name)) continue;
  const { [name]: value } = {
    [name](this: Tensor, ...rest: unknown[]): unknown {
      return body(this, ...rest);
    },
  };
  Object.defineProperty(TensorObject.prototype, name, {
    value: allow(value),
    configurable: true,
    writable: true,
  });
}

for (const [name, body] of Object.entries({ ndim: library.ndim, size: library.size, T: library.transpose })) {
  Object.defineProperty(TensorObject.prototype, name, {
    get(this: Tensor) {
      return body(this);
    },
    configurable: true,
  });
}
