// Minifies esbuild's output once more. esbuild never gives a variable the name of one around it, so like code gets
// unlike names, and gzip finds fewer repeats: the file is about 5% larger than with the minifier that Vite uses.
import remapping from "@jridgewell/remapping";
import type { BuildOptions, BuildResult, OutputFile } from "esbuild";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { minifySync } from "oxc-minify";

const MAP_COMMENT = /^\/\/# sourceMappingURL=(?:data:application\/json;base64,(.*)|.*)\n?(?![^])/m;

/** A build's results, in memory or on disk. */
interface Outputs {
  read(path: string): string | undefined;
  write(path: string, text: string): void;
}

export function renameVariables({ outputFiles, metafile }: BuildResult, options: BuildOptions): void {
  // A banner or a footer is text that must stay as it is.
  if (options.banner?.js || options.footer?.js) return;
  const inMemory = (path: string): OutputFile | undefined => outputFiles?.find((file) => file.path === path);
  const outputs: Outputs = outputFiles
    ? {
        read: (path) => inMemory(path)?.text,
        write: (path, text) => Object.assign(inMemory(path) ?? {}, { contents: Buffer.from(text) }),
      }
    : { read: (path) => (existsSync(path) ? readFileSync(path, "utf8") : undefined), write: writeFileSync };
  for (const [name, output] of Object.entries(metafile?.outputs ?? {})) {
    if (!/\.[cm]?js$/.test(name)) continue;
    const path = options.outfile || options.outdir ? resolve(options.absWorkingDir ?? "", name) : "<stdout>";
    output.bytes = renameIn(path, outputs, options) ?? output.bytes;
  }
}

/** Gives the file's new size. One that the minifier cannot read stays as it is. */
function renameIn(path: string, outputs: Outputs, options: BuildOptions): number | undefined {
  const before = outputs.read(path);
  if (before === undefined) return undefined;
  const [comment = "", inlineMap] = MAP_COMMENT.exec(before) ?? [];
  const fileMap = outputs.read(`${path}.map`);
  const firstMap = inlineMap ? Buffer.from(inlineMap, "base64").toString() : options.sourcemap && fileMap;
  const { code, map, errors } = minifySync(basename(path), before.slice(0, before.length - comment.length), {
    module: options.format === "esm",
    // It must bring in no syntax that is newer than the build's target.
    compress: { target: "es2015", dropDebugger: false },
    codegen: { legalComments: "inline", asciiOnly: options.charset !== "utf8" },
    sourcemap: Boolean(firstMap),
  });
  if (errors.length > 0) return undefined;
  let after = `${code.trimEnd()}\n${comment}`;
  if (firstMap) {
    const excludeContent = options.sourcesContent === false;
    const whole = remapping([JSON.stringify(map), firstMap], () => null, { excludeContent }).toString();
    if (inlineMap) after = after.replace(inlineMap, Buffer.from(whole).toString("base64"));
    if (options.sourcemap !== "inline") outputs.write(`${path}.map`, whole);
  }
  outputs.write(path, after);
  return Buffer.byteLength(after);
}
