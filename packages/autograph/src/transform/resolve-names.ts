// Gives each of the user's nodes its origin, and each identifier its variable. This is the only pass that needs
// Babel's scopes, so the later ones are free to move code about.
import babelTraverse, { type Binding, type NodePath } from "@babel/traverse";
import * as t from "@babel/types";
import type { Unit } from "./context.ts";
import {
  contains,
  forEachChild,
  hasDirective,
  isDirectEval,
  originOf,
  setOrigin,
  type VariableInfo,
} from "./tree.ts";

// Node gives a CommonJS module's exports as its default, and bundlers give the default itself.
const traverse = (babelTraverse.default ?? babelTraverse) as typeof babelTraverse.default &
  Pick<typeof babelTraverse, "cache">;

export function resolveNames(unit: Unit): void {
  markOrigins(unit.file.program, "1:1", 0);
  const variables = new Map<Binding | string, VariableInfo>();
  const assignedGlobals = new Set<string>();
  // A sloppy `eval` can declare what looks like a global, anew at each call. The runtime knows it by this id.
  const globalId = unit.settings.format !== "module" && contains(unit.file, isDirectEval) ? "eval" : "global";
  const identifiers: NodePath<t.Identifier>[] = [];
  traverse.cache.clear();
  traverse(unit.file, {
    Identifier(path) {
      const isRead = path.isReferencedIdentifier();
      if (!originOf(path.node) || (!isRead && !isTarget(path))) return;
      identifiers.push(path);
      if (
        (!isRead || t.isUpdateExpression(path.parent) || isAssigned(path)) &&
        !path.scope.getBinding(path.node.name)
      ) {
        assignedGlobals.add(path.node.name);
      }
    },
    CallExpression({ node, scope }) {
      if (!isDirectEval(node)) return;
      const bindings = Object.entries(scope.getAllBindings());
      // The text may assign to any of them.
      for (const [, binding] of bindings) if (/^(?:let|param)$/.test(binding.kind)) binding.constant = false;
      const origin = originOf(node);
      if (!origin) return;
      origin.visible = bindings.map(([name, binding]) => ({
        name,
        depth: originOf(binding.scope.block)?.depth ?? 0,
        isAssigned: binding.kind === "var" || !binding.constant,
      }));
    },
    PrivateName(path) {
      const origin = originOf(path.parent);
      if (origin && "object" in path.parent) origin.privateField = privateFieldOf(path);
    },
    Function(path) {
      const origin = originOf(path.node);
      if (!origin) return;
      origin.name = nameOf(path);
      if (t.isClassMethod(path.node, { kind: "constructor" })) {
        origin.isDerived = Boolean((path.parentPath.parent as t.Class).superClass);
      }
    },
  });
  for (const path of identifiers) {
    const { name } = path.node;
    const origin = originOf(path.node);
    const binding = bindingOf(path);
    const key = binding ?? name;
    if (!origin || (!binding && name === "arguments")) continue;
    if (!variables.has(key))
      variables.set(key, binding ? declared(binding, unit) : global(name, globalId, assignedGlobals));
    origin.variable = variables.get(key);
    origin.isRead = path.isReferencedIdentifier();
    origin.isInParameters = binding?.kind === "param" && isAmongParameters(path, binding);
  }
  traverse.cache.clear();
}

function bindingOf(path: NodePath<t.Identifier>): Binding | undefined {
  const { name } = path.node;
  // A function's own scope may have another variable of its name.
  const isDeclared = path.key === "id" && t.isFunctionDeclaration(path.parent);
  let binding = (isDeclared ? path.scope.parent : path.scope).getBinding(name);
  // Parameters do not see what the body declares, which Babel overlooks in a rest parameter.
  while (binding && !/^(?:param|local)$/.test(binding.kind) && isAmongParameters(path, binding))
    binding = binding.scope.parent.getBinding(name);
  return binding;
}

/** A function that opts out, or has a `with`, whose names nobody can resolve, is left as it is. */
function markOrigins(node: t.Node, around: string, outerDepth: number): void {
  if (t.isFunction(node) && (hasDirective(node.body, "use no graph") || hasOwnWith(node))) return;
  if (t.isWithStatement(node)) return;
  const place = node.loc ? `${node.loc.start.line}:${node.loc.start.column + 1}` : around;
  const depth = outerDepth + (t.isFunction(node) ? 1 : 0);
  setOrigin(node, { place, depth });
  forEachChild(node, (child) =>
    markOrigins(child, place, t.isMethod(node) && child === node.key ? outerDepth : depth),
  );
}

function hasOwnWith(fn: t.Function): boolean {
  return contains(fn.body, t.isWithStatement, (node) => !t.isExpression(node) && !t.isFunction(node));
}

