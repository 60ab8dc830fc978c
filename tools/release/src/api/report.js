// A package's API report: the declarations of its public entries, with no comments, so that only a change to what
// users can write changes it. API Extractor gathers each entry.
import { Extractor } from "@microsoft/api-extractor";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import ts from "typescript";
import { configOf } from "./surface.js";

/** @typedef {import("./surface.js").Surface} Surface */
/** @typedef {import("./surface.js").Entry} Entry */

const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed });
const INTERNAL_IMPORT = /^import (?:type )?\{ (\w+)(?: as \w+)? \} from '(@weft\/[^/]+\/internal[^']*)';$/gm;

/**
 * @param {Surface} surface
 * @param {import("./surface.js").Package} owner
 * @returns {string}
 */
export function reportOf(surface, owner) {
  const sections = surface.entries
    .filter((entry) => entry.owner === owner)
    .map((entry) => {
      const gathered = gather(surface, entry);
      const parts = [gathered, ...globalsOf(surface, entry), ...borrowedBy(surface, entry, gathered)];
      return `## ${entry.specifier}\n\n\`\`\`typescript\n${parts.filter(Boolean).join("\n\n") || "export {};"}\n\`\`\`\n`;
    });
  const heading = `# The public API of ${owner.name}\n\n\`npm run api\` writes this file, and CI compares it with the code.\n`;
  return [heading, ...sections].join("\n");
}

/**
 * @param {Surface} surface
 * @param {Entry} entry
 * @returns {string}
 */
function gather(surface, entry) {
  const folder = mkdtempSync(join(tmpdir(), "weft-api-"));
  try {
    /** @type {string[]} */
    const errors = [];
    Extractor.invoke(configOf(entry, folder), {
      localBuild: true,
      compilerState: surface.state,
      messageCallback: (message) => {
        message.handled = true;
        if (message.logLevel === "error") errors.push(message.formatMessageWithLocation(entry.owner.folder));
      },
    });
    if (errors.length > 0) throw new Error(`${entry.specifier}:\n${errors.join("\n")}`);
    const [, code = ""] =
      /^```ts\n(.*)^```$/ms.exec(readFileSync(join(folder, "entry.api.md"), "utf8")) ?? [];
    // Printed afresh, since its layout follows the comments that it had.
    const { statements } = ts.createSourceFile("entry.d.ts", code, ts.ScriptTarget.Latest, true);
    return statements
      .map((each) => print(each) + (ts.isImportDeclaration(each) || ts.isExportDeclaration(each) ? "" : "\n"))
      .join("\n")
      .replace(/^(import .*\n)(?!import )/m, "$1\n")
      .trim();
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * API Extractor passes over `declare global`.
 * @param {Surface} surface
 * @param {Entry} entry
 * @returns {string[]}
 */
function globalsOf({ program }, { file }) {
  return (program.getSourceFile(file)?.statements ?? []).filter(ts.isModuleDeclaration).map(print);
}

/**
 * A public signature may name a type that only another package's internal entry has. No other report would show a
 * change to that type, so this one spells it out, along with the unreported types that it names in turn.
 * @param {Surface} surface
 * @param {Entry} entry
 * @param {string} gathered
 * @returns {string[]}
 */
function borrowedBy(surface, entry, gathered) {
  const { checker, program } = surface;
  /** @type {Set<ts.Node>} */
  const borrowed = new Set();
  /** @type {(symbol: ts.Symbol | undefined) => void} */
  const note = (named) => {
    const symbol = named && surface.resolve(named);
    if (!symbol || surface.isPublic(symbol)) return;
    for (const declaration of symbol.declarations ?? []) {
      const statement = ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;
      const isOurs = !declaration.getSourceFile().fileName.includes("/node_modules/");
      if (isOurs && statement.parent && ts.isSourceFile(statement.parent)) borrowed.add(statement);
    }
  };
  /** @type {(node: ts.Node) => void} */
  const visit = (node) =>
    ts.isIdentifier(node) ? note(checker.getSymbolAtLocation(node)) : ts.forEachChild(node, visit);

  for (const [, name, specifier] of gathered.matchAll(INTERNAL_IMPORT)) {
    const importer = join(dirname(entry.file), "importer.mts");
    const { resolvedModule } = ts.resolveModuleName(
      specifier,
      importer,
      program.getCompilerOptions(),
      ts.sys,
    );
    const source = resolvedModule && program.getSourceFile(resolvedModule.resolvedFileName);
    const module = source && checker.getSymbolAtLocation(source);
    if (!module) throw new Error(`${entry.specifier} imports ${specifier}, which has no declarations.`);
    note(checker.tryGetMemberInModuleExports(name, module));
  }
  for (const statement of borrowed) visit(statement);
  if (borrowed.size === 0) return [];
  return [
    "// From internal entries:",
    ...[...borrowed].map((node) => print(node).replace(/^export /, "")).sort(),
  ];
}

/**
 * @param {ts.Node} node
 * @returns {string}
 */
function print(node) {
  return printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile());
}
