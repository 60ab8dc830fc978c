// For Weft's other packages. These names may change in any release.
export * from "./runtime/index.ts";
