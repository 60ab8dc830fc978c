// The trees of a function's arguments and result, as JSON.
import * as read from "./fields.ts";
import { Flaw, type Reader } from "./fields.ts";
import { LEAF_KINDS, LIMITS, type Literal, type SavedTree } from "./saved.ts";

/** The literals that JSON lacks. Each is stored as a list of its name. */
const NAMED = new Map<string, Literal>([
  ["undefined", undefined],
  ["NaN", NaN],
  ["Infinity", Infinity],
  ["-Infinity", -Infinity],
  ["-0", -0],
]);

function encodeLiteral(value: Literal): unknown {
  const name = [...NAMED].find(([, known]) => Object.is(known, value))?.[0];
  return name === undefined ? value : [name];
}

const names = read.list(read.oneOf([...NAMED.keys()]), 1, 1);

const literal: Reader<Literal> = (json, place) => {
  if (json === null || ["string", "number", "boolean"].includes(typeof json)) return json as Literal;
  return NAMED.get(names(json, place)[0]);
};

export function encodeTree(tree: SavedTree): unknown {
  const { kind } = tree;
  if (kind === "leaf") return { kind, holds: tree.holds };
  if (kind === "static") return { kind, value: encodeLiteral(tree.value) };
  const keys = kind === "array" ? undefined : tree.keys.map(encodeLiteral);
  return { kind, keys, children: tree.children.map(encodeTree) };
}

export function decodeTree(json: unknown, place: string, depth = 0): SavedTree {
  if (depth > LIMITS.depth) throw new Flaw(`its trees are nested more than ${LIMITS.depth} deep`);
  const kind = read.oneOf(["leaf", "static", "array", "object", "map"])(
    read.object(json, place).kind,
    `${place}.kind`,
  );
  const children = read.list((child, where) => decodeTree(child, where, depth + 1));
  if (kind === "leaf") return read.record({ kind: () => kind, holds: read.oneOf(LEAF_KINDS) })(json, place);
  if (kind === "static") return read.record({ kind: () => kind, value: literal })(json, place);
  if (kind === "array") {
    const array = read.record({ kind: () => kind, children })(json, place);
    return { ...array, keys: [...array.children.keys()] };
  }
  const keys = read.list<Literal>(kind === "object" ? read.text : literal);
  const tree = read.record({ kind: () => kind, keys, children })(json, place);
  if (tree.keys.length === tree.children.length && new Set(tree.keys).size === tree.keys.length) return tree;
  throw new Flaw(`${place} should have one key for each child, and none twice`);
}

export function leavesOf(tree: SavedTree): Extract<SavedTree, { kind: "leaf" }>[] {
  if (tree.kind === "leaf") return [tree];
  return tree.kind === "static" ? [] : tree.children.flatMap(leavesOf);
}
