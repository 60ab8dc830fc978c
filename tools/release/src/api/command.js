// `npm run api`: writes each package's API report and its page of the reference, or checks that they are current.
import { filesIn, holds, replaceFile } from "@weft/workspace/outputs";
import { PACKAGES, ROOT } from "@weft/workspace/packages";
import { program } from "commander";
import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { flagsReport, helpSection } from "./flags.js";
import { indexPage, pageNameOf, referencePage } from "./reference.js";
import { reportOf } from "./report.js";
import { Surface } from "./surface.js";

const REFERENCE = join(ROOT, "docs", "api");

const { check } = program
  .name("npm run api --")
  .description("Write the packages' API reports, and the reference in docs/api.")
  .option("--check", "write nothing, and fail if any of them is out of date")
  .parse()
  .opts();

const surface = new Surface(PACKAGES);
const files = new Map([[join(REFERENCE, "README.md"), indexPage(PACKAGES)]]);
for (const each of PACKAGES) {
  const isCommand = each.name === "@weft/cli";
  files.set(join(each.folder, "api-report.md"), reportOf(surface, each) + (isCommand ? flagsReport() : ""));
  files.set(
    join(REFERENCE, pageNameOf(each)),
    referencePage(surface, each) + (isCommand ? helpSection() : ""),
  );
}

for (const entry of surface.entries) {
  const bare = surface.exportsOf(entry).filter(({ summary, home }) => summary === "" && home === entry);
  if (bare.length > 0)
    console.warn(`No doc comment in ${entry.specifier}: ${bare.map(({ name }) => name).join(", ")}`);
}

const changed = [...files].filter(([path, text]) => !holds(path, text));
const strays = filesIn(REFERENCE).filter((path) => !files.has(path));
if (check) {
  for (const [path, text] of changed) {
    console.error(`${relative(ROOT, path)} is out of date.`);
    if (existsSync(path)) spawnSync("diff", ["-u", path, "-"], { input: text, stdio: ["pipe", 2, 2] });
  }
  for (const path of strays) console.error(`${relative(ROOT, path)} is the page of no package.`);
  if (changed.length + strays.length > 0) {
    program.error(
      "A line that leaves a report, or changes there, may break users' code. If all is as you meant it, " +
        "run `npm run api` and commit what it writes.",
    );
  }
} else {
  for (const [path, text] of changed) replaceFile(path, text);
  for (const path of strays) rmSync(path, { recursive: true, force: true });
  console.log(`Wrote ${changed.length} of ${files.size} files.`);
}
