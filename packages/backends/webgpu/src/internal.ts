// For Weft's playground and tests. These names may change in any release.
export { backendWithin } from "./backend.ts";
export { shadersOf } from "./inspect.ts";
