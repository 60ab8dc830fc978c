// What `weft inspect` knows of a model, whichever kind of file it came from, and the two ways that it is shown.
import type { DrawnGroup, Page, Tone } from "../drawing/index.ts";
import { printable } from "../printable.ts";
import { formatTable } from "../table.ts";

export interface Layer {
  readonly name: string;
  /** "input" and "output" stand for the model's own. */
  readonly op: string;
  /** The positions of the layers that feed it. */
  readonly inputs: readonly number[];
  /** Types, such as `float32[1, 10]`. */
  readonly outputs: readonly string[];
  /** The elements of the weights that no earlier layer has used. */
  readonly parameters: number;
  /** Of one run of this layer, if known. */
  readonly flops: number | undefined;
  /** The branch or loop body that it is in. */
  readonly group?: string;
  readonly details: Readonly<Record<string, string>>;
}

export interface Summary {
  readonly title: string;
  readonly layers: readonly Layer[];
  readonly groups: readonly DrawnGroup[];
  readonly parameters: number;
  readonly flops: number;
  /** Why a total may be short of the truth. */
  readonly caveats: readonly string[];
}

const COLUMNS = ["layer", "op", "output", "parameters", "FLOPs"];

const TONES: readonly (readonly [RegExp, Tone])[] = [
  [/^(in|out)put$/, "green"],
  [/conv|fullyconnected|matmul|linear|dot|rnn|embedding|attention/i, "blue"],
  [/^(if|loop|while|for)\b|^_(cond|while|foreach)/i, "purple"],
  [/norm|lrn/i, "yellow"],
  [/activation|relu|elu$|sigmoid|tanh|softmax/i, "red"],
];

const counted = (count: number): string => count.toLocaleString("en-US");

function rowsOf({ layers, groups }: Summary): string[][] {
  const depths = new Map<string | undefined, number>();
  for (const { id, parent } of groups) depths.set(id, (depths.get(parent) ?? 0) + 1);
  return layers.map(({ name, op, outputs, parameters, flops, group }) => [
    "  ".repeat(depths.get(group) ?? 0) + name,
    op,
    outputs.join(", "),
    parameters > 0 ? counted(parameters) : "",
    flops === undefined ? "?" : flops > 0 ? counted(flops) : "",
  ]);
}

function factsOf({ layers, parameters, flops }: Summary): Record<string, string> {
  const count = layers.filter(({ op }) => op !== "input" && op !== "output").length;
  return { Layers: counted(count), Parameters: counted(parameters), FLOPs: counted(flops) };
}

export function summaryText(summary: Summary): string {
  const facts = Object.entries(factsOf(summary)).map(([name, value]) => `${name}: ${value}`);
  const table = formatTable([COLUMNS, ...rowsOf(summary)], [3, 4]);
  return [printable(summary.title), "", table, "", ...facts, ...summary.caveats.map(printable)].join("\n");
}

export function summaryPage(summary: Summary): Page {
  const { title, layers, groups, caveats } = summary;
  const nodes = layers.map(({ name, op, outputs, parameters, flops, group, details }, at) => ({
    id: String(at),
    label: op,
    notes: [name, outputs.join(", ")].filter(Boolean),
    tone: TONES.find(([pattern]) => pattern.test(op))?.[1],
    group,
    details: {
      ...(parameters > 0 && { parameters: counted(parameters) }),
      ...(flops ? { FLOPs: counted(flops) } : {}),
      ...details,
    },
  }));
  const edges = layers.flatMap(({ inputs }, to) =>
    [...new Set(inputs)].map((from) => ({ from: String(from), to: String(to) })),
  );
  const notes = caveats.length > 0 ? [{ heading: "Notes", text: caveats.join("\n") }] : [];
  return {
    title,
    facts: factsOf(summary),
    drawing: { nodes, edges, groups },
    sections: [...notes, { heading: "Layers", columns: COLUMNS, rows: rowsOf(summary) }],
  };
}
