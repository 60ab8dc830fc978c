import { filesIn } from "@weft/workspace/outputs";
import { PACKAGES, ROOT, withDependencies } from "@weft/workspace/packages";
import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, relative } from "node:path";
import ts from "typescript";
import { describe, expect, test } from "vitest";

const root = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

/** A package that is loaded only when it is used goes through `createRequire`, where the compiler sees no import. */
const REQUIRED = /(?<![#`\w])(?:createRequire\(import\.meta\.url\)|require(?:\.resolve)?)\(\s*"([^"]+)"/g;

/** What no import in the source names. */
const INDIRECT = {
  // It is imported by a computed name, which keeps Dawn out of bundles.
  "@weft/backend-webgpu": ["webgpu"],
  // A program that uses the sdk is converted, and then imports the converter's runtime.
  "@weft/sdk": ["@weft/autograph"],
};

function importedBy(folder: string) {
  const specifiers = filesIn(join(folder, "src"))
    .filter((file) => /(?<!\.d)\.ts$/.test(file))
    .map((file) => readFileSync(file, "utf8"))
    .flatMap((text) => [
      ...ts.preProcessFile(text).importedFiles.map(({ fileName }) => fileName),
      ...[...text.matchAll(REQUIRED)].map(([, specifier]) => specifier),
    ]);
  return new Set(
    specifiers
      .filter((specifier) => !isBuiltin(specifier))
      .flatMap((specifier) => /^(?:@[\w.-]+\/)?\w[\w.-]*/.exec(specifier)?.[0] ?? []),
  );
}

describe.each(PACKAGES)("$name", ({ name, folder, dependencies, peerDependencies, ...manifest }) => {
  const declared = { ...dependencies, ...manifest.optionalDependencies, ...peerDependencies };

  test("declares just what its source imports", () => {
    const imported = importedBy(folder);
    imported.delete(name);
    expect(Object.keys(declared).sort()).toEqual([...imported, ...(INDIRECT[name] ?? [])].sort());
  });

  test("has core as a peer, and the others at its own version", () => {
    expect(manifest).toMatchObject({ version: root.version, engines: root.engines, license: root.license });
    expect(dependencies?.["@weft/core"]).toBeUndefined();
    if (name !== "@weft/core") expect(peerDependencies).toHaveProperty("@weft/core");
    const ranges = Object.entries(declared).filter(([each]) => each.startsWith("@weft/"));
    expect(ranges).toEqual(ranges.map(([each]) => [each, root.version]));
  });

  // From a git URL each package is a link, and npm installs a link's devDependencies in the user's project.
  test("leaves its test tools to the root", () => expect(manifest.devDependencies).toBeUndefined());
});

test("for a git URL, the root links the command's packages and repeats their dependencies", () => {
  const expected = withDependencies(["@weft/cli"]).flatMap(
    ({ name, folder, dependencies, optionalDependencies }) => [
      `${name} file:${relative(ROOT, folder).replaceAll("\\", "/")}`,
      ...Object.entries({ ...dependencies, ...optionalDependencies }).flatMap((each) =>
        each[0].startsWith("@weft/") ? [] : each.join(" "),
      ),
    ],
  );
  const listed = Object.entries(root.dependencies).map((each) => each.join(" "));
  expect(listed.sort()).toEqual([...new Set(expected)].sort());
});

test("no script counts on a pre- or post- hook, since .npmrc turns those off", () => {
  const { scripts } = root;
  const hooks = Object.keys(scripts).flatMap((name) => [`pre${name}`, `post${name}`]);
  expect(hooks.filter((hook) => hook in scripts)).toEqual([]);
});
