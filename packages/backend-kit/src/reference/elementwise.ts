import {
  ARRAY_CLASS,
  type ElementwiseOperation,
  type HostArray,
  sameShape,
  type TypedArray,
} from "@weft/core";
import { scalarFunction } from "@weft/graph/internal";
import { broadcast } from "./layout.ts";
import { zeros } from "./walk.ts";

export function elementwise(
  operation: ElementwiseOperation,
  inputs: readonly HostArray[],
  out: HostArray,
): void {
  if (operation.op === "bitcast") {
    asWords(out.data).set(asWords(inputs[0].data));
    return;
  }
  const compute = scalarFunction(operation, inputs[0].dtype);
  const [a, b = a, c = a] = inputs.map((input) => stretched(input, out).data);
  const { data } = out;
  for (let i = 0; i < data.length; i++) data[i] = compute(a[i], b[i], c[i]);
}

function stretched(input: HostArray, { shape }: HostArray): HostArray {
  if (sameShape(input.shape, shape)) return input;
  const result = zeros({ dtype: input.dtype, shape });
  broadcast(input, result);
  return result;
}

function asWords(data: TypedArray): TypedArray {
  return new ARRAY_CLASS.uint32(data.buffer, data.byteOffset, data.length);
}
