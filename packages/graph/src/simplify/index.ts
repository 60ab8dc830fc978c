export { type ScalarFunction, scalarFunction } from "./scalars.ts";
