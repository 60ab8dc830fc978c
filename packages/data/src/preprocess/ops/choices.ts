// The ops that pick the same random entries from one or more lists.
import { ArgumentError, describe, ShapeError } from "@weft/core/internal";
import type { Keywords } from "@weft/registry";
import { isTensor, take, tensor } from "@weft/tensor";
import { readBoolean, readStrings, readWhole, refusal } from "../arguments.ts";
import { below, randomStream, shuffled } from "../draws.ts";
import { asText, type Example, valueAt } from "../example.ts";
import { defineOp } from "../op.ts";

/** The lists that an op picks from, and where the picks go. */
class Lists {
  readonly #inkeys: string[];
  readonly #outkeys: string[];

  constructor({ key, inkey, outkey }: Keywords) {
    const inkeys = readStrings("key or inkey", inkey ?? key);
    const outkeys = readStrings("key or outkey", outkey ?? key);
    const isPattern = outkeys.length === 1 && outkeys[0].includes("{key}");
    if (inkeys.length === 0 || (outkeys.length !== inkeys.length && !isPattern))
      throw refusal("outkey", outkeys, 'one for each inkey, or a pattern such as "{key}_chosen"');
    this.#inkeys = inkeys;
    this.#outkeys = inkeys.map((name, at) => outkeys[isPattern ? 0 : at].replaceAll("{key}", () => name));
  }

  /** Their common length. */
  length(example: Example, least: number): number {
    const lengths = this.#inkeys.map((key) => {
      const list = valueAt(example, key);
      if (Array.isArray(list) || (isTensor(list) && list.shape.length > 0)) return list.length;
      throw new ArgumentError(`"${key}" is ${describe(list)}, and not a list to choose from.`, {
        fix: "Leave this op out, or check its key.",
      });
    });
    const counts = this.#inkeys.map((key, at) => `"${key}" has ${lengths[at]}`).join(" and ");
    if (lengths.some((length) => length !== lengths[0]))
      throw new ShapeError(`the lists differ in length: ${counts}.`, { fix: "Choose from each on its own." });
    if (lengths[0] >= least) return lengths[0];
    throw new ShapeError(`there are too few entries to choose ${least}: ${counts}.`, {
      fix: least > 1 ? "Give fewer_ok=True." : "Put setdefault before this op.",
    });
  }

  /** One position picks an entry, and a list of them a list. */
  pick(example: Example, at: number | number[]): Example {
    const picks = this.#inkeys.map((key, place): [string, unknown] => {
      const list = example[key];
      if (isTensor(list)) return [this.#outkeys[place], take(list, tensor(at, { dtype: "int32" }))];
      const entries = list as unknown[];
      return [this.#outkeys[place], Array.isArray(at) ? at.map((each) => entries[each]) : entries[at]];
    });
    return { ...example, ...Object.fromEntries(picks) };
  }
}

defineOp("choice", "n='single', key=None, fewer_ok=False, inkey=None, outkey=None", (args) => {
  const [lists, fewerOk] = [new Lists(args), readBoolean("fewer_ok", args.fewer_ok)];
  const { n } = args;
  if (n === "single")
    return (example, { random }) => lists.pick(example, below(lists.length(example, 1), random));
  const range: unknown[] = Array.isArray(n) ? n : [n, n];
  if (range.length !== 2 || typeof n === "string")
    throw refusal("n", n, '"single", a count, or (least, most)');
  const least = readWhole("n", range[0], 0);
  const most = readWhole("the greatest n", range[1], least);
  return (example, { random }) => {
    const order = shuffled(lists.length(example, fewerOk ? 0 : least), random);
    const chosen = order.slice(0, least + below(most - least + 1, random));
    // The entries keep their order, which may mean something.
    return lists.pick(
      example,
      chosen.sort((a, b) => a - b),
    );
  };
});

defineOp("choice_no_replacement", "key=None, inkey=None, outkey=None", (args) => {
  const lists = new Lists(args);
  const visits = new Map<string, { readonly seed: number; count: number }>();
  return async (example, { epoch, random, lastingRandom }) => {
    const length = lists.length(example, 1);
    const nth = (count: number, streamOf: (round: number) => () => number): Example =>
      lists.pick(example, shuffled(length, streamOf(Math.floor(count / length)))[count % length]);
    if (epoch !== undefined) return nth(epoch, lastingRandom);
    // With no epoch to go by, the visits to each example are counted.
    const given = valueAt(example, "_id");
    const id = isTensor(given) ? (await given.data()).join() : asText(given);
    const visit = visits.get(id) ?? { seed: below(2 ** 53, random), count: 0 };
    visits.set(id, visit);
    return nth(visit.count++, (round) => randomStream([visit.seed, round]));
  };
});
