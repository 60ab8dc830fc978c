// What a preprocessing op is, and big_vision's convention for one that turns one value into another.
import { checkFunction, checkOptions } from "@weft/core/internal";
import { type Keywords, register, type RegisterOptions } from "@weft/registry";
import type { Tensor } from "@weft/tensor";
import { readString } from "./arguments.ts";
import { type Example, valueAt } from "./example.ts";

export const OP_PREFIX = "preprocess_ops.";

/** What an op gets beside its input. Its draws are its own, and the same whenever it meets this example. */
export interface OpContext {
  /** The next number in [0, 1). */
  readonly random: () => number;
  /** A key for `rand`, `randn` and the other draws of tensors. */
  readonly key: Tensor;
  /** The pass over the data, if the caller gave it. */
  readonly epoch: number | undefined;
  /** A stream like `random`, but the same in every epoch. Other numbers give another. */
  readonly lastingRandom: (...numbers: number[]) => () => number;
}

/** What an entry under `preprocess_ops.` makes. It may change the example that it is given. */
export type PreprocessOp = (example: Example, context: OpContext) => Example | Promise<Example>;

/** The options of `registerKeyedOp`. */
export interface KeyedOpOptions extends RegisterOptions {
  /** The key that is read unless a call names another: "image". With `null`, a call must name one. */
  readonly inkey?: string | null;
  /** The key that is written unless a call names another: "image". */
  readonly outkey?: string | null;
}

/** What a keyed op does: from the value at its `inkey` to the one for its `outkey`. */
export type ValueOp<Value> = (value: Value, context: OpContext, example: Example) => unknown;

/** Registers an op from one value to another. Beside its own parameters, it takes `key`, `inkey` and `outkey`. */
export function registerKeyedOp<Args = Keywords, Value = Tensor>(
  name: string,
  options: KeyedOpOptions,
  create: (args: Args) => ValueOp<Value>,
): void {
  checkOptions("registerKeyedOp", options, ["params", "inkey", "outkey", "replace", "container"]);
  checkFunction("registerKeyedOp", create);
  register(OP_PREFIX + name, withKeyParameters(options))((args: Keywords) => keyed(args, create));
}

export function withKeyParameters({
  params = "",
  inkey = "image",
  outkey = "image",
  ...rest
}: KeyedOpOptions): RegisterOptions {
  const keys = `key=None, inkey=${JSON.stringify(inkey)}, outkey=${JSON.stringify(outkey)}`;
  const [, own, surplus] = /^(.*?)[\s,]*(\*\*\w+)?[\s,]*$/s.exec(params) ?? [];
  const hasStar = /(?:^|,)\s*\*/.test(own);
  return { ...rest, params: [own, hasStar ? "" : "*", keys, surplus].filter(Boolean).join(", ") };
}

export function keyed<Args, Value>(
  { key, inkey, outkey, ...args }: Keywords,
  create: (args: Args) => ValueOp<Value>,
): PreprocessOp {
  const from = key ? readString("key", key) : readString("inkey", inkey);
  const to = key ? from : readString("outkey", outkey);
  const change = create(args as Args);
  return async (example, context) => ({
    ...example,
    [to]: await change(valueAt(example, from) as Value, context, example),
  });
}

/** Weft's own ops, which are known to keep no example's tensors and to hand out none of their own. */
const ownOps = new WeakSet<PreprocessOp>();

export function isOwnOp(op: PreprocessOp): boolean {
  return ownOps.has(op);
}

/** Registers one of Weft's ops on a whole example. */
export function defineOp(name: string, params: string, create: (args: Keywords) => PreprocessOp): void {
  register(OP_PREFIX + name, { params })((args: Keywords) => {
    const op = create(args);
    ownOps.add(op);
    return op;
  });
}

/** Registers one of Weft's ops from one value to another. */
export function defineKeyedOp(
  name: string,
  options: KeyedOpOptions,
  create: (args: Keywords) => ValueOp<unknown>,
): void {
  defineOp(name, withKeyParameters(options).params ?? "", (args) => keyed(args, create));
}
