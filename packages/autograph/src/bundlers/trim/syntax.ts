// Reads JavaScript for the trimmer, which goes by names alone and so needs no scopes.
import { parse } from "@babel/parser";
import * as t from "@babel/types";

export function parseProgram(code: string): t.Program {
  return parse(code, {
    sourceType: "module",
    errorRecovery: true,
    attachComment: false,
    createImportExpressions: true,
    plugins: ["jsx", "decorators", "decoratorAutoAccessors"],
  }).program;
}

/** A node's children, less a property's name, which is no variable. */
export function childrenOf(node: t.Node): t.Node[] {
  if (t.isPrivateName(node)) return [];
  const isNamed = "computed" in node && !node.computed;
  const children: t.Node[] = [];
  for (const key of t.VISITOR_KEYS[node.type]) {
    if (isNamed && (key === "key" || key === "property")) continue;
    const value = Reflect.get(node, key) as t.Node | (t.Node | null)[] | null | undefined;
    for (const child of Array.isArray(value) ? value : [value]) if (child) children.push(child);
  }
  return children;
}

/** The text of an identifier, a string or a template with nothing in it. */
export function textOf(node: t.Node | null | undefined): string | undefined {
  if (t.isIdentifier(node)) return node.name;
  return stringOf(node);
}

export function stringOf(node: t.Node | null | undefined): string | undefined {
  if (t.isStringLiteral(node)) return node.value;
  return t.isTemplateLiteral(node) && node.quasis.length === 1 ? node.quasis[0].value.cooked : undefined;
}

/** The name of the property that a node reads or defines, where it is written out. */
export function propertyOf(node: t.Node): string | undefined {
  if (!("computed" in node)) return undefined;
  const key = "property" in node ? node.property : node.key;
  return node.computed ? stringOf(key) : textOf(key);
}

/** The properties that a node reads. A string counts, since it may end up as a key. */
export function namesReadBy(node: t.Node): string[] {
  const isRead = t.isMemberExpression(node) || t.isOptionalMemberExpression(node);
  const names = t.isObjectPattern(node)
    ? node.properties.map(propertyOf)
    : [isRead ? propertyOf(node) : stringOf(node)];
  return names.filter((name) => name !== undefined);
}

export interface Import {
  readonly specifier: string;
  /** Left out where the module is taken whole, so that any export may be used. */
  readonly names?: readonly string[];
}

/** What a node imports, if it is an import or a re-export of any kind. */
export function importOf(node: t.Node): Import | undefined {
  if (t.isImportDeclaration(node) || (t.isExportNamedDeclaration(node) && node.source)) {
    const names = node.specifiers.map(importedName);
    const specifier = stringOf(node.source) ?? "";
    return names.includes("*") ? { specifier } : { specifier, names };
  }
  const isRequire = t.isCallExpression(node) && /^_*require$/.test(textOf(node.callee) ?? "");
  const isWhole = t.isExportAllDeclaration(node) || t.isImportExpression(node);
  const specifier = stringOf(isRequire ? node.arguments[0] : isWhole ? node.source : undefined);
  return specifier === undefined ? undefined : { specifier };
}

/** The export that a specifier takes from another module, or "*" for its namespace. */
export function importedName(specifier: t.ModuleSpecifier): string {
  if (t.isImportSpecifier(specifier)) return textOf(specifier.imported) ?? "*";
  if (t.isExportSpecifier(specifier)) return textOf(specifier.local) ?? "*";
  return t.isImportDefaultSpecifier(specifier) ? "default" : "*";
}
