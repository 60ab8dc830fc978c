// The manual: every Markdown file that people read.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

const within = (folder) =>
  existsSync(join(ROOT, folder)) ? readdirSync(join(ROOT, folder)).map((name) => `${folder}/${name}`) : [];

const projectsIn = (...folders) =>
  folders.flatMap(within).filter((folder) => existsSync(join(ROOT, folder, "package.json")));

const read = (pages) =>
  pages
    .filter((page) => page.endsWith(".md") && existsSync(join(ROOT, page)))
    .map((page) => ({ page, text: readFileSync(join(ROOT, page), "utf8") }));

export const PACKAGES = projectsIn("packages", "packages/backends");

export const PAGES = read([
  "README.md",
  "CONTRIBUTING.md",
  ...within("docs"),
  ...[...PACKAGES, ...projectsIn("apps", "tools")].map((folder) => `${folder}/README.md`),
]);

/** These are generated, and their code is declarations. */
export const REFERENCE = read(within("docs/api"));
