// Finds what of Weft a page can reach. It follows variables, as a bundler does, and also holds back the parts that
// wait for a name: what stands behind the marks of core's trimming.ts, and methods.
import * as t from "@babel/types";
import { type Edit, markPure, replace } from "./edits.ts";
import {
  argumentOf,
  namesGivenBy,
  REGISTRY_IS_READ,
  registersOps,
  type Fact,
  IF_NAMED,
  IF_USED,
  type TableMark,
  used,
} from "./marks.ts";
import { optionalMethod, scopeOf } from "./methods.ts";
import { type Binding, bindingOf, type Declaration, exportOf, type Module } from "./module.ts";
import type { Page } from "./page.ts";
import { childrenOf, importOf, namesReadBy, stringOf } from "./syntax.ts";

/** The language calls these without spelling them. */
const IMPLICIT = "join next return then throw toJSON toLocaleString toString valueOf values".split(" ");

/** Code that has not been reached, with the edit that leaves it out if it never is. */
interface Held {
  readonly module: Module;
  readonly edit: Edit;
  readonly reach: () => void;
}

export class Reach {
  readonly #facts = new Set<Fact>();
  readonly #waiting = new Map<Fact, Held[]>();
  readonly #held = new Set<Held>();
  readonly #pending: (() => void)[] = [];
  readonly #entered = new Set<Module>();
  readonly #declared = new Set<Declaration>();

