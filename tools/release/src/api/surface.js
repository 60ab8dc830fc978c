// What the packages' public entries export, read from their built declarations as one program.
import { CompilerState, ExtractorConfig } from "@microsoft/api-extractor";
import { ROOT } from "@weft/workspace/packages";
import { join } from "node:path";
import ts from "typescript";

/** @typedef {import("@weft/workspace/packages").Package} Package */
/** @typedef {{ owner: Package, specifier: string, file: string }} Entry */
/**
 * @typedef {object} Export
 * @property {string} name
 * @property {ts.Symbol} symbol
 * @property {string} summary the first paragraph of its doc comment, on one line
 * @property {Entry} home the entry that documents it: the first of the package that declares it, if any there has it
 */

export class Surface {
  /** @type {Map<ts.Symbol, Entry>} */
  #homes = new Map();

  /** @param {readonly Package[]} packages */
  constructor(packages) {
    /** @type {Entry[]} */
    this.entries = packages.flatMap((owner) =>
      Object.entries(owner.exports)
        // Only converted code imports the converter's runtime, and that code carries a version of its own.
        .filter(([path]) => !/^\.\/(?:internal(?:\/|$)|runtime$)/.test(path))
        .map(([path, { types }]) => ({
          owner,
          specifier: owner.name + path.slice(1),
          file: join(owner.folder, types),
        })),
    );
    this.state = CompilerState.create(configOf(this.entries[0]), {
      additionalEntryPoints: this.entries.map(({ file }) => file),
    });
    this.program = /** @type {ts.Program} */ (this.state.program);
    this.checker = this.program.getTypeChecker();

    const all = this.entries.flatMap((entry) =>
      this.#symbolsOf(entry).map(({ symbol }) => ({ symbol, entry })),
    );
    const native = all.filter(({ symbol, entry }) =>
      symbol.declarations?.[0]
        .getSourceFile()
        .fileName.startsWith(`${entry.owner.folder.replaceAll("\\", "/")}/`),
    );
    for (const { symbol, entry } of [...native, ...all])
      if (!this.#homes.has(symbol)) this.#homes.set(symbol, entry);
  }

  /**
   * @param {Entry} entry
   * @returns {Export[]} in the order of their names
   */
  exportsOf(entry) {
    return this.#symbolsOf(entry)
      .map(({ name, symbol }) => ({
        name,
        symbol,
        summary: this.summaryOf(symbol),
        home: this.#homes.get(symbol) ?? entry,
      }))
      .sort((a, b) => a.name.localeCompare(b.name, "en"));
  }

  /**
   * @param {ts.Symbol} symbol
   * @returns {boolean} whether any public entry exports it
   */
  isPublic(symbol) {
    return this.#homes.has(symbol);
  }

  /**
   * @param {ts.Symbol} symbol
   * @returns {string}
   */
  summaryOf(symbol) {
    const [paragraph] = ts
      .displayPartsToString(symbol.getDocumentationComment(this.checker))
      .split(/\n\s*\n/);
    return paragraph.replace(/\s+/g, " ").trim();
  }

  /**
   * @param {ts.Symbol} symbol
   * @returns {ts.Symbol} what it stands for, if it is an import or a re-export
   */
  resolve(symbol) {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  /**
   * @param {{ file: string }} entry
   * @returns {{ name: string, symbol: ts.Symbol }[]}
   */
  #symbolsOf({ file }) {
    const source = this.program.getSourceFile(file);
    if (!source) throw new Error(`${file} is missing. Run \`npm run build\`.`);
    const module = this.checker.getSymbolAtLocation(source);
    return (module ? this.checker.getExportsOfModule(module) : []).map((exported) => ({
      name: exported.name,
      symbol: this.resolve(exported),
    }));
  }
}

/**
 * @param {Entry} entry
 * @param {string} [folder] where API Extractor may write its report
 * @returns {ExtractorConfig}
 */
export function configOf({ owner, file }, folder = ROOT) {
  return ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: join(owner.folder, "package.json"),
    configObject: {
      projectFolder: owner.folder,
      mainEntryPointFilePath: file,
      newlineKind: "lf",
      compiler: { overrideTsconfig: { extends: join(ROOT, "tsconfig.base.json"), files: [file] } },
      apiReport: {
        enabled: true,
        reportFileName: "entry",
        reportFolder: folder,
        reportTempFolder: folder,
        // A type that a public signature names is part of it, exported or not.
        includeForgottenExports: true,
      },
    },
  });
}
