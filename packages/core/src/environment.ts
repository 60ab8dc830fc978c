// The part of core that needs no container, for a module loader's thread, where start-up time counts.
// These names may change in any release.
export * from "./checks.ts";
export * from "./errors.ts";
export * from "./logger.ts";
export * from "./messages.ts";
export * from "./platform.ts";
export * from "./settings.ts";
export * from "./site.ts";
export * from "./versions.ts";
