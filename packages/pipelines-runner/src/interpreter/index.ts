// The interpreter alone, for an engine's sandbox: nothing here imports a module of Node's.
export type * from "./engine.ts";
export { interpret, type Plan } from "./interpret.ts";
