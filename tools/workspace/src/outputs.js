// Keeps a package's dist/ up to date. Programs may be running from it, so a file changes at once or not at all.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ROOT } from "./packages.js";

/** @typedef {[path: string, text: string]} Output */

/**
 * Makes one kind of output again, unless its inputs are as they were, and removes what is left of an earlier build.
 * @param {string} folder the package's
 * @param {{ stamp: string, kind: RegExp, inputs: readonly string[], make: () => Output[] }} step
 * @returns {void}
 */
export function refresh(folder, { stamp, kind, inputs, make }) {
  const dist = join(folder, "dist");
  const hash = createHash("sha256");
  for (const file of [join(ROOT, "tsconfig.base.json"), join(folder, "package.json"), ...inputs]) {
    hash.update(`\0${relative(ROOT, file)}\0`).update(readFileSync(file));
  }
  const digest = hash.digest("hex");
  if (holds(join(dist, stamp), digest)) return;

  const outputs = new Map(make());
  for (const [path, text] of outputs) replaceFile(path, text);
  for (const file of filesIn(dist)) if (kind.test(file) && !outputs.has(file)) rmSync(file, { force: true });
  replaceFile(join(dist, stamp), digest);
}

/**
 * @param {string} folder
 * @returns {string[]} every path below it, in order
 */
export function filesIn(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .sort()
    .map((name) => join(folder, name));
}

/**
 * @param {string} path
 * @param {string} text
 * @returns {boolean}
 */
export function holds(path, text) {
  return existsSync(path) && readFileSync(path, "utf8") === text;
}

/**
 * @param {string} path
 * @param {string} text
 * @returns {void}
 */
export function replaceFile(path, text) {
  if (holds(path, text)) return;
  const temporary = `${path}.${String(process.pid)}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporary, text);
  renameSync(temporary, path);
}
