// Traces a function or a bound symbol, and gives the model its names, its weights and, if asked, its state.
import {
  allow,
  ArgumentError,
  describe,
  type Graph,
  type HostArray,
  type Shape,
  writeFileDurably,
} from "@weft/core/internal";
import { type SavedGraph, type SavedTree, simplify, withoutPrints } from "@weft/graph/internal";
import { type Executor, isSymbol } from "@weft/symbol";
import { type Tensor, zeros } from "@weft/tensor";
import { op, readChoice, readOptions, recordFunction } from "@weft/tensor/internal";
import { graphToOnnx, type OnnxModel } from "./graph.ts";
import { ExportError } from "./model/writer.ts";

/** The options of `exportOnnx` and `saveOnnx`. */
export interface ExportOptions {
  /** One for each tensor or number in the arguments, in order. The default comes from their keys. */
  readonly inputNames?: readonly string[];
  /** The same for the result. */
  readonly outputNames?: readonly string[];
  /** What to do about a `console.log` of tensors, which a model cannot do. The default is to refuse. */
  readonly logs?: "refuse" | "drop";
  /**
   * What to do about variables that the function assigns, the random state among them. A model keeps nothing between
   * runs, so the default is to refuse. With "ports", each becomes one more input and one more output.
   */
  readonly state?: "refuse" | "ports";
}

/** A variable of the function. Feed `input` with `initial` at first, and then with each run's `output`. */
export interface OnnxState {
  readonly input: string;
  readonly output: string;
  readonly initial: HostArray;
}

/** What `exportOnnx` and `saveOnnx` give. */
export interface ExportedModel extends OnnxModel {
  /** Empty, but with `state: "ports"`. */
  readonly state: readonly OnnxState[];
}

/** By input: a tensor like those that it will get, or the shape of a float32 one. */
export type SymbolExamples = Readonly<Record<string, Tensor | Shape>>;

type Source = Executor<Tensor> | ((...args: never[]) => unknown);

/** The model of a function, for arguments like the examples, or of a bound symbol's forward pass. It runs neither. */
export function exportOnnx<Args extends unknown[]>(
  fn: (...args: Args) => unknown,
  examples: NoInfer<Args>,
  options?: ExportOptions,
): Promise<ExportedModel>;
export function exportOnnx(
  executor: Executor<Tensor>,
  examples: SymbolExamples,
  options?: ExportOptions,
): Promise<ExportedModel>;
export async function exportOnnx(
  source: Source,
  examples: object,
  options?: ExportOptions,
): Promise<ExportedModel> {
  return start("exportOnnx", source, examples, options);
}

/** As `exportOnnx`, into a file, which is replaced whole or not at all. */
export function saveOnnx<Args extends unknown[]>(
  path: string | URL,
  fn: (...args: Args) => unknown,
  examples: NoInfer<Args>,
  options?: ExportOptions,
): Promise<ExportedModel>;
export function saveOnnx(
  path: string | URL,
  executor: Executor<Tensor>,
  examples: SymbolExamples,
  options?: ExportOptions,
): Promise<ExportedModel>;
export async function saveOnnx(
  path: string | URL,
  source: Source,
  examples: object,
  options?: ExportOptions,
): Promise<ExportedModel> {
  const exporting = start("saveOnnx", source, examples, options);
  const written = writeFileDurably(
    path,
    exporting.then(({ bytes }) => [bytes]),
  );
  // A refusal is the export's own, and not a failure to write.
  written.catch(() => undefined);
  const model = await exporting;
  await written;
  return model;
}

function start(
  caller: string,
  source: Source,
  examples: object,
  given?: ExportOptions,
): Promise<ExportedModel> {
  const options = readExportOptions(caller, given);
  if (isSymbol(source)) {
    throw new ArgumentError(`${caller}: this symbol has no weights yet.`, {
      fix: "Export symbol.bind(params).",
    });
  }
  if (!isExecutor(source)) {
    return recordFunction(caller, source, examples as unknown[]).then((saved) => translate(saved, options));
  }
  if (typeof examples !== "object" || examples === null || Array.isArray(examples)) {
    throw new ArgumentError(`${caller}: the examples of a bound symbol are ${describe(examples)}.`, {
      fix: `Give a shape or a tensor by name, for each of: ${source.listInputs().join(", ")}.`,
    });
  }
  const inputs = Object.entries(examples as SymbolExamples).map(
    ([name, example]) => [name, Array.isArray(example) ? zeros(example) : (example as Tensor)] as const,
  );
  const forward = allow((values: Record<string, Tensor>) => source.forward(values));
  return recordFunction(caller, forward, [Object.fromEntries(inputs)]).then((saved) =>
    translate(saved, options, source.listOutputs()),
  );
}

