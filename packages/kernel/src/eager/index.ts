// Eager ops for any backend that runs loop programs. The programs are generic in size, so that a new shape,
// rank or broadcast never starts a compiler.
import {
  BackendError,
  isNamed,
  leftOut,
  type PureOperation,
  sizeOf,
  type TensorType,
} from "@weft/core/internal";
import type { Program } from "../loops/program.ts";
import type { Target } from "../target.ts";
import { contract } from "./contractions.ts";
import { elementwise } from "./elementwise.ts";
import { type Device, type EagerFamily, type Family, FamilyWriter } from "./family.ts";
import { argsort, gather, scatter } from "./indexing.ts";
import { copy, iota, rearrange } from "./layout.ts";
import { cumulate, reduce } from "./reductions.ts";

export type { Device as EagerDevice, EagerFamily };

/** A family's program. Its inputs are an int32 table and three operands; its outputs, the result and a spare. */
export function familyProgram(family: EagerFamily, target: Target): Program {
  const writer = new FamilyWriter(target);
  (family as Family).write(writer);
  return writer.finish(family.name);
}

/** A backend's `apply`. */
export function applyEagerly<Tensor extends TensorType>(
  device: Device<Tensor>,
  operation: PureOperation,
  inputs: readonly Tensor[],
  type: TensorType,
): Tensor {
  const result = device.allocate(type);
  // Indices are checked even where they pick nothing.
  if (operation.op === "gather") gather(device, operation, inputs, result);
  else if (operation.op === "scatter") scatter(device, operation, inputs, result);
  else if (sizeOf(type.shape) > 0) fill(device, operation, inputs, result);
  return result;
}

function fill<Tensor extends TensorType>(
  device: Device<Tensor>,
  operation: Exclude<PureOperation, { op: "gather" | "scatter" }>,
  inputs: readonly Tensor[],
  result: Tensor,
): void {
  const x = inputs[0];
  switch (operation.op) {
    case "cast":
      return x.dtype === result.dtype
        ? copy(device, x, result)
        : elementwise(device, operation, inputs, result);
    case "bitcast":
      return copy(device, x, result);
    case "reshape":
    case "broadcast":
    case "transpose":
    case "slice":
    case "pad":
    case "concat":
      return rearrange(device, operation, inputs, result);
    case "iota":
      return iota(device, result);
    case "reduce":
      return reduce(device, operation, x, result);
    case "cumulate":
      return cumulate(device, operation, x, result);
    case "argsort":
      return isNamed("op:argsort import:loadFunction")
        ? argsort(device, operation.descending, x, result)
        : leftOut("argsort");
    case "matmul":
    case "conv":
    case "convInput":
    case "convFilter":
      return contract(device, operation, inputs, result);
    case "constant":
    case "length":
    case "resize":
      throw new BackendError(`A backend's apply does not take "${operation.op}".`);
    default:
      return elementwise(device, operation, inputs, result);
  }
}
