// Records a branch: two blocks, whose differences become the results of one `if` node.
import { cursor, type Fork, type Join, type Site, userSite, type Value } from "@weft/core/internal";
import { Block, mergedVariables, openBlock, sourcesOf } from "../runtime/block.ts";
import { TensorObject, VariableObject } from "../runtime/tensor.ts";
import { store } from "../runtime/variable.ts";
import { formOf, lower, raise, widen } from "./crossing.ts";

type Assignments = Map<VariableObject, TensorObject>;

export class GraphFork implements Fork {
  readonly #outer = openBlock();
  readonly #site: Site | undefined = userSite();
  readonly #condition: TensorObject;
  readonly #blocks = [new Block(this.#outer.trace), new Block(this.#outer.trace)] as const;
  readonly #assignments: Assignments[] = [];

  /** The condition is a bool scalar. */
  constructor(condition: TensorObject) {
    this.#condition = this.#outer.adopt(condition);
    this.#outer.trace.session.steerBy(this.#condition);
    this.#blocks[0].open();
  }

  otherwise(): void {
    this.#close(this.#blocks[0]);
    this.#blocks[1].open();
  }

  abandon(): void {
    for (const block of this.#blocks) block.discard();
  }

  join(joins: readonly Join[]): unknown[] {
    this.#close(this.#blocks[1]);
    const variables = [...new Set(this.#assignments.flatMap((assigned) => [...assigned.keys()]))];
    const all = [...joins, ...variables.map((v) => ({ name: "a variable", consequent: v, alternate: v }))];
    const { site } = cursor;
    cursor.site = this.#site;
    try {
      const merged = this.#merge(all);
      variables.forEach((target, at) => store(target, merged[joins.length + at] as TensorObject));
      return joins.map(({ consequent, alternate }, at) => {
        const chosen = [consequent, alternate].filter((leaf) => leaf instanceof VariableObject);
        const value = merged[at];
        if (chosen.length > 0 && value instanceof TensorObject) {
          mergedVariables.set(
            value,
            chosen.map((variable) => [variable, variable.current]),
          );
        }
        return value;
      });
    } finally {
      cursor.site = site;
    }
  }

  #close(block: Block): void {
    block.close();
    this.#assignments.push(block.rollBack());
  }

  #merge(joins: readonly Join[]): unknown[] {
    // An array's items are read while the block that made them is open.
    const sides = this.#blocks.map((block, side) =>
      block.record(() =>
        joins.map(({ name, consequent, alternate }) => {
          const given = side === 0 ? consequent : alternate;
          const leaf =
            given instanceof VariableObject ? (this.#assignments[side].get(given) ?? given) : given;
          return { leaf, form: formOf(leaf, name) };
        }),
      ),
    );
    const forms = joins.map(({ name }, at) => widen(sides[0][at].form, sides[1][at].form, name));
    const [first, second] = this.#blocks.map((block, side) =>
      block.record(() => forms.map((form, at) => lower(sides[side][at].leaf, form))),
    );
    const [consequent, alternate] = [first, second].map((results, side) =>
      this.#blocks[side].region(results.flat().map(({ value }) => value as Value)),
    );
    const outer = this.#outer;
    const outputs = outer.append(
      { op: "if", regions: [consequent, alternate] },
      [outer.valueFor(this.#condition)],
      first.flat(),
    );
    let next = 0;
    return forms.map((form, at) => {
      const sources = sourcesOf([this.#condition, ...first[at], ...second[at]]);
      return raise(
        form,
        first[at].map(() => outer.tensor(outputs[next++], undefined, sources)),
      );
    });
  }
}
