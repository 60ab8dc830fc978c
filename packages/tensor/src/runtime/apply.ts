// Applies one primitive: into the open trace if there is one, and else at once.
import {
  ARRAY_CLASS,
  type DType,
  type EffectOperation,
  type HostArray,
  type NodeOf,
  performEffect,
  type PureOperation,
} from "@weft/core";
import { inferType } from "@weft/graph/internal";
import { context, sourcesOf } from "./block.ts";
import { readNow } from "./device.ts";
import { applyEagerly } from "./eager.ts";
import { followStretching } from "./stretching.ts";
import { onHost, type Tensor, type TensorObject, unwrap, wrap } from "./tensor.ts";
import { snapshot } from "./variable.ts";

/** A larger constant is an input of the graph instead, so that it stays out of generated code. */
const MAX_INLINE_CONSTANT = 64;

/** The inputs may be variables. The result is never weak. */
export function apply(
  operation: PureOperation | { readonly op: "stopGradient" },
  inputs: readonly Tensor[],
): Tensor {
  if (operation.op === "constant") return constant(operation.value);
  const tensors = inputs as unknown as readonly TensorObject[];
  const { block } = context;
  if (!block) {
    return operation.op === "stopGradient" ? snapshot(inputs[0]) : wrap(applyEagerly(operation, tensors));
  }
  const values = tensors.map((tensor) => block.valueFor(tensor));
  const [output] = block.append(operation, values, [inferType(operation, tensors)]);
  const result = block.tensor(output, undefined, sourcesOf(tensors));
  if (operation.op !== "stopGradient") followStretching(operation, tensors, result);
  return wrap(result);
}

/** A tensor with these elements. It keeps the array. */
export function constant(array: HostArray): Tensor {
  const { block } = context;
  if (!block || array.data.length > MAX_INLINE_CONSTANT) return wrap(onHost(array));
  const tensor = block.tensor(block.append({ op: "constant", value: array }, [], [array])[0], undefined, 0n);
  tensor.host = array;
  return wrap(tensor);
}

const SCALAR: readonly number[] = Object.freeze([]);

export function scalarArray(value: number | boolean, dtype: DType): HostArray {
  const data = new ARRAY_CLASS[dtype](1);
  data[0] = Number(dtype === "bool" ? Boolean(value) : value);
  return { dtype, shape: SCALAR, data };
}

export function scalar(value: number | boolean, dtype: DType): Tensor {
  return constant(scalarArray(value, dtype));
}

/** Logs or fails: at each call of the compiled function during a trace, and else at once. */
export function emitEffect(effect: EffectOperation, inputs: readonly Tensor[]): void {
  const { block } = context;
  const tensors = inputs.map(unwrap);
  if (block) {
    const values = tensors.map((tensor) => block.valueFor(tensor));
    block.append(effect, values, []);
    return;
  }
  const arrays = tensors.map(readNow).map((array) => ({ ...array, data: array.data.slice() }));
  performEffect({ ...effect, inputs: [], outputs: [] } as NodeOf<"print" | "fail">, arrays);
}
