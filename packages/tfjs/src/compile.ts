// `compile`: `jit`, for functions written in TensorFlow.js.
import * as tf from "@tensorflow/tfjs-core";
import { allow, factsOf, isAllowed, journal, messageOf, StagingError } from "@weft/core/internal";
import { isTensor, jit, type JitOptions, type Tensor } from "@weft/tensor";
import {
  flatten,
  isTracing,
  isWeak,
  op,
  plain,
  readFlag,
  readOptions,
  unflatten,
} from "@weft/tensor/internal";
import { BACKEND_NAME } from "./backend/backend.ts";
import { isTapeRefusal } from "./tracing/gradients.ts";
import { closeSession, currentSession, type Mode } from "./tracing/session.ts";
import { refuseUnseenUses, warnOfCaptures } from "./tracing/unconverted.ts";
import "./tracing/wrapper.ts";

/** The options of `compile`: those of `jit`, and one more. */
export interface CompileOptions extends JitOptions {
  /** Says that nothing changes which unconverted code reads from around it, so that it needs no warning. */
  readonly assumeConstant?: boolean;
}

const isTracedNumber = (value: unknown): value is Tensor => isTensor(value) && isWeak(value);

const readArguments = op(
  "compile",
  (fn: (...args: never[]) => unknown, given: CompileOptions | undefined) => {
    const { assumeConstant, ...options } = readOptions(given, [
      "name",
      "maxTraces",
      "retrace",
      "assumeConstant",
    ]);
    return {
      options,
      name: jit(fn, options).name,
      assumesConstant: readFlag("assumeConstant", assumeConstant),
    };
  },
);

function onWeftBackend<Result>(body: () => Result): Result {
  const before = tf.getBackend() as string | undefined;
  if (before === BACKEND_NAME) return body();
  // Both have started, so each switch is over before its promise is returned.
  void tf.setBackend(BACKEND_NAME);
  try {
    return body();
  } finally {
    if (before) void tf.setBackend(before);
  }
}

/** What an op of TensorFlow.js says of a number that the graph computes is no help. */
function explained(error: unknown): unknown {
  const cause = error instanceof StagingError ? (error.cause ?? error) : error;
  if (!/must be a Tensor or TensorLike, but got 'Tensor'|^values passed to tensor/.test(messageOf(cause)))
    return error;
  return new StagingError(
    `An op of TensorFlow.js was given a Weft tensor, or a number that is known only at run time: ${messageOf(cause)}.`,
    {
      fix: "Make it a tf.Tensor with fromWeft(x).",
      cause,
      site: error instanceof StagingError ? error.site : undefined,
    },
  );
}

function record(body: () => unknown, args: readonly unknown[], mode: Mode, isVouchedFor: boolean): unknown {
  const session = currentSession();
  if (!session) return tf.tidy(body as () => tf.TensorContainer);
  session.mode = mode;
  // TensorFlow.js takes plain numbers only. Reading a traced one makes `jit` trace again with its value.
  flatten(args, isTracedNumber).leaves.forEach(plain);
  try {
    const result = onWeftBackend(body);
    if (!mode.isConverted && !isVouchedFor) refuseUnseenUses(session, result);
    return result;
  } finally {
    const lasting = [...session.variables.keys()].find((variable) => !session.hasDisposed(variable));
    if (lasting) journal.tracer?.cannotRepeat?.("it makes a tf.Variable, and does not dispose of it");
  }
}

/** `jit` gives numbers back as tensors of Weft's. */
function withPlainNumbers(result: unknown): unknown {
  if (typeof result !== "object" || result instanceof tf.Tensor) return result;
  const { leaves, structure } = flatten(result, isTracedNumber);
  return leaves.length === 0 ? result : unflatten(structure, leaves.map(plain));
}

/**
 * A function that does what `fn` does, as one compiled graph. Like `tidy`, it leaves behind only the tensors that
 * it returns or keeps.
 */
export function compile<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  options?: CompileOptions,
): (...args: Args) => Result {
  return compileWith(fn, options, (mode, name) => warnOfCaptures(mode, fn, `the function ${name}`));
}

/** As `compile`. `inspect` is called at the start of each trace. */
export function compileWith<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  given: CompileOptions | undefined,
  inspect: (mode: Mode, name: string) => void,
): (...args: Args) => Result {
  const { options, name, assumesConstant } = readArguments(fn, given);
  const isConverted = factsOf(fn).kind === "converted";
  const mode = { differentiatesGraph: false, isConverted, isCompile: true, assumesConstant };
  const traced = function (this: unknown, ...args: Args): unknown {
    inspect(mode, name);
    return record(() => fn.apply(this, args), args, mode, isAllowed(fn));
  };
  const run = jit(allow(traced), { ...options, name }) as typeof traced;
  const compiled = function (this: unknown, ...args: Args): Result {
    if (isTracing()) {
      inspect(mode, name);
      return onWeftBackend(() => fn.apply(this, args));
    }
    // A gradient that is being taken around the call must see its ops.
    if (tf.engine().isTapeOn()) return fn.apply(this, args);
    // Debug mode reads the result of each op.
    if (tf.env().getBool("DEBUG")) return tf.tidy(() => fn.apply(this, args) as tf.TensorContainer) as Result;
    try {
      const result = run.apply(this, args);
      closeSession(true);
      return withPlainNumbers(result) as Result;
    } catch (error) {
      closeSession(false);
      if (mode.differentiatesGraph || !isTapeRefusal(error)) throw explained(error);
      mode.differentiatesGraph = true;
      return compiled.apply(this, args);
    }
  };
  return allow(Object.defineProperties(compiled, { name: { value: name }, length: { value: fn.length } }));
}
