// Gradients are those of TensorFlow.js: its tape runs kernels, and the trace records them. But the tape cannot go
// back through a branch or a loop of the graph. A function that needs that is traced again, with these hooks on,
// and Weft differentiates the kernels instead.
import * as tf from "@tensorflow/tfjs-core";
import { allow, StagingError } from "@weft/core";
import { customGradient, stopGradient, type Tensor, vjp } from "@weft/tensor";
import { refuse, type TensorObject } from "@weft/tensor/internal";
import { weftBackend } from "../backend/backend.ts";
import type { Cell } from "../backend/cell.ts";
import { filled } from "../kernels/arrays.ts";
import { intercept } from "./intercept.ts";
import type { Session } from "./session.ts";

const tapeRefusals = new WeakSet<object>();

/** Where the converter only tried to make a loop of the graph, it answers this by unrolling. */
export function refuseUnderTape(): void {
  if (!tf.engine().isTapeOn()) return;
  const refusal = refuse(
    "The tape of TensorFlow.js cannot take a gradient through a branch or a loop that a tensor decides.",
    "Compile the function with compile() from @weft/tfjs.",
  );
  tapeRefusals.add(refusal);
  throw refusal;
}

export function isTapeRefusal(error: unknown): boolean {
  return error instanceof StagingError && tapeRefusals.has(error);
}

/** Runs `body` with each tensor standing for its parameter. */
function binding<Result>(
  { bound }: Session,
  tensors: readonly tf.Tensor[],
  params: readonly Tensor[],
  body: () => Result,
): Result {
  const before = new Map(bound);
  tensors.forEach((tensor, at) => bound.set(tensor, params[at]));
  try {
    return body();
  } finally {
    bound.clear();
    for (const [tensor, param] of before) bound.set(tensor, param);
  }
}

function gradients(
  session: Session,
  f: () => tf.Tensor,
  xs: tf.Tensor[],
  dy: tf.Tensor | undefined,
): unknown {
  const floats = [...new Set(xs.filter(({ dtype }) => dtype === "float32"))];
  const primals = floats.map((x) => session.valueOf(x));
  const usedOutside = floats.filter((x) => session.used.delete(x));
  let kept: Cell[] = [];
  const forward = (...params: Tensor[]): Tensor[] =>
    binding(session, floats, params, () => {
      const { mark } = session;
      const y = f();
      // What it keeps must come out of the gradient's trace too, if it is not from a branch that has ended.
      kept = session
        .keptSince(mark)
        .map(({ dataId }) => weftBackend().cellOf(dataId))
        .filter(({ tensor }) => (tensor as unknown as TensorObject).block?.isOpen);
      return [session.valueOf(y), ...stopGradient(kept.map(({ tensor }) => tensor as Tensor))];
    });
  const [[value, ...others], pullback] = vjp(allow(forward), primals);
  kept.forEach((cell, at) => (cell.tensor = others[at]));
  const seed = dy ? session.valueOf(dy) : filled(value.shape, 1, "float32");
  const cotangents = pullback([seed, ...others.map(({ shape, dtype }) => filled(shape, 0, dtype))]);
  // As on the tape, a tensor that the function never uses has no gradient.
  const grads = xs.map((x) =>
    session.used.has(x) ? session.tensorOf(cotangents[floats.indexOf(x)]) : undefined,
  );
  for (const x of usedOutside) session.used.add(x);
  return { value: session.tensorOf(value), grads };
}

/** How the engine calls a function made by `tf.customGrad`. */
interface CustomCall {
  readonly inputs: Record<string, tf.Tensor>;
  forwardFunc?(backend: unknown, save: (tensors: tf.Tensor[]) => void): tf.Tensor;
  backwardsFunc(dy: tf.Tensor, saved: tf.Tensor[]): Record<string, () => tf.Tensor>;
}

function withCustomGradient(
  session: Session,
  { inputs, forwardFunc, backwardsFunc }: Required<CustomCall>,
): tf.Tensor {
  const tensors = Object.values(inputs);
  const forward = (...params: Tensor[]): Tensor =>
    binding(session, tensors, params, () => session.valueOf(forwardFunc(tf.backend(), () => {})));
  const backward = (dy: Tensor, params: Tensor[]): (Tensor | null)[] =>
    binding(session, tensors, params, () => {
      let saved: tf.Tensor[] = [];
      forwardFunc(tf.backend(), (given) => (saved = given));
      const rules = backwardsFunc(session.tensorOf(dy), saved);
      return tensors.map(({ dtype }, at) => (dtype === "float32" ? session.valueOf(rules[at]()) : null));
    });
  const run = customGradient(allow(forward), allow(backward));
  return session.tensorOf(run(...tensors.map((tensor) => session.valueOf(tensor))));
}

export function hookGradients(): void {
  intercept(tf.engine(), "gradients", ({ session, original }, f, xs, dy, ...rest) =>
    session.mode.differentiatesGraph ? gradients(session, f, xs, dy) : original(f, xs, dy, ...rest),
  );
  const engine = tf.engine() as unknown as { runKernelFunc(call: CustomCall): unknown };
  intercept(engine, "runKernelFunc", ({ session, original }, call) =>
    call.forwardFunc && session.bound.size > 0
      ? withCustomGradient(session, call as Required<CustomCall>)
      : original(call),
  );
}
