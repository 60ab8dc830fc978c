// `weft pipeline worker`. Temporal is large, so its package is installed apart, and loaded only here.
import { ArgumentError } from "@weft/core/internal/environment";
import { dirname } from "node:path";
import { locatePlugins, type PluginFlags } from "../plugins.ts";
import { printableLines } from "../printable.ts";
import { interruption, LOADER } from "./process.ts";
import { lineOf } from "./text.ts";

export interface ClusterFlags {
  readonly address?: string;
  readonly namespace?: string;
  readonly queue?: string;
  readonly tls?: boolean;
}

export interface WorkerFlags extends ClusterFlags, PluginFlags {
  readonly store?: string;
  readonly parallelism?: number;
  readonly quiet?: boolean;
}

export async function importTemporal(): Promise<typeof import("@weft/pipelines-temporal")> {
  try {
    import.meta.resolve("@weft/pipelines-temporal");
  } catch (cause) {
    const fix = "Run `npm install @weft/pipelines-temporal`.";
    throw new ArgumentError("The Temporal engine is not installed.", { fix, site: null, cause });
  }
  return import("@weft/pipelines-temporal");
}

export async function worker(
  modules: readonly string[],
  { quiet, plugin, ...flags }: WorkerFlags,
): Promise<void> {
  const signal = interruption(() =>
    console.error("weft: stopping. The tasks that were running go to another worker."),
  );
  const { runWorker } = await importTemporal();
  await runWorker({
    ...flags,
    modules,
    loader: LOADER,
    plugins: await locatePlugins(dirname(modules.at(0) ?? "."), plugin),
    signal,
    onReady: () => console.error(`Worker ${process.pid} is ready on the queue "${flags.queue ?? "weft"}".`),
    onEvent: (event, run) => {
      if (event.kind === "warning") console.error(`weft: ${printableLines(event.message)}`);
      else if (event.kind === "task" && !quiet) console.error(`${run}  ${lineOf(event)}`);
    },
  });
}
