// Lowering a large graph takes longer than tracing it. So the cache also holds, by graph, what a build needs
// beside its library. Nodes are kept by their place in the graph, so that effects and errors are those of this one.
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { deserialize, serialize } from "node:v8";
import {
  type CompileOptions,
  type Graph,
  type Node,
  type NodeOf,
  type Region,
  regionsOf,
  type TypedArray,
  type Value,
} from "@weft/core";
import { cacheKey } from "@weft/core/internal/node";
import { lower } from "@weft/kernel";
import type { Notice } from "@weft/kernel/internal/host";
import { emit, wholeFile } from "../c/program.ts";
import { type Build, build } from "./build.ts";
import type { Runtime } from "./runtime.ts";

/** A smaller graph is lowered about as quickly as it is looked up. */
const FEWEST_NODES = 64;

/** A number stands for the node at that place, or for its constant. */
interface Entry extends Pick<Build, "key" | "workBytes"> {
  readonly constants: readonly (TypedArray | number)[];
  readonly messages: readonly (Omit<Notice, "node"> & { readonly node?: number })[];
}

let lowering: { readonly identity: string | undefined } | undefined;

export function recallOrBuild(runtime: Runtime, graph: Graph, options: CompileOptions): Build {
  const { cache, compiler, libraries, logger, target } = runtime;
  const { background, profile, ...steering } = options;
  const afresh = (): Build => build(runtime, lower(graph, target, options), options);
  const nodes = nodesOf(graph);
  if (profile || nodes.length < FEWEST_NODES) return afresh();
  const { identity } = (lowering ??= { identity: loweringIdentity() });
  if (identity === undefined) return afresh();

  const key = cacheKey(identity, compiler.identity, JSON.stringify([target, steering]), ...describe(graph));
  const found = cache.find(key);
  const entry = found && (deserialize(found.content) as Entry);
  const library = entry && libraries.find(entry.key);
  if (!library) {
    const made = afresh();
    const kept = entryOf(made, nodes);
    if (kept) cache.keep(key, serialize(kept));
    return made;
  }
  logger.debug("code", graph.name, () => wholeFile(emit(lower(graph, target, options), compiler.dialect)));
  return {
    ...entry,
    name: graph.name,
    inputs: graph.params.map(({ type }) => type),
    outputs: graph.results.map(({ type }) => type),
    donations: options.donations ?? [],
    constants: entry.constants.map((it) =>
      typeof it === "number" ? (nodes[it] as NodeOf<"constant">).value.data : it,
    ),
    messages: entry.messages.map(
      (it) => (it.node === undefined ? it : { ...it, node: nodes[it.node] }) as Notice,
    ),
    library: background ? Promise.resolve(library) : library,
  };
}

/** Undefined if a message names a node that the lowering made up. */
function entryOf({ key, workBytes, constants, messages }: Build, nodes: readonly Node[]): Entry | undefined {
  const places = new Map<unknown, number>(nodes.map((node, place) => [node, place]));
  const holders = new Map(nodes.map((node, place) => [dataOf(node), place]));
  if (messages.some((message) => "node" in message && !places.has(message.node))) return undefined;
  return {
    key,
    workBytes,
    constants: constants.map((data) => holders.get(data) ?? data),
    messages: messages.map((message) =>
      message.kind === "result"
        ? { kind: message.kind, position: message.position }
        : {
            kind: message.kind,
            node: places.get(message.node),
            ...(message.kind === "fault" && { fault: message.fault }),
          },
    ),
  };
}

function nodesOf({ nodes }: Region): Node[] {
  return nodes.flatMap((node) => [node, ...regionsOf(node).flatMap(nodesOf)]);
}

function dataOf(node: Node): TypedArray | undefined {
  return node.op === "constant" ? node.value.data : undefined;
}

/** What no library depends on, and what is described apart. Every other field of a node counts, whatever it is. */
const APART = new Set(["site", "template", "handler", "inputs", "outputs", "regions", "value"]);

/** The graph as a text, and then the bytes of its constants. */
function describe(graph: Graph): (string | Uint8Array)[] {
  const numbers = new Map<Value, number>();
  const constants: Uint8Array[] = [];
  const define = (value: Value): string => {
    numbers.set(value, numbers.size);
    return `${value.type.dtype}[${value.type.shape.join()}]`;
  };
  const use = (values: readonly Value[]): string => values.map((value) => numbers.get(value)).join();
  const line = (node: Node): string => {
    const data = dataOf(node);
    if (data) constants.push(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    const fields = JSON.stringify(Object.entries(node).filter(([name]) => !APART.has(name)));
    return `${fields}(${use(node.inputs)})${regionsOf(node).map(region).join()}${node.outputs.map(define).join()}`;
  };
  const region = ({ params, nodes, results }: Region): string =>
    `{${params.map(define).join()}\n${nodes.map(line).join("\n")}\n${use(results)}}`;
  return [region(graph), ...constants];
}

/** A hash of the code that lowers and emits. There is none in a bundle, where that code cannot be told apart. */
function loweringIdentity(): string | undefined {
  try {
    const own = dirname(fileURLToPath(import.meta.url));
    const require = createRequire(import.meta.url);
    if (basename(own) !== "dist" || dirname(require.resolve("@weft/backend-native")) !== own)
      return undefined;
    const files = [own, dirname(require.resolve("@weft/kernel"))].flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => name.endsWith(".js"))
        .sort()
        .map((name) => readFileSync(join(folder, name))),
    );
    return cacheKey(process.versions.v8, ...files);
  } catch {
    return undefined;
  }
}
