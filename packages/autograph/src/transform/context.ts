import type * as t from "@babel/types";
import type { Emitter } from "./emit.ts";
import type { Settings } from "./options.ts";

/** One file on its way through the passes. */
export interface Unit {
  file: t.File;
  readonly source: string;
  readonly settings: Settings;
  readonly emit: Emitter;
  /** Whether its ordinary code gets guards on operators and conditions. */
  readonly isGuarded: boolean;
  /** The local names of its imports from allowed modules. */
  readonly allowedImports: string[];
  /** The functions that were given a staged body, for the log. */
  readonly converted: string[];
}

/** One staged body on its way through the passes: a copy of a function, with all that is nested in it. */
export interface Staged {
  readonly root: t.Function;
  /** Variables with a smaller depth are declared outside it. */
  readonly depth: number;
  /** Whether its statements will stand inside the original function, and share its parameters. */
  readonly sharesParameters: boolean;
  readonly unit: Unit;
  readonly emit: Emitter;
}
