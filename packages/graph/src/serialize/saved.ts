// What a graph file holds, and the limits that its reader and its writer both keep.
import type { Graph, HostArray } from "@weft/core";

export type Literal = string | number | boolean | null | undefined;

/** A leaf is a tensor, or a scalar that stands for a JavaScript value: any number, or a whole one or a boolean. */
export const LEAF_KINDS = ["tensor", "real", "whole"] as const;

/** Nested arrays, objects and Maps. Its leaves stand for params or results of the graph, in order. */
export type SavedTree =
  | { readonly kind: "leaf"; readonly holds: (typeof LEAF_KINDS)[number] }
  | { readonly kind: "static"; readonly value: Literal }
  | {
      readonly kind: "array" | "object" | "map";
      readonly keys: readonly Literal[];
      readonly children: readonly SavedTree[];
    };

export interface SavedGraph {
  /** (...arguments' leaves, ...weights) => (...result's leaves, ...new values of weights). It may hold markers. */
  readonly graph: Graph;
  readonly arguments: SavedTree;
  readonly result: SavedTree;
  readonly weights: readonly HostArray[];
  /** The weight that each of the graph's last results replaces, for the next call. */
  readonly updates: readonly number[];
}

export const LIMITS = {
  headerBytes: 64 * 2 ** 20,
  tensorBytes: 2 ** 31 - 1,
  tensors: 100_000,
  rank: 32,
  /** Of regions in regions, and of containers in containers. */
  depth: 200,
} as const;
