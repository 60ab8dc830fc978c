// `-symbol.json`. Until 0.9 a node's options were `param` and its attributes `attr`, and auxiliary states were not
// listed. From then on the two share one object: `attr`, and from 1.0 `attrs`.
import { container, isRecord, type Operator, Operators, readingFile } from "@weft/core/internal";
import type { Sym } from "@weft/symbol";
import {
  checkVersion,
  damaged,
  FORMAT,
  type GraphJSON,
  LIMITS,
  parseDocument,
  readSymbol,
} from "@weft/symbol/internal";

/** A file's path, or its bytes. */
export type FileSource = string | URL | Uint8Array | ArrayBuffer;

/** The version that saved files claim, as `major * 10000 + minor * 100 + patch`. */
const WRITTEN_VERSION = 10900;

/** Attributes that later versions wrap in underscores. `weight_lr_mult` is that of the input called weight. */
const HIDDEN = /^(?:(.+)_)?(ctx_group|lr_mult|wd_mult|force_mirroring|mirror_stage|profiler_scope)$/;

/** The numbers by which MXNet names a variable's dtype. */
const DTYPE_FLAGS: Readonly<Record<string, string>> = {
  float32: "0",
  float64: "1",
  uint8: "3",
  int32: "4",
  bool: "7",
};

const isWrapped = (key: string): boolean => /^__.+__$/.test(key);

function isOption(operator: Operator | undefined, key: string): boolean {
  // An option that is not known here may change the result, so it is kept as one, to be refused.
  return operator?.options !== undefined && !isWrapped(key) && !HIDDEN.test(key);
}

function translate(node: Record<string, unknown>, version: number): Record<string, unknown> {
  const { op, name, inputs, regions, param } = node;
  const written = node.attrs ?? node.attr ?? {};
  const isVariable = op === "null";
  const fields = { op: isVariable ? undefined : (op ?? null), name, inputs, regions };
  if (!isRecord(written) || !isRecord(param ?? {})) return { ...fields, attrs: null };

  const operator = typeof op === "string" ? container.resolve(Operators).find(op) : undefined;
  const options = new Map(operator?.options ? Object.entries(param ?? {}) : []);
  const attrs = new Map<string, unknown>();
  for (const [key, value] of Object.entries(written)) {
    const [, input, hidden] = HIDDEN.exec(key) ?? [];
    if (param === undefined && isOption(operator, key)) options.set(key, value);
    else if (hidden && (!input || (isVariable && String(name).endsWith(`_${input}`))))
      attrs.set(`__${hidden}__`, value);
    else attrs.set(key, value);
  }
  // A list that was not given is written as this too.
  for (const [key, value] of options)
    if (value === "None" && Array.isArray(operator?.options?.[key]?.default)) options.delete(key);
  // Before 2.0 there were no scalars, and this meant a shape that is not known.
  if (version < 20000 && attrs.get("__shape__") === "()") attrs.delete("__shape__");
  // Before 0.9.5, an axis of -1 meant the whole tensor.
  if (version < 905 && /^arg(?:max|min)$/.test(String(op)) && options.get("axis") === "-1")
    options.delete("axis");
  return { ...fields, options: Object.fromEntries(options), attrs: Object.fromEntries(attrs) };
}

function decode(bytes: Uint8Array, source: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw damaged(source, "it is not UTF-8 text.", "Give the -symbol.json file first, saved as UTF-8.");
  }
}

function stampOf({ attrs }: Record<string, unknown>, name: string): number | undefined {
  const stamp = isRecord(attrs) ? attrs[name] : undefined;
  return Array.isArray(stamp) && typeof stamp[1] === "number" ? stamp[1] : undefined;
}

/** Reads MXNet's `-symbol.json`, of any version from 0.8, or the JSON of a symbol's `toJSON`. */
export async function loadSymbol(from: FileSource): Promise<Sym> {
  const [source, text] = await readingFile(from, async (file) => {
    if (file.size > LIMITS.text) throw damaged(file.name, `it has more than ${LIMITS.text} bytes.`);
    return [file.name, decode(await file.read(0, file.size), file.name)];
  });
  const document = parseDocument(text, source);
  if ("format" in document) {
    checkVersion(document, source);
    return readSymbol(document, { source });
  }
  const ownVersion = stampOf(document, "weft_symbol_version");
  if (ownVersion !== undefined) checkVersion({ format: FORMAT, version: ownVersion }, source);
  const version = stampOf(document, "mxnet_version") ?? 800;
  return readSymbol(document, { source, impliesStates: true, translate: (node) => translate(node, version) });
}

function toMxnet({ nodes, heads }: GraphJSON): object {
  const written = nodes.map(({ op = "null", name, options, attrs = {}, inputs = [], regions }) => {
    // MXNet takes any other key of an operator's node for an option.
    const kept = Object.entries(attrs).map(([key, value]) => [
      op === "null" || isWrapped(key) ? key : `__${key}__`,
      key === "__dtype__" && Object.hasOwn(DTYPE_FLAGS, value) ? DTYPE_FLAGS[value] : value,
    ]);
    return {
      op,
      name,
      attrs: { ...options, ...(Object.fromEntries(kept) as object) },
      inputs: inputs.map((input) => [...input, 0]),
      regions: regions?.map(toMxnet),
    };
  });
  return {
    nodes: written,
    arg_nodes: [...nodes.keys()].filter((at) => nodes[at].op === undefined),
    heads: heads.map((head) => [...head, 0]),
  };
}

export function encodeSymbol(symbol: Sym): Uint8Array {
  const json = symbol.toJSON();
  // Weft's version is for the nodes that are its own, such as branches and loops.
  const attrs = { mxnet_version: ["int", WRITTEN_VERSION], weft_symbol_version: ["int", json.version] };
  const document = { ...toMxnet(json), attrs };
  return new TextEncoder().encode(JSON.stringify(document));
}
