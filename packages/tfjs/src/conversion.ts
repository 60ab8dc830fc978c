// Tensors from one library to the other. No elements are copied, and each side may dispose of its own.
import * as tf from "@tensorflow/tfjs-core";
import { allow, ArgumentError, describe, DTypeError, isDynamic } from "@weft/core/internal";
import { isTensor, type Operand, type Tensor } from "@weft/tensor";
import { box, constant, isWeak, op, primitives as p, refuse, strengthen } from "@weft/tensor/internal";
import { hostArrayOf, weftBackend } from "./backend/backend.ts";
import { Cell, isNumeric } from "./backend/cell.ts";
import { currentSession } from "./tracing/session.ts";

/** An op that returns its argument gives another handle to the same storage. */
const another = op("convert", (x: Tensor) => x);

/** A `tf.Tensor` as a Weft tensor. A variable gives its value as it is now. */
export function toWeft(x: tf.Tensor): Tensor {
  if (!(x instanceof tf.Tensor)) {
    throw new ArgumentError(`toWeft: expected a tf.Tensor, but got ${describe(x)}.`, {
      fix: "Make Weft tensors from other values with tensor().",
    });
  }
  if (!isNumeric(x)) {
    throw new DTypeError(`toWeft: Weft has no ${x.dtype} tensors.`, { fix: "Give float32, int32 or bool." });
  }
  const session = currentSession();
  if (session) return another(session.valueOf(x));
  x.throwIfDisposed();
  const cell = weftBackend().find(x.dataId);
  return cell ? another(cell.view(x)) : constant(hostArrayOf(x.dataSync(), x.shape, x.dtype));
}

/** The nearest that TensorFlow.js has. A number is a float32 there, as in `tf.scalar`. */
export function representable(x: Tensor): Tensor {
  if (isDynamic(x.shape)) {
    throw refuse(
      "A tf.Tensor has a fixed shape, and the length of this one is known only at run time.",
      "Give it the same shape on every path, and in every iteration.",
    );
  }
  const dtype = x.dtype === "float64" ? "float32" : x.dtype.startsWith("uint") ? "int32" : x.dtype;
  return p.cast(strengthen(x), dtype);
}

/** A Weft tensor as a `tf.Tensor`, which belongs to the current `tidy` like any other. */
export function fromWeft<Rank extends tf.Rank = tf.Rank>(x: Operand): tf.Tensor<Rank> {
  if (!isTensor(x) && typeof x !== "number") {
    throw new ArgumentError(`fromWeft: expected a Weft tensor, but got ${describe(x)}.`, {
      fix: "Make tf.Tensors from other values with tf.tensor().",
    });
  }
  const given = box(x);
  if (!isWeak(given) && (given.dtype === "float64" || given.dtype === "uint32")) {
    throw new DTypeError(`fromWeft: TensorFlow.js has no ${given.dtype} tensors.`, {
      fix: 'Convert it first, with cast(x, "float32") or cast(x, "int32").',
    });
  }
  const value = another(representable(given));
  const session = currentSession();
  return (session ? session.tensorOf(value) : weftBackend().tensorOver(new Cell(value))) as tf.Tensor<Rank>;
}

[toWeft, fromWeft].forEach(allow);
