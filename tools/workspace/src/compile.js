// Turns a package's src/ into the JavaScript of its dist/, which is all that running it takes.
import { readFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync, transformSync } from "esbuild";
import { filesIn, refresh } from "./outputs.js";
import { packageIn } from "./packages.js";

/**
 * Node takes about a millisecond to load a module, so a package is bundled. These find their own files by
 * path, and keep them apart.
 */
const FILE_BY_FILE = new Set(["core", "autograph", "cli"]);

const RELATIVE_TS_SPECIFIER = /(["']\.\.?\/[^"'\n]*)\.ts(["'])/g;
const { compilerOptions } = JSON.parse(
  readFileSync(new URL("../../../tsconfig.base.json", import.meta.url), "utf8"),
);
const COMMON = /** @type {const} */ ({
  format: "esm",
  target: "node20",
  sourcesContent: false,
  tsconfigRaw: { compilerOptions },
});

/**
 * @param {string} folder the package's
 * @returns {void}
 */
export function compile(folder) {
  const sources = filesIn(join(folder, "src")).filter((file) => /(?<!\.d)\.ts$/.test(file));
  refresh(folder, {
    stamp: ".built",
    kind: /\.js(\.map)?$/,
    inputs: [fileURLToPath(import.meta.url), ...sources],
    make: () =>
      FILE_BY_FILE.has(basename(folder))
        ? sources.flatMap((file) => transpile(folder, file))
        : bundle(folder),
  });
}

/**
 * @param {string} folder
 * @returns {import("./outputs.js").Output[]}
 */
function bundle(folder) {
  const { exports } = packageIn(folder);
  const { outputFiles } = buildSync({
    ...COMMON,
    absWorkingDir: folder,
    entryPoints: Object.values(exports).flatMap((entry) => entry["@weft/source"] ?? []),
    outbase: "src",
    outdir: "dist",
    bundle: true,
    splitting: true,
    packages: "external",
    platform: "neutral",
    sourcemap: true,
    write: false,
  });
  return outputFiles.map(({ path, text }) => [path, text]);
}

/**
 * @param {string} folder
 * @param {string} source
 * @returns {import("./outputs.js").Output[]}
 */
function transpile(folder, source) {
  const output = join(folder, "dist", relative(join(folder, "src"), source).replace(/ts$/, "js"));
  const { code, map } = transformSync(
    readFileSync(source, "utf8").replace(RELATIVE_TS_SPECIFIER, "$1.js$2"),
    {
      ...COMMON,
      loader: "ts",
      sourcemap: "external",
      sourcefile: relative(dirname(output), source),
    },
  );
  return [
    [`${output}.map`, map],
    [output, `${code}//# sourceMappingURL=${basename(output)}.map\n`],
  ];
}
