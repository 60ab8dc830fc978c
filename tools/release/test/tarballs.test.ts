// Weft as a stranger gets it: packed once, and installed in empty folders outside the checkout.
import { filesIn } from "@weft/workspace/outputs";
import { PACKAGES, ROOT, withDependencies } from "@weft/workspace/packages";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { publint } from "publint";
import { formatMessage } from "publint/utils";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { tarballOf } from "../src/pack.js";
import * as user from "./user.ts";

const IS_CI = process.env.CI === "true";
const IS_ON = IS_CI || Boolean(process.env.WEFT_TEST_FULL);
const { devDependencies: TOOLS } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });

let scratch: string;
/** Has every package, as `npm install tarballs/*.tgz` gives. */
let whole: user.Project;

const tarballsFor = (...names: string[]) =>
  withDependencies(names).map((each) => join(scratch, "tarballs", tarballOf(each)));

beforeAll(() => {
  if (!IS_ON) return;
  scratch = realpathSync(mkdtempSync(join(tmpdir(), "weft tarballs-")));
  user.projectIn(ROOT).run("npm", "run", "pack", "--", "--out", join(scratch, "tarballs"));
  whole = user.emptyProject(join(scratch, "whole"));
  const tools = ["typescript", "vitest", "@types/node"].map((name) => `${name}@${TOOLS[name]}`);
  whole.install(...filesIn(join(scratch, "tarballs")), ...tools);
});

beforeEach(({ skip }) => skip(!IS_ON, "It packs Weft and needs the npm registry: set WEFT_TEST_FULL=1"));

afterAll(() => {
  if (IS_ON) rmSync(scratch, { recursive: true, force: true });
});

describe.each(PACKAGES)("the tarball of $name", (each) => {
  const installed = () => join(whole.folder, "node_modules", each.name);

  test("passes publint", async () => {
    const bytes = readFileSync(join(scratch, "tarballs", tarballOf(each)));
    const { messages, pkg } = await publint({
      pack: { tarball: new Uint8Array(bytes).buffer },
      strict: true,
      level: "warning",
    });
    expect(messages.map((message) => formatMessage(message, pkg, { color: false }))).toEqual([]);
  });

  test("has the licence, its README, and types for each entry", () => {
    expect(readFileSync(join(installed(), "LICENSE"), "utf8")).toBe(
      readFileSync(join(ROOT, "LICENSE"), "utf8"),
    );
    expect(readFileSync(join(installed(), "README.md"), "utf8")).toContain(`# ${each.name}\n`);
    expect(Object.values(each.exports).filter(({ types }) => !existsSync(join(installed(), types)))).toEqual(
      [],
    );
  });

  test("has a source map for each built file, and the sources that they name", () => {
    const built = filesIn(join(installed(), "dist")).filter((file) => /\.(js|d\.ts)$/.test(file));
    expect(built.length).toBeGreaterThan(1);
    for (const file of built) {
      expect(readFileSync(file, "utf8").trimEnd().split("\n").at(-1)).toBe(
        `//# sourceMappingURL=${basename(file)}.map`,
      );
      const { sources } = JSON.parse(readFileSync(`${file}.map`, "utf8")) as { sources: string[] };
      const lost = sources
        .map((source) => join(dirname(file), source))
        .filter((it) => !it.startsWith(installed()) || !existsSync(it));
      expect(lost).toEqual([]);
    }
  });
});

const ENTRIES = PACKAGES.flatMap(({ name, exports }) =>
  Object.keys(exports).map((path) => name + path.slice(1)),
).filter((entry) => !/\/internal|number-types/.test(entry));

test("the declarations of every entry are sound", () => {
  // These two name the bundler's own types, which whoever uses them has.
  const entries = ENTRIES.filter((entry) => !/\/(vite|rollup)$/.test(entry));
  writeFileSync(
    join(whole.folder, "entries.ts"),
    entries.map((entry) => `import type {} from "${entry}";`).join("\n"),
  );
  const tsc = join(whole.folder, "node_modules/.bin/tsc");
  const { output } = whole.attempt(tsc, ...user.STRICT, "--types", "node", "--listFiles", "entries.ts");
  expect(output).toContain("@weft/tfjs/dist/index.d.ts");
  // Those of TensorFlow.js and of the bundlers are not, and are not ours to mend.
  expect(output.match(/^(?:entries\.ts|node_modules\/@weft\/|error ).*TS\d+:.*/gm) ?? []).toEqual([]);
});

