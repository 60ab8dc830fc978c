// What `weft init` writes, and what it leaves alone. tools/release/test/tarballs.test.ts installs and runs the project.
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { project } from "./project.ts";

const CHECKOUT = fileURLToPath(new URL("../../..", import.meta.url));
const read = (...path: string[]) => readFileSync(join(...path), "utf8");

test("it makes the folder, names the package after it, and keeps a README and a .gitignore", () => {
  const { weft, root } = project({ "a/My Model!/README.md": "mine", "a/My Model!/.gitignore": "mine" });
  const { stdout, status } = weft("init", "a/My Model!", "--no-pack");
  expect([status, stdout]).toEqual([
    0,
    expect.stringContaining("cd 'a/My Model!'\n  npm install\n  npm start"),
  ]);
  const folder = join(root, "a/My Model!");
  expect([read(folder, "README.md"), read(folder, ".gitignore")]).toEqual(["mine", "mine"]);
  expect(JSON.parse(read(folder, "package.json"))).toMatchObject({
    name: "my-model",
    dependencies: { "@weft/sdk": expect.stringMatching(/^\^\d/) },
  });
});

test.each(["train.ts", "package.json", "tsconfig.json", "vendor"])(
  "it writes nothing beside a user's %s",
  (name) => {
    const { weft, root } = project({ [name]: "{}" });
    const { stderr, status } = weft("init");
    expect([status, stderr]).toEqual([1, expect.stringContaining(`has ${name} already`)]);
    expect([readdirSync(root), read(root, name)]).toEqual([[name], "{}"]);
  },
);

test("where Weft is installed, it adds to package.json and changes no entry", () => {
  const own = {
    type: "commonjs",
    scripts: { lint: "mine" },
    dependencies: { "@weft/cli": "file:x.tgz", typescript: "5" },
  };
  const { weft, root } = project({ "package.json": JSON.stringify(own, undefined, "\t") });
  symlinkSync(join(CHECKOUT, "node_modules"), join(root, "node_modules"));
  expect(weft("init")).toMatchObject({ stderr: "", status: 0 });
  const text = read(root, "package.json");
  expect(text).toContain('\n\t"type"');
  const manifest = JSON.parse(text);
  expect(manifest).toMatchObject({ ...own, scripts: { lint: "mine", start: "weft run train.mts" } });
  expect(Object.keys(manifest.devDependencies)).toEqual([
    "@eslint/js",
    "@types/node",
    "eslint",
    "typescript-eslint",
  ]);
  expect(readdirSync(root)).toContain("train.mts");
  expect(readdirSync(root)).not.toContain("vendor");
});
