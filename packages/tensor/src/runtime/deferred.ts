// Eager work that hangs on a value which can be read only by waiting. It is compiled, so that the device decides,
// and its logs and errors arrive in order with all others.
import {
  type EffectOperation,
  type Executable,
  isDynamic,
  type Region,
  userSite,
  type Value,
} from "@weft/core/internal";
import { Builder, simplify } from "@weft/graph";
import { activeBackend, lacksFloat64 } from "./capabilities.ts";
import { bufferOn } from "./device.ts";
import { onDevice, type TensorObject } from "./tensor.ts";

const MAX_COMPILED_CHECKS = 256;

const compiledChecks = new WeakMap<object, Map<string, Executable>>();

function compile(
  name: string,
  inputs: readonly TensorObject[],
  body: (builder: Builder, params: Value[]) => readonly Value[],
): Executable {
  const builder = new Builder();
  const params = inputs.map((input) => builder.param(input));
  const graph = builder.finish(name, body(builder, params));
  return activeBackend().compile(simplify(graph, { checksNumbers: lacksFloat64() }));
}

function launch(executable: Executable, inputs: readonly TensorObject[]): TensorObject[] {
  const backend = activeBackend();
  const results = executable.run(inputs.map((input) => bufferOn(backend, input)));
  return results.map((result) => onDevice(result, backend));
}

/** Whether running a region one node at a time would have to read a value. */
export function readsValues({ nodes }: Region): boolean {
  return nodes.some((node) =>
    node.op === "customGradient"
      ? readsValues(node.regions[0])
      : "regions" in node || "template" in node || node.outputs.some(({ type }) => isDynamic(type.shape)),
  );
}

/** Runs a closed region as one graph. */
export function evaluateCompiled(region: Region, inputs: readonly TensorObject[]): TensorObject[] {
  const executable = compile("eager", inputs, (builder, params) => {
    const grown = params.map((param, at) =>
      isDynamic(region.params[at].type.shape)
        ? builder.emit({ op: "resize" }, [param, builder.scalar(param.type.shape[0], "int32")])
        : param,
    );
    return builder.inline(region, grown);
  });
  return launch(executable, inputs);
}

/** Fails at the next read unless `holds` is true. A check is known by its words, its line and its types. */
export function checkLater(
  holds: TensorObject,
  failure: EffectOperation,
  shown: readonly TensorObject[],
): void {
  const inputs = [holds, ...shown];
  const cache = compiledChecks.get(activeBackend()) ?? new Map<string, Executable>();
  compiledChecks.set(activeBackend(), cache);
  const key = JSON.stringify([failure, userSite(), inputs.map(({ dtype, shape }) => [dtype, shape])]);
  const executable =
    cache.get(key) ??
    compile("check", inputs, (builder, [test, ...values]) => {
      const failed = builder.region([], () => builder.emitAll(failure, values));
      return builder.emitAll({ op: "if", regions: [builder.region([], () => []), failed] }, [test]);
    });
  if (!cache.has(key) && cache.size === MAX_COMPILED_CHECKS) cache.clear();
  cache.set(key, executable);
  launch(executable, inputs);
}
