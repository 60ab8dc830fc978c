export { type ScalarFunction, scalarFunction } from "./scalars.ts";
export { simplify } from "./simplify.ts";
