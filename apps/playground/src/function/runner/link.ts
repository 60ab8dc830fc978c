// Makes a converted program importable. A worker has no import map, so each package that the program names
// becomes a small module that hands on the exports of the bundled one.
import * as autograph from "@weft/autograph";
import * as runtime from "@weft/autograph/runtime";
import * as sdk from "@weft/sdk";
import { type Problem, type Program, RUNTIME } from "../program.ts";

const PACKAGES = new Map<string, object>([
  ["@weft/sdk", sdk],
  ["@weft/autograph", autograph],
  [RUNTIME, runtime],
]);
Object.assign(globalThis, { weftPackages: PACKAGES });

/** The first import that would fail. An engine would not say on which line. */
export function missingImport({ imports }: Program): Problem | undefined {
  for (const { specifier, place, names } of imports) {
    const exports = PACKAGES.get(specifier);
    if (!exports) {
      const message = `The playground has no "${specifier}".\nImport from "@weft/sdk" or "@weft/autograph".`;
      return { name: "SyntaxError", message, ...place };
    }
    const missing = names.find(({ name }) => !Object.hasOwn(exports, name));
    if (missing) {
      const message = `"${specifier}" exports nothing named ${missing.name}.`;
      return { name: "SyntaxError", message, ...missing.place };
    }
  }
  return undefined;
}

/** The program's address as a module. Its lines stay where they were. */
export function link({ code, imports }: Program): string {
  return addressOf(
    imports.reduceRight(
      (text, { specifier, start, end }) => `${text.slice(0, start)}"${standIn(specifier)}"${text.slice(end)}`,
      code,
    ),
  );
}

function standIn(specifier: string): string {
  const names = Object.keys(PACKAGES.get(specifier) ?? {});
  const exports = names.map((name) => `const _${name} = all.${name}; export { _${name} as ${name} };`);
  return addressOf(`const all = weftPackages.get(${JSON.stringify(specifier)});\n${exports.join("\n")}`);
}

function addressOf(module: string): string {
  return URL.createObjectURL(new Blob([module], { type: "text/javascript" }));
}
