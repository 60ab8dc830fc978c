// `weft init`: a small project, written beside whatever the folder holds and never over it.
import { lstatSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { writeFileDurably } from "@weft/core/internal";
import { OWN_PACKAGE, ownPackages } from "../installation.ts";
import { printable } from "../printable.ts";
import { Refusal } from "../refusal.ts";
import { existingManifest, type Manifest, newManifest, withAdditions } from "./manifest.ts";
import { tarballsOf } from "./tarballs.ts";

const ELSEWHERE = "Name a new folder, as in `weft init my-model`.";
/** The project works with the user's own versions of these. */
const DISPENSABLE = ["README.md", ".gitignore"];

export async function init(given: string, { pack }: { readonly pack: boolean }): Promise<void> {
  const folder = resolve(given);
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new Refusal(`${folder} is a file.\n${ELSEWHERE}`);
  }
  const existing = existingManifest(folder);
  const vendored = pack && !existing ? ownPackages() : [];
  // In any other package, tsc would take a .ts file for CommonJS.
  const program = existing && existing.manifest.type !== "module" ? "train.mts" : "train.ts";
  const template = (name: string): string =>
    readFileSync(join(OWN_PACKAGE.folder, "templates", `${name}.template`), "utf8").replaceAll(
      "train.ts",
      program,
    );
  const tools = JSON.parse(template("package.json")) as Manifest;

  const files = new Map<string, string | Uint8Array>([
    [program, template("train.ts")],
    ["tsconfig.json", template("tsconfig.json")],
    ["eslint.config.mjs", template("eslint.config.mjs")],
    ["README.md", template("README.md")],
    [".gitignore", template("gitignore")],
  ]);
  if (!existing) files.set("package.json", newManifest(basename(folder), vendored, tools));
  const isTaken = (name: string): boolean =>
    lstatSync(join(folder, name), { throwIfNoEntry: false }) !== undefined;
  for (const name of DISPENSABLE.filter(isTaken)) files.delete(name);
  const taken = [...files.keys(), ...(vendored.length > 0 ? ["vendor"] : [])].filter(isTaken);
  if (taken.length > 0) {
    throw new Refusal(`${folder} has ${taken.join(", ")} already, so nothing was written.\n${ELSEWHERE}`);
  }

  const names = [...files.keys()];
  mkdirSync(folder, { recursive: true });
  if (vendored.length > 0) {
    console.error("Packing Weft...");
    for (const [name, bytes] of tarballsOf(vendored)) files.set(`vendor/${name}`, bytes);
    mkdirSync(join(folder, "vendor"), { recursive: true });
    names.push(`${vendored.length} packages in vendor/`);
  }
  for (const [name, content] of files) writeFileSync(join(folder, name), content, { flag: "wx" });
  console.log(printable(`Wrote ${names.join(", ")} in ${folder}.`));
  if (existing) {
    await writeFileDurably(existing.path, [new TextEncoder().encode(withAdditions(existing, tools))]);
    console.log("Added the scripts and tools that package.json lacked.");
  }

  // npm runs a script in its package's folder, and says where the user was.
  const way = relative(process.env.INIT_CWD ?? ".", folder);
  const start = existing?.manifest.scripts?.start === undefined ? "npm start" : `npx weft run ${program}`;
  const steps = [...(way === "" ? [] : [`cd ${quoted(way)}`]), "npm install", start];
  console.log(`\nNext:\n${steps.map((step) => `  ${printable(step)}`).join("\n")}`);
}

function quoted(path: string): string {
  const plain = path.startsWith("-") ? `./${path}` : path;
  return /^[\w./-]+$/.test(plain) ? plain : `'${plain.replaceAll("'", "'\\''")}'`;
}
