// The generated plugin is installed, tested and trained on in tools/release/test/tarballs.test.ts.
import { createTree } from "@nx/devkit/testing";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import backend from "../src/backend.js";

function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "weft plugin-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

test("it names the package, the class and the backend, and keeps core a peer", () => {
  const [tree, directory] = [createTree(), scratch()];
  backend(tree, { name: "my-gpu", directory, pack: false });
  const read = (file: string) => tree.read(relative(tree.root, join(directory, file)), "utf8") ?? "";
  expect(read("src/index.ts")).toMatch(/name: "my-gpu", contract: 1 }\)\nexport class MyGpuBackend /);
  expect(read(".gitignore")).toContain("node_modules");
  const { name, dependencies, peerDependencies } = JSON.parse(read("package.json"));
  expect([name, ...Object.keys(dependencies), ...Object.keys(peerDependencies)]).toEqual([
    "weft-backend-my-gpu",
    "@weft/backend-kit",
    "@weft/core",
  ]);
});

test("it refuses a bad name, a taken one, and a folder that holds something", () => {
  const directory = scratch();
  for (const name of ["", "My GPU", '"); evil("', "../up", "9lives"]) {
    expect(() => backend(createTree(), { name, directory })).toThrow("cannot name a backend");
  }
  expect(() => backend(createTree(), { name: "native", directory })).toThrow("already");
  writeFileSync(join(directory, "notes.txt"), "mine");
  expect(() => backend(createTree(), { name: "mine", directory })).toThrow("is not empty");
});
