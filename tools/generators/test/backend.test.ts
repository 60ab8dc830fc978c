import { createTree } from "@nx/devkit/testing";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import backend from "../src/backend.js";

const CHECKOUT = fileURLToPath(new URL("../../..", import.meta.url));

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

// These are the steps of the guide in docs/backends.md.
test(
  "outside the checkout, on packed tarballs, it passes the suite and trains",
  { timeout: 900_000 },
  ({ skip }) => {
    skip(
      process.env.CI !== "true" && !process.env.WEFT_TEST_FULL,
      "It builds Weft and needs the npm registry: set WEFT_TEST_FULL=1",
    );
    const folder = join(scratch(), "plugin");
    // Nothing that npm, Nx or Vitest set for this run may leak into the newcomer's.
    const inherited = Object.entries(process.env).filter(
      ([name]) =>
        !/^(?:npm_(?:package|lifecycle|config_local_prefix)|NX_TASK|VITEST|INIT_CWD|WEFT_BACKEND|FORCE_COLOR)/.test(
          name,
        ),
    );
    // Nx restores a cached build by replacing dist/, which other tests are reading.
    const env = { ...Object.fromEntries(inherited), NO_COLOR: "1", NX_SKIP_NX_CACHE: "true" };
    const attempt = (cwd: string, command: string, ...args: string[]) => {
      const { status, stdout, stderr } = spawnSync(command, args, {
        cwd,
        env,
        encoding: "utf8",
        timeout: 600_000,
      });
      return { status, output: stdout + stderr };
    };
    const run = (...step: Parameters<typeof attempt>) => {
      const { status, output } = attempt(...step);
      expect(status, output).toBe(0);
      return output;
    };

    run(CHECKOUT, "npx", "nx", "generate", "@weft/generators:backend", "mine", "--directory", folder);
    run(folder, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund");
    expect(realpathSync(join(folder, "node_modules/@weft/core"))).toBe(
      join(folder, "node_modules/@weft/core"),
    );
    expect(run(folder, "npm", "test")).toMatch(/Tests +(\d{3}) passed \(\1\)/);
    const losses = [...run(folder, "npm", "run", "train").matchAll(/ on mine: loss (.*)/g)].map(([, loss]) =>
      Number(loss),
    );
    expect(losses[0]).toBeGreaterThan(0.3);
    expect(losses.at(-1)).toBeLessThan(0.01);
    expect(run(folder, "npx", "weft", "backends")).toMatch(/^mine +0 +yes$/m);

    const kernels = join(folder, "src/kernels.ts");
    writeFileSync(kernels, readFileSync(kernels, "utf8").replace("a.data[at] + b", "a.data[at] - b"));
    const broken = attempt(folder, "npm", "test", "--", "-t", "loops of no trips");
    expect(broken.status).toBe(1);
    expect(broken.output).toMatch(/ = add\(|eager add/);
  },
);
