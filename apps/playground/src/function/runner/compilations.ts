// Watches the cpu backend, and describes each graph that it compiles.
import { CpuBackend } from "@weft/backend-cpu";
import { shadersOf } from "@weft/backend-webgpu/internal";
import { drawGraph } from "@weft/cli/drawing";
import { Backends, container, type Graph, Logger, messageOf, type Stage } from "@weft/core";
import { forEachNode, printGraph, withoutFloat64 } from "@weft/graph/internal";
import type { Compilation, Listing } from "../program.ts";
import { drawingOf } from "./graph-drawing.ts";

const MOST_DESCRIBED = 12;
const MOST_DRAWN_NODES = 400;

/** Keeps the code that `WEFT_DEBUG=code` would print. */
class CodeKeeper extends Logger {
  latest = (): string => "";

  override debug(stage: Stage, _title: string, text: () => string): void {
    if (stage === "code") this.latest = text;
  }
}

/** A graph is described before it runs, so it can be seen even if it never ends. */
export function watchCompilations(report: (compilation: Compilation) => void): void {
  const keeper = new CodeKeeper();
  let count = 0;
  class WatchedBackend extends CpuBackend {
    override compile(...args: Parameters<CpuBackend["compile"]>): ReturnType<CpuBackend["compile"]> {
      const executable = super.compile(...args);
      if (++count <= MOST_DESCRIBED) report(describe(args[0], keeper.latest()));
      if (count === MOST_DESCRIBED + 1) console.warn(`(Only the first ${MOST_DESCRIBED} graphs are shown.)`);
      return executable;
    }
  }
  const entry = { name: "cpu", priority: 50, create: () => new WatchedBackend(keeper) };
  container.resolve(Backends).register(entry, { replace: true });
}

function describe(graph: Graph, wasm: string): Compilation {
  let nodeCount = 0;
  forEachNode(graph, () => void nodeCount++);
  const drawing = drawingOf(graph);
  return {
    name: graph.name,
    nodeCount,
    text: printGraph(graph),
    sheets: drawing.nodes.length <= MOST_DRAWN_NODES ? drawGraph(drawing) : [],
    lines: drawing.lines,
    wasm: wasm
      .split(/\n\n(?=\(func )/)
      .map((source) => ({ name: /\$(\S+)/.exec(source)?.[1] ?? "", source })),
    wgsl: shadersFor(graph),
  };
}

/** Traced numbers are float64, which WGSL lacks, so the graph goes through the same front as on a real device. */
function shadersFor(graph: Graph): Listing[] {
  let shaders: Listing[] = [];
  const writer = Object.assign(new CpuBackend(new Logger()), {
    name: "webgpu",
    compile(narrowed: Graph) {
      shaders = shadersOf(narrowed);
      return { run: () => [] };
    },
  });
  try {
    withoutFloat64(writer).compile(graph);
    return shaders;
  } catch (error) {
    return [{ name: "none", source: messageOf(error).replace(/^/gm, "// ") }];
  }
}