  constructor(page: Page, modules: ReadonlyMap<string, Module>) {
    for (const name of IMPLICIT) this.#name(name);
    // The page may make a primitive of any string that it has.
    for (const name of page.names) [name, `op:${name}`].forEach((word) => this.#name(word));
    for (const name of page.runtimeCalls) this.#learn(`read ${name} in the page`);
    for (const module of modules.values()) {
      // The stubs of methods call it.
      this.#use(exportOf(module, "leftOut"));
      if (module.hasEffects) this.#enter(module);
      for (const name of page.imports.get(module.file) ?? []) this.#use(exportOf(module, name));
    }
    for (let next = this.#pending.pop(); next; next = this.#pending.pop()) next();
  }

  /** The edits that leave out of a file all that was not reached. */
  editsOf(module: Module): Edit[] {
    const edits = [...this.#held].filter((held) => held.module === module).map(({ edit }) => edit);
    for (const [name, declaration] of module.declarations) {
      if (this.#declared.has(declaration)) continue;
      const namespace = module.namespaces.get(name);
      if (namespace) edits.push(replace(namespace.statement, ";"));
      if (t.isClassDeclaration(declaration)) edits.push(markPure(declaration, `var ${name} = `, ";"));
      else if (t.isVariableDeclarator(declaration) && declaration.init)
        edits.push(markPure(declaration.init));
    }
    return edits;
  }

  /** Whether a file uses something that it imports from outside Weft. */
  usesImport(module: Module, name: string): boolean {
    return this.#facts.has(used({ module, name }));
  }

  #learn(fact: Fact): void {
    if (this.#facts.has(fact)) return;
    this.#facts.add(fact);
    for (const held of this.#waiting.get(fact) ?? []) {
      if (this.#held.delete(held)) this.#pending.push(held.reach);
    }
  }

  #name(name: string): void {
    this.#learn(`named ${name}`);
    this.#learn(`read ${name}`);
  }

  /** Holds a node back until any of the facts is known. */
  #hold(module: Module, facts: readonly Fact[], edit: Edit, reach: () => void): void {
    if (facts.some((fact) => this.#facts.has(fact))) return reach();
    const held = { module, edit, reach };
    this.#held.add(held);
    for (const fact of facts) this.#waiting.set(fact, [...(this.#waiting.get(fact) ?? []), held]);
  }

  #enter(module: Module): void {
    if (this.#entered.has(module)) return;
    this.#entered.add(module);
    for (const statement of module.statements) {
      const reach = (): void => void this.#pending.push(() => this.#visit(module, statement));
      if (registersOps(module, statement))
        this.#hold(module, REGISTRY_IS_READ, replace(statement, ";"), reach);
      else reach();
    }
  }

  #use(binding: Binding | undefined): void {
    if (!binding || this.#facts.has(used(binding))) return;
    this.#learn(used(binding));
    const { module, name } = binding;
    this.#learn(`used ${name} of ${module.packageName}`);
    if (name !== "*") return this.#declare(binding);
    for (const exported of module.exports.keys()) this.#use(exportOf(module, exported));
    for (const specifier of module.stars) this.#useWhole(module, specifier);
  }

  #useWhole(from: Module, specifier: string): void {
    const module = from.dependencies.get(specifier);
    this.#use(module && { module, name: "*" });
  }

  /** Reaches a declaration. Each member of a namespace waits for its use, or for what a mark on it asks. */
  #declare(binding: Binding, mark?: TableMark): void {
    const { module, name } = binding;
    const declaration = module.declarations.get(name);
    if (!declaration || this.#declared.has(declaration)) return;
    this.#declared.add(declaration);
    this.#enter(module);
    const body = t.isVariableDeclarator(declaration) ? declaration.init : declaration;
    if (body) this.#pending.push(() => this.#visit(module, body));
    const namespace = module.namespaces.get(name);
    if (!namespace) return;
    this.#visit(module, namespace.helper);
    for (const getter of namespace.getters.properties) {
      const edit = replace(getter, mark?.leftOut(getter, "() => null") ?? "...{}");
      const facts = [used(binding), ...(mark?.waitsFor(module, getter) ?? [])];
      this.#hold(module, facts, edit, () => this.#visit(module, getter));
    }
  }

  #visit(module: Module, node: t.Node): void {
    if (t.isIdentifier(node)) {
      const { name } = node;
      return this.#use(bindingOf(module, name) ?? (module.imports.has(name) ? { module, name } : undefined));
    }
    if (t.isImportExpression(node)) this.#useWhole(module, importOf(node)?.specifier ?? "");
    for (const name of namesReadBy(node)) {
      this.#learn(`read ${name}`);
      if (!t.isStringLiteral(node)) this.#learn(`read ${name} in ${scopeOf(module)}`);
    }
    for (const name of namesGivenBy(module, node)) this.#name(name);
    if (this.#holdMethod(module, node) || this.#holdBranch(module, node) || this.#holdTable(module, node))
      return;
    this.#visitChildren(module, node);
  }

  #visitChildren(module: Module, node: t.Node): void {
    for (const child of childrenOf(node)) this.#visit(module, child);
  }

  #holdMethod(module: Module, node: t.Node): boolean {
    const method = optionalMethod(module, node);
    if (method) this.#hold(module, method.facts, method.edit, () => this.#visitChildren(module, node));
    return method !== undefined;
  }

  /** `if (isNamed("…"))`, and the same before `?` or `&&`. */
  #holdBranch(module: Module, node: t.Node): boolean {
    const isBranch = t.isIfStatement(node) || t.isConditionalExpression(node);
    if (!isBranch && !t.isLogicalExpression(node, { operator: "&&" })) return false;
    const [test, consequent, ...others] = childrenOf(node);
    let first = test;
    while (t.isLogicalExpression(first, { operator: "&&" })) first = first.left;
    const words = stringOf(argumentOf(module, first, "isNamed"));
    if (words === undefined) return false;
    const facts = words.split(" ").map((word): Fact => `named ${word}`);
    this.#hold(module, facts, replace(test, "false"), () => {
      [test, consequent].forEach((part) => this.#visit(module, part));
    });
    others.forEach((other) => this.#visit(module, other));
    return true;
  }

  /** `ifNamed(table)` and `ifUsed(table)`. */
  #holdTable(module: Module, node: t.Node): boolean {
    if (!t.isCallExpression(node)) return false;
    const byName = argumentOf(module, node, "ifNamed");
    const table = byName ?? argumentOf(module, node, "ifUsed");
    const mark = byName ? IF_NAMED : IF_USED;
    const binding = t.isIdentifier(table) ? bindingOf(module, table.name) : undefined;
    if (binding?.module.namespaces.has(binding.name)) this.#declare(binding, mark);
    else if (t.isObjectExpression(table)) {
      for (const entry of table.properties) {
        const [facts, reach] = [mark.waitsFor(module, entry), (): void => this.#visit(module, entry)];
        if (facts.length === 0) reach();
        else this.#hold(module, facts, replace(entry, mark.leftOut(entry, "null")), reach);
      }
    } else return false;
    this.#visit(module, node.callee);
    return true;
  }
}
