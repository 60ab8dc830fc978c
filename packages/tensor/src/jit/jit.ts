// `jit`: runs a function once on symbolic values, compiles what it did, and from then on calls that.
import {
  allow,
  ArgumentError,
  describe,
  factsOf,
  flagSetting,
  listOf,
  staging,
  withStaging,
} from "@weft/core/internal";
import { readFlag, readInteger, readOptions } from "../ops/arguments.ts";
import { op, opError } from "../ops/op.ts";
import { context } from "../runtime/block.ts";
import { box, refuseUnconverted, type Tensor, type TensorMethods } from "../runtime/index.ts";
import { assemble, containerOf, entriesOf } from "../runtime/tree.ts";
import type { Loosened } from "../transforms/types.ts";
import { Compiler, type CompilerSettings } from "./compiler.ts";
import { hasHiddenParts } from "./inputs.ts";
import type { AnyFunction } from "./recording.ts";

/** The options of `jit`. */
export interface JitOptions {
  /** For messages and generated code. The default is the function's own. */
  readonly name?: string;
  /** How many traces to keep. Past that, the least recently used is dropped. The default is 64. */
  readonly maxTraces?: number;
  /** With `false`, a call that would need a second trace is an error, which says why. */
  readonly retrace?: boolean;
}

/** A result as `jit` gives it: its numbers and booleans are tensors. */
export type Boxed<Result> = Result extends TensorMethods
  ? Result
  : Result extends number | boolean
    ? Tensor
    : Result extends Map<infer Key, infer Item>
      ? Map<Key, Boxed<Item>>
      : Result extends readonly unknown[] | Record<string, unknown>
        ? { [Key in keyof Result]: Boxed<Result[Key]> }
        : Result extends AnyFunction
          ? Result
          : Result extends object
            ? [Extract<Result[keyof Result], AnyFunction>] extends [never]
              ? { [Key in keyof Result]: Boxed<Result[Key]> }
              : Result
            : Result;

/** What `jit` gives: a function like the original, whose numbers come back as scalar tensors. */
export type Compiled<Args extends unknown[], Result> = (...args: Loosened<Args>) => Boxed<Result>;

let isEager = flagSetting("WEFT_EAGER");

/** Makes every `jit` function run as ordinary code, op by op, for a debugger. `WEFT_EAGER=1` does so too. */
export function runEagerly(on: boolean): void {
  isEager = op("runEagerly", () => readFlag("its argument", on, true))();
}

const compilers = new WeakMap<object, Compiler>();

const readSettings = op("jit", (fn: AnyFunction, options: JitOptions | undefined): CompilerSettings => {
  if (typeof fn !== "function") {
    throw opError(
      ArgumentError,
      `expected a function, but got ${describe(fn)}.`,
      "Pass the function itself.",
    );
  }
  if (/Async|Generator/.test(Object.prototype.toString.call(fn))) {
    throw opError(
      ArgumentError,
      "an async function or a generator cannot be compiled.",
      "Compile the part between its pauses.",
    );
  }
  const {
    name = fn.name || "anonymous",
    maxTraces = 64,
    retrace,
  } = readOptions(options, ["name", "maxTraces", "retrace"]);
  return {
    name: String(name),
    maxTraces: readInteger("maxTraces", maxTraces, 1),
    retrace: readFlag("retrace", retrace, true),
  };
});

/** A function that does what `fn` does, as one compiled graph. */
export function jit<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  options?: JitOptions,
): Compiled<Args, Result> {
  const settings = readSettings(fn, options);
  const compiler = new Compiler(fn, settings);
  const inline = (self: unknown, args: unknown[]): unknown => {
    const isTracing = context.block !== undefined;
    if (isTracing) refuseUnconverted(fn, "jit");
    // Within a trace, the function becomes part of the graph around it.
    return boxAll(
      withStaging(isTracing, () => Reflect.apply(fn, self, args) as unknown),
      new Set(),
    );
  };
  // Staged callers know a converted function by its test of `weftStaging`, and prepare the arguments of any other.
  // The compiled function must be treated as `fn` would be.
  const compiled =
    factsOf(fn).kind === "converted"
      ? function (this: unknown, ...args: unknown[]): unknown {
          const isInline = isEager || context.block !== undefined;
          if (isInline) return inline(this, args);
          return staging.weftStaging
            ? withStaging(false, () => compiler.call(this, args))
            : compiler.call(this, args);
        }
      : function (this: unknown, ...args: unknown[]): unknown {
          return isEager || context.block !== undefined ? inline(this, args) : compiler.call(this, args);
        };
  Object.defineProperties(compiled, { name: { value: settings.name }, length: { value: fn.length } });
  compilers.set(compiled, compiler);
  return allow(compiled) as Compiled<Args, Result>;
}

/** Traces and compiles as a call with these arguments would, without blocking, and runs nothing. */
export async function prepareCall(compiled: object, args: readonly unknown[], self?: unknown): Promise<void> {
  const compiler = compilers.get(compiled);
  if (!compiler) {
    throw new ArgumentError(`Expected a function that jit returned, but got ${describe(compiled)}.`, {
      fix: "Pass jit(f), and keep it for the calls.",
    });
  }
  await compiler.prepare(self, args);
}

/** For a small function that runs while other threads are busy. Call it before the first call. */
export function keepToOneThread(compiled: object): void {
  const compiler = compilers.get(compiled);
  if (compiler) compiler.serial = true;
}

/** Frees a compiled function's programs now. A later call compiles again. */
export function releasePrograms(compiled: object): void {
  compilers.get(compiled)?.release();
}

/** A container is copied only if it has a number in it, and a copy would lose nothing. */
function boxAll(value: unknown, enclosing: Set<unknown>): unknown {
  if (typeof value === "number" || typeof value === "boolean") return box(value);
  const kind = enclosing.has(value) || listOf(value) ? undefined : containerOf(value);
  if (!kind || hasHiddenParts(value as object, kind)) return value;
  enclosing.add(value);
  const entries = entriesOf(value as object, kind);
  const parts = entries.map(([, part]) => boxAll(part, enclosing));
  enclosing.delete(value);
  const isSame = entries.every(([, part], at) => part === parts[at]);
  if (isSame) return value;
  const keys = entries.map(([key]) => key);
  return Object.setPrototypeOf(assemble(kind, keys, parts), Object.getPrototypeOf(value) as object | null);
}
