// Changes to a built file that leave its other code on the same lines, so that its source map stays right.
import type * as t from "@babel/types";

export interface Edit {
  readonly node: t.Node;
  /** What takes the place of the node's text. */
  readonly rewrite: (text: string) => string;
}

export function replace(node: t.Node, replacement: string): Edit {
  const rewrite = (text: string): string => {
    const [first, ...rest] = text.replace(/[^\n]/g, " ").split("\n");
    return [replacement.padEnd(first.length), ...rest].join("\n");
  };
  return { node, rewrite };
}

/** Lets a bundler drop an expression if its value is not used, whatever it calls. */
export function markPure(node: t.Node, before = "", after = ""): Edit {
  return { node, rewrite: (text) => `${before}/* @__PURE__ */ (() => (${text}))()${after}` };
}

/** The edits must not overlap. */
export function applyEdits(source: string, edits: readonly Edit[]): string {
  let [result, done] = ["", 0];
  for (const { node, rewrite } of edits.toSorted((a, b) => Number(a.node.start) - Number(b.node.start))) {
    const [start, end] = [Number(node.start), Number(node.end)];
    result += source.slice(done, start) + rewrite(source.slice(start, end));
    done = end;
  }
  return result + source.slice(done);
}
