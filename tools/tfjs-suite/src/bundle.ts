// The specs import single files of tfjs-core's ES modules, which Node cannot load, and which are another copy than
// its main entry. So they are bundled together with all that uses tfjs-core. The rest of Weft stays outside.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";

const require = createRequire(import.meta.url);
const DIST = dirname(require.resolve("@tensorflow/tfjs-core"));

function opSpecFiles(): string[] {
  const list = readFileSync(join(DIST, "tests.js"), "utf8");
  return Array.from(list.matchAll(/'\.\/(ops\/[\w/]+)'/g), ([, file]) => join(DIST, file));
}

/** Loads the specs, which declare themselves to the global Jasmine, for one backend of TensorFlow.js. */
export async function declareSpecs(backendName: string): Promise<void> {
  const load = (file: string): string => `require(${JSON.stringify(file)})`;
  const environment = { name: backendName, backendName, isDataSync: true, flags: {} };
  const steps = [
    load("@weft/tfjs"),
    load(join(DIST, "public/chained_ops/register_all_chained_ops")),
    load(join(DIST, "register_all_gradients")),
    `${load(join(DIST, "jasmine_util"))}.setTestEnvs([${JSON.stringify(environment)}])`,
    ...opSpecFiles().map(load),
  ];
  const { outputFiles } = await build({
    stdin: { contents: steps.join(";\n"), resolveDir: import.meta.dirname },
    bundle: true,
    write: false,
    platform: "node",
    format: "cjs",
    mainFields: ["module", "main"],
    // The package says that its files have no side effects, and declaring specs is one.
    ignoreAnnotations: true,
    external: ["@weft/core", "@weft/tensor", "jasmine-core", "node-fetch"],
    logLevel: "error",
  });
  // Under node_modules, it finds what was left outside, and the loader leaves it alone.
  const file = join(DIST, "../../../.cache/weft-tfjs-suite", `${backendName}.cjs`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, outputFiles[0].contents);
  require(file);
}
