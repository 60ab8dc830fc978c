// Rules that replace a whole tree of nodes at its root. Joining two at a time would take quadratic time.
import type { Node, Value } from "@weft/core";
import { isStatic } from "../facts.ts";
import type { Source } from "../source.ts";
import type { TreeRule, Writer } from "../writer.ts";

/** The leaves, from left to right and already written, if `root` heads a tree of members that nothing else uses. */
function leavesOf(root: Node, source: Source, isMember: (node: Node) => boolean): Value[] | undefined {
  const user = source.soleUser(root.outputs[0]);
  if (!isMember(root) || (user && isMember(user))) return undefined;
  const leaves: Value[] = [];
  const pending = root.inputs.toReversed();
  for (let value = pending.pop(); value; value = pending.pop()) {
    const node = source.soleUser(value) && source.definition(value);
    if (node && isMember(node)) node.inputs.toReversed().forEach((input) => pending.push(input));
    else leaves.push(source.lookUp(value));
  }
  return leaves;
}

export const flattenConcat: TreeRule = (root, source, writer) => {
  if (root.op !== "concat") return undefined;
  const { axis } = root;
  // Asking the result alone keeps this constant in time: it is dynamic if any part is.
  const isMember = (node: Node): boolean =>
    node.op === "concat" && node.axis === axis && node.outputs[0].type.shape[0] >= 0;
  const parts = leavesOf(root, source, isMember)?.filter(({ type }) => type.shape[axis] > 0);
  return parts?.length ? writer.emit(root, parts) : undefined;
};

interface Piece {
  readonly part: Value;
  readonly start: number;
  readonly end: number;
}

/** The gradient of a split is a sum of pieces padded with zeros. If none overlap, that is a concat. */
export const joinPads: TreeRule = (root, source, writer) => {
  if (root.op !== "add") return undefined;
  const { type } = root.outputs[0];
  const addsPad = (node: Node): boolean =>
    node.op === "add" &&
    isStatic(node) &&
    node.inputs.some((input) => source.definition(input)?.op === "pad");
  const leaves = leavesOf(root, source, addsPad);
  if (!leaves) return undefined;

  for (let axis = 0; axis < type.shape.length; axis++) {
    const found = leaves.map((leaf) => pieceOf(leaf, type.shape, axis, writer));
    const pieces = found.filter((piece) => piece !== undefined).sort((a, b) => a.start - b.start);
    // Each element is then one term and zeros, plus at most one more: no order of adding can round differently.
    const others = leaves.filter((_, at) => !found[at]);
    if (pieces.length < 2 || others.length > 1) continue;
    if (pieces.some((piece, at) => at > 0 && piece.start < pieces[at - 1].end)) continue;

    const zeros = (from: number, to: number): Value[] =>
      from < to ? [writer.filled(0, { ...type, shape: type.shape.with(axis, to - from) })] : [];
    const parts = pieces.flatMap(({ part, start }, at) => [
      ...zeros(pieces[at - 1]?.end ?? 0, start),
      // The other pieces' zeros would have turned a -0 into 0.
      writer.emit({ op: "add" }, [part, writer.scalar(0, type.dtype)]),
    ]);
    const rest = zeros(pieces[pieces.length - 1].end, type.shape[axis]);
    const joined = writer.emit({ op: "concat", axis }, [...parts, ...rest]);
    return others.length > 0 ? writer.emit(root, [others[0], joined]) : joined;
  }
  return undefined;
};

/** What a value holds, if it is zeros but for one stretch along an axis. */
function pieceOf(value: Value, shape: readonly number[], axis: number, writer: Writer): Piece | undefined {
  const pad = writer.producer(value, "pad");
  if (pad?.shape.length !== shape.length || !Object.is(writer.uniform(pad.inputs[1]), 0)) return undefined;
  const [part] = pad.inputs;
  const sizes = part.type.shape;
  const fits = shape.every(
    (size, at) =>
      pad.shape[at] === size && pad.step[at] === 1 && (at === axis ? sizes[at] > 0 : sizes[at] === size),
  );
  return fits ? { part, start: pad.start[axis], end: pad.start[axis] + sizes[axis] } : undefined;
}
