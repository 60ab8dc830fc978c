// Writes a package's declarations, and their maps. Types are not checked here: `npm run typecheck` does that once,
// for the whole tree.
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { filesIn, refresh } from "./outputs.js";
import { ROOT, withDependencies } from "./packages.js";

/**
 * Most of what a small package's program holds is the standard library, which is parsed once for them all.
 * @type {Map<string, import("typescript").SourceFile | undefined>}
 */
const parsed = new Map();

/**
 * @param {import("./packages.js").Package} one whose dependencies have their declarations already
 * @returns {void}
 */
export function declare({ name, folder }) {
  // An inferred type may come from any of them.
  const needed = withDependencies([name], { optional: true }).filter((other) => other.name !== name);
  const sources = filesIn(join(folder, "src")).filter((file) => file.endsWith(".ts"));
  refresh(folder, {
    stamp: ".declared",
    kind: /\.d\.ts(\.map)?$/,
    inputs: [
      fileURLToPath(import.meta.url),
      ...needed.map((other) => join(other.folder, "dist", ".declared")),
      ...sources,
    ],
    make: () => declarationsOf(folder, sources),
  });
}

/**
 * @param {string} folder
 * @param {string[]} sources
 * @returns {import("./outputs.js").Output[]}
 */
function declarationsOf(folder, sources) {
  /** @type {typeof import("typescript")} Loaded only now, so that a build with nothing to do is quick. */
  const ts = createRequire(import.meta.url)("typescript");
  const { config } = ts.readConfigFile(join(ROOT, "tsconfig.base.json"), ts.sys.readFile);
  const options = {
    ...ts.convertCompilerOptionsFromJson(config.compilerOptions, ROOT).options,
    typeRoots: [join(ROOT, "node_modules", "@types")],
    rootDir: join(folder, "src"),
    outDir: join(folder, "dist"),
    declaration: true,
    declarationMap: true,
    emitDeclarationOnly: true,
    noCheck: true,
    // Otherwise an edit anywhere may reorder an inferred union, and so change an API report.
    stableTypeOrdering: true,
    newLine: ts.NewLineKind.LineFeed,
  };
  const host = ts.createCompilerHost(options);
  const { getSourceFile } = host;
  host.getSourceFile = (file, ...rest) => {
    if (!file.endsWith(".d.ts")) return getSourceFile(file, ...rest);
    if (!parsed.has(file)) parsed.set(file, getSourceFile(file, ...rest));
    return parsed.get(file);
  };

  /** @type {import("./outputs.js").Output[]} */
  const outputs = [];
  const program = ts.createProgram(sources, options, host);
  const { diagnostics } = program.emit(undefined, (path, text) => outputs.push([resolve(path), text]));
  const problems = [...program.getOptionsDiagnostics(), ...program.getSyntacticDiagnostics(), ...diagnostics];
  if (problems.length > 0) throw new Error(ts.formatDiagnostics(problems, host));
  return outputs;
}
