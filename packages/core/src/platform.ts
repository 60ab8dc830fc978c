// A project may have no types for Node, and must still be able to read this package's declarations. Only a doc
// comment is kept in those.
/* eslint-disable @typescript-eslint/ban-ts-comment */
/** @ts-ignore */
export type FileSystem = typeof import("node:fs");
/** @ts-ignore */
type ModuleGetter = NodeJS.Process["getBuiltinModule"];
/* eslint-enable @typescript-eslint/ban-ts-comment */

/** Node's own modules, where there are any. No bundler follows this, so a file that uses it loads in a browser. */
export const builtinModule: ModuleGetter | undefined =
  typeof process === "undefined" ? undefined : process.getBuiltinModule;
