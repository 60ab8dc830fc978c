// Keys: randomness as a value. The same key always gives the same draw, so functions of keys stay pure.
import { ArgumentError, describe, type Shape } from "@weft/core/internal";
import { readInteger } from "../ops/arguments.ts";
import { lowBits } from "../ops/bitwise.ts";
import { check } from "../ops/check.ts";
import { stack } from "../ops/joining.ts";
import { op, opError } from "../ops/op.ts";
import * as p from "../ops/primitives.ts";
import { toTensor } from "../ops/promotion.ts";
import { readSizes } from "../ops/sizes.ts";
import { isTensor, type Operand, type Tensor } from "../runtime/index.ts";
import { threefry, wordOf, type Words, wordsFrom } from "./threefry.ts";

export function readKey(key: unknown): Tensor {
  if (isTensor(key) && key.dtype === "uint32" && key.shape.length === 1 && key.shape[0] === 2) return key;
  throw opError(
    ArgumentError,
    `${describe(key)} is not a key.`,
    "Make one with randomKey(seed), or take a row of splitKey(key).",
  );
}

/** The high and low 32 bits of a whole number, plain or in a scalar tensor. */
function wordsOfInteger(role: string, given: Operand): Words<Tensor> {
  const shape: Shape = isTensor(given) ? given.shape : [];
  const value = toTensor(isTensor(given) && shape.length === 0 ? given : readInteger(role, given), "float64");
  if (isTensor(given)) {
    const complaint = {
      kind: ArgumentError,
      problem: [`${role} cannot be `, "."],
      fix: "Give a whole number.",
    } as const;
    check(p.and(p.eq(p.floor(value), value), p.lt(p.abs(value), 2 ** 53)), value, complaint);
  }
  return [lowBits(p.floor(p.mul(value, 2 ** -32)), "uint32"), lowBits(value, "uint32")];
}

/** A key, which is a uint32 vector of two, from a whole number. */
export const randomKey = op("randomKey", (seed: Operand): Tensor => stack(wordsOfInteger("the seed", seed)));

/** `count` new keys, as the rows of a matrix. Draw with these, and no more with `key`. */
export const splitKey = op(
  "splitKey",
  (key: Tensor, count: number = 2): Tensor => stack(wordsFrom(readKey(key), readSizes([count])), { axis: 1 }),
  2,
);

/** A new key from a key and a whole number, such as a step or an example's position. */
export const foldIn = op("foldIn", (key: Tensor, data: Operand): Tensor => {
  const words = readKey(key);
  return stack(threefry([wordOf(words, 0), wordOf(words, 1)], wordsOfInteger("the number", data)));
});
