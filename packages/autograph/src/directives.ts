// What a program can say to the converter.
import { allow, ArgumentError, checkOptions, describe, withStaging } from "@weft/core/internal";
import { requireThat } from "./runtime/control/assertions.ts";

/** What `loopOptions` takes. */
export interface LoopOptions {
  /** A staged loop that would make more iterations than this throws a RangeError. */
  readonly maxIterations?: number;
  /** `true` always unrolls the loop, and `false` always makes it one loop in the graph. */
  readonly unroll?: boolean;
}

/** Sets how a loop is staged. It must be the first statement of the loop's body, and does nothing elsewhere. */
export function loopOptions(options: LoopOptions): LoopOptions {
  const { maxIterations, unroll } = checkOptions("loopOptions", options, ["maxIterations", "unroll"]);
  const fix = "Write loopOptions({ maxIterations: 100 }) or loopOptions({ unroll: true }).";
  if (maxIterations !== undefined && !(Number.isSafeInteger(maxIterations) && maxIterations >= 0)) {
    throw new ArgumentError(
      `loopOptions: maxIterations is ${describe(maxIterations)}, and not a plain count.`,
      { fix },
    );
  }
  if (unroll !== undefined && typeof unroll !== "boolean") {
    throw new ArgumentError(`loopOptions: unroll is ${describe(unroll)}, and not a boolean.`, { fix });
  }
  return options;
}

class AssertionError extends Error {
  override name = "AssertionError";
}

/** Throws unless the condition holds. In a compiled function, it is checked at each call. */
export function assert(condition: unknown, message?: string | Error): asserts condition {
  requireThat(condition, message, (text) => new AssertionError(text));
}

/**
 * A function that runs `fn` as it is written, and whatever it calls too, even inside a trace. It gets no warning
 * about its branches. As a decorator, standard or legacy, it does the same for a method.
 */
export function doNotConvert<Fn extends (...args: never[]) => unknown>(
  fn: Fn,
  context?: ClassMethodDecoratorContext,
): Fn;
export function doNotConvert(owner: object, key: PropertyKey, descriptor: PropertyDescriptor): void;
export function doNotConvert(fn: unknown, _?: unknown, descriptor?: PropertyDescriptor): unknown {
  if (descriptor) return { ...descriptor, value: doNotConvert(descriptor.value as () => unknown) };
  if (typeof fn !== "function") {
    throw new ArgumentError(`doNotConvert: expected a function, but got ${describe(fn)}.`, {
      fix: "Pass the function itself, without calling it.",
    });
  }
  const unconverted = function (this: unknown, ...args: unknown[]): unknown {
    return withStaging(false, () => Reflect.apply(fn, this, args) as unknown);
  };
  Object.defineProperties(unconverted, { name: { value: fn.name }, length: { value: fn.length } });
  return allow(unconverted);
}

allow({ assert, doNotConvert, loopOptions });
