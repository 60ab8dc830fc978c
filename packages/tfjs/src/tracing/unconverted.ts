// A function that the converter never saw cannot say what it does with a tensor. But two mistakes leave a mark:
// a comparison that no op uses was taken for a condition, and a tensor that is kept was stored for the next call.
import * as tf from "@tensorflow/tfjs-core";
import { container, factsOf, isAllowed, Logger } from "@weft/core/internal";
import { refuse } from "@weft/tensor/internal";
import type { Mode, Session } from "./session.ts";

const CONVERT = "run the program with `weft run` or a Weft bundler plugin";

/** Nothing can tell what an unconverted function reads from around it, so all that is left is to say so, once. */
export function warnOfCaptures(mode: Mode, fn: unknown, name: string): void {
  if (mode.assumesConstant || typeof fn !== "function") return;
  if (factsOf(fn).kind === "converted" || isAllowed(fn)) return;
  container
    .resolve(Logger)
    .warnOnce(
      "tfjs captures",
      `${name} is compiled, but Weft has not converted it. Any \`let\`, property or array that it reads from ` +
        "around it keeps the value that it has now.\n" +
        `To have changes seen, ${CONVERT}. If there are none, give compile or compileModel { assumeConstant: true }.`,
    );
}

export function refuseUnseenUses(session: Session, result: unknown): void {
  const returned = new Set(
    tf.tensor_util.getTensorsInContainer(result as tf.TensorContainer).map(({ dataId }) => dataId),
  );
  if ([...session.unusedTests].some((dataId) => !returned.has(dataId))) {
    throw refuse(
      "A compiled function compares tensors, and no op uses the answer. In code that Weft has not converted, " +
        "`if` and `while` take every tensor for true.",
      `Choose with tf.where, or ${CONVERT}.`,
    );
  }
  if (
    session.keptSince(0).some((tensor) => !returned.has(tensor.dataId) && !session.keptByLayers.has(tensor))
  ) {
    throw refuse(
      "A compiled function keeps a tensor that it does not return. Weft has not converted it, and cannot see where that goes.",
      `Hold state in a tf.Variable, or ${CONVERT}.`,
    );
  }
}
