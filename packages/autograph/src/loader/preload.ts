// Once there are hooks, each module costs two trips to their thread, and source maps cost a file more. Weft's own
// packages are hundreds of modules that need neither, so those that the program names are read beforehand.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

export async function preloadWeft(program: string): Promise<void> {
  try {
    const named = readFileSync(program, "utf8").match(/(?<=\b(?:from|import)\s*["'])@weft\/[\w/-]+/g) ?? [];
    // Node would remember its failure to load a TypeScript entry before the hooks are there.
    const imports = ["@weft/autograph/runtime", ...named]
      .map((name) => urlOf(name, program))
      .filter((url) => String(url).endsWith(".js"))
      .map((url) => `import ${JSON.stringify(url)};`);
    // The first import throws, so the rest are linked and not run: they run later, in the program's own order.
    const text = `import "data:text/javascript,throw 0"; ${imports.join("")}`;
    await import(`data:text/javascript,${encodeURIComponent(text)}`);
  } catch {
    // Anything else that is wrong comes up again when the program loads.
  }
}

function urlOf(specifier: string, program: string): string {
  try {
    return pathToFileURL(createRequire(program).resolve(specifier)).href;
  } catch {
    return import.meta.resolve(specifier);
  }
}
