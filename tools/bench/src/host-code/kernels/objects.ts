// Conditions on objects, and comparisons of them, which must rule out a tensor unless the converter has.
"use graph";

function allPairs(): number {
  const items = Array.from({ length: 900 }, (_, at) => ({ at }));
  let total = 0;
  for (const a of items) for (const b of items) if (a !== b) total += b.at;
  return total;
}

interface Link {
  value: number;
  next: Link | null;
}

function sumOf(first: Link | null): number {
  let total = 0;
  for (let link = first; link; link = link.next) total += link.value;
  return total;
}

function linkedList(): number {
  let first: Link | null = null;
  for (let value = 0; value < 500; value++) first = { value, next: first };
  let total = 0;
  for (let step = 0; step < 2000; step++) total += sumOf(first);
  return total;
}

interface Tree {
  key: number;
  left?: Tree;
  right?: Tree;
}

function insert(tree: Tree | undefined, key: number): Tree {
  if (!tree) return { key, left: undefined, right: undefined };
  if (key < tree.key) tree.left = insert(tree.left, key);
  else tree.right = insert(tree.right, key);
  return tree;
}

function heightOf(tree: Tree): number {
  return 1 + Math.max(tree.left ? heightOf(tree.left) : 0, tree.right ? heightOf(tree.right) : 0);
}

function searchTree(): number {
  let tree = insert(undefined, 5000);
  for (let at = 0; at < 15_000; at++) tree = insert(tree, (at * 7919) % 10_007);
  return heightOf(tree);
}

/** Other files can call this one, so any link might be a tensor. */
export function lengthOf(first: Link | null): number {
  let length = 0;
  for (let link = first; link; link = link.next) length++;
  return length;
}

function exportedList(): number {
  let first: Link | null = null;
  for (let value = 0; value < 500; value++) first = { value, next: first };
  let total = 0;
  for (let step = 0; step < 2000; step++) total += lengthOf(first);
  return total;
}

export const KERNELS = {
  "all pairs": allPairs,
  "linked list": linkedList,
  "search tree": searchTree,
  "exported list": exportedList,
};
