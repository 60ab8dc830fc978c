export { encodeGraphFile, readGraphFile } from "./file.ts";
export type { Literal, SavedGraph, SavedTree } from "./saved.ts";
export { leavesOf } from "./trees.ts";
