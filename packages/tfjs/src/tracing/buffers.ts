// A `tf.TensorBuffer` is an array that may change between calls, and TensorFlow.js reads it unseen.
import * as tf from "@tensorflow/tfjs-core";
import { guard } from "./guards.ts";
import { intercept } from "./intercept.ts";

export function hookBuffers(): void {
  const prototype = tf.TensorBuffer.prototype as tf.TensorBuffer<tf.Rank>;
  for (const key of ["get", "toTensor"] as const) {
    intercept(prototype, key, ({ session, self, original }, ...place) => {
      // Those that an op makes for itself are gone after it.
      const isInOp = tf.engine().state.activeScope?.name.endsWith("__op");
      if (!isInOp && !session.buffers.has(self)) {
        session.buffers.add(self);
        const values = self.values.slice();
        guard("whether a buffer that it reads has the same elements", () =>
          values.every((value, at) => Object.is(value, self.values[at])),
        );
      }
      return original(...place);
    });
  }
}
