export * from "./datasets/index.ts";
export * from "./preprocess/index.ts";
export * from "./sources/index.ts";
