// Turns a package's src/ into runnable dist/. Declarations come from tsc, in `nx build`.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { buildSync, transformSync } from "esbuild";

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
 * Builds one package, unless it is up to date.
 * @param {string} root the package's folder
 * @returns {void}
 */
export function compile(root) {
  const folder = resolve(root);
  const [manifest, dist] = [join(folder, "package.json"), join(folder, "dist")];
  const sources = filesIn(join(folder, "src")).filter((file) => /(?<!\.d)\.ts$/.test(file));
  const hash = createHash("sha256").update(JSON.stringify([sources, compilerOptions]));
  for (const file of [new URL(import.meta.url), manifest, ...sources]) hash.update(readFileSync(file));
  const [stamp, digest] = [join(dist, ".built"), hash.digest("hex")];
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;

  const outputs = new Map(
    FILE_BY_FILE.has(basename(folder)) ? sources.flatMap((file) => transpile(folder, file)) : bundle(folder),
  );
  for (const [path, text] of outputs) replaceFile(path, text);
  for (const file of filesIn(dist))
    if (/\.js(\.map)?$/.test(file) && !outputs.has(file)) rmSync(file, { force: true });
  replaceFile(stamp, digest);
}

/**
 * @param {string} folder
 * @returns {[path: string, text: string][]}
 */
function bundle(folder) {
  /** @type {{ exports: Record<string, { "@weft/source"?: string }> }} */
  const { exports } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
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
 * @returns {[path: string, text: string][]}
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

/**
 * @param {string} folder
 * @returns {string[]}
 */
function filesIn(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .sort()
    .map((name) => join(folder, name));
}

/**
 * @param {string} path
 * @param {string} text
 * @returns {void}
 */
function replaceFile(path, text) {
  if (existsSync(path) && readFileSync(path, "utf8") === text) return;
  const temporary = `${path}.${String(process.pid)}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporary, text);
  renameSync(temporary, path);
}
