export { needsFloat64, withoutFloat64 } from "./backend.ts";
export { computeElementwise } from "./host.ts";
export { withinCapabilities } from "./guard.ts";
