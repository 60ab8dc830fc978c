// Finds the scalars of a loop that go up or down in even steps, and from them how often the loop runs.
import { DYNAMIC, type NodeOf, type Value } from "@weft/core";
import { holds } from "./facts.ts";
import type { Pass } from "./rewrite.ts";
import { scalarFunction } from "./scalars.ts";

/** In iteration `i` the value is `first + i * step`, a whole number, as long as nothing wraps or rounds. */
export interface Progression {
  readonly first: number;
  readonly step: number;
  /** Whether nothing does in the first `trips` iterations. */
  readonly lasts: (trips: number) => boolean;
}

const MOST_TRIPS = 2 ** 31 - 1;

/** How many nodes deep an expression is followed. */
const DEEPEST = 6;

export class Counters {
  readonly #loop: NodeOf<"loop">;
  readonly #pass: Pass;
  readonly #params = new Map<Value, Progression>();

  /** The loop is the source graph's, and `initial` is written already. */
  constructor(loop: NodeOf<"loop">, initial: readonly Value[], pass: Pass) {
    this.#loop = loop;
    this.#pass = pass;
    const [{ params, results }] = loop.regions;
    this.#params.set(params[0], progression(params[0], 0, 1, []));
    initial.forEach((value, at) => {
      const first = whole(value.type.shape.length === 0 ? pass.writer.uniform(value) : undefined);
      const step = this.#increment(params[at + 1], results[at + 1]);
      if (first === undefined || step === undefined) return;
      const counter = progression(value, first, step, []);
      this.#params.set(params[at + 1], { first, step, lasts: (trips) => counter.lasts(trips + 1) });
    });
  }

  of(param: Value): Progression | undefined {
    return this.#params.get(param);
  }

  /** How often the body runs once it has started, or DYNAMIC. */
  trips(): number {
    let go = this.#loop.regions[0].results[0];
    const negation = this.#pass.source.definition(go);
    if (negation?.op === "not") go = negation.inputs[0];
    const expected = negation?.op === "not" ? 0 : 1;
    if (this.#constant(go) === 1 - expected) return 1;

    const test = this.#pass.source.definition(go);
    if (test?.op !== "lt" && test?.op !== "le" && test?.op !== "eq") return DYNAMIC;
    const [a, b] = test.inputs.map((input) => this.#follow(input, DEEPEST));
    if (!a || !b || a.step === b.step) return DYNAMIC;
    const compare = scalarFunction(test, "float64");
    // Two lines cross once, so the test can only change at the start or around their crossing.
    const crossing = Math.floor((b.first - a.first) / (a.step - b.step));
    const last = [0, 1, crossing - 1, crossing, crossing + 1].find(
      (i) => i >= 0 && compare(a.first + i * a.step, b.first + i * b.step, 0) !== expected,
    );
    if (last === undefined || last >= MOST_TRIPS) return DYNAMIC;
    return a.lasts(last + 1) && b.lasts(last + 1) ? last + 1 : DYNAMIC;
  }

  #constant(value: Value): number | undefined {
    if (value.type.shape.length > 0) return undefined;
    const { source, writer } = this.#pass;
    const node = source.definition(value);
    return node?.op === "constant" ? node.value.data[0] : writer.uniform(source.lookUp(value));
  }

  #increment(param: Value, next: Value): number | undefined {
    const node = this.#pass.source.definition(next);
    if ((node?.op !== "add" && node?.op !== "sub") || node.inputs[0] !== param) return undefined;
    const amount = whole(this.#constant(node.inputs[1]));
    return amount && (node.op === "add" ? amount : -amount);
  }

  #follow(value: Value, depth: number): Progression | undefined {
    const constant = whole(this.#constant(value));
    if (constant !== undefined) return progression(value, constant, 0, []);
    const node = this.#pass.source.definition(value);
    if (!node) return this.#params.get(value);
    if (depth === 0 || !["cast", "add", "sub", "mul"].includes(node.op)) return undefined;
    const [a, b] = node.inputs.map((input) => this.#follow(input, depth - 1));
    if (a && node.op === "cast") return progression(value, a.first, a.step, [a]);
    if (!a || !b) return undefined;
    if (node.op === "add") return progression(value, a.first + b.first, a.step + b.step, [a, b]);
    if (node.op === "sub") return progression(value, a.first - b.first, a.step - b.step, [a, b]);
    return b.step === 0 ? progression(value, a.first * b.first, a.step * b.first, [a, b]) : undefined;
  }
}

/** Small enough that the arithmetic on it here is exact. */
function whole(value: number | undefined): number | undefined {
  return value !== undefined && Object.is(value | 0, value) ? value : undefined;
}

function progression(
  { type }: Value,
  first: number,
  step: number,
  parts: readonly Progression[],
): Progression {
  const lasts = (trips: number): boolean => {
    const last = first + (trips - 1) * step;
    const range = [Math.min(first, last), Math.max(first, last)] as const;
    return holds(type.dtype, range) && holds("int32", range) && parts.every((part) => part.lasts(trips));
  };
  return { first, step, lasts };
}
