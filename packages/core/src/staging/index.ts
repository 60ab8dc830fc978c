export type { Ordering } from "./builtins.ts";
export * from "./functions.ts";
export * from "./journal.ts";
export type { Checkpoint, Identities, Tracer, TryRegion, Write } from "./outside.ts";
export * from "./signatures.ts";
export * from "./slots.ts";
export * from "./stale.ts";
export * from "./switch.ts";
export * from "./unsettled.ts";
