// What a traced function has changed outside itself, in a form that each call can repeat.
import { ABSENT, contentsSlot, journal, listOf, requireNotStale, type Write } from "@weft/core/internal";
import { type Block, context } from "../runtime/block.ts";
import { place } from "../runtime/copying.ts";
import { type Filling, type Purpose, type Template, TemplateBuilder } from "../runtime/template.ts";
import { TensorObject, VariableObject } from "../runtime/tensor.ts";
import { wrapperOf } from "../runtime/wrappers.ts";
import type { Copy, Inputs } from "./inputs.ts";
import { keysOf, partOf } from "./pattern.ts";

export type Repeat = (filling: Filling) => void;

export class Changes {
  readonly builder: TemplateBuilder;
  /** The variables that get new values, which are the builder's first holes. */
  readonly variables: readonly VariableObject[];
  readonly repeats: Repeat[] = [];
  /** The containers among the inputs that the function has changed. */
  readonly edited = new Set<Copy>();
  readonly #inputs: Inputs;
  readonly #locals: ReadonlyMap<VariableObject, Block> | undefined;

  /** `locals` are variables that each call makes anew. */
  constructor(
    inputs: Inputs,
    writes: readonly Write[],
    variables: VariableObject[],
    locals?: Map<VariableObject, Block>,
  ) {
    this.#inputs = inputs;
    this.#locals = locals;
    this.variables = variables;
    const builder = (this.builder = new TemplateBuilder({
      isFresh: (object) => !journal.isOutside(object),
      isOlder: (fn) => inputs.guards.some(({ pattern }) => pattern.kind === "same" && pattern.value === fn),
      written: new Set(
        [...writes, ...inputs.guards.filter(({ pattern }) => pattern.kind !== "same")].map(
          ({ slot }) => slot.owner,
        ),
      ),
      known: (object, purpose) => this.#known(object, purpose),
      alternativesTo: (copy) => inputs.identities.alternativesTo(copy),
    }));
    for (const variable of variables) builder.hole(variable, { isPrivate: true });
    for (const { slot, value } of writes) {
      const template = builder.of(value, "state");
      this.repeats.push((filling) => slot.set(template(filling)));
    }
    for (const [copy, source] of inputs.copies) this.#writeBack(copy, source);
    for (const [standIn, at] of inputs.wrapped) {
      const effect = wrapperOf(standIn)?.effectOn(standIn);
      if (effect) this.repeats.push(({ given }) => effect(given[at] as object));
    }
  }

  /** Makes the changes, given a value for each of the builder's holes. */
  commit(filling: Filling): void {
    this.variables.forEach((variable, at) => {
      variable.current = filling.values[at];
      variable.exclusive = false;
    });
    for (const repeat of this.repeats) repeat(filling);
  }

  #writeBack(copy: object, source: Copy): void {
    requireNotStale(copy);
    const { at, entries } = source;
    const before = this.repeats.length;
    if (Array.isArray(copy) && (listOf(copy) || copy.length !== entries.size)) {
      const items = this.builder.of(listOf(copy) ?? journal.created([...copy]), "state");
      this.repeats.push((filling) => contentsSlot(filling.given[at] as unknown[]).set(items(filling)));
    } else {
      const now = new Map(keysOf(copy).map((key) => [key, partOf(copy, key)]));
      for (const key of new Set([...entries.keys(), ...now.keys()])) {
        if (now.has(key) === entries.has(key) && Object.is(now.get(key), entries.get(key))) continue;
        const part = this.builder.of(now.has(key) ? now.get(key) : ABSENT, "state");
        this.repeats.push((filling) => place(filling.given[at] as object, key, part(filling)));
      }
    }
    if (this.repeats.length > before) this.edited.add(source);
  }

  #known(object: object, purpose: Purpose): Template | undefined {
    if (object instanceof VariableObject) return this.#locals?.has(object) ? this.#local(object) : undefined;
    if (object instanceof TensorObject) {
      const at = object.value && !object.weakness ? this.#inputs.positions.get(object.value) : undefined;
      return at === undefined ? undefined : ({ given }) => given[at];
    }
    const wrapped = this.#inputs.wrapped.get(object);
    if (wrapped !== undefined) return ({ given }) => given[wrapped];
    const view = ArrayBuffer.isView(object) ? this.#inputs.views.get(object) : undefined;
    if (view) return ({ given }) => given[view.at];
    const copy = this.#inputs.copies.get(object);
    // A result that is a copy has its numbers boxed, as its type says.
    if (!copy || (purpose === "result" && !this.edited.has(copy))) return undefined;
    return ({ given }) => given[copy.at];
  }

  #local(original: VariableObject): Template {
    const at = this.builder.hole(original);
    return (filling) => {
      const made = (filling.made ??= new Map());
      if (!made.has(original))
        made.set(original, Object.assign(new VariableObject(original), { current: filling.values[at] }));
      return made.get(original) as unknown;
    };
  }
}

/** The older variables that the open blocks have assigned. */
export function assignedVariables(): VariableObject[] {
  const assigned = new Set<VariableObject>();
  for (let { block } = context; block; block = block.outer) {
    for (const variable of block.assigned.keys()) {
      if (!block.trace.session.created.has(variable)) assigned.add(variable);
    }
  }
  return [...assigned];
}
