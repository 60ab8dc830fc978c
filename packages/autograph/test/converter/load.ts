"use no graph";
import * as builtins from "../../src/index.ts";
import * as runtime from "../../src/runtime/index.ts";
import { transform } from "../../src/transform/index.ts";
import type { InternalOptions } from "../../src/transform/options.ts";

type Scope = Record<string, unknown>;

function run(code: string, scope: Scope) {
  const all = {
    assert: builtins.assert,
    loopOptions: builtins.loopOptions,
    doNotConvert: builtins.doNotConvert,
    ...scope,
  };
  return new Function(...Object.keys(all), `"use strict"; ${code}; return value;`)(...Object.values(all));
}

/** The value of an expression, as it is written. */
export function asWritten(expression: string, scope: Scope = {}) {
  return run(`const value = (${expression})`, scope);
}

/** The value of an expression, once it is converted. Its first line is line 1. */
export function converted(expression: string, scope: Scope = {}, options: InternalOptions = {}) {
  const { code } = transform(`const value = (${expression}\n)`, {
    filename: "case.js",
    format: "script",
    runtime: "runtime",
    ...options,
  });
  return run(code, { ...scope, runtime });
}
