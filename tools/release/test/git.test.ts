// `npm run test:git-install`. npm clones the last commit and installs all its tools to build it, which takes minutes.
import { ROOT } from "@weft/workspace/packages";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { onTestFinished, test } from "vitest";
import * as user from "./user.ts";

test(
  "from a git URL, a user's file type-checks and trains, and weft init works",
  { timeout: 1_800_000 },
  ({ skip }) => {
    skip(import.meta.env.MODE !== "git-install", "It takes minutes: run `npm run test:git-install`");
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "weft-git-")));
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    const project = user.emptyProject(folder);
    project.install(`git+${pathToFileURL(ROOT).href.replace(/\/$/, "")}`);
    user.expectTrains(project);
    project.install(user.TYPESCRIPT);
    user.expectTypeChecks(project);

    // Only a later install reads the linked packages' own manifests.
    rmSync(join(folder, "train.ts"));
    project.bin("weft", "init");
    user.expectScaffoldWorks(project);
    user.expectNothingHeavy(project);
    project.run("npm", "ls", "--all");
    project.run("npm", "ci", "--dry-run");
  },
);
