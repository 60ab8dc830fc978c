// A symbol is a list of outputs of immutable nodes, which point at their inputs. Graphs may be very deep, so
// nothing here recurses.
import { type Operator, WeftError } from "@weft/core";

export type Strings = Readonly<Record<string, string>>;

/** One output of a node. */
export interface Entry {
  readonly node: Node;
  readonly index: number;
}

/** An operator with its options settled. */
export interface Application {
  readonly operator: Operator;
  /** As they were given, and as they are saved. */
  readonly text: Strings;
  /** Parsed, with the defaults. */
  readonly options: Readonly<Record<string, unknown>>;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
}

export interface Node {
  /** Rises with each node that is made, which tells those inside a branch or a loop from those outside. */
  readonly id: number;
  readonly name: string;
  /** A variable has none. */
  readonly applied?: Application;
  readonly attrs: Strings;
  readonly inputs: readonly Entry[];
  /** The outputs of each region of a branch or a loop. A region sees the node's inputs only as parameters. */
  readonly regions: readonly (readonly Entry[])[];
  /** Set on a variable whose name nobody chose, so that nobody can have meant to share it by that name. */
  readonly isAutomatic?: boolean;
}

const NONE = Object.freeze([]);

let made = 0;

export function nextId(): number {
  return made;
}

export function createNode(parts: Partial<Node> & Pick<Node, "name" | "attrs">): Node {
  const { name, applied, attrs, inputs = NONE, regions = NONE, isAutomatic } = parts;
  return { id: made++, name, applied, attrs, inputs, regions, isAutomatic };
}

export function entriesOf(node: Node): Entry[] {
  return (node.applied?.outputs ?? [""]).map((_, index) => ({ node, index }));
}

export function outputName({ node, index }: Entry): string {
  return node.applied ? `${node.name}_${node.applied.outputs[index]}` : node.name;
}

/** The nodes that the outputs depend on, each after its inputs. */
export function sortNodes(
  heads: readonly Entry[],
  inputsOf: (node: Node) => readonly Entry[] = (node) => node.inputs,
): Node[] {
  const sorted: Node[] = [];
  const seen = new Set<Node>();
  const stack: { node?: Node; inputs: readonly Entry[]; next: number }[] = [{ inputs: heads, next: 0 }];
  while (stack.length > 0) {
    const top = stack[stack.length - 1];
    if (top.next === top.inputs.length) {
      stack.pop();
      if (top.node) sorted.push(top.node);
      continue;
    }
    const { node } = top.inputs[top.next++];
    if (seen.has(node)) continue;
    seen.add(node);
    stack.push({ node, inputs: inputsOf(node), next: 0 });
  }
  return sorted;
}

/** Swaps some entries for others, all at once, and copies those of the sorted nodes that depend on one. */
export function substitute(
  heads: readonly Entry[],
  sorted: readonly Node[],
  replacementFor: (entry: Entry) => Entry | undefined,
): Entry[] {
  const copies = new Map<Node, Node>();
  const translate = (entry: Entry): Entry => {
    const copy = copies.get(entry.node);
    return replacementFor(entry) ?? (copy ? { node: copy, index: entry.index } : entry);
  };
  for (const node of sorted) {
    const inputs = node.inputs.map(translate);
    if (inputs.some((input, at) => input !== node.inputs[at]))
      copies.set(node, createNode({ ...node, inputs }));
  }
  return heads.map(translate);
}

export function describeNode({ name, applied }: Node): string {
  return applied
    ? `node ${JSON.stringify(name)} (${applied.operator.name})`
    : `variable ${JSON.stringify(name)}`;
}

/** Runs `body`, and starts the message of any Weft error with the place that it came from. */
export function blaming<Result>(place: () => string, body: () => Result): Result {
  try {
    return body();
  } catch (error) {
    if (error instanceof WeftError) {
      const message = `${place()}: ${error.message}`;
      error.stack = error.stack?.replace(error.message, () => message);
      error.message = message;
    }
    throw error;
  }
}
