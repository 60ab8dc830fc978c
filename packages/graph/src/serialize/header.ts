// The JSON part of a graph file: everything but the elements of its tensors.
import { formatType, type HostArray, sameType, type TensorType, type Value } from "@weft/core";
import { verify } from "../ir/verify.ts";
import * as read from "./fields.ts";
import { Flaw, type Reader } from "./fields.ts";
import { decodeRegion, encodeRegion, obeying } from "./regions.ts";
import { LIMITS, type SavedGraph, type SavedTree } from "./saved.ts";
import { decodeTree, encodeTree, leavesOf } from "./trees.ts";

export interface TensorEntry extends TensorType {
  readonly sha256: string;
}

/** Constants up to this size are stored once, however often they appear. */
const SHARED_BYTES = 512;

/** All of a header but its list of tensors, and the arrays for that list. */
export function encodeBody(saved: SavedGraph): { body: object; tensors: HostArray[] } {
  const tensors: HostArray[] = [];
  const places = new Map<string | HostArray, number>();
  const store = (array: HostArray): number => {
    const key = array.data.byteLength <= SHARED_BYTES ? formatType(array) + bytesIn(array).join() : array;
    const place = places.get(key) ?? tensors.push(array) - 1;
    places.set(key, place);
    return place;
  };
  const body = {
    name: saved.graph.name,
    arguments: encodeTree(saved.arguments),
    result: encodeTree(saved.result),
    weights: saved.weights.map((weight) => tensors.push(weight) - 1),
    updates: saved.updates,
    graph: encodeRegion(saved.graph, store),
  };
  return { body, tensors };
}

export function bytesIn({ data }: HostArray): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

const entry = read.record({
  dtype: read.dtype,
  shape: read.list(read.integer(0), LIMITS.rank),
  sha256: read.text,
});

export function decodeEntries(header: unknown): TensorEntry[] {
  return read.list(entry, LIMITS.tensors)(read.object(header, "header").tensors, "header.tensors");
}

export function decodeBody(header: unknown, tensors: readonly HostArray[]): SavedGraph {
  const tensor: Reader<HostArray> = (json, place) =>
    tensors[read.integer(0, tensors.length - 1)(json, place)];
  const {
    name,
    graph: region,
    tensors: _,
    ...rest
  } = read.record({
    name: read.text,
    tensors: read.unread,
    arguments: (json, place) => decodeTree(json, place),
    result: (json, place) => decodeTree(json, place),
    weights: read.list(tensor),
    updates: read.list(read.integer(0)),
    graph: (json, place) => decodeRegion(json, place, tensor),
  })(header, "header");
  const saved = { ...rest, graph: { name, ...region } };
  obeying("header.graph", () => verify(saved.graph));

  const { weights, updates } = saved;
  if (new Set(weights).size < weights.length) throw new Flaw("two of its weights are one tensor");
  if (new Set(updates).size < updates.length || updates.some((weight) => weight >= weights.length)) {
    throw new Flaw("header.updates should name weights, and none twice");
  }
  checkEnds("params", region.params, saved.arguments, weights);
  checkEnds(
    "results",
    region.results,
    saved.result,
    updates.map((weight) => weights[weight]),
  );
  return saved;
}

/** The graph's params, or its results, are a tree's leaves and then some weights. */
function checkEnds(
  what: string,
  values: readonly Value[],
  tree: SavedTree,
  weights: readonly TensorType[],
): void {
  const leaves = leavesOf(tree);
  if (values.length !== leaves.length + weights.length) {
    throw new Flaw(
      `its graph has ${values.length} ${what}, for ${leaves.length} leaves and ${weights.length} weights`,
    );
  }
  values.forEach(({ type }, at) => {
    const weight = weights[at - leaves.length];
    const isNumber = type.shape.length === 0 && (type.dtype === "float64" || type.dtype === "bool");
    if (weight ? sameType(type, weight) : isNumber || leaves[at].holds === "tensor") return;
    const expected = weight ? formatType(weight) : "a number";
    throw new Flaw(`header.graph.${what}[${at}] is ${formatType(type)}, but stands for ${expected}`);
  });
}
