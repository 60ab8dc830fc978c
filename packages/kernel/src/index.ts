export type * from "./loops/program.ts";
export type { Target } from "./target.ts";
