// What there is to draw. Every string is shown as text, whatever it holds.

/** A node's colour. */
export type Tone = "grey" | "blue" | "green" | "yellow" | "red" | "purple";

/** A box. Its `id` is for edges to name, and is not shown. */
export interface DrawnNode {
  readonly id: string;
  readonly label: string;
  /** Smaller lines under the label. */
  readonly notes?: readonly string[];
  readonly tone?: Tone;
  /** The id of the group that it is in. */
  readonly group?: string;
  /** Shown in full when the node is picked. */
  readonly details?: Readonly<Record<string, string>>;
}

/** An arrow between the nodes with two ids. */
export interface DrawnEdge {
  readonly from: string;
  readonly to: string;
  readonly label?: string;
  readonly dashed?: boolean;
}

/** A frame around nodes, such as a loop's body. */
export interface DrawnGroup {
  readonly id: string;
  readonly label: string;
  readonly parent?: string;
}

/** A directed graph, for `drawGraph` and `graphPage`. */
export interface Drawing {
  /** A large graph is cut into sheets in this order, so a node should come after those that feed it. */
  readonly nodes: readonly DrawnNode[];
  readonly edges: readonly DrawnEdge[];
  readonly groups?: readonly DrawnGroup[];
}

/** Text as HTML or SVG, for an element's content or a quoted attribute. */
export function escaped(text: string): string {
  return text.replace(/[&<>"']|[^\P{Cc}\n\t]/gu, (character) =>
    "&<>\"'".includes(character) ? `&#${character.charCodeAt(0)};` : "\uFFFD",
  );
}
