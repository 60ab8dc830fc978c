// `weft convert`: an MXNet checkpoint to safetensors and a saved graph, or either of the two to ONNX.
import { allow, formatType, writeFileDurably } from "@weft/core/internal";
import { readGraphFile } from "@weft/graph/internal";
import { loadCheckpoint } from "@weft/mxnet";
import { type OnnxModel, saveOnnx } from "@weft/onnx";
import { savedGraphToOnnx } from "@weft/onnx/internal";
import { saveFunction, saveTensors, type Tensor, zeros } from "@weft/sdk";
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { printable } from "../printable.ts";
import { Refusal } from "../refusal.ts";
import { kindOf, parseShapes, refuseForGraph } from "./files.ts";

export interface ConvertOptions {
  readonly to?: "weft" | "onnx";
  readonly out?: string;
  readonly shape?: readonly string[];
  readonly force?: boolean;
  readonly dropLogs?: boolean;
}

const SUFFIX = /\.(onnx|weft|safetensors)$/;

export async function convert(
  file: string,
  params: string | undefined,
  options: ConvertOptions,
): Promise<void> {
  const { out, shape = [], force } = options;
  const shapes = parseShapes(shape);
  const kind = await kindOf(file);
  const named = out === undefined ? undefined : SUFFIX.exec(out)?.[1].replace("safetensors", "weft");
  const format = options.to ?? named ?? (kind === "graph" ? "onnx" : "weft");
  if (named !== undefined && named !== format)
    throw new Refusal(`--to ${format} does not write ${out}.\nLeave out --to.`);
  const ownStem = basename(file).replace(/(-symbol)?\.\w+$/, "");
  const stem = out?.endsWith("/") ? join(out, ownStem) : (out?.replace(SUFFIX, "") ?? ownStem);
  const targets = (format === "onnx" ? ["onnx"] : ["weft", "safetensors"]).map(
    (suffix) => `${stem}.${suffix}`,
  );

  if (kind === "graph") {
    refuseForGraph(file, { "--shape": shape.length > 0, [params ?? ""]: params !== undefined });
    if (format !== "onnx") throw new Refusal(`${file} is a saved graph already.\nIt converts only to ONNX.`);
  }
  const existing = force ? undefined : targets.find((target) => existsSync(target));
  if (existing !== undefined)
    throw new Refusal(`${existing} exists already.\nChoose another --out, or pass --force.`);

  if (kind === "graph") {
    const model = savedGraphToOnnx(await readGraphFile(file), { logs: options.dropLogs ? "drop" : "refuse" });
    await writeFileDurably(targets[0], [model.bytes]);
    return reportOnnx(targets[0], model);
  }

  const checkpoint = await loadCheckpoint(file, params ?? latestParams(file));
  using executor = checkpoint.symbol.bind(checkpoint.params, { gradients: "null" });
  const names = executor.listInputs();
  const stray = Object.keys(shapes).find((name) => !names.includes(name));
  if (stray !== undefined)
    throw new Refusal(`--shape names ${stray}, which is no input.\nThe inputs are: ${names.join(", ")}.`);
  // Inference finds the shapes of inputs that follow from others, such as a recurrent state's.
  const weights = Object.entries(executor.params);
  const stored = weights.map(([name, weight]) => [name, weight.shape] as const);
  const { args } = checkpoint.symbol.inferShape(
    { ...Object.fromEntries(stored), ...shapes },
    { partial: true },
  );
  const storedDTypes = Object.fromEntries(weights.map(([name, { dtype }]) => [name, dtype]));
  const dtypes = checkpoint.symbol.inferDType(storedDTypes, { partial: true }).args;
  // Dtypes do not flow back through a layer that has no weights, so an input before one is like the weights.
  const kinds = new Set(Object.values(storedDTypes));
  const float = kinds.has("float64") && !kinds.has("float32") ? "float64" : "float32";
  const examples = Object.fromEntries(
    names.map((name) => {
      const sizes = args[name];
      if (sizes?.every((size) => size >= 0)) return [name, zeros(sizes, { dtype: dtypes[name] ?? float })];
      throw new Refusal(
        `The shape of the input ${name} is not known.\nGive it, as in --shape ${name}=1,3,224,224.`,
      );
    }),
  );
  if (format === "onnx") return reportOnnx(targets[0], await saveOnnx(targets[0], executor, examples));

  const forward = allow((inputs: Record<string, Tensor>) => executor.forward(inputs));
  await saveFunction(targets[0], Object.defineProperty(forward, "name", { value: ownStem }), [examples]);
  await saveTensors(targets[1], checkpoint.params);
  const inputs = names.map((name) => `${name}: ${formatType(examples[name])}`).join(", ");
  console.log(printable(`Wrote ${targets[0]}, which takes { ${inputs} }`));
  console.log(printable(`Wrote ${targets[1]}, with ${Object.keys(checkpoint.params).length} tensors`));
}

/** MXNet saves `net-symbol.json` beside one `net-0007.params` for each epoch. */
function latestParams(file: string): string {
  const prefix = basename(file).replace(/symbol\.json$/, "");
  const epochOf = (name: string): number =>
    name.startsWith(prefix) ? Number(/^(\d+)\.params$/.exec(name.slice(prefix.length))?.[1] ?? -1) : -1;
  const names = readdirSync(dirname(file)).filter((name) => epochOf(name) >= 0);
  const latest = names.sort((a, b) => epochOf(a) - epochOf(b)).at(-1);
  if (latest === undefined)
    throw new Refusal(`There is no .params file beside ${file}.\nName it after the symbol's file.`);
  console.log(printable(`Using the weights of ${latest}`));
  return join(dirname(file), latest);
}

function reportOnnx(path: string, { inputs, outputs }: OnnxModel): void {
  console.log(printable(`Wrote ${path}`));
  for (const port of inputs) console.log(printable(`  input  ${port.name}: ${formatType(port)}`));
  for (const port of outputs) console.log(printable(`  output ${port.name}: ${formatType(port)}`));
}
