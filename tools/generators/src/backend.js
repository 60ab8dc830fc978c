// `nx generate @weft/generators:backend NAME`. Nx loads this file as it is, so it is JavaScript.
import { generateFiles, names, writeJson } from "@nx/devkit";
import { pack, tarballOf } from "@weft/release/pack";
import { packageIn, ROOT, withDependencies } from "@weft/workspace/packages";
import { existsSync, readdirSync } from "node:fs";
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const TEMPLATES = fileURLToPath(new URL("../templates/backend", import.meta.url));
const TAKEN = ["native", "cpu", "webgpu", "reference"];

/**
 * @param {import("@nx/devkit").Tree} tree
 * @param {{ name: string, directory?: string, pack?: boolean }} options
 * @returns {() => void} what is left to do once the files are written
 */
export default function backend(tree, { name, directory = `weft-backend-${name}`, pack: packs = true }) {
  if (!/^[a-z][a-z0-9]*(?:-[a-z0-9]+)*$/.test(name) || name.length > 100) {
    throw new Error(
      `${JSON.stringify(name)} cannot name a backend. Use lower-case letters, digits and hyphens.`,
    );
  }
  if (TAKEN.includes(name))
    throw new Error(`Weft has a backend named "${name}" already. Choose another name.`);
  // npx starts Nx where the user is, and Nx then moves to the workspace's root.
  const folder = resolve(process.env.INIT_CWD ?? process.cwd(), directory);
  if (existsSync(folder) && readdirSync(folder).length > 0) {
    throw new Error(`${folder} is not empty. Choose another --directory.`);
  }

  const { version, engines, devDependencies: tools = {} } = packageIn(ROOT);
  const used = ["@weft/backend-kit", "@weft/cli", "@weft/core", "@weft/sdk"];
  const sources = packs
    ? withDependencies(used).map((each) => [each.name, `file:vendor/${tarballOf(each)}`])
    : used.map((each) => [each, `^${version}`]);
  const root = relative(tree.root, folder);
  generateFiles(tree, TEMPLATES, root, { name, className: `${names(name).className}Backend`, dot: "." });
  writeJson(tree, `${root}/package.json`, {
    name: `weft-backend-${name}`,
    version: "0.1.0",
    description: `The ${name} backend for Weft.`,
    type: "module",
    engines,
    files: ["dist"],
    exports: { ".": { types: "./dist/index.d.ts", default: "./dist/index.js" } },
    scripts: {
      build: "tsc",
      prepack: "npm run build",
      test: "vitest run",
      train: "npm run build && weft run examples/train.ts",
    },
    weft: { plugins: ["./dist/index.js"] },
    dependencies: { "@weft/backend-kit": `^${version}` },
    peerDependencies: { "@weft/core": `^${version}` },
    devDependencies: {
      "@types/node": tools["@types/node"],
      ...Object.fromEntries(sources.sort()),
      typescript: tools.typescript,
      vitest: tools.vitest,
    },
  });

  return () => {
    if (packs) {
      console.log("\nBuilding and packing Weft...");
      pack(used, resolve(folder, "vendor"));
    }
    console.log(`\nNow, in ${folder}:\n  npm install\n  npm test\n  npm run train`);
  };
}
