// The one plugin behind the Vite, Rollup, esbuild and webpack entries.
import { ArgumentError, Logger } from "@weft/core/internal/environment";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import type { FilterPattern, UnpluginFactory } from "unplugin";
import { converterOptionsFor } from "../compile/project-options.ts";
import { emitOptionsFor, isConvertible, RUNTIME } from "../compile/source-file.ts";
import { isWeftOutOfReach } from "../loader/resolve.ts";
import { ENGINE } from "../transform/engine.ts";
import type { TransformOptions } from "../transform/index.ts";
import { trimInEsbuild } from "./trim/esbuild.ts";
import { checkTrimOptions, type TrimOptions } from "./trim/options.ts";
import { isTrimmedByVite, trimHooks } from "./trim/rollup.ts";

const OPTIONS = ["include", "exclude", "allow", "features", "verbosity", "trim", "keep"];

/** The options of the bundler plugins. */
export interface PluginOptions
  extends TrimOptions, Pick<TransformOptions, "allow" | "features" | "verbosity"> {
  /** Convert only the files that match: globs or regular expressions. */
  readonly include?: FilterPattern;
  /** Leave the files that match alone, as dependencies always are. */
  readonly exclude?: FilterPattern;
}

/** What Rollup and Vite add to a hook's context. */
interface Resolver {
  resolve?(specifier: string, importer: string): Promise<{ id: string } | null>;
}

const HERE = fileURLToPath(import.meta.url);
const IS_RUNTIME = new RegExp(`^${RUNTIME}$`);

/** Imports that give a file's text or address, not its exports. */
const ASSET_QUERY = /[?&](?:raw|url|worker|sharedworker)(?:&|$)/;

export const plugin: UnpluginFactory<PluginOptions | undefined, false> = (options = {}, { framework }) => {
  const { include, exclude, trim, keep = [], ...converterOptions } = options;
  const name = Object.keys(options).find((given) => !OPTIONS.includes(given));
  if (name !== undefined) {
    throw new ArgumentError(`Weft's ${framework} plugin has no option "${name}".`, {
      fix: `Its options are: ${OPTIONS.join(", ")}.`,
      site: null,
    });
  }
  checkTrimOptions(options, framework);
  // A build names files from the project's root, so that it is the same on every machine.
  let root: string | undefined = process.cwd();
  let isForNode = false;
  // Only esbuild is known to compile a file by the tsconfig.json that the converter has read.
  let keepsFields = false;

  return {
    name: "weft",
    enforce: "pre",
    rollup: trimHooks(() => trim === true, keep),
    vite: {
      ...trimHooks((context) => isTrimmedByVite(context, trim), keep),
      configResolved(config) {
        root = config.command === "build" ? config.root : undefined;
        isForNode = Boolean(config.build.ssr);
      },
    },
    webpack(compiler) {
      isForNode = /\bnode/.test(String(compiler.options.target));
    },
    // Where Weft is not installed, a converted file gets the runtime from beside this plugin.
    esbuild: {
      setup(build) {
        isForNode = build.initialOptions.platform === "node";
        keepsFields = !build.initialOptions.tsconfig && !build.initialOptions.tsconfigRaw;
        trimInEsbuild(build, options);
        build.onResolve({ filter: IS_RUNTIME }, ({ path, importer, kind }) =>
          importer && isWeftOutOfReach(path, importer)
            ? build.resolve(path, { kind, resolveDir: dirname(HERE) })
            : undefined,
        );
      },
    },
    resolveId: {
      filter: { id: IS_RUNTIME },
      async handler(specifier, importer) {
        if (framework === "esbuild" || !importer || !isWeftOutOfReach(specifier, importer)) return undefined;
        const resolved = await (this as Resolver).resolve?.(specifier, HERE);
        return resolved ?? join(HERE, "..", "../runtime/index.ts");
      },
    },
    transformInclude: (id) => !id.startsWith("\0") && !ASSET_QUERY.test(id) && isConvertible(fileOf(id)),
    transform: {
      filter: { id: { include, exclude } },
      async handler(source, id) {
        const { convertFile, mayNeedLowering } = await import("../compile/convert-file.ts");
        const { lower } = await import("../compile/lower.ts");
        const file = fileOf(id);
        const input = { file, source, emit: emitOptionsFor(file) };
        let output = convertFile(input, file, {
          ...converterOptionsFor(file),
          ...converterOptions,
          filename: root === undefined ? file : relative(root, file).replaceAll("\\", "/"),
          format: isCommonJs(file, source) ? "commonjs" : "module",
          [ENGINE]: { isRecent: !isForNode, keepsFields },
        });
        new Logger().debug("source", file, () => output.code);
        // Not every bundler knows decorators or `using`. JSX is left to the plugins that are there for it.
        if (framework !== "esbuild" && !file.endsWith("x") && mayNeedLowering(input)) {
          output = lower(output, file, input.emit, { target: "es2023" });
        }
        return { code: output.code, map: output.map && (JSON.parse(output.map) as string) };
      },
    },
  };
};

function fileOf(id: string): string {
  return id.replace(/\?.*$/, "");
}

/** An added `import` would turn such a file into an ES module, which has no `module.exports`. */
function isCommonJs(file: string, source: string): boolean {
  if (/\.m[jt]s$/.test(file)) return false;
  if (file.endsWith(".cjs")) return true;
  const hasModuleSyntax = /(?:^|[;}])\s*(?:import\s*[\w{*"']|export\s*[\w{*])(?<!exports)/m.test(source);
  return !hasModuleSyntax && /\b(?:module\.exports\b|exports\.\w|require\s*\()/.test(source);
}
