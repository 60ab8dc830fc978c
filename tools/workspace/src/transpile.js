// Turns each package's src/ into runnable dist/, file by file. Declarations come from tsc, in `nx build`.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { transformSync } from "esbuild";

const RELATIVE_TS_SPECIFIER = /(["']\.\.?\/[^"'\n]*)\.ts(["'])/g;

/**
 * Transpiles the sources of one package that have changed. An output carries its source's time.
 * @param {string} folder the package's root
 * @returns {void}
 */
export function transpile(folder) {
  const { compilerOptions } = JSON.parse(
    readFileSync(new URL("../../../tsconfig.base.json", import.meta.url), "utf8"),
  );
  for (const name of readdirSync(join(folder, "src"), { recursive: true, encoding: "utf8" })) {
    if (!name.endsWith(".ts") || name.endsWith(".d.ts")) continue;
    const source = join(folder, "src", name);
    const output = join(folder, "dist", name.replace(/ts$/, "js"));
    const changed = statSync(source).mtimeMs / 1000;
    if (existsSync(output) && Math.abs(statSync(output).mtimeMs / 1000 - changed) < 1e-3) continue;
    const { code, map } = transformSync(
      readFileSync(source, "utf8").replace(RELATIVE_TS_SPECIFIER, "$1.js$2"),
      {
        loader: "ts",
        format: "esm",
        target: "node20",
        sourcemap: "external",
        sourcesContent: false,
        sourcefile: relative(dirname(output), source),
        tsconfigRaw: { compilerOptions },
      },
    );
    mkdirSync(dirname(output), { recursive: true });
    replaceFile(`${output}.map`, map);
    replaceFile(output, `${code}//# sourceMappingURL=${relative(dirname(output), output)}.map\n`);
    utimesSync(output, changed, changed);
  }
}

/**
 * @param {string} path
 * @param {string} text
 * @returns {void}
 */
function replaceFile(path, text) {
  const temporary = `${path}.${String(process.pid)}.tmp`;
  writeFileSync(temporary, text);
  renameSync(temporary, path);
}
