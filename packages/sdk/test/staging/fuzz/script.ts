// A random program's text, as functions. This loads in a page too.
import type { Program } from "../observe.ts";

interface Script {
  program: Program;
  outside(): unknown;
}

export function load(script: string, runtime?: unknown) {
  return new Function("weftRuntime", `"use strict";\n${script}\nreturn { program, outside };`)(
    runtime,
  ) as Script;
}