describe.each([20, 22, 24])("on Node %i", (major) => {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const isThis = process.versions.node.startsWith(`${major}.`);
  const node = isThis ? process.execPath : join(cache, `weft-ci/node${major}/bin/node`);
  beforeEach(({ skip }) => skip(!IS_CI && !existsSync(node), `There is no ${node}, which .ci/run installs`));

  test("the sdk brings nothing heavy, and a user's file type-checks and trains", () => {
    const project = user.projectIn(user.emptyProject(join(scratch, `node${major}`)).folder, node);
    project.install(...tarballsFor("@weft/sdk"));
    user.expectNothingHeavy(project);
    project.install(...tarballsFor("@weft/cli"), user.TYPESCRIPT);
    user.expectNothingHeavy(project);
    expect(JSON.parse(project.bin("weft", "doctor", "--json")).node).toMatch(new RegExp(`^${major}\\.`));
    user.expectTypeChecks(project);
    user.expectTrains(project);
  });

  test("every entry loads", () => {
    // The loader would see to the entries after it.
    const entries = [...ENTRIES.filter((entry) => !entry.endsWith("/register")), "@weft/autograph/register"];
    writeFileSync(
      join(whole.folder, "load.js"),
      entries.map((entry) => `await import("${entry}");`).join("\n"),
    );
    user.projectIn(whole.folder, node).run(node, "load.js");
  });
});

test.each([
  ["registry", [{ k: [1, 2] }, "ababab"]],
  ["autograph", [36, true]],
  ["symbol", [["x", "inner_offset", "outer_offset"], [3]]],
  ["pipelines-dsl", [true, true]],
])("%s works with only core installed", (name, expected) => {
  const project = user.emptyProject(join(scratch, name));
  project.install(...tarballsFor(`@weft/${name}`));
  expect(project.weftPackages()).toEqual(["core", name].sort());
  project.bring(`${name}.ts`);
  project.run(join(whole.folder, "node_modules/.bin/tsc"), ...user.STRICT, "--noEmit", "false", `${name}.ts`);
  const loader = name === "autograph" ? ["--import", "@weft/autograph/register"] : [];
  expect(JSON.parse(project.run(process.execPath, ...loader, `${name}.js`))).toEqual(expected);
});

test("weft init scaffolds a project that stands alone, and runs, type-checks and lints clean", () => {
  const folder = join(scratch, "My model");
  mkdirSync(folder);
  const project = user.projectIn(folder);
  project.run(join(whole.folder, "node_modules/.bin/weft"), "init");
  user.expectScaffoldWorks(project);
  user.expectNothingHeavy(project);
  expect(realpathSync(join(folder, "node_modules/@weft/core"))).toBe(join(folder, "node_modules/@weft/core"));
});

// These are the steps of the guide to writing a backend, but the plugin uses the installation around it.
test("a generated backend plugin passes the suite and trains", () => {
  const plugin = user.projectIn(join(whole.folder, "plugin"));
  user
    .projectIn(ROOT)
    .run("npx", "nx", "generate", "@weft/generators:backend", "mine", "--directory", plugin.folder);
  const { devDependencies } = JSON.parse(readFileSync(join(plugin.folder, "package.json"), "utf8"));
  for (const each of withDependencies(["@weft/cli", "@weft/backend-kit"])) {
    const vendored = readFileSync(join(plugin.folder, devDependencies[each.name].replace("file:", "")));
    expect(vendored.equals(readFileSync(join(scratch, "tarballs", tarballOf(each)))), each.name).toBe(true);
  }

  expect(plugin.run("npm", "test")).toMatch(/Tests +(\d{3,}) passed \(\1\)/);
  const losses = [...plugin.run("npm", "run", "train").matchAll(/ on mine: loss (.*)/g)].map(([, loss]) =>
    Number(loss),
  );
  expect(losses[0]).toBeGreaterThan(0.3);
  expect(losses.at(-1)).toBeLessThan(0.01);
  expect(plugin.run(join(whole.folder, "node_modules/.bin/weft"), "backends")).toMatch(/^mine +0 +yes$/m);

  const kernels = join(plugin.folder, "src/kernels.ts");
  writeFileSync(kernels, readFileSync(kernels, "utf8").replace("a.data[at] + b", "a.data[at] - b"));
  const broken = plugin.attempt("npm", "test", "--", "-t", "loops of no trips");
  expect(broken.status).toBe(1);
  expect(broken.output).toMatch(/ = add\(|eager add/);
});
