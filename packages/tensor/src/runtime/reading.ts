// The methods that bring a tensor's elements to JavaScript.
import { allow, ArgumentError, formatShape, type HostArray, ShapeError } from "@weft/core";
import { unclaimedReads } from "@weft/core/internal";
import { context } from "./block.ts";
import { read, readNow, release } from "./device.ts";
import { type NestedArray, TensorObject } from "./tensor.ts";

export function itemOf(tensor: TensorObject): number | boolean {
  const { dtype, shape, data } = readNow(tensor);
  if (data.length !== 1) {
    throw new ShapeError(`item: the tensor has the shape ${formatShape(shape)}, not one element.`, {
      fix: "Reduce it first, or use toArray().",
    });
  }
  return dtype === "bool" ? data[0] !== 0 : data[0];
}

export function nest({ dtype, shape, data }: HostArray): NestedArray<number | boolean> {
  let next = 0;
  const build = (axis: number): NestedArray<number | boolean> => {
    if (axis < shape.length) return Array.from({ length: shape[axis] }, () => build(axis + 1));
    return dtype === "bool" ? data[next++] !== 0 : data[next++];
  };
  return build(0);
}

/** What JavaScript's own operators see, in code that was not converted. */
function coerce(tensor: TensorObject): number | boolean {
  if (tensor.shape.length === 0 || (context.block && tensor.block)) return itemOf(tensor);
  throw new ArgumentError(
    `A tensor of shape ${formatShape(tensor.shape)} was used as a number, in code that Weft has not converted.`,
    {
      fix:
        'Run the program with `weft run` or a Weft plugin, and import Weft or write "use graph" in this ' +
        "file. Or call ops such as add(a, b) instead of operators. For its text, write `${x}`.",
    },
  );
}

const methods: ThisType<TensorObject> & Record<PropertyKey, unknown> = {
  item() {
    return itemOf(this);
  },
  toArray() {
    return nest(readNow(this));
  },
  toJSON() {
    return nest(readNow(this));
  },
  dataSync() {
    return readNow(this).data.slice();
  },
  async data() {
    const array = read(this);
    // A synchronous backend gives a view, which a later call may overwrite: copy it before yielding.
    const { data } = array instanceof Promise ? await array : array;
    return unclaimedReads.delete(data) ? data : data.slice();
  },
  toFixed(digits?: number) {
    return Number(itemOf(this)).toFixed(digits);
  },
  toPrecision(digits?: number) {
    return Number(itemOf(this)).toPrecision(digits);
  },
  toExponential(digits?: number) {
    return Number(itemOf(this)).toExponential(digits);
  },
  toLocaleString(...options: Parameters<number["toLocaleString"]>) {
    return Number(itemOf(this)).toLocaleString(...options);
  },
  valueOf() {
    return coerce(this);
  },
  [Symbol.toPrimitive](hint: string) {
    return hint === "string" ? this.toString() : coerce(this);
  },
  dispose() {
    release(this);
  },
  // Before Node 20.4 and in some browsers there is no Symbol.dispose, and compilers fall back on this name.
  [Symbol.dispose ?? Symbol.for("Symbol.dispose")]() {
    release(this);
  },
};

for (const key of Reflect.ownKeys(methods)) {
  Object.defineProperty(TensorObject.prototype, key, {
    value: allow(methods[key] as object),
    configurable: true,
    writable: true,
  });
}
