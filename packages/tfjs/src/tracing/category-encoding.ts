// The categoryEncoding layer reads two comparisons, to throw if a token is out of range. The graph checks instead.
import * as tf from "@tensorflow/tfjs-core";
import type { layers } from "@tensorflow/tfjs-layers";
import { IndexError } from "@weft/core";
import type { Tensor } from "@weft/tensor";
import { checkValues, op, primitives as p } from "@weft/tensor/internal";
import { intercept } from "./intercept.ts";

const checkTokens = op("categoryEncoding", (given: Tensor, count: number): void => {
  const tokens = p.cast(given, "int32");
  checkValues(p.and(p.le(0, tokens), p.lt(tokens, count)), tokens, {
    kind: IndexError,
    problem: ["the token ", ` is out of range for numTokens=${count}.`],
    fix: "Give tokens from 0 up to numTokens.",
  });
});

export function hookCategoryEncoding(): void {
  let isEncoding = false;
  const [type] = tf.serialization.SerializationMap.getMap().classNameMap["CategoryEncoding"];
  const prototype = type.prototype as layers.Layer & { numTokens: number };
  intercept(prototype, "call", ({ session, self, original }, inputs, settings) => {
    checkTokens(session.valueOf([inputs].flat()[0]), self.numTokens);
    isEncoding = true;
    try {
      return original(inputs, settings);
    } finally {
      isEncoding = false;
    }
  });
  intercept(tf.Tensor.prototype, "bufferSync", ({ session, self, original }) => {
    if (!isEncoding) return original();
    session.unusedTests.delete(self.dataId);
    return tf.buffer([], "bool", Uint8Array.of(1));
  });
}
