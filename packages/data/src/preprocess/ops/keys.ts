// The ops that add, drop and rename an example's keys.
import { isRecord } from "@weft/core/internal";
import { broadcastTo, isTensor, tensor } from "@weft/tensor";
import { readString, readStrings } from "../arguments.ts";
import { type Example, valueAt, withTensors } from "../example.ts";
import { defineOp } from "../op.ts";

for (const [name, keeps] of [
  ["keep", true],
  ["drop", false],
] as const) {
  defineOp(name, "*keys", (args) => {
    const keys = new Set(readStrings("the keys", args.keys));
    return (example) =>
      Object.fromEntries(Object.entries(example).filter(([key]) => keys.has(key) === keeps));
  });
}

defineOp("copy", "inkey, outkey", (args) => {
  const [inkey, outkey] = [readString("inkey", args.inkey), readString("outkey", args.outkey)];
  return (example) => ({ ...example, [outkey]: withTensors(valueAt(example, inkey)) });
});

defineOp("flatten", "keys=None", (args) => {
  const keys = readStrings("keys", args.keys ?? []);
  return (example) =>
    Object.fromEntries(
      Object.entries(example).flatMap((entry) =>
        keys.length === 0 || keys.includes(entry[0]) ? leaves(entry) : [entry],
      ),
    );
});

/** A list of texts is one value, as a tensor of strings would be. A list of objects is opened by position. */
function leaves([path, value]: [string, unknown]): [string, unknown][] {
  if (!isRecord(value) && !(Array.isArray(value) && value.some(isRecord))) return [[path, value]];
  return Object.entries(value).flatMap(([key, part]) => leaves([`${path}/${key}`, part]));
}

defineOp("setdefault", "key, value", ({ key: given, value }) => {
  const key = readString("key", given);
  const filled = (example: Example): unknown => {
    const present = Object.hasOwn(example, key) ? example[key] : undefined;
    const fallback = withTensors(value);
    if (present === undefined || present === null) return fallback;
    const shape = isTensor(present) ? present.shape : Array.isArray(present) ? [present.length] : [];
    if (!shape.includes(0)) return present;
    if (!isTensor(fallback)) return Array.isArray(fallback) ? fallback : [fallback];
    // An empty array says nothing of its dtype, and was taken for int32.
    const dtype = isTensor(present) && present.dtype !== "int32" ? present.dtype : fallback.dtype;
    return broadcastTo(
      tensor(value as number, { dtype }),
      shape.map((size) => size || 1),
    );
  };
  return (example) => ({ ...example, [key]: filled(example) });
});
