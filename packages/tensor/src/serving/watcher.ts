// Where a debugging tool steps into the runtime. With none at work, that costs a call one test.
import type { DeviceBuffer, Graph, PureOperation, StartedBackend } from "@weft/core";

export interface Watcher {
  /** Runs a compiled function's simplified graph, in place of its own executable. It keeps its inputs intact. */
  run(graph: Graph, inputs: readonly DeviceBuffer[], backend: StartedBackend): DeviceBuffer[];
  /** Wraps one eager primitive. */
  apply(
    operation: PureOperation,
    inputs: readonly DeviceBuffer[],
    backend: StartedBackend,
    compute: () => DeviceBuffer,
  ): DeviceBuffer;
  /** Is told before a tensor's elements go to JavaScript. */
  read?(buffer: DeviceBuffer): void;
}

export const watchers: { profiler?: Watcher; nanFinder?: Watcher } = {
  profiler: undefined,
  nanFinder: undefined,
};

/** A profile times the program as it is, so it sets the search for NaNs aside. */
export function currentWatcher(): Watcher | undefined {
  return watchers.profiler ?? watchers.nanFinder;
}
