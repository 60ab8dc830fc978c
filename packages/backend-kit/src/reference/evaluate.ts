import type { HostArray, PureOperation, TensorType } from "@weft/core";
import { convolve, matmul } from "./contraction.ts";
import { elementwise } from "./elementwise.ts";
import { gather, scatter } from "./indexing.ts";
import { broadcast, concat, pad, slice, transpose } from "./layout.ts";
import { argsort, cumulate, reduce } from "./reduction.ts";
import { zeros } from "./walk.ts";

/** Computes one primitive into new storage. `type` is its result's, and is static. */
export function evaluate(
  operation: PureOperation,
  inputs: readonly HostArray[],
  type: TensorType,
): HostArray {
  const out = zeros(type);
  fill(operation, inputs, out);
  return out;
}

function fill(operation: PureOperation, inputs: readonly HostArray[], out: HostArray): void {
  const [x] = inputs;
  switch (operation.op) {
    case "constant":
      return out.data.set(operation.value.data);
    case "iota":
      return out.data.forEach((_, i) => (out.data[i] = i));
    case "length":
      return out.data.set([x.shape[0]]);
    case "reshape":
    case "resize":
      return out.data.set(x.data.subarray(0, out.data.length));
    case "broadcast":
      return broadcast(x, out);
    case "transpose":
      return transpose(x, operation.perm, out);
    case "slice":
      return slice(x, operation, out);
    case "pad":
      return pad(x, inputs[1], operation, out);
    case "concat":
      return concat(inputs, operation.axis, out);
    case "reduce":
      return reduce(x, operation.reducer, operation.axes, out);
    case "cumulate":
      return cumulate(x, operation, out);
    case "argsort":
      return argsort(x, operation.descending, out);
    case "gather":
      return gather(operation, inputs, out);
    case "scatter":
      return scatter(operation, inputs, out);
    case "matmul":
      return matmul(operation, inputs, out);
    case "conv":
    case "convInput":
    case "convFilter":
      return convolve(operation, inputs, out);
    default:
      return elementwise(operation, inputs, out);
  }
}
