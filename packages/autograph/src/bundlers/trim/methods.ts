// Which methods a page can do without, when no code reads a property of their name.
import * as t from "@babel/types";
import { type Edit, replace } from "./edits.ts";
import type { Fact } from "./marks.ts";
import type { Module } from "./module.ts";
import { propertyOf } from "./syntax.ts";

/** Nobody calls the methods of these packages' classes by a computed name, so one can go without a trace. */
const MACHINERY = /^@weft\/(?:autograph|backend-cpu|core|graph|kernel)$/;

/** Users may call these packages' methods by a computed name. Those of `data` stay, since libraries call some. */
const PUBLIC = /^@weft\/(?:nn|tensor)$/;

/** The rules of a primitive that only some transformations read. */
const OPTIONAL_RULES = ["batch", "jvp"];

/** The file of the class that only converted code calls. */
const OPERATIONS = /autograph[\\/]dist[\\/]runtime[\\/]operations\.js$/;

const LEFT_OUT = "__leftOut";

/** Where a read counts as being made, for the methods that only some code can call. */
export function scopeOf({ file, packageName }: Module): string {
  return OPERATIONS.test(file) ? "the page" : packageName;
}

/** If a node is a method that may be left out: what brings it in, and how it is left out. */
export function optionalMethod(module: Module, node: t.Node): { facts: Fact[]; edit: Edit } | undefined {
  const name = propertyOf(node);
  if (name === undefined) return undefined;
  const readNearby: Fact = `read ${name} in ${scopeOf(module)}`;
  if (t.isObjectMethod(node) || (t.isObjectProperty(node) && t.isFunction(node.value))) {
    const isRule = module.packageName === "@weft/graph" && OPTIONAL_RULES.includes(name);
    return isRule ? { facts: [readNearby], edit: replace(node, "...{}") } : undefined;
  }
  if (!t.isClassMethod(node) || node.kind === "constructor") return undefined;
  if (OPERATIONS.test(module.file)) return { facts: [readNearby, `named ${name}`], edit: replace(node, ";") };
  if (MACHINERY.test(module.packageName)) return { facts: [`read ${name}`], edit: replace(node, ";") };
  if (node.kind !== "method" || !PUBLIC.test(module.packageName)) return undefined;
  const key = JSON.stringify(name);
  const stub = `${node.static ? "static " : ""}${key}() { ${LEFT_OUT}(${key}); }`;
  return { facts: [`read ${name}`], edit: replace(node, stub) };
}

/** Gives a trimmed file what its stubs call. */
export function withStubImport(code: string): string {
  if (!code.includes(LEFT_OUT)) return code;
  const line = `import { leftOut as ${LEFT_OUT} } from "@weft/core/internal";`;
  // It goes last, where it moves nothing, but the comment that names the source map must stay behind it.
  return code.replace(/^(?=\/\/# sourceMappingURL=)|(?![^])/m, `${line}\n`);
}
