// The ops that reshape, pad and join.
import { ArgumentError, formatShape, ShapeError } from "@weft/core";
import { concat, expandDims, isTensor, pad, reshape, squeeze, tensor } from "@weft/tensor";
import { readOneOf, readShapeList, readString, readStrings, readWhole, refusal } from "../arguments.ts";
import { asTensor, asTexts, valueAt } from "../example.ts";
import { defineOp, defineKeyedOp } from "../op.ts";

defineKeyedOp("squeeze_last_dim", {}, () => (value: unknown) => {
  if (Array.isArray(value) && value.length === 1 && !Array.isArray(value[0])) return value[0] as unknown;
  return squeeze(asTensor(value), -1);
});

defineKeyedOp("reshape", { params: "new_shape" }, ({ new_shape }) => {
  const shape = readShapeList("new_shape", new_shape, (size) => readWhole("a size", size, -1));
  return (value: unknown) => (isText(value) ? reshapeTexts(value, shape) : reshape(asTensor(value), shape));
});

function isText(value: unknown): boolean {
  return Array.isArray(value) ? isText(value[0]) : typeof value === "string";
}

/** A stand-in tensor checks the shape, and settles a -1 in it. */
function reshapeTexts(value: unknown, shape: readonly number[]): unknown {
  const texts: unknown[] = [value].flat(Infinity);
  const sizes = reshape(tensor(new Uint8Array(texts.length)), shape).shape;
  let next = 0;
  const build = (axis: number): unknown =>
    axis === sizes.length ? texts[next++] : Array.from({ length: sizes[axis] }, () => build(axis + 1));
  return build(0);
}

const SHARE_BEFORE = { after: 0, before: 1, both: 0.5 };

defineKeyedOp("pad_to_shape", { params: "shape, pad_value=0, where='after'" }, (args) => {
  const shape = readShapeList("shape", args.shape, (size) =>
    size === null ? null : readWhole("a size", size, 0),
  );
  const share = SHARE_BEFORE[readOneOf("where", args.where, ["after", "before", "both"])];
  const fill = args.pad_value;
  if (typeof fill !== "number" && typeof fill !== "boolean" && typeof fill !== "string")
    throw refusal("pad_value", fill, "a number, or a string for a list of texts");
  const widthsFor = (given: readonly number[]): [number, number][] => {
    const missing = given.map((size, axis) => (shape[axis] ?? size) - size);
    if (given.length !== shape.length || missing.some((count) => count < 0)) {
      const wanted = shape.map((size) => size ?? "None").join(", ");
      throw new ShapeError(`${formatShape(given)} cannot be padded to [${wanted}].`, {
        fix: "Give a size for each axis, no less than it has now, or None to leave it.",
      });
    }
    return missing.map((count) => [Math.floor(count * share), count - Math.floor(count * share)]);
  };
  return (given: unknown) => {
    if (typeof fill !== "string") {
      const x = asTensor(given);
      return pad(x, widthsFor(x.shape), { value: tensor(fill, { dtype: x.dtype }) });
    }
    const texts = asTexts(given);
    if (!Array.isArray(texts)) throw refusal("pad_value", fill, "a number, to pad a tensor");
    const [before, after] = widthsFor([texts.length])[0].map((count) => Array<unknown>(count).fill(fill));
    return [...before, ...(texts as unknown[]), ...after];
  };
});

defineKeyedOp("convert_to_video", { params: "num_frames" }, ({ num_frames }) => {
  const blanks = readWhole("num_frames", num_frames) - 1;
  return (value: unknown) => pad(expandDims(asTensor(value), 0), [[0, blanks], 0, 0, 0]);
});

defineOp("concat", "inkeys, outkey=None, axis=-1", (args) => {
  const keys = readStrings("inkeys", args.inkeys);
  if (keys.length === 0)
    throw new ArgumentError("there is nothing to join.", { fix: "Name at least one key." });
  const [outkey, axis] = [
    readString("outkey", args.outkey ?? keys[0]),
    readWhole("axis", args.axis, -32, 31),
  ];
  return (example) => {
    const parts = keys.map((key) => valueAt(example, key));
    const lists = parts.map(asTexts);
    const areLists =
      !parts.every(isTensor) && lists.every((list) => Array.isArray(list) && !Array.isArray(list[0]));
    return { ...example, [outkey]: areLists ? lists.flat() : concat(parts.map(asTensor), { axis }) };
  };
});
