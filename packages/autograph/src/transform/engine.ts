// What the loader and the bundler plugin know of the engine that will run converted code. It decides only how
// that code is spelled: each spelling means the same.

export interface Engine {
  /** Whether it inlines functions of several times the usual size, as the loader arranges. */
  readonly hasRoom?: boolean;
  /** Whether it is a browser's, or V8 13 or later, which is in Node 24. */
  readonly isRecent?: boolean;
  /** Whether the fields of a TypeScript file are sure to reach it as fields. Some compilers make assignments of them. */
  readonly keepsFields?: boolean;
}

/** The key of an option of `transform` that is not for users. */
export const ENGINE = Symbol("engine");
