// The visitor's source. It can mark one line: with an error under it, or as the origin of a graph's node.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { type Line, type Range, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, WidgetType } from "@codemirror/view";
import { make } from "../elements.ts";
import { codeExtensions } from "./code-view.ts";
import type { Problem } from "./program.ts";

class ProblemNote extends WidgetType {
  readonly #problem: Problem;

  constructor(problem: Problem) {
    super();
    this.#problem = problem;
  }

  toDOM(): HTMLElement {
    const { name, message } = this.#problem;
    return make("div", "problem-note", make("b", "", `${name}: `), message);
  }
}

/** Decorations that follow the text as it is edited, until they are replaced. */
class Marks {
  readonly replace = StateEffect.define<Range<Decoration>[]>();
  readonly field = StateField.define<DecorationSet>({
    create: () => Decoration.none,
    update: (marks, { changes, effects }) => {
      const fresh = effects.findLast((effect) => effect.is(this.replace));
      return fresh ? Decoration.set(fresh.value as Range<Decoration>[], true) : marks.map(changes);
    },
    provide: (field) => EditorView.decorations.from(field),
  });
}

export class Editor {
  readonly #view: EditorView;
  readonly #problem = new Marks();
  readonly #origin = new Marks();

  constructor(parent: HTMLElement, on: { edit(): void; run(): void }) {
    const run = (): boolean => {
      on.run();
      return true;
    };
    this.#view = new EditorView({
      parent,
      extensions: [
        codeExtensions("typescript", "Your program"),
        [EditorView.lineWrapping, history(), indentOnInput(), bracketMatching()],
        // Tab is left to move the focus.
        keymap.of([{ key: "Mod-Enter", run }, ...defaultKeymap, ...historyKeymap]),
        [this.#problem.field, this.#origin.field],
        EditorView.updateListener.of(({ docChanged }) => docChanged && on.edit()),
      ],
    });
  }

  get source(): string {
    return this.#view.state.doc.toString();
  }

  /** It can be undone, like any edit. */
  set source(insert: string) {
    const changes = { from: 0, to: this.#view.state.doc.length, insert };
    this.#view.dispatch({ changes, effects: this.#problem.replace.of([]) });
  }

  showProblem(problem: Problem | undefined): void {
    const marks: Range<Decoration>[] = [];
    if (problem?.line !== undefined) {
      const { from, to } = this.#line(problem.line);
      marks.push(
        Decoration.line({ class: "problem-line" }).range(from),
        Decoration.widget({ widget: new ProblemNote(problem), block: true, side: 1 }).range(to),
      );
    }
    this.#view.dispatch({ effects: this.#problem.replace.of(marks) });
  }

  showOrigin(line: number | undefined): void {
    const marks = line ? [Decoration.line({ class: "origin-line" }).range(this.#line(line).from)] : [];
    this.#view.dispatch({ effects: this.#origin.replace.of(marks) });
  }

  goTo(line: number, column = 1): void {
    const { from, to } = this.#line(line);
    this.#view.dispatch({ selection: { anchor: Math.min(from + column - 1, to) }, scrollIntoView: true });
    this.#view.focus();
  }

  #line(number: number): Line {
    const { doc } = this.#view.state;
    return doc.line(Math.min(number, doc.lines));
  }
}
