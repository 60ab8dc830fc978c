// `weft pipeline bundle`: the folder from which the image that compiled YAML runs is built.
import weft from "@weft/autograph/esbuild";
import { ArgumentError, messageOf, WeftError, writeFileDurably } from "@weft/core/internal";
import { BUILD_PIPELINE, isPipelineDefinition } from "@weft/core/internal/pipeline";
import { TASK_COMMAND } from "@weft/pipelines-dsl/internal/container";
import { build, type Plugin } from "esbuild";
import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { PluginFlags } from "../plugins.ts";
import { type Source, withSource } from "./source.ts";

export interface BundleFlags extends PluginFlags {
  readonly out: string;
  readonly base?: string;
  readonly external?: readonly string[];
}

/** Packages that have binaries or find their own files, which the image installs with npm. */
const INSTALLED = ["koffi", "sharp", "onnxruntime-node", "webgpu", "unicode-name"];

const CODE = "pipeline.mjs";
const FOLDER = "/opt/weft";
const HEADER = "# Written by `weft pipeline bundle`.";

export async function bundle(file: string, { out, base, external = [], plugin }: BundleFlags): Promise<void> {
  if (base !== undefined && !/^\w[\w.:/@+-]*$/.test(base))
    throw new ArgumentError(`${JSON.stringify(base)} is not the name of an image.`, { site: null });
  requireOwnFolder(out);
  await withSource(file, plugin, async ({ value, module }) => {
    // A mistake in the pipeline shows now, and not in a pod.
    if (isPipelineDefinition(value)) value[BUILD_PIPELINE]();
    const { code, dependencies } = await bundleCode(module, [...INSTALLED, ...external]);
    const files = {
      Dockerfile: dockerfile(base, dependencies),
      "package.json": `${JSON.stringify({ private: true, type: "commonjs", dependencies }, null, 2)}\n`,
      [CODE]: code,
      [TASK_COMMAND]: `#!/usr/bin/env node\nimport("./${CODE}");\n`,
    };
    for (const [name, text] of Object.entries(files))
      await writeFileDurably(join(out, name), [new TextEncoder().encode(text)]);
    chmodSync(join(out, TASK_COMMAND), 0o755);
    console.error(
      `Wrote ${resolve(out)}. Build it with \`docker build --tag IMAGE ${out}\`, and compile with --image IMAGE.`,
    );
  });
}

/** A project's own Dockerfile and package.json must never be written over. */
function requireOwnFolder(out: string): void {
  if (!existsSync(out)) return;
  const marked = join(out, "Dockerfile");
  if (statSync(out).isDirectory()) {
    if (
      readdirSync(out).length === 0 ||
      (existsSync(marked) && readFileSync(marked, "utf8").startsWith(HEADER))
    )
      return;
  }
  throw new ArgumentError(`${resolve(out)} is there already, and is not a bundle.`, {
    site: null,
    fix: "Give --out a new or an empty folder.",
  });
}

async function bundleCode(
  module: Source["module"],
  installed: readonly string[],
): Promise<{ code: string; dependencies: Record<string, string> }> {
  const container = fileURLToPath(import.meta.resolve("@weft/pipelines-dsl/internal/container"));
  const [first, ...rest] = module?.path ?? [];
  // In a bundle, a CommonJS module's own default may or may not be inside another.
  const pick =
    rest.length > 0
      ? `(m) => (m.default ?? m)[${JSON.stringify(rest[0])}] ?? m[${JSON.stringify(rest[0])}]`
      : `(m) => m[${JSON.stringify(first)}]`;
  const plugins = (module?.plugins ?? []).map(
    (url) => `await import(${JSON.stringify(fileURLToPath(url))}), `,
  );
  const load = module
    ? `async () => (${plugins.join("")}import(${JSON.stringify(module.file)}).then(${pick}))`
    : "undefined";
  const contents = [
    `import { runTask } from ${JSON.stringify(container)};`,
    `runTask(process.argv.slice(2), ${load}).then((code) => process.stdout.write("", () => process.stderr.write("", () => process.exit(code))));`,
  ].join("\n");
  const importers = new Map<string, string>();
  const leaveOut: Plugin = {
    name: "installed",
    setup(bundler) {
      bundler.onResolve({ filter: /^[^./]/ }, ({ path, resolveDir }) => {
        const name = installed.find((each) => path === each || path.startsWith(`${each}/`));
        if (name) importers.set(name, resolveDir);
        return name ? { external: true } : undefined;
      });
    },
  };
  const { outputFiles, metafile } = await build({
    stdin: { contents, resolveDir: dirname(module?.file ?? container) },
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node20",
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
    plugins: [leaveOut, weft()],
    metafile: true,
    write: false,
    logLevel: "silent",
  }).catch((cause: unknown) => {
    throw new WeftError(`The pipeline cannot be bundled. ${messageOf(cause)}`, {
      site: null,
      cause,
      fix: "Name a package that has binaries with --external.",
    });
  });
  const code = outputFiles[0].text;
  // Weft requires some of them at their first use, in a way that a bundler does not follow.
  const folders = [...new Set(Object.keys(metafile.inputs).map((input) => dirname(resolve(input))))];
  const versions = installed.flatMap((name) => {
    const importer = importers.get(name);
    const isUsed = importer !== undefined || code.includes(`("${name}")`) || !INSTALLED.includes(name);
    const version = isUsed
      ? [importer ?? [], folders]
          .flat()
          .map((folder) => versionOf(name, folder))
          .find(Boolean)
      : undefined;
    if (!version && !INSTALLED.includes(name))
      throw new ArgumentError(`The package ${name} is not installed.`, { site: null });
    return version ? [[name, version] as const] : [];
  });
  return { code, dependencies: Object.fromEntries(versions) };
}

function versionOf(name: string, folder: string): string | undefined {
  const manifest = join(folder, "node_modules", name, "package.json");
  if (existsSync(manifest))
    return (JSON.parse(readFileSync(manifest, "utf8")) as { version: string }).version;
  return dirname(folder) === folder ? undefined : versionOf(name, dirname(folder));
}

function dockerfile(base: string | undefined, dependencies: Record<string, string>): string {
  // The full image has the C compiler that the native backend needs.
  const image = `node:${parseInt(process.versions.node)}${"koffi" in dependencies ? "" : "-slim"}`;
  return [
    HEADER,
    `FROM ${base ?? image}`,
    `COPY package.json ${FOLDER}/`,
    ...(Object.keys(dependencies).length > 0
      ? [`RUN cd ${FOLDER} && npm install --omit=dev --no-audit --no-fund`]
      : []),
    `COPY ${CODE} ${TASK_COMMAND} ${FOLDER}/`,
    `RUN chmod 755 ${FOLDER}/${TASK_COMMAND}`,
    `ENV PATH="${FOLDER}:$PATH"`,
    "",
  ].join("\n");
}
