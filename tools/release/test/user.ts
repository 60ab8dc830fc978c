// A newcomer's project, outside the checkout, and what must hold there however Weft was installed.
import { ROOT } from "@weft/workspace/packages";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";

/** What npm, Nx and Vitest set for this run, none of which a newcomer has. */
const OURS =
  /^(?:npm_(?:package|lifecycle|config_(?:local_prefix|ignore_scripts|engine_strict))|NX_TASK|VITEST|INIT_CWD|NODE_(?:ENV|PATH)|WEFT_BACKEND|FORCE_COLOR)/;

const { devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
export const TYPESCRIPT = `typescript@${devDependencies.typescript}`;

export type Project = ReturnType<typeof projectIn>;

export function projectIn(folder: string, node = process.execPath) {
  const path = (process.env.PATH ?? "").split(delimiter).filter((each) => !each.startsWith(ROOT));
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OURS.test(name))),
    PATH: [dirname(node), ...path].join(delimiter),
    NO_COLOR: "1",
  };
  const attempt = (command: string, ...args: string[]) => {
    const options = { cwd: folder, env, encoding: "utf8", timeout: 600_000 } as const;
    const { status, stdout, stderr, error } = spawnSync(command, args, options);
    return { status, stdout, output: error?.message ?? stdout + stderr };
  };
  const run = (...step: Parameters<typeof attempt>) => {
    const { status, stdout, output } = attempt(...step);
    expect(status, `${step.join(" ")}\n${output}`).toBe(0);
    return stdout;
  };
  return {
    folder,
    attempt,
    run,
    install: (...specs: string[]) =>
      run("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...specs),
    /** Runs a command of an installed package, without the half second that npx takes. */
    bin: (name: string, ...args: string[]) => run(join(folder, "node_modules/.bin", name), ...args),
    /** Copies one of the programs beside this file. */
    bring: (name: string) =>
      cpSync(fileURLToPath(new URL(`programs/${name}`, import.meta.url)), join(folder, name)),
    installed: () =>
      Object.keys(JSON.parse(readFileSync(join(folder, "package-lock.json"), "utf8")).packages),
    weftPackages: () => readdirSync(join(folder, "node_modules/@weft")).sort(),
  };
}

export function emptyProject(folder: string) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module" }));
  return projectIn(folder);
}

export function expectNothingHeavy(project: Project) {
  expect(project.installed()).toContain("node_modules/koffi");
  expect(
    project.installed().filter((path) => /temporalio|\/webgpu|onnxruntime|tensorflow/.test(path)),
  ).toEqual([]);
}

/** With no tsconfig.json, so with no types for Node and no library past the target's. */
export const STRICT = [
  "--ignoreConfig",
  "--strict",
  "--noEmit",
  "--module",
  "nodenext",
  "--target",
  "es2022",
];

export function expectTypeChecks(project: Project) {
  project.bring("train.ts");
  project.bin("tsc", ...STRICT, "train.ts");
  project.bin("tsc", ...STRICT, "--skipLibCheck", "train.ts");
}

export function expectTrains(project: Project) {
  project.bring("train.ts");
  const { backend, first, last, root } = JSON.parse(project.bin("weft", "run", "train.ts"));
  expect(backend).toBe("native");
  expect(last).toBeLessThan(first / 10);
  expect(root).toBeCloseTo(1 / (2 * Math.SQRT2), 4);
}

/** For a project that `weft init` has written. */
export function expectScaffoldWorks(project: Project) {
  project.install();
  const accuracy = /accuracy ([\d.]+)%/.exec(project.run("npm", "start"))?.[1];
  expect(Number(accuracy)).toBeGreaterThan(90);
  project.run("npm", "run", "typecheck");
  project.run("npm", "run", "lint", "--", "--max-warnings=0");
}
