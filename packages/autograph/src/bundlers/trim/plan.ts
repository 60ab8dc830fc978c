// Trims Weft for one page: loads the built files that the page leads to, and gives each one's new text.
import * as t from "@babel/types";
import { applyEdits, type Edit, replace } from "./edits.ts";
import { isTrimmed } from "./files.ts";
import { withStubImport } from "./methods.ts";
import { Module } from "./module.ts";
import type { Page } from "./page.ts";
import { Reach } from "./reach.ts";
import { importOf } from "./syntax.ts";

/** Gives the file that a specifier leads to in the bundle, if it leads to one. */
export type Resolve = (specifier: string, importer: string) => Promise<string | undefined>;

/** By file, its trimmed text. */
export type Plan = ReadonlyMap<string, string>;

export async function planFor(page: Page, keep: readonly string[], resolve: Resolve): Promise<Plan> {
  const modules = page.isOpen ? undefined : await loadModules([...page.imports.keys()], resolve);
  if (!modules) return new Map();
  keep.forEach((name) => page.names.add(name));
  const reach = new Reach(page, modules);
  const trimmed = (module: Module): string =>
    withStubImport(applyEdits(module.source, [...reach.editsOf(module), ...withoutTsyringe(module, reach)]));
  return new Map([...modules].map(([file, module]) => [file, trimmed(module)]));
}

/** Gives nothing if these files lead to a package of Weft's that nobody has read, such as the native backend. */
async function loadModules(
  files: readonly string[],
  resolve: Resolve,
): Promise<Map<string, Module> | undefined> {
  const modules = new Map(files.map((file) => [file, new Module(file)]));
  // A Map's iterator goes on to the entries that are added meanwhile.
  for (const module of modules.values()) {
    const specifiers = specifiersIn(module).filter((specifier) => /^(?:\.|@weft\/)/.test(specifier));
    const found = await Promise.all(specifiers.map((specifier) => resolve(specifier, module.file)));
    for (const [at, file] of found.entries()) {
      if (file === undefined) continue;
      if (!isTrimmed(file)) return undefined;
      const dependency = modules.get(file) ?? new Module(file);
      modules.set(file, dependency);
      module.dependencies.set(specifiers[at], dependency);
    }
  }
  return modules;
}

function specifiersIn({ program }: Module): string[] {
  const specifiers = new Set<string>();
  t.traverseFast(program, (node) => {
    const imported = importOf(node);
    if (imported) specifiers.add(imported.specifier);
  });
  return [...specifiers];
}

/** tsyringe and its polyfill have effects, so a bundler keeps them even where Weft's container does without. */
function withoutTsyringe(module: Module, reach: Reach): Edit[] {
  const imports = module.program.body
    .filter((statement) => t.isImportDeclaration(statement))
    .filter(({ source }) => /^(?:tsyringe|reflect-metadata)\b/.test(source.value));
  const locals = imports.flatMap(({ specifiers }) => specifiers.map(({ local }) => local.name));
  if (locals.length === 0 || locals.some((local) => reach.usesImport(module, local))) return [];
  return imports.map((statement) => replace(statement, ""));
}
