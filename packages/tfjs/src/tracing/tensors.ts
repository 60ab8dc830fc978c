// Making, reading, assigning and disposing of tensors during a trace.
import * as tf from "@tensorflow/tfjs-core";
import { type DType, journal } from "@weft/core/internal";
import { isTensor, type Tensor } from "@weft/tensor";
import { log, outsideTrace, refuse } from "@weft/tensor/internal";
import { BACKEND_NAME, hostArrayOf, weftBackend } from "../backend/backend.ts";
import { Cell, isNumeric } from "../backend/cell.ts";
import { fromWeft } from "../conversion.ts";
import { filled } from "../kernels/arrays.ts";
import { intercept } from "./intercept.ts";
import type { Session } from "./session.ts";

let makesState = false;

/** Runs code whose new variables are state that later calls go on with, so that it need not be traced again. */
export function makingState<Result>(body: () => Result): Result {
  const before = makesState;
  makesState = true;
  try {
    return body();
  } finally {
    makesState = before;
  }
}

/** The variable is real at once, so that it outlives a trace that is thrown away. */
function makeVariable(
  session: Session,
  initial: tf.Tensor,
  make: (start: tf.Tensor) => tf.Variable,
): tf.Variable {
  if (!isNumeric(initial)) session.refuseEffect(`Making a ${initial.dtype} variable`);
  const value = session.valueOf(initial);
  const recipe = session.recipeOf(initial);
  const made = outsideTrace(() => {
    const cell = new Cell(recipe?.compute() ?? filled(initial.shape, 0, initial.dtype as DType));
    const start = weftBackend().tensorOver(Object.assign(cell, { isPinned: true }));
    try {
      return make(start);
    } finally {
      start.dispose();
    }
  });
  if (makesState && recipe) return made;
  session.variables.set(made, { isInitialised: recipe !== undefined });
  session.mirrorOf(made).variable.assign(value);
  return made;
}

function assign(session: Session, variable: tf.Variable, value: tf.Tensor): void {
  if (value.dtype !== variable.dtype || !tf.util.arraysEqual(value.shape, variable.shape)) {
    throw new Error(
      `The new value (${value.dtype}[${value.shape.join()}]) and the variable (${variable.dtype}[${variable.shape.join()}]) must match in dtype and shape.`,
    );
  }
  if (!isNumeric(variable)) session.refuseEffect(`Assigning a ${variable.dtype} variable`);
  if (session.bound.has(variable)) {
    throw refuse(
      `The variable ${variable.name} is assigned while a gradient through a branch or a loop is taken for it.`,
      "Assign it before or after the gradient.",
    );
  }
  session.mirrorOf(variable).variable.assign(session.valueOf(value));
}

/** A scalar arrives as a number. */
function print(shown: unknown, dtype: tf.DataType, verbose?: boolean): void {
  tf.tidy(() =>
    (isTensor(shown) ? fromWeft(shown as Tensor) : tf.scalar(shown as number, dtype)).print(verbose),
  );
}

export function hookTensors(): void {
  const engine = tf.engine();
  intercept(engine, "trackTensor", ({ session, original }, tensor, backend) => {
    original(tensor, backend);
    session.noteMade(tensor);
  });
  intercept(engine, "makeTensor", ({ session, original }, values, shape, dtype = "float32", backend) => {
    if (!isNumeric({ dtype }) || engine.backendName !== BACKEND_NAME)
      return original(values, shape, dtype, backend);
    return session.constantOf(hostArrayOf(values as tf.BackendValues, shape, dtype));
  });
  intercept(engine, "makeVariable", ({ session, original }, initial, trainable, name, dtype) => {
    const made = makeVariable(session, dtype ? tf.cast(initial, dtype) : initial, (start) =>
      original(start, trainable, name),
    );
    // `compile` sees at the end whether it was disposed of. A plain `jit` must assume that it lives on.
    if (session.variables.has(made) && !session.mode.isCompile)
      journal.tracer?.cannotRepeat?.("it makes a tf.Variable");
    return made;
  });
  intercept(tf.Variable.prototype, "assign", ({ session, self }, value) => assign(session, self, value));
  for (const prototype of [tf.Tensor.prototype, tf.Variable.prototype]) {
    intercept(prototype, "dispose", ({ session, self }) => session.noteDisposed(self));
  }
  for (const key of ["array", "buffer", "bytes", "data", "dataSync"] as const) {
    intercept(tf.Tensor.prototype, key, ({ session, self, original }) => {
      session.requireKnown(self);
      return outsideTrace(original as () => unknown);
    });
  }
  intercept(tf.Tensor.prototype, "print", ({ session, self }, verbose) => {
    if (!isNumeric(self)) session.refuseEffect(`Printing a ${self.dtype} tensor`);
    log([session.valueOf(self)], ([shown]) => print(shown, self.dtype, verbose));
  });
}
