import {
  allocate,
  BINARY_OPS,
  COMPARE_OPS,
  type HostArray,
  type PureOperation,
  sizeOf,
  type TensorType,
  UNARY_OPS,
} from "@weft/core";
import { scalarFunction } from "../simplify/scalars.ts";

const ELEMENTWISE = new Set<string>([...UNARY_OPS, ...BINARY_OPS, ...COMPARE_OPS, "select", "cast"]);

/** Runs a primitive in JavaScript, if it is elementwise and stretches no input that has several elements. */
export function computeElementwise(
  operation: PureOperation,
  inputs: readonly HostArray[],
  type: TensorType,
): HostArray | undefined {
  const size = sizeOf(type.shape);
  const stretches = inputs.some(({ data }) => data.length !== 1 && data.length !== size);
  if (stretches || !ELEMENTWISE.has(operation.op)) return undefined;
  const formula = scalarFunction(operation as Parameters<typeof scalarFunction>[0], inputs[0].dtype);
  const [a, b = a, c = a] = inputs.map(({ data }) => data);
  const data = allocate(type);
  for (let at = 0; at < size; at++) data[at] = formula(a[at % a.length], b[at % b.length], c[at % c.length]);
  return { dtype: type.dtype, shape: type.shape, data };
}
