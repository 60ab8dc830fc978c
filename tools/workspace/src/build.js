// `npm run build [-- PACKAGE...]`: everything that a tarball holds, for those packages and what they need, or for all.
import "./setup.js";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { declare } from "./declare.js";
import { replaceFile } from "./outputs.js";
import { PACKAGES, ROOT, withDependencies } from "./packages.js";

const names = process.argv.length > 2 ? process.argv.slice(2) : PACKAGES.map(({ name }) => name);
try {
  for (const each of withDependencies(names, { optional: true })) {
    declare(each);
    // npm packs only what is in the package's own folder, and follows no link.
    replaceFile(join(each.folder, "LICENSE"), readFileSync(join(ROOT, "LICENSE"), "utf8"));
  }
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
