// `import example from "./x.ts?converted"` gives a program that was converted when the page was built, so a
// visitor loads Babel only after an edit.
import { readFile } from "node:fs/promises";
import type { Plugin } from "vite";
import { convertProgram } from "../src/function/converter/convert.ts";

const QUERY = "?converted";

export function convertedExamples(): Plugin {
  return {
    name: "converted-examples",
    enforce: "pre",
    async load(id) {
      if (!id.endsWith(QUERY)) return undefined;
      const file = id.slice(0, -QUERY.length);
      this.addWatchFile(file);
      const program = convertProgram(await readFile(file, "utf8"));
      if ("message" in program) this.error(`${file}:${program.line}: ${program.message}`);
      return `export default ${JSON.stringify(program)};`;
    },
  };
}
