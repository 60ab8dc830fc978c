export { needsFloat64, withoutFloat64 } from "./backend.ts";
export { computeElementwise } from "./host.ts";
