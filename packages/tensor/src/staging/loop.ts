// Records a loop. Each pass runs the body on params for the carried state, and widens their forms to hold what
// it ends with. A pass that widens nothing is the loop's body.
import {
  type Carried,
  cursor,
  DYNAMIC,
  type Loop,
  type LoopPlan,
  type Node,
  type Site,
  StagingError,
  UNUSED,
  userSite,
  type Value,
} from "@weft/core/internal";
import { hasEffects, usedValues } from "@weft/graph";
import { Block, DATA, openBlock, sourcesOf } from "../runtime/block.ts";
import { apply, isTensor } from "../runtime/index.ts";
import { type TensorObject, unwrap, type VariableObject, wrap } from "../runtime/tensor.ts";
import { store } from "../runtime/variable.ts";
import { type Form, formOf, lower, raise, sameForm, typesOfForm, widen } from "./crossing.ts";
import { lowerTerm, type Term } from "./forms.ts";
import { asCount } from "./indexing.ts";
import { columnType, type ItemForm, TensorList } from "./list.ts";

const BOOL = { dtype: "bool", shape: [] } as const;

/** One carried leaf, or one variable. */
interface Strand {
  readonly name: string;
  readonly initial: unknown;
  readonly variable?: VariableObject;
  form: Form;
  /** What stands for it in the current pass. */
  params: TensorObject[];
}

/** What a strand gives the loop node: carried values, or rows if it is a list that the body only appends to. */
interface Ends {
  readonly strand: Strand;
  readonly results: readonly TensorObject[];
  /** For rows, how many items each iteration appends. */
  readonly appended?: number;
}

export class GraphLoop implements Loop {
  readonly #outer = openBlock();
  readonly #site: Site | undefined = userSite();
  readonly #go: TensorObject;
  readonly #strands: Strand[];
  readonly #nodeCount: number;
  #body = new Block(this.#outer.trace);

