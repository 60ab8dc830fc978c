// The ops that compute new values: ranges and one-hot labels.
import { ArgumentError, formatShape, IndexError, ShapeError } from "@weft/core";
import { any, arange, cast, equal, expandDims, type Tensor, where } from "@weft/tensor";
import { scalar } from "@weft/tensor/internal";
import { Levels, type Step } from "../../images/levels.ts";
import { Picture } from "../../images/picture.ts";
import { readBoolean, readReal, readReals, readString, readWhole } from "../arguments.ts";
import { asTensor, valueAt } from "../example.ts";
import { defineOp, type ValueOp } from "../op.ts";
import { definePictureOp } from "../pictures.ts";

function arithmetic(steps: readonly Step[]): ValueOp<unknown> {
  const levels = new Levels(steps);
  return (value) => (value instanceof Picture ? value.adjusted(levels) : levels.applyTo(asTensor(value)));
}

function standardising(mean: readonly number[], deviation: readonly number[]): ValueOp<unknown> {
  return arithmetic([
    ["sub", mean],
    ["div", deviation],
  ]);
}

function inBytes(...fractions: number[]): number[] {
  return fractions.map((fraction) => fraction * 255);
}

definePictureOp("value_range", "vmin=-1, vmax=1, in_min=0, in_max=255.0, clip_values=False", (args) => {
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
});

definePictureOp(
  "vgg_value_range",
  "mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)",
  ({ mean, std }) => standardising(readReals("mean", mean), readReals("std", std)),
);

definePictureOp("clip_value_range", "", () =>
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
    const matches = equal(expandDims(cast(labels, "int32"), -1), classes);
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
