// First values for a symbol's parameters, chosen by what each is an input of.
import { checkOptions, type DType, type Shape, sizeOf } from "@weft/core/internal";
import type { Sym } from "@weft/symbol";
import { broadcastTo, full, outer, rand, type Tensor, tensor } from "@weft/tensor";

/** The options of `initializeParams`. */
export interface InitializeOptions {
  /** Values to keep, such as a checkpoint's. Only the others are made. */
  readonly params?: Readonly<Record<string, Tensor>>;
}

const CONSTANTS = new Map(
  Object.entries({ bias: 0, beta: 0, moving_mean: 0, state: 0, state_cell: 0, gamma: 1, moving_var: 1 }),
);

/** The kernel with which a transposed convolution interpolates. */
function bilinear(shape: Shape, dtype: DType): Tensor {
  const [size] = shape.slice(-1);
  const scale = Math.ceil(size / 2);
  const weights = Array.from({ length: size }, (_, at) => 1 - Math.abs(at - (size - 1) / 2) / scale);
  const line = tensor(weights, { dtype });
  return broadcastTo(outer(line, line), shape);
}

function initial(shape: Shape, dtype: DType, use: { op?: string; input?: string }, hint = ""): Tensor {
  const named = /^(?:\[")?(zero|one)s?\b/.exec(hint)?.[1];
  const stated = /^\["constant", *\{"value": *([-+.\de]+)\}\]$/.exec(hint)?.[1];
  if (stated) return full(shape, Number(stated), { dtype });
  if (use.op === "LeakyReLU" && use.input === "gamma") return full(shape, 0.25, { dtype });
  if (use.op === "UpSampling" && use.input === "weight") return bilinear(shape, dtype);
  const constant = named ? Number(named === "one") : CONSTANTS.get(use.input ?? "");
  if (constant !== undefined || !dtype.startsWith("float")) return full(shape, constant ?? 0, { dtype });
  // Glorot's bound for a matrix or a filter, and MXNet's default for a vector.
  const bound = shape.length > 1 ? Math.sqrt(6 / ((shape[0] + shape[1]) * sizeOf(shape.slice(2)))) : 0.07;
  return rand(shape, { min: -bound, max: bound, dtype });
}

/** A value for each argument and auxiliary state, but for the labels and the inputs, which `shapes` names. */
export function initializeParams(
  symbol: Sym,
  shapes: Readonly<Record<string, Shape>>,
  options?: InitializeOptions,
): Record<string, Tensor> {
  const kept = new Map(Object.entries(checkOptions("initializeParams", options, ["params"]).params ?? {}));
  const labels = new Set(symbol.listLabels());
  const names = [...symbol.listArguments(), ...symbol.listAuxiliaryStates()].filter(
    (name) => !labels.has(name) && !Object.hasOwn(shapes, name),
  );
  const ofKept = <Fact>(factOf: (value: Tensor) => Fact): Record<string, Fact> =>
    Object.fromEntries(
      names.filter((name) => kept.has(name)).map((name) => [name, factOf(kept.get(name) as Tensor)]),
    );
  const known = { ...ofKept(({ shape }) => shape), ...shapes };
  const found = symbol.inferDType(
    ofKept(({ dtype }) => dtype),
    { partial: true, shapes: known },
  );
  const dtypes = new Map(Object.entries({ ...found.args, ...found.aux }));
  const { args, aux } = symbol.inferShape(known);
  const nodes = symbol.listNodes(known);
  const variables = new Map(nodes.filter(({ op }) => !op).map((node) => [node.name, node]));
  const uses = new Map<string, { op?: string; input: string }>();
  for (const { op, inputs } of nodes)
    for (const { name, node } of inputs) if (!nodes[node].op) uses.set(nodes[node].name, { op, input: name });
  const make = (name: string): Tensor => {
    const variable = variables.get(name);
    // Inside a branch or a loop, only its name says what it is for.
    const suffix = [...CONSTANTS.keys()].find((input) => name.endsWith(`_${input}`));
    const use = uses.get(name)?.op?.startsWith("js.") ? { input: suffix } : (uses.get(name) ?? {});
    const shape = Object.hasOwn(args, name) ? args[name] : aux[name];
    return initial(shape, dtypes.get(name) ?? "float32", use, variable?.attrs.__init__);
  };
  return Object.fromEntries(names.map((name) => [name, kept.get(name) ?? make(name)]));
}
