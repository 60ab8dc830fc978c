// The ops that compute new values: ranges and one-hot labels. They are eager ops, which take any shape.
import { ArgumentError, formatShape, IndexError, ShapeError } from "@weft/core";
import { any, arange, equal, expandDims, tensor, type Tensor, where } from "@weft/tensor";
import { apply, scalar } from "@weft/tensor/internal";
import { update } from "../../images/blending.ts";
import { readBoolean, readReal, readReals, readString, readWhole } from "../arguments.ts";
import { asTensor, valueAt } from "../example.ts";
import { defineOp, registerKeyedOp } from "../op.ts";

type Step = readonly [op: Parameters<typeof update>[0], operands: readonly number[]];

const NEUTRAL: Partial<Record<Step[0], number>> = { add: 0, sub: 0, mul: 1, div: 1 };

/** Arithmetic in float32, with one operand for all channels or one for each. */
function arithmetic(steps: readonly Step[]): (value: unknown) => Tensor {
  if (steps.some(([op, operands]) => op === "div" && operands.includes(0)))
    throw new ArgumentError("it would divide by 0.", { fix: "Give a range or a deviation that is not 0." });
  const needed = steps
    .filter(([op, operands]) => operands.length > 1 || operands[0] !== NEUTRAL[op])
    .map(([op, operands]) => ({
      op,
      operand: operands.length > 1 ? tensor(operands) : scalar(operands[0], "float32"),
    }));
  return (value) => {
    const x = asTensor(value);
    for (const { operand } of needed) {
      if (operand.shape.length === 0 || [1, operand.length].includes(x.shape.at(-1) ?? 1)) continue;
      throw new ShapeError(
        `there are ${operand.length} numbers for the channels of ${formatShape(x.shape)}.`,
        {
          fix: "Give one number for each channel.",
        },
      );
    }
    return needed.reduce(
      (sum, { op, operand }) => update(op, sum, operand),
      apply({ op: "cast", dtype: "float32" }, [x]),
    );
  };
}

function standardising(mean: readonly number[], deviation: readonly number[]): (value: unknown) => Tensor {
  return arithmetic([
    ["sub", mean],
    ["div", deviation],
  ]);
}

function inBytes(...fractions: number[]): number[] {
  return fractions.map((fraction) => fraction * 255);
}

registerKeyedOp(
  "value_range",
  { params: "vmin=-1, vmax=1, in_min=0, in_max=255.0, clip_values=False" },
  (args) => {
    const [least, most] = [readReal("vmin", args.vmin), readReal("vmax", args.vmax)];
    const [starts, ends] = [readReals("in_min", args.in_min), readReals("in_max", args.in_max)];
    const length = Math.max(starts.length, ends.length);
    if (![1, length].includes(Math.min(starts.length, ends.length)))
      throw new ArgumentError("in_min and in_max differ in length.", {
        fix: "Give one of each for each channel.",
      });
    const spans = Array.from({ length }, (_, at) => ends[at % ends.length] - starts[at % starts.length]);
    const clipping: Step[] = [
      ["min", [Math.max(least, most)]],
      ["max", [Math.min(least, most)]],
    ];
    return arithmetic([
      ["sub", starts],
      ["div", spans],
      ["mul", [most - least]],
      ["add", [least]],
      ...(readBoolean("clip_values", args.clip_values) ? clipping : []),
    ]);
  },
);

registerKeyedOp(
  "vgg_value_range",
  { params: "mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)" },
  ({ mean, std }) => standardising(readReals("mean", mean), readReals("std", std)),
);

registerKeyedOp("clip_value_range", {}, () =>
  standardising(inBytes(0.48145466, 0.4578275, 0.40821073), inBytes(0.26862954, 0.26130258, 0.27577711)),
);

defineOp("onehot", "depth, key='labels', key_result=None, multi=True, on=1.0, off=0.0", (args) => {
  const [depth, multi] = [readWhole("depth", args.depth), readBoolean("multi", args.multi)];
  const key = readString("key", args.key);
  const result = readString("key_result", args.key_result ?? key);
  const [on, off] = (["on", "off"] as const).map((role) => scalar(readReal(role, args[role]), "float32"));
  let classes: Tensor | undefined;
  return async (example) => {
    const labels = asTensor(valueAt(example, key));
    const merges = multi && labels.shape.length > 0;
    if (merges) await checkLabels(labels, depth);
    classes ??= arange(depth, { dtype: "int32" });
    const matches = equal(expandDims(labels.cast("int32"), -1), classes);
    return { ...example, [result]: where(merges ? any(matches, { axis: 0 }) : matches, on, off) };
  };
});

/** Only a list that is merged is checked: a single label out of range gives a vector with nothing on. */
async function checkLabels(labels: Tensor, depth: number): Promise<void> {
  if (labels.shape.length > 1) {
    throw new ShapeError(
      `labels of the shape ${formatShape(labels.shape)} cannot be merged into one vector.`,
      {
        fix: "Give multi=False, or reshape them to a list.",
      },
    );
  }
  for (const label of await labels.data()) {
    if (label >= 0 && label < depth) continue;
    throw new IndexError(`the label ${label} is out of range for ${depth} classes.`, {
      fix: `Give labels from 0 to ${depth - 1}, or a greater depth.`,
    });
  }
}
