// The ways of running a test: as written, and through each kind of converted body.
"use no graph";
import { transform } from "@weft/autograph/transform";
import { buildSync } from "esbuild";
import { Script } from "node:vm";
import type { Variant } from "./realm.ts";
import type { Test } from "./suite.ts";

export const BODIES = ["staged", "host"] as const;

export type Body = (typeof BODIES)[number];

const RUNTIME_MODULE = "/weft-runtime.js";

/** In a function, a test's top-level code is staged too. A test of the global scope cannot be put in one. */
function textOf({ source, isModule }: Test, inFunction: boolean): string {
  if (isModule) return source;
  return inFunction ? `"use strict"; (function () {${source}\n}).call(this);` : `"use strict";${source}`;
}

export function asWritten(inFunction: boolean): Variant {
  return { compile: (test) => textOf(test, inFunction) };
}

/** Operators get their operands the wrong way round. Only staged bodies pass a place, and only guards pass none. */
function swapping(when: string): string {
  return `const binary = operations.binary.bind(operations);
    operations.binary = (operator, a, b, place) => (${when} ? binary(operator, b, a) : binary(operator, a, b));`;
}

const PLANTED: Record<Body, string> = {
  staged: swapping("place !== undefined"),
  // With this mark, and `seesNoNumbers`, guards take numbers for tensors, so that they reach the runtime at all.
  host: `${swapping("place === undefined")}
    Object.defineProperty(Number.prototype, "weftOperand", { value: true });`,
};

/** A guard first rules out numbers, or all but objects. This makes its long and short forms let everything by. */
function seesNoNumbers(code: string): string {
  return code
    .replaceAll('? "?" : 0).length', '? "?" : "?").length')
    .replaceAll(/(?:=== "object"|!== "number")(?=\)? (?:&&|\?) \/\*#__NOINLINE__)/g, '!== ""');
}

/** The runtime is loaded anew into each realm, where its errors are the test's own and the test can disturb it. */
function runtimeScript(body: Body, isPlanted: boolean): Script {
  const contents = `
    import { bind, staging } from "@weft/autograph/runtime";
    staging.weftStaging = ${String(body === "staged")};
    const value = { staging, bind(info) { const operations = bind(info); ${isPlanted ? PLANTED[body] : ""} return operations; } };
    Object.defineProperty(globalThis, "weftRuntime", { value });`;
  const { outputFiles } = buildSync({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    write: false,
    banner: { js: '"use strict";' },
    logLevel: "error",
  });
  return new Script(outputFiles[0].text, { filename: "weft-runtime.js" });
}

export function throughBodies(body: Body, isPlanted: boolean): (inFunction: boolean) => Variant {
  const runtime = runtimeScript(body, isPlanted);
  return (inFunction) => ({
    compile(test) {
      const { code } = transform(textOf(test, inFunction && body === "staged"), {
        filename: test.path,
        guards: body === "host",
        ...(test.isModule ? { runtime: RUNTIME_MODULE } : { format: "script" }),
      });
      return isPlanted ? seesNoNumbers(code) : code;
    },
    prepare(realm) {
      // Through this, staged code finds the converter for the text of a direct `eval`.
      const { getBuiltinModule } = process;
      Object.defineProperty(realm, "process", { value: { getBuiltinModule, env: {} }, configurable: true });
      runtime.runInContext(realm);
    },
    modules: { [RUNTIME_MODULE]: "export const { staging, bind } = weftRuntime;" },
  });
}
