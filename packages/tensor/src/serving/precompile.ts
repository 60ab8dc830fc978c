import { ArgumentError, describe } from "@weft/core/internal";
import { prepareCall } from "../jit/index.ts";

/**
 * Makes a compiled function ready for arguments like these, and runs nothing. Only the shapes and dtypes of their
 * tensors count. It traces at once; the compiler then works without blocking the event loop.
 */
export async function precompile<Args extends unknown[]>(
  compiled: (...args: Args) => unknown,
  examples: NoInfer<Args>,
): Promise<void> {
  checkExamples("precompile", examples);
  await prepareCall(compiled, examples);
}

export function checkExamples(name: string, examples: unknown): void {
  if (Array.isArray(examples)) return;
  throw new ArgumentError(`${name}: the example arguments must be an array, not ${describe(examples)}.`, {
    fix: "Put them in brackets, as in [zeros([1, 784])].",
  });
}
