// Which files and packages a module imports, also lazily. The user's files count by their content, and installed
// packages by their version.
import { isLibraryFile } from "@weft/core/internal/environment";
import { build, type Metafile, type Plugin } from "esbuild";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, resolve } from "node:path";
import { digestOf } from "../digest.ts";

export interface SourceModule {
  readonly text: string;
  readonly digest: string;
  readonly files: readonly string[];
  /** The specifiers of the packages and built-in modules that it imports. */
  readonly libraries: readonly string[];
  readonly hasRequire: boolean;
}

export class ImportGraph {
  readonly modules: ReadonlyMap<string, SourceModule>;
  readonly #closures = new Map<string, string>();
  readonly #versions = new Map<string, string>();

  private constructor(modules: ReadonlyMap<string, SourceModule>) {
    this.modules = modules;
  }

  /** Every file counts as importing the plugins, since they can change what any of them does. */
  static async of(entry: string, plugins: readonly string[] = []): Promise<ImportGraph> {
    const root = dirname(entry);
    const { metafile } = await build({
      entryPoints: [entry, ...plugins].map((path, at) => ({ in: path, out: String(at) })),
      outdir: root,
      absWorkingDir: root,
      bundle: true,
      write: false,
      metafile: true,
      format: "esm",
      platform: "node",
      logLevel: "silent",
      ignoreAnnotations: true,
      plugins: [stopAtLibraries],
    });
    const read = ([path, { imports }]: [string, Metafile["inputs"][string]]): [string, SourceModule] => {
      const file = fileAt(root, path);
      const bytes = readFileSync(file);
      return [
        file,
        {
          text: bytes.toString(),
          digest: digestOf(bytes),
          files: [
            ...imports.filter(({ external }) => !external).map(({ path }) => fileAt(root, path)),
            ...plugins.map((plugin) => realpathSync(plugin)),
          ],
          libraries: imports.filter(({ external }) => external).map(({ path }) => path),
          hasRequire: imports.some(({ kind }) => kind === "require-call"),
        },
      ];
    };
    const inputs = Object.entries(metafile.inputs).filter(([path]) => existsSync(fileAt(root, path)));
    return new ImportGraph(new Map(inputs.map(read)));
  }

  /** A digest of everything that a file imports, directly or not. The file's own text is left out. */
  importsOf(file: string): string {
    let known = this.#closures.get(file);
    if (known === undefined) {
      const reached = new Set([file]);
      const parts: string[] = [];
      for (const path of reached) {
        const module = this.modules.get(path);
        if (!module) continue;
        if (path !== file) parts.push(module.digest);
        for (const imported of module.files) reached.add(imported);
        for (const name of module.libraries) parts.push(this.#versionsOf(findPackage(name, dirname(path))));
      }
      known = digestOf([...new Set(parts)].filter(Boolean).sort().join());
      this.#closures.set(file, known);
    }
    return known;
  }

  /** The text of each of the user's files that a file imports, directly or not. */
  textsOfImports(file: string): string[] {
    const reached = new Set([file]);
    for (const path of reached)
      for (const imported of this.modules.get(path)?.files ?? []) reached.add(imported);
    return [...reached].slice(1).map((path) => this.modules.get(path)?.text ?? "");
  }

  /** The versions of a package and of all that it depends on. */
  #versionsOf(folder: string | undefined): string {
    if (folder === undefined) return "";
    let known = this.#versions.get(folder);
    if (known === undefined) {
      const reached = new Set([folder]);
      const versions: string[] = [];
      for (const at of reached) {
        const manifest = JSON.parse(readFileSync(join(at, "package.json"), "utf8")) as Manifest;
        versions.push(`${manifest.name}@${manifest.version}`);
        for (const name of Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })) {
          reached.add(findPackage(name, at) ?? at);
        }
      }
      known = versions.sort().join();
      this.#versions.set(folder, known);
    }
    return known;
  }
}

interface Manifest {
  readonly name?: string;
  readonly version?: string;
  readonly dependencies?: object;
  readonly peerDependencies?: object;
}

/** esbuild adds a query or import attributes to the names of some inputs. */
function fileAt(root: string, input: string): string {
  const exact = resolve(root, input);
  return existsSync(exact) ? exact : resolve(root, input.replace(/(?:\?| with \{).*$/, ""));
}

function findPackage(specifier: string, from: string): string | undefined {
  const name = /^(?:@[^/]+\/)?[^./][^/]*/.exec(specifier)?.[0];
  if (name === undefined || isBuiltin(specifier)) return undefined;
  for (let folder = from; ; folder = dirname(folder)) {
    const candidate = join(folder, "node_modules", name);
    if (existsSync(join(candidate, "package.json"))) return realpathSync(candidate);
    if (dirname(folder) === folder) return undefined;
  }
}

/** A linked package, as in a monorepo, is the user's code. What cannot be found fails only if it is run. */
const stopAtLibraries: Plugin = {
  name: "stop-at-libraries",
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
      if (pluginData === "asked" || kind === "entry-point") return undefined;
      const folder = findPackage(path, resolveDir);
      const isInstalled = folder !== undefined && isLibraryFile(join(folder, "dist", "index.js"));
      if (isInstalled || isBuiltin(path)) return { path, external: true };
      const found = await bundler.resolve(path, { kind, importer, resolveDir, pluginData: "asked" });
      return found.errors.length > 0 ? { path, external: true } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "file" }, ({ path }) =>
      /\.(?:[cm]?[jt]sx?|json)$/.test(path) ? undefined : { contents: "", loader: "js" },
    );
  },
};
