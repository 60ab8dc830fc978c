// An optimiser keeps its settings and its count of steps in plain properties, and makes its state at its first step.
import * as tf from "@tensorflow/tfjs-core";
import { factsOf, isAllowed, journal } from "@weft/core/internal";
import { add, isTensor, type Tensor } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";
import { representable } from "../conversion.ts";
import { guardFields, isValue, throughJournal } from "./guards.ts";
import { intercept } from "./intercept.ts";
import { guardingSettings } from "./settings.ts";
import { makingState } from "./tensors.ts";
import { warnOfCaptures } from "./unconverted.ts";

/** The members that TensorFlow.js declares as protected. */
interface Optimizer {
  learningRate: unknown;
  iterations_: number | undefined;
  c?: tf.Tensor;
  applyGradients(gradients: unknown): void;
  incrementIterations(): void;
  setLearningRate(rate: number): void;
}

const inside = (type: { prototype: object }): Optimizer => type.prototype as Optimizer;

/**
 * The optimisers make a scalar from the rate, or from its negative, at each step. While one runs, this number takes
 * the rate's place, and those scalars become the traced rate. So a schedule never causes a retrace.
 */
const PLACEHOLDER = Math.fround(1.2345678e-27);
let tracedRate: Tensor | undefined;

function withRate(optimizer: Optimizer, step: () => void): void {
  const [original, before] = [optimizer.learningRate, tracedRate];
  const rate = journal.get(optimizer, "learningRate");
  tracedRate = isTensor(rate) ? representable(rate) : undefined;
  optimizer.learningRate = isTensor(rate) ? PLACEHOLDER : rate;
  try {
    step();
  } finally {
    optimizer.learningRate = original;
    tracedRate = before;
  }
}

function stepsOf(optimizer: Optimizer): number {
  optimizer.iterations_ ??= 0;
  return journal.get(optimizer, "iterations_") as number;
}

export function hookOptimizers(): void {
  const { AdadeltaOptimizer, AdagradOptimizer, AdamaxOptimizer, AdamOptimizer } = tf;
  const adaptive = [AdadeltaOptimizer, AdagradOptimizer, AdamaxOptimizer, AdamOptimizer, tf.RMSPropOptimizer];
  for (const type of [...adaptive, tf.MomentumOptimizer, tf.SGDOptimizer]) {
    intercept(inside(type), "applyGradients", ({ self, original }, gradients) => {
      const fields = Object.entries(self).filter(([key]) => key !== "learningRate" && key !== "iterations_");
      const tensors = fields.flatMap(([key, value]) => (isValue(value) ? [key] : []));
      const settings = fields.flatMap(([key, value]) => (isValue(value) ? [] : [key]));
      if (journal.isOutside(self)) guardFields("the optimiser", self, settings);
      const step = (): void => throughJournal(self, tensors, () => makingState(() => original(gradients)));
      if (adaptive.some((one) => one === type)) withRate(self, step);
      else step();
    });
  }
  intercept(tf.Optimizer.prototype, "minimize", ({ session, self, original }, ...args) => {
    const { applyGradients } = self as { applyGradients: object };
    if (isAllowed(applyGradients) || factsOf(applyGradients).kind === "converted") return original(...args);
    const name = `the optimiser ${self.constructor.name}`;
    warnOfCaptures(session.mode, applyGradients, name);
    return guardingSettings(name, self, () => original(...args));
  });
  intercept(tf.engine(), "makeTensor", ({ session, original }, values, shape, ...rest) => {
    const number = shape.length === 0 ? (values[0] as number) : 0;
    if (tracedRate === undefined || Math.abs(number) !== PLACEHOLDER) return original(values, shape, ...rest);
    return session.tensorOf(number < 0 ? p.neg(tracedRate) : tracedRate);
  });
  intercept(inside(tf.SGDOptimizer), "setLearningRate", ({ session, self, original }, rate) => {
    // Only its constructor calls this on an optimiser that has no rate yet.
    if (!self.c) return journal.created(self) && original(rate);
    throughJournal(self, ["c", "learningRate"], () => {
      if (!isTensor(rate)) return original(rate);
      self.c?.dispose();
      Object.assign(self, { learningRate: rate, c: tf.keep(session.tensorOf(p.neg(representable(rate)))) });
    });
  });
  intercept(inside(tf.Optimizer), "incrementIterations", ({ self }) => {
    const steps = stepsOf(self);
    journal.set(self, "iterations_", isTensor(steps) ? add(steps, 1) : steps + 1);
  });
  Object.defineProperty(tf.Optimizer.prototype, "iterations", {
    configurable: true,
    get(this: Optimizer) {
      return stepsOf(this);
    },
  });
}
