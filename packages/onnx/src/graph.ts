// A typed graph as an ONNX model.
import { ArgumentError, type Graph, type HostArray, type TensorType } from "@weft/core";
import { Translator } from "./lower/regions.ts";
import { encodeModel } from "./model/proto.ts";
import { ExportError, GraphWriter } from "./model/writer.ts";

/** An input or output of a model. A size of -1 is known only when it runs. */
export interface OnnxPort extends TensorType {
  readonly name: string;
}

/** An ONNX model, with the names, dtypes and shapes of its inputs and outputs. */
export interface OnnxModel {
  /** The content of an `.onnx` file. */
  readonly bytes: Uint8Array;
  readonly inputs: readonly OnnxPort[];
  readonly outputs: readonly OnnxPort[];
}

/** The options of `graphToOnnx`. */
export interface GraphToOnnxOptions {
  /** One for each param that is no weight. The default is `input_0` and so on. */
  readonly inputNames?: readonly string[];
  /** One for each result. The default is `output_0` and so on. */
  readonly outputNames?: readonly string[];
  /** Values for the graph's last params, which go into the model. */
  readonly weights?: readonly HostArray[];
}

/** What protobuf can hold, less some room for the nodes. */
const MOST_WEIGHT_BYTES = 2 ** 31 - 2 ** 24;

/**
 * Translates a verified graph, such as a backend's `compile` gets. ONNX needs an output, so a graph that has no
 * results gets one that `outputs` does not list.
 */
export function graphToOnnx(graph: Graph, options: GraphToOnnxOptions = {}): OnnxModel {
  const { weights = [] } = options;
  const params = graph.params.slice(0, graph.params.length - weights.length);
  const inputs = portsOf("input", params, options.inputNames);
  const outputs = portsOf("output", graph.results, options.outputNames);
  const names = new Set<string>();
  for (const { name } of [...inputs, ...outputs]) {
    if (names.has(name)) {
      throw new ArgumentError(`Two of the model's inputs and outputs are named ${JSON.stringify(name)}.`, {
        fix: "Give each a name of its own, with inputNames and outputNames.",
      });
    }
    names.add(name);
  }

  const w = new GraphWriter(names);
  const translator = new Translator(w);
  const given = inputs.map(({ name, dtype, shape }) => ({ term: { name, dtype }, shape }));
  const results = translator.inline(graph, [
    ...given.map(({ term }) => term),
    ...weights.map((weight) => w.constant(weight.dtype, weight)),
  ]);
  w.origin = undefined;
  if (results.length === 0) results.push({ term: w.scalar("bool", 1), shape: [] });
  const checked = results.map(({ term, shape }) => ({ term: translator.checks.delay(term), shape }));
  const proto = w.finish(
    graph.name || "anonymous",
    given,
    checked,
    outputs.map(({ name }) => name),
  );

  const bytes = proto.initializers?.reduce((sum, { data }) => sum + data.byteLength, 0) ?? 0;
  if (bytes > MOST_WEIGHT_BYTES) {
    throw new ExportError(`The weights take ${bytes} bytes, and one ONNX file holds less than 2 GiB.`, {
      fix: "Pass the largest weights as arguments, or export the model in parts.",
    });
  }
  return { bytes: encodeModel(proto), inputs, outputs };
}

function portsOf(role: string, values: Graph["params"], names?: readonly string[]): OnnxPort[] {
  const isName = (name: unknown): boolean => typeof name === "string" && /^[^\p{Cc}\p{Cs}]+$/u.test(name);
  if (
    names !== undefined &&
    !(Array.isArray(names) && names.length === values.length && names.every(isName))
  ) {
    throw new ArgumentError(
      `The model has ${values.length} ${role}s, but their names are ${JSON.stringify(names)}.`,
      {
        fix: `Let ${role}Names list one name for each, none of them empty or with control characters.`,
      },
    );
  }
  return values.map(({ type: { dtype, shape } }, at) => ({
    name: names?.[at] ?? `${role}_${at}`,
    dtype,
    shape,
  }));
}