  constructor({ go, carried, over }: LoopPlan) {
    if (go === true && over !== undefined) carried.forEach(requireFullRows);
    this.#go = lowerTerm(go as Term, BOOL);
    this.#strands = carried.map(({ name, initial, sample }) => ({
      name,
      initial,
      form: widen(formOf(initial, name), formOf(sample, name), name),
      params: [],
    }));
    this.#outer.trace.session.steerBy(this.#go);
    this.#nodeCount = this.#outer.trace.session.nodeCount;
  }

  begin(): { iteration: TensorObject; values: unknown[] } {
    const body = (this.#body = new Block(this.#outer.trace).open());
    const sources = this.#go.sources | DATA;
    const iteration = asCount(body.param({ dtype: "int32", shape: [] }, undefined, sources));
    const values: unknown[] = [];
    for (const strand of this.#strands) {
      strand.params = typesOfForm(strand.form).map((type) => body.param(type, undefined, sources));
      if (strand.variable) store(strand.variable, strand.params[0]);
      else values.push(raise(strand.form, strand.params));
    }
    return { iteration, values };
  }

  abandon(): void {
    this.#body.discard();
    const { session } = this.#outer.trace;
    session.nodeCount = Math.min(session.nodeCount, this.#nodeCount);
  }

  end({ go, next, trips = DYNAMIC }: Parameters<Loop["end"]>[0]): unknown[] | undefined {
    const { site } = cursor;
    cursor.site = this.#site;
    try {
      if (this.#widen(next)) return void this.abandon();
      const test = lowerTerm(go as Term, BOOL);
      this.#outer.trace.session.steerBy(test);
      const ends = this.#strands.map((strand, at) => endsOf(strand, strand.variable ?? next[at]));
      const settled = this.#stackWherePossible(ends, test, next);
      this.#body.discard();
      return this.#record(settled, test, trips);
    } finally {
      cursor.site = site;
    }
  }

  /** Whether this pass found wider forms or more variables. */
  #widen(next: readonly unknown[]): boolean {
    let isWider = false;
    next.forEach((leaf, at) => {
      const strand = this.#strands[at];
      const form = widen(strand.form, formOf(leaf, strand.name), strand.name);
      isWider ||= !sameForm(form, strand.form);
      strand.form = form;
    });
    const known = new Set(this.#strands.map(({ variable }) => variable));
    for (const variable of this.#body.assigned.keys()) {
      if (known.has(variable)) continue;
      const name = "a variable";
      this.#strands.push({ name, initial: variable, variable, form: formOf(variable, name), params: [] });
      isWider = true;
    }
    return isWider;
  }

  /** A list that the body appends to, but never reads, need not be carried. */
  #stackWherePossible(ends: readonly Ends[], test: TensorObject, next: readonly unknown[]): Ends[] {
    const body = this.#body;
    const settled = [...ends];
    ends.forEach(({ strand }, at) => {
      const list = next[at];
      if (!(list instanceof TensorList) || list.head !== strand.params || list.tail.length === 0) return;
      const results = new TensorList(list.form, undefined, list.tail).columns(itemFormOf(strand));
      const needed = settled.with(at, { strand, results }).flatMap((end) => end.results);
      const kept = nodesWithout(body.nodes, valuesOf(strand.params), valuesOf([test, ...needed]));
      if (!kept) return;
      body.nodes.length = 0;
      for (const node of kept) body.nodes.push(node);
      const appended = list.tail.length;
      const unstack = (rows: TensorObject): TensorObject =>
        unwrap(apply({ op: "reshape", shape: rows.shape.slice(1) }, [wrap(rows)]));
      settled[at] = { strand, results: appended === 1 ? results.map(unstack) : results, appended };
    });
    return settled;
  }

  #record(ends: readonly Ends[], test: TensorObject, trips: number): unknown[] {
    const outer = this.#outer;
    const carried = ends.filter(({ appended }) => appended === undefined);
    const stacked = ends.filter(({ appended }) => appended !== undefined);
    const initial = carried.flatMap(({ strand }) => lower(strand.initial, strand.form));
    const [nexts, rows] = [carried, stacked].map((group) => group.flatMap(({ results }) => results));
    const body = {
      params: [this.#body.params[0], ...carried.flatMap(({ strand }) => valuesOf(strand.params))],
      nodes: this.#body.nodes,
      results: valuesOf([test, ...nexts, ...rows]),
    };
    const outputs = outer.append({ op: "loop", trips, regions: [body] }, valuesOf([this.#go, ...initial]), [
      ...nexts,
      ...rows.map((row) => columnType(row, trips)),
    ]);
    const sources = sourcesOf([this.#go, test, ...initial, ...nexts, ...rows]);
    const finals = new Map<Strand, unknown>();
    let next = 0;
    for (const { strand, results, appended } of [...carried, ...stacked]) {
      const tensors = results.map(() => outer.tensor(outputs[next++], undefined, sources));
      if (strand.variable) store(strand.variable, tensors[0]);
      else finals.set(strand, appended ? extended(strand, tensors, appended) : raise(strand.form, tensors));
    }
    return this.#strands.filter(({ variable }) => !variable).map((strand) => finals.get(strand));
  }
}

/**
 * One row that becomes many has most likely been broadcast, which a run-time dimension never is. The converter
 * answers this error by unrolling the first iteration.
 */
function requireFullRows({ name, initial, sample }: Carried): void {
  if (!isTensor(initial) || !isTensor(sample) || initial.shape[0] !== 1 || !(sample.shape[0] > 1)) return;
  throw new StagingError(`${name} has one row before this loop, and more after an iteration.`, {
    fix: "Give it its full shape from the start, with broadcastTo.",
  });
}

function valuesOf(tensors: readonly TensorObject[]): Value[] {
  return tensors.map(({ value }) => value as Value);
}

function itemFormOf({ form }: Strand): ItemForm | undefined {
  return form.kind === "list" ? form.item : undefined;
}

function endsOf(strand: Strand, next: unknown): Ends {
  return { strand, results: next === UNUSED ? strand.params : lower(next, strand.form) };
}

/** The nodes that do not depend on `params`, unless one that does has an effect or is needed. */
function nodesWithout(
  nodes: readonly Node[],
  params: readonly Value[],
  needed: readonly Value[],
): Node[] | undefined {
  const dependent = new Set(params);
  const kept: Node[] = [];
  for (const node of nodes) {
    if (!usedValues(node).some((value) => dependent.has(value))) kept.push(node);
    else if (hasEffects(node) || node.op === "gather" || "regions" in node) return undefined;
    else for (const output of node.outputs) dependent.add(output);
  }
  return needed.some((value) => dependent.has(value)) ? undefined : kept;
}

/** A list's items from before the loop, followed by the loop's stacks. */
function extended(strand: Strand, stacks: readonly TensorObject[], appended: number): TensorList {
  const { initial } = strand;
  const form = itemFormOf(strand);
  const before =
    initial instanceof TensorList
      ? initial
      : TensorList.from(initial === UNUSED ? [] : (initial as unknown[]));
  const earlier = before && before.size !== 0 ? before.columns(form) : undefined;
  const columns = stacks.map((stack, at) => {
    const [trips, , ...row] = stack.shape;
    const shape = [trips === DYNAMIC ? DYNAMIC : trips * appended, ...row];
    const items = appended === 1 ? wrap(stack) : apply({ op: "reshape", shape }, [wrap(stack)]);
    return unwrap(earlier ? apply({ op: "concat", axis: 0 }, [wrap(earlier[at]), items]) : items);
  });
  return new TensorList(form, columns, []);
}
