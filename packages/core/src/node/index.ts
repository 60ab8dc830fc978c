// What needs Node, for Weft's other packages. It loads no container. These names may change in any release.
export * from "./disk-cache.ts";
export * from "./replace-file.ts";
