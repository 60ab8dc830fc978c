/** Node's own modules, where there are any. No bundler follows this, so a file that uses it loads in a browser. */
export const builtinModule: NodeJS.Process["getBuiltinModule"] | undefined =
  typeof process === "undefined" ? undefined : process.getBuiltinModule;