function isExecutor(source: unknown): source is Executor<Tensor> {
  return typeof source === "object" && source !== null && "forward" in source && "listInputs" in source;
}

function readExportOptions(caller: string, given: ExportOptions | undefined): ExportOptions {
  return op(caller, () => {
    const options = readOptions(given, ["inputNames", "outputNames", "logs", "state"]);
    readChoice("logs", options.logs ?? "refuse", ["refuse", "drop"]);
    readChoice("state", options.state ?? "refuse", ["refuse", "ports"]);
    return options;
  })();
}

/** The model of a graph file's content, as `readGraphFile` gives it. */
export function savedGraphToOnnx(saved: SavedGraph, options?: ExportOptions): ExportedModel {
  return translate(saved, readExportOptions("savedGraphToOnnx", options));
}

function translate(saved: SavedGraph, options: ExportOptions, ownOutputs?: readonly string[]): ExportedModel {
  const { weights } = saved;
  let graph = simplify(
    options.logs === "drop" ? { ...saved.graph, ...withoutPrints(saved.graph) } : saved.graph,
  );
  const argumentCount = graph.params.length - weights.length;
  const resultCount = graph.results.length - saved.updates.length;
  const [args, held] = [graph.params.slice(0, argumentCount), graph.params.slice(argumentCount)];
  const updates = saved.updates
    .map((weight, at) => ({ weight, next: graph.results[resultCount + at] }))
    .filter(({ weight, next }) => next !== held[weight]);
  if (updates.length > 0 && options.state !== "ports") throw stateError(graph, updates[0].next);

  const isFixed = (_: unknown, at: number): boolean => !updates.some(({ weight }) => weight === at);
  graph = {
    ...graph,
    params: [...args, ...updates.map(({ weight }) => held[weight]), ...held.filter(isFixed)],
    results: [...graph.results.slice(0, resultCount), ...updates.map(({ next }) => next)],
  };
  const taken = new Set([options.inputNames ?? [], options.outputNames ?? []].flat());
  const unique = (wish: string): string => {
    const stem = wish.replace(/\p{Cc}|\p{Cs}/gu, "_") || "_";
    let name = stem;
    for (let copy = 2; taken.has(name); copy++) name = `${stem}_${copy}`;
    taken.add(name);
    return name;
  };
  const inputNames = options.inputNames ?? namesIn(saved.arguments, "input").map(unique);
  const outputNames = options.outputNames ?? (ownOutputs ?? namesIn(saved.result, "output")).map(unique);
  const state = updates.map(({ weight }, at) => ({
    input: unique(`state_${at}`),
    output: unique(`next_state_${at}`),
    initial: weights[weight],
  }));
  const withState = (names: readonly string[], more: string[]): readonly string[] =>
    more.length > 0 ? [names, more].flat() : names;
  const model = graphToOnnx(graph, {
    inputNames: withState(
      inputNames,
      state.map(({ input }) => input),
    ),
    outputNames: withState(
      outputNames,
      state.map(({ output }) => output),
    ),
    weights: weights.filter(isFixed),
  });
  return { ...model, state };
}

function stateError({ nodes }: Graph, next: Graph["results"][number]): ExportError {
  return new ExportError(
    "The function assigns a variable or draws random numbers, and an ONNX model keeps nothing between runs.",
    {
      site: nodes.find(({ outputs }) => outputs.includes(next))?.site ?? null,
      fix: 'Turn training off in the model, or export with { state: "ports" } and feed each state back in.',
    },
  );
}

/** A leaf under a key is named by its path from the first key on, such as `batch.0`. Others are numbered. */
function namesIn(root: SavedTree, stem: string): string[] {
  const names: string[] = [];
  const visit = (tree: SavedTree, path: readonly string[]): void => {
    if (tree.kind === "leaf") names.push(path.length > 0 ? path.join(".") : `${stem}_${names.length}`);
    else if (tree.kind !== "static") {
      const isUnnamed = tree.kind === "array" && path.length === 0;
      tree.children.forEach((child, at) => visit(child, isUnnamed ? path : [...path, String(tree.keys[at])]));
    }
  };
  visit(root, []);
  return names;
}
