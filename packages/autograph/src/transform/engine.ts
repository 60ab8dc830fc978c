// What the loader and the bundler plugin know of the engine that will run converted code. It decides only how
// prologues and guards are spelled: each spelling means the same, and runs on any engine.

export interface Engine {
  /** Whether it inlines functions of several times the usual size, as the loader arranges. */
  readonly hasRoom?: boolean;
  /** Whether it is a browser's, or V8 13 or later, which is in Node 24. */
  readonly isRecent?: boolean;
}

/** The key of an option of `transform` that is not for users. */
export const ENGINE = Symbol("engine");
