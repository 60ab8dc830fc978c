// The switch that finds the line of the first NaN. Only a NaN that gets out is reported: one in a compiled
// function's results, or in a tensor that is read. Safe code often computes one and then masks it.
import {
  ArgumentError,
  describe,
  type DeviceBuffer,
  type Executable,
  flagSetting,
  formatType,
  type Graph,
  isFloat,
  isNamed,
  type PureOperation,
  type Site,
  type StartedBackend,
  type TensorType,
  userSite,
  WeftError,
} from "@weft/core/internal";
import { simplify } from "@weft/graph";
import { withBlame } from "./blame.ts";
import { type Watcher, watchers } from "./watcher.ts";

/** A NaN got out while `checkNaN` was on. Its site is the line where the NaN began. */
export class NaNError extends WeftError {
  override name = "NaNError";
}

/** Turns the search for NaNs on or off, for compiled and eager code. `WEFT_CHECK_NAN=1` starts with it on. */
export function checkNaN(on = true): void {
  if (typeof on !== "boolean") {
    throw new ArgumentError(`checkNaN: expected true or false, but got ${describe(on)}.`, {
      fix: "Call checkNaN(true), and then run your code.",
    });
  }
  watchers.nanFinder = on ? (watchers.nanFinder ?? new NaNFinder()) : undefined;
}

interface Origin {
  readonly problem: string;
  readonly site: Site | undefined;
}

function madeBy(op: string, type: TensorType, site: Site | undefined): Origin {
  return { problem: `${op} made the first NaN, in a ${formatType(type)}.`, site };
}

function cameWith(type: TensorType): Origin {
  return { problem: `An input or a variable, ${formatType(type)}, held a NaN already.`, site: userSite() };
}

function errorFor({ problem, site }: Origin): NaNError {
  return new NaNError(problem, {
    site: site ?? null,
    fix: "Look there for 0 / 0, Infinity - Infinity, 0 * Infinity, a root or log of a negative number, or bad data; a gradient has the line of its forward op.",
  });
}

class NaNFinder implements Watcher {
  readonly #compiled = new WeakMap<Graph, { backend: StartedBackend; executable: Executable }>();
  /** Where the NaNs of eager results began. */
  readonly #origins = new WeakMap<DeviceBuffer, Origin>();
  #inputs: readonly DeviceBuffer[] = [];

  run(graph: Graph, inputs: readonly DeviceBuffer[], backend: StartedBackend): DeviceBuffer[] {
    let compiled = this.#compiled.get(graph);
    if (compiled?.backend !== backend) {
      const searching = withBlame(graph, (culprit) => {
        if ("op" in culprit) throw errorFor(madeBy(culprit.op, culprit.outputs[0].type, culprit.site));
        const input = this.#inputs.at(culprit.param);
        throw errorFor((input && this.#origins.get(input)) ?? cameWith(graph.params[culprit.param].type));
      });
      compiled = { backend, executable: backend.compile(simplify(searching)) };
      this.#compiled.set(graph, compiled);
    }
    this.#inputs = inputs;
    try {
      return compiled.executable.run(inputs);
    } finally {
      this.#inputs = [];
    }
  }

  apply(
    { op }: PureOperation,
    inputs: readonly DeviceBuffer[],
    backend: StartedBackend,
    compute: () => DeviceBuffer,
  ): DeviceBuffer {
    const holdsNaN = (buffer: DeviceBuffer): boolean => {
      const array =
        isFloat(buffer.dtype) && backend.capabilities.synchronous ? backend.read(buffer) : undefined;
      return array !== undefined && "data" in array && array.data.includes(NaN);
    };
    const result = compute();
    if (!holdsNaN(result)) return result;
    const source = inputs.find(holdsNaN);
    this.#origins.set(
      result,
      source ? (this.#origins.get(source) ?? cameWith(source)) : madeBy(op, result, userSite()),
    );
    return result;
  }

  read(buffer: DeviceBuffer): void {
    const origin = this.#origins.get(buffer);
    if (origin) throw errorFor(origin);
  }
}

if (isNamed("WEFT_CHECK_NAN") && flagSetting("WEFT_CHECK_NAN")) checkNaN();
