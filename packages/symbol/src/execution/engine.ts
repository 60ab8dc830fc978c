// Reaches tensors through the container: the engine that traces and runs, and the overloads of their class.
import {
  container,
  describe,
  type OverloadName,
  Overloads,
  RegistryError,
  SYMBOL_ENGINE,
} from "@weft/core/internal";
import {
  ArgumentError,
  List,
  settle,
  type SymbolEngine,
  type TensorType,
  type TracedType,
} from "@weft/core/internal";
import type { Application } from "../graph/node.ts";

let found: SymbolEngine | undefined;

function findEngine(): SymbolEngine | undefined {
  if (!found && container.isRegistered(SYMBOL_ENGINE, true)) found = container.resolve(SYMBOL_ENGINE);
  return found;
}

export function engine(): SymbolEngine {
  const registered = findEngine();
  if (registered) return registered;
  throw new RegistryError("Nothing that can run a symbol is loaded.", { fix: 'Import "@weft/sdk" first.' });
}

/** What an operator, a builtin or a statement means for tensors. */
export function tensorOverload<Result = unknown>(
  name: OverloadName,
  tensor: unknown = engine().toTensor(0),
): (...args: unknown[]) => Result {
  return container.resolve(Overloads).of(name).find(tensor) as (...args: unknown[]) => Result;
}

/** What an operator's `compute` gave, as one value for each output. */
export function resultsOf({ outputs }: Application, computed: unknown): TensorType[] {
  const results = (Array.isArray(computed) ? computed : [computed]).map(settle);
  const odd = results.findIndex(
    (one) =>
      !engine().isTensor(one) &&
      !(one instanceof List) &&
      typeof one !== "number" &&
      typeof one !== "boolean",
  );
  if (odd < 0 && results.length === outputs.length) return results.map((result) => engine().toTensor(result));
  const gave = odd < 0 ? `${results.length} results` : describe(results[odd]);
  throw new ArgumentError(`the operator gave ${gave}, and has ${outputs.length} outputs.`, {
    fix: "Return a tensor for each, and name them in its outputs.",
  });
}

/** The types of an operator's outputs, if there is an engine to trace it. */
export function traceTypes(applied: Application, inputs: readonly TracedType[]): TracedType[] | undefined {
  const context = { training: false, shapes: [], update: (): void => undefined };
  return findEngine()?.infer(
    (tensors) => resultsOf(applied, applied.operator.compute(tensors, applied.options, context)),
    inputs,
  );
}
