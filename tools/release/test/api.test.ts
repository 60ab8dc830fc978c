import { packageIn } from "@weft/workspace/packages";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { referencePage } from "../src/api/reference.js";
import { reportOf } from "../src/api/report.js";
import { Surface } from "../src/api/surface.js";

const SOURCE = `
interface Hidden { size: number }
/** Makes one.

More than the reference needs. */
export declare function make(name: string, options?: Hidden): Thing;
export declare class Thing {
  /** How many. */
  count(): number;
  private secret;
}
export {};`;

const VERSIONS = {
  original: SOURCE,
  reworded: SOURCE.replace("/** How many. */", "").replace("Makes one.", "Builds one."),
  parameter: SOURCE.replace("options?", "options"),
  unexported: SOURCE.replace("size: number", "size: string"),
  member: SOURCE.replace("count(): number;", ""),
};

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "weft-api-")));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const [original, reworded, ...broken] = Object.entries(VERSIONS).map(([version, text]) => {
  const folder = join(scratch, version);
  const exports = { ".": { types: "./index.d.ts" }, "./internal": { types: "./internal.d.ts" } };
  mkdirSync(folder);
  writeFileSync(
    join(folder, "package.json"),
    JSON.stringify({ name: "@weft/toy", version: "1.0.0", type: "module", exports }),
  );
  writeFileSync(join(folder, "index.d.ts"), text);
  writeFileSync(join(folder, "internal.d.ts"), `export declare const ${version}Detail: 1;`);
  return packageIn(folder);
});
const surface = new Surface([original, reworded, ...broken]);

test("a report changes with each kind of break, and not with comments or an internal entry", () => {
  const report = reportOf(surface, original);
  expect(report).toContain("export function make(name: string, options?: Hidden): Thing;");
  expect(reportOf(surface, reworded)).toBe(report);
  for (const each of broken) expect(reportOf(surface, each), each.folder).not.toBe(report);
});

test("the reference has each public name and member, with its first paragraph", () => {
  const page = referencePage(surface, original);
  expect(page).toContain("- `make(name, options?)`: Makes one.\n");
  expect(page).toContain("- `new Thing()`\n  - `count()`: How many.\n");
  expect(page).not.toMatch(/secret|Detail|More than/);
});
