// CodeMirror, as the editor and the read-only listings share it.
import { javascript } from "@codemirror/lang-javascript";
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { rust } from "@codemirror/legacy-modes/mode/rust";
import { wast } from "@codemirror/legacy-modes/mode/wast";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const LANGUAGES = {
  typescript: javascript({ typescript: true }),
  wasm: StreamLanguage.define(wast),
  // WGSL's words and literals are close to Rust's, and so are those of a printed graph.
  wgsl: StreamLanguage.define(rust),
  graph: StreamLanguage.define(rust),
};

export type Language = keyof typeof LANGUAGES;

const COLOURS = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--madder)" },
  { tag: [tags.number, tags.bool, tags.atom], color: "var(--ochre)" },
  { tag: tags.string, color: "var(--moss)" },
  { tag: tags.comment, color: "var(--faint)", fontStyle: "italic" },
  { tag: tags.typeName, color: "var(--plum)" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.definition(tags.variableName))],
    color: "var(--indigo)",
  },
]);

export function codeExtensions(language: Language, label: string): Extension {
  return [
    lineNumbers(),
    LANGUAGES[language],
    syntaxHighlighting(COLOURS),
    EditorView.contentAttributes.of({ "aria-label": label }),
  ];
}

/** A function that shows a listing in an element. */
export function codeView(parent: HTMLElement, label: string): (text: string, language: Language) => void {
  const view = new EditorView({ parent });
  return (doc, language) => {
    const extensions = [codeExtensions(language, label), EditorState.readOnly.of(true)];
    view.setState(EditorState.create({ doc, extensions }));
    view.scrollDOM.scrollTo(0, 0);
  };
}
