// One of Weft's built files, taken apart into declarations, links to other files, and statements that have effects.
import * as t from "@babel/types";
import { readFileSync } from "node:fs";
import { packageOf } from "../../compile/project-options.ts";
import { importedName, parseProgram, textOf } from "./syntax.ts";

/** An export of another file. The name "*" stands for all of them. */
export interface Link {
  readonly specifier: string;
  readonly name: string;
}

export type Declaration = t.FunctionDeclaration | t.ClassDeclaration | t.VariableDeclarator;

/** How esbuild builds a module's namespace: `__export(name, { key: () => value })`. */
export interface Namespace {
  readonly statement: t.Statement;
  readonly helper: t.Node;
  readonly getters: t.ObjectExpression;
}

export class Module {
  readonly file: string;
  readonly source: string;
  readonly program: t.Program;
  readonly packageName: string;
  /** Whether bundlers keep its statements even if none of its exports is used. */
  readonly hasEffects: boolean;
  readonly declarations = new Map<string, Declaration>();
  readonly namespaces = new Map<string, Namespace>();
  readonly imports = new Map<string, Link>();
  /** Each leads to a name in this file, or to another file. */
  readonly exports = new Map<string, string | Link>();
  /** The specifiers of its `export *` statements. */
  readonly stars: string[] = [];
  readonly statements: t.Node[] = [];
  /** By specifier, the trimmed files that it imports. */
  readonly dependencies = new Map<string, Module>();

  constructor(file: string) {
    this.file = file;
    this.source = readFileSync(file, "utf8");
    this.program = parseProgram(this.source);
    this.packageName = packageOf(file)?.manifest.name ?? "";
    // Where a package lists files that have effects, they are its sources and not what is built.
    this.hasEffects = (packageOf(file)?.manifest.sideEffects ?? true) === true;
    this.program.body.forEach((statement) => this.#add(statement));
  }

  #add(statement: t.Statement): void {
    if (t.isImportDeclaration(statement)) {
      for (const one of statement.specifiers)
        this.imports.set(one.local.name, { specifier: statement.source.value, name: importedName(one) });
    } else if (t.isExportAllDeclaration(statement)) this.stars.push(statement.source.value);
    else if (t.isExportNamedDeclaration(statement)) this.#addExports(statement);
    else if (t.isVariableDeclaration(statement)) statement.declarations.forEach((one) => this.#declare(one));
    else if (t.isFunctionDeclaration(statement) || t.isClassDeclaration(statement)) this.#declare(statement);
    else if (!this.#addNamespace(statement)) this.statements.push(statement);
  }

  #declare(declaration: Declaration): void {
    const { id } = declaration;
    if (t.isIdentifier(id) && !this.declarations.has(id.name)) this.declarations.set(id.name, declaration);
    else this.statements.push(declaration);
  }

  #addExports({ declaration, specifiers, source }: t.ExportNamedDeclaration): void {
    if (declaration) {
      this.#add(declaration);
      for (const name of Object.keys(t.getOuterBindingIdentifiers(declaration))) this.exports.set(name, name);
    }
    for (const one of specifiers) {
      const name = importedName(one);
      this.exports.set(textOf(one.exported) ?? "", source ? { specifier: source.value, name } : name);
    }
  }

  #addNamespace(statement: t.Statement): boolean {
    if (!t.isExpressionStatement(statement) || !t.isCallExpression(statement.expression)) return false;
    const { callee, arguments: args } = statement.expression;
    const [target, getters] = args;
    if (textOf(callee) !== "__export" || !t.isIdentifier(target) || !t.isObjectExpression(getters))
      return false;
    this.namespaces.set(target.name, { statement, helper: callee, getters });
    return true;
  }
}

/** A top-level name, in the file that declares it. The name "*" stands for all of the file's exports. */
export interface Binding {
  readonly module: Module;
  readonly name: string;
}

/** Where a name that a file uses is declared, if that is at the top level of a trimmed file. */
export function bindingOf(module: Module, name: string): Binding | undefined {
  const link = module.imports.get(name);
  if (link) return follow(module, link);
  return module.declarations.has(name) ? { module, name } : undefined;
}

export function exportOf(module: Module, name: string): Binding | undefined {
  if (name === "*") return { module, name };
  const own = module.exports.get(name);
  if (own !== undefined) return typeof own === "string" ? bindingOf(module, own) : follow(module, own);
  return module.stars.map((specifier) => follow(module, { specifier, name })).find(Boolean);
}

function follow(from: Module, { specifier, name }: Link): Binding | undefined {
  const module = from.dependencies.get(specifier);
  return module && exportOf(module, name);
}