function isAssigned({ parent, key }: NodePath): boolean {
  return key === "left" && (t.isAssignmentExpression(parent) || t.isForXStatement(parent));
}

function isTarget(path: NodePath<t.Identifier>): boolean {
  return isAssigned(path) || t.isBinding(path.node, path.parent, path.parentPath.parent);
}

function isAmongParameters(path: NodePath, binding: Binding): boolean {
  return path.find((one) => one.listKey === "params" && one.parent === binding.scope.block) !== null;
}

function global(name: string, id: string, assigned: ReadonlySet<string>): VariableInfo {
  const kind = assigned.has(name) ? "mutable" : name in globalThis ? "constant" : "watched";
  return { name, id, kind, isGlobal: true, depth: 0, isPerIteration: false };
}

function declared(binding: Binding, unit: Unit): VariableInfo {
  const { name } = binding.identifier;
  const { block } = binding.scope;
  const origin = originOf(block);
  const kind = kindOf(binding, unit);
  const isOfLoop = kind === "mutable" && t.isForStatement(block);
  const isCopyReal = isOfLoop && isSeenUnconverted(binding);
  return {
    name,
    id: originOf(binding.identifier)?.place ?? "",
    kind,
    isGlobal: false,
    depth: origin?.depth ?? 0,
    isPerIteration: isCopyReal || (isOfLoop && isCaptured(binding)),
    isCopyReal,
  };
}

function kindOf(binding: Binding, unit: Unit): VariableInfo["kind"] {
  const { path } = binding;
  if (binding.kind === "module") {
    const specifier = (path.parent as t.ImportDeclaration).source.value;
    if (unit.settings.isAllowed(specifier)) unit.allowedImports.push(binding.identifier.name);
    // To be allowed is not to be constant: any module but Weft's may assign to what it exports.
    return specifier.startsWith("@weft/") ? "constant" : "watched";
  }
  const required =
    binding.scope.path.isProgram() && path.isVariableDeclarator() && requiredBy(path.node.init);
  if (required && unit.settings.isAllowed(required)) unit.allowedImports.push(binding.identifier.name);
  // A `var` is assigned by its own initializer, which may be under a condition.
  if (binding.kind === "var") return "mutable";
  const isFixed =
    binding.kind === "const" ||
    binding.kind === "local" ||
    path.isClass() ||
    (t.isSwitchCase(path.parent) && path.isFunction());
  return binding.constant || isFixed ? "constant" : "mutable";
}

/** The specifier in `require("specifier")`, or in a property of that. */
function requiredBy(node: t.Node | null | undefined): string | undefined {
  if (t.isMemberExpression(node)) return requiredBy(node.object);
  if (!t.isCallExpression(node) || !t.isIdentifier(node.callee, { name: "require" })) return undefined;
  return t.isStringLiteral(node.arguments[0]) ? node.arguments[0].value : undefined;
}

function isSeenUnconverted({ scope, referencePaths, constantViolations }: Binding): boolean {
  const uses = [...referencePaths, ...constantViolations];
  return uses.some((use) => !originOf(use.node)) || contains(scope.block, isDirectEval);
}

function isCaptured({ scope, referencePaths, constantViolations }: Binding): boolean {
  const uses = [...referencePaths, ...constantViolations];
  const isClosure = (path: NodePath): boolean => path.isFunction() || path.isClassBody();
  return uses.some(
    (use) => use.findParent((path) => path.node === scope.block || isClosure(path))?.node !== scope.block,
  );
}

function privateFieldOf(path: NodePath<t.PrivateName>): string | undefined {
  const { name } = path.node.id;
  for (const { node } of path.getAncestry()) {
    if (!t.isClassBody(node)) continue;
    const member = node.body.find(
      (one) => "key" in one && t.isPrivateName(one.key) && one.key.id.name === name,
    );
    if (member) return t.isClassPrivateProperty(member) ? `#${name}@${originOf(member)?.place}` : undefined;
  }
  return undefined;
}

function nameOf({ node, parent, key }: NodePath<t.Function>): string | undefined {
  const spelling = (id: t.Node | null | undefined): string | undefined =>
    t.isIdentifier(id) ? id.name : t.isPrivateName(id) ? `#${id.id.name}` : undefined;
  if (t.isMethod(node) || t.isClassPrivateMethod(node)) return node.computed ? undefined : spelling(node.key);
  if ("id" in node && node.id) return node.id.name;
  if (t.isVariableDeclarator(parent)) return spelling(parent.id);
  return key === "value" && "key" in parent ? spelling(parent.key) : undefined;
}
