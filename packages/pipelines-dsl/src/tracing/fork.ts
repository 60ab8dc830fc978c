// A branch. One with no task in it is an expression. Any other becomes a task for each side, under a condition.
import { type Fork, type Join, List, StagingError, Unmergeable, UNUSED, userSite } from "@weft/core/internal";
import { Names, slug } from "../names.ts";
import { formatType, holdsArtifacts, unify, type ValueType } from "../types/value-type.ts";
import { joinRuns, PipelineList } from "./list.ts";
import { refuse, Scope, scopeOf, type TaskDraft, Trace } from "./scope.ts";
import { chooseTerm, fillerTerm, notTerm, sourcesOf, sourceTerm, type Term } from "./term.ts";
import { PipelineValue, termOf } from "./values.ts";

const MAX_NESTING = 100;

export function isListLeaf(leaf: unknown): boolean {
  return leaf instanceof List || Array.isArray(leaf);
}

/** What cannot be merged is an error only where it is used. */
export function orUnmergeable<Merged>(merge: () => Merged): Merged | Unmergeable {
  try {
    return merge();
  } catch (error) {
    if (!(error instanceof StagingError)) throw error;
    const lines = error.message.split("\n");
    return new Unmergeable(lines[0], lines[lines.length - 1]);
  }
}

/** The type that holds both, unless one is an artifact and the other is not. */
export function requireAlike(name: string, a: Term, b: Term): ValueType {
  const type = unify(a.type, b.type);
  if (holdsArtifacts(type) || !(holdsArtifacts(a.type) || holdsArtifacts(b.type))) return type;
  throw new StagingError(
    `${name} is ${formatType(a.type)} on one path and ${formatType(b.type)} on another.`,
    {
      fix: "Give it an artifact on every path, or on none.",
    },
  );
}

export class Branch implements Fork {
  readonly #trace = Trace.current();
  readonly #outer = this.#trace.scope;
  readonly #site = userSite();
  readonly #condition: Term;
  readonly #sides = [new Scope(this.#outer), new Scope(this.#outer)] as const;
  readonly #names = new Names();
  #both:
    { readonly task: TaskDraft; readonly scope: Scope; readonly sides: readonly TaskDraft[] } | undefined;

  constructor(condition: Term) {
    if ([...this.#outer.outwards()].length > MAX_NESTING) {
      throw refuse(
        `Branches are nested more than ${MAX_NESTING} deep. A plain function that calls itself is expanded for ever.`,
        "Wrap it in graphComponent(), and call the wrapper. In graphComponent(function f() {…}), `f` is still the plain one: use an arrow.",
      );
    }
    this.#condition = this.#trace.requireVisible(condition);
    this.#trace.scope = this.#sides[0];
  }

  otherwise(): void {
    this.#trace.scope = this.#sides[1];
  }

  abandon(): void {
    this.#trace.scope = this.#outer;
  }

  join(joins: readonly Join[]): unknown[] {
    this.#trace.scope = this.#outer;
    const merged = joins.map(({ name, consequent, alternate }) =>
      orUnmergeable(() =>
        isListLeaf(consequent) || isListLeaf(alternate)
          ? this.#mergeLists(name, consequent, alternate)
          : new PipelineValue(this.merge(name, consequent, alternate)),
      ),
    );
    if (!this.#both)
      this.#sides.forEach((side, at) => side.tasks.length > 0 && this.#addSide(at, this.#outer));
    return merged;
  }

  /** The term that is one value or the other. Call it before `join`. */
  merge(name: string, ...values: [unknown, unknown]): Term {
    const given = values.map((value, at) =>
      value === UNUSED
        ? undefined
        : this.#trace.within(this.#sides[at], () => this.#trace.requireVisible(termOf(value))),
    );
    const [first, second] = given.map(
      (term, at) => term ?? fillerTerm((given[1 - at] ?? termOf(undefined)).type),
    );
    const type = requireAlike(name, first, second);
    const isInside = sourcesOf([first, second]).some(({ form }) =>
      [...scopeOf(form).outwards()].some((scope) => this.#sides.includes(scope)),
    );
    if (!isInside) return chooseTerm(this.#condition, first, second);

    const { task, scope, sides } = (this.#both ??= this.#addBoth());
    const key = this.#names.take(slug(name.replace(/^(?:the|an?) /, ""), "value"));
    const operands = [first, second].flatMap((term, at) => {
      if (!given[at] && term.form.kind !== "constant") return [];
      this.#sides[at].results.set(key, { form: { kind: "one-of" }, operands: [term], type });
      return [sourceTerm({ kind: "output", task: sides[at], name: key }, type)];
    });
    scope.results.set(key, { form: { kind: "one-of" }, operands, type });
    return sourceTerm({ kind: "output", task, name: key }, type);
  }

  /** Only what the sides added is merged, so that a loop around them can still see that the list only grows. */
  #mergeLists(name: string, ...values: [unknown, unknown]): List {
    const [first, second] = values.map((value) => (value === UNUSED ? [] : PipelineList.from(value).runs));
    let shared = 0;
    while (shared < first.length && first[shared] === second[shared]) shared++;
    const added = (runs: readonly Term[]): PipelineValue => new PipelineValue(joinRuns(runs.slice(shared)));
    const runs = first.length > 0 ? first : second;
    // Where one side has thrown, what a loop handed to this iteration still comes first.
    if (values.includes(UNUSED) && runs.at(0)?.form.kind === "input") shared = 1;
    return new PipelineList([...runs.slice(0, shared), this.merge(name, added(first), added(second))]);
  }

  /** Kubeflow merges values only at the edge of a graph that holds both sides. */
  #addBoth(): { task: TaskDraft; scope: Scope; sides: TaskDraft[] } {
    const scope = new Scope(this.#outer);
    const sides = [0, 1].map((at) => this.#addSide(at, scope));
    const task = this.#trace.add({
      name: "if",
      scope: this.#outer,
      body: { kind: "group", scope },
      site: this.#site,
    });
    return { task, scope, sides };
  }

  #addSide(at: number, scope: Scope): TaskDraft {
    return this.#trace.add({
      name: at === 0 ? "then" : "else",
      scope,
      body: { kind: "group", scope: this.#sides[at] },
      when: at === 0 ? this.#condition : notTerm(this.#condition),
      site: this.#site,
    });
  }
}
