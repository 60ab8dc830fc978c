// Tells `jit` that a `tf.Tensor` holds one of Weft's, so that it can be an argument, a result or outside state.
import * as tf from "@tensorflow/tfjs-core";
import { journal } from "@weft/core/internal";
import type { Tensor } from "@weft/tensor";
import { type Wrapper, wrappers } from "@weft/tensor/internal";
import { weftBackend } from "../backend/backend.ts";
import { Cell, isNumeric } from "../backend/cell.ts";
import { representable } from "../conversion.ts";
import { refuseUnderTape } from "./gradients.ts";
import { currentSession, type Session } from "./session.ts";

function unwrap(tensor: tf.Tensor): Tensor | undefined {
  const session = currentSession();
  if (session && !isNumeric(tensor) && !journal.isOutside(tensor))
    session.refuseEffect(`Handing on a new ${tensor.dtype} tensor`);
  if (!isNumeric(tensor) || tensor.isDisposed) return undefined;
  session?.handedOver.add(tensor);
  return session ? session.valueOf(tensor) : weftBackend().cellOf(tensor.dataId).lastingView(tensor);
}

/** A stand-in lasts for the whole trace, wherever it is first read, so it belongs to no `tidy`. */
function untracked(session: Session, value: Tensor): tf.Tensor {
  const standIn = session.tensorOf(value);
  tf.engine().state.activeScope?.track.pop();
  return standIn;
}

const wrapper: Wrapper<tf.Tensor> = {
  unwrap,
  wrap(value, model) {
    const session = currentSession();
    if (session) return untracked(session, value);
    return Object.assign(weftBackend().tensorOver(new Cell(value)), { kept: model?.kept ?? false });
  },
  wrapMerged(value, { kept }) {
    refuseUnderTape();
    return Object.assign((currentSession() as Session).tensorOf(representable(value)), { kept });
  },
  isMutable: (tensor) => tensor instanceof tf.Variable,
  effectOn(standIn) {
    if (currentSession()?.hasDisposed(standIn)) return (given) => given.dispose();
    return standIn.kept ? tf.keep : undefined;
  },
};

wrappers.register(tf.Tensor, wrapper as unknown as Wrapper);
