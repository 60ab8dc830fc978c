// Trimming under esbuild. It shows a plugin no module graph, so a build of the page's code alone comes first.
import type { BuildOptions, Plugin, PluginBuild } from "esbuild";
import { dirname, resolve } from "node:path";
import { packageOf } from "../../compile/project-options.ts";
import { isTrimmed } from "./files.ts";
import type { TrimOptions } from "./options.ts";
import type { Plan } from "./plan.ts";

const SURVEY = "weft-survey";

export function trimInEsbuild(build: PluginBuild, { trim, keep = [] }: TrimOptions): void {
  const { bundle, minify, platform = "browser", plugins = [] } = build.initialOptions;
  if (!bundle || !(trim ?? (minify && platform === "browser"))) return;
  if (plugins.some(({ name }) => name === SURVEY)) return;
  // It lists the files that were written.
  build.initialOptions.metafile = true;

  let plan: Promise<Plan> | undefined;
  build.onStart(() => void (plan = undefined));
  build.onLoad({ filter: /[\\/]dist[\\/].*\.js$/, namespace: "file" }, async ({ path }) => {
    const contents = isTrimmed(path) ? (await (plan ??= makePlan(build, keep))).get(path) : undefined;
    return contents === undefined ? undefined : { contents, loader: "js" };
  });
  build.onEnd(async (result) => {
    if (!minify || !plan || result.errors.length > 0) return;
    const { renameVariables } = await import("./rename.ts");
    renameVariables(result, build.initialOptions);
  });
}

async function makePlan(build: PluginBuild, keep: readonly string[]): Promise<Plan> {
  const [{ Page }, { planFor }] = await Promise.all([import("./page.ts"), import("./plan.ts")]);
  const options = build.initialOptions;
  const page = new Page();
  // If the page's code has errors, the real build reports them.
  const survey = await build.esbuild.build(surveyOptions(options)).catch(() => undefined);
  if (!survey) return new Map();
  const root = options.absWorkingDir ?? process.cwd();
  // An alias or a relative path has led into Weft, around the survey's plugin.
  page.isOpen = Object.keys(survey.metafile.inputs).some((input) => isTrimmed(resolve(root, input)));
  for (const { path, text } of survey.outputFiles) {
    if (!path.endsWith(".js")) continue;
    for (const { specifier, names } of page.read(text)) if (isTrimmed(specifier)) page.use(specifier, names);
  }
  return planFor(page, keep, async (specifier, importer) => {
    // For a module that the `browser` field switches off, esbuild gives the path as for any other.
    const { browser } = packageOf(importer)?.manifest ?? {};
    if ((options.platform ?? "browser") === "browser" && browser?.[specifier] === false) return undefined;
    const from = { importer, resolveDir: dirname(importer), kind: "import-statement" } as const;
    const { path, errors } = await build.resolve(specifier, from);
    return errors.length > 0 ? undefined : path;
  });
}

/** The same build, but it writes nothing and leaves the trimmed files as imports, by their paths. */
function surveyOptions(options: BuildOptions): BuildOptions & { write: false; metafile: true } {
  const leavingWeftOut: Plugin = {
    name: SURVEY,
    setup(build) {
      build.onResolve({ filter: /^@weft\// }, async ({ path, pluginData, importer, resolveDir, kind }) => {
        if (pluginData === SURVEY) return undefined;
        const found = await build.resolve(path, { importer, resolveDir, kind, pluginData: SURVEY });
        return isTrimmed(found.path) ? { path: found.path, external: true } : undefined;
      });
    },
  };
  // Other plugins load the page's files, but must not take the survey for a finished build.
  const others = (options.plugins ?? []).map(({ name, setup }): Plugin => {
    return { name, setup: (build) => setup({ ...build, onEnd: () => undefined }) };
  });
  return {
    ...options,
    plugins: [leavingWeftOut, ...others],
    ...{ outfile: undefined, outdir: SURVEY, outExtension: undefined, entryNames: "[name]-[hash]" },
    ...{ format: "esm", globalName: undefined, minify: false, sourcemap: false, logLevel: "silent" },
    write: false,
    metafile: true,
  };
}
