// The part of core that needs no container, for a module loader's thread, where start-up time counts.
export * from "./errors.ts";
export * from "./logger.ts";
export * from "./settings.ts";
export * from "./site.ts";
