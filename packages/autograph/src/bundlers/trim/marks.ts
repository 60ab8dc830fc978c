// Recognises the marks of core's trimming.ts in Weft's built files, and says what the code behind them waits for.
import * as t from "@babel/types";
import { type Binding, bindingOf, type Module } from "./module.ts";
import { propertyOf, stringOf, textOf } from "./syntax.ts";

/**
 * What code can wait for: that a variable is used, that a property is read, anywhere or in some place, or that the
 * page names something. Weft's own `list.slice()` is no reason to keep `Tensor.slice`.
 */
export type Fact = `${"used" | "read" | "named"} ${string}`;

export function used({ module, name }: Binding): Fact {
  return `used ${module.file} ${name}`;
}

/** The argument of a node, if it is a call of that mark. */
export function argumentOf(
  module: Module,
  node: t.Node | null | undefined,
  mark: string,
): t.Node | undefined {
  if (!t.isCallExpression(node) || !t.isIdentifier(node.callee)) return undefined;
  const callee = bindingOf(module, node.callee.name);
  return callee?.name === mark && callee.module.packageName === "@weft/core" ? node.arguments[0] : undefined;
}

export interface TableMark {
  /** Nothing, for an entry that always stays. */
  waitsFor(module: Module, entry: t.Node): Fact[];
  /** What stands for an entry that is left out. `nothing` is how this table would give `null`. */
  leftOut(entry: t.Node, nothing: string): string;
}

export const IF_NAMED: TableMark = {
  waitsFor(_, entry) {
    const key = propertyOf(entry);
    return key === undefined ? [] : [`named ${key}`];
  },
  leftOut: (entry, nothing) => `${JSON.stringify(propertyOf(entry))}: ${nothing}`,
};

export const IF_USED: TableMark = {
  waitsFor(module, entry) {
    if (!t.isObjectProperty(entry)) return [];
    const value = t.isArrowFunctionExpression(entry.value) ? entry.value.body : entry.value;
    const binding = t.isIdentifier(value) ? bindingOf(module, value.name) : undefined;
    return binding ? [used(binding)] : [];
  },
  leftOut: () => "...{}",
};

/**
 * What Weft names itself at a node: by making a primitive, by reading an `ifNamed` table, as in `MATH.abs`, or in
 * the runtime by passing a native function on, as in `call(Array.prototype.map, …)`, or its full name, "Math.max".
 */
export function namesGivenBy(module: Module, node: t.Node): string[] {
  if (t.isObjectProperty(node) && propertyOf(node) === "op")
    return t.isStringLiteral(node.value) ? [`op:${node.value.value}`] : [];
  const picked = t.isMemberExpression(node) && isTable(module, node.object) ? [node] : [];
  const passed = module.packageName === "@weft/autograph" && t.isCallExpression(node) ? node.arguments : [];
  return [
    ...[...picked, ...passed.filter(isNative)].flatMap((member) => propertyOf(member) ?? []),
    ...passed.flatMap((one) => /^(?:Math|Number)\.(\w+)$/.exec(stringOf(one) ?? "")?.[1] ?? []),
  ];
}

function isTable(module: Module, node: t.Node): boolean {
  const binding = t.isIdentifier(node) ? bindingOf(module, node.name) : undefined;
  const declaration = binding?.module.declarations.get(binding.name);
  if (!binding || !t.isVariableDeclarator(declaration)) return false;
  return argumentOf(binding.module, declaration.init, "ifNamed") !== undefined;
}

function isNative(node: t.Node): boolean {
  if (!t.isMemberExpression(node)) return false;
  return /^[A-Z]/.test(textOf(node.object) ?? "") || propertyOf(node.object) === "prototype";
}

/** The facts of which one holds if anything can read the registry of things by name. */
export const REGISTRY_IS_READ: readonly Fact[] = [
  "used lookup of @weft/registry",
  "used knows of @weft/registry",
  "used registeredNames of @weft/registry",
  "named import:NamedRegistry",
];

/** Whether a top-level statement only registers preprocessing ops, as `register(…)(…)` and `defineOp(…)` do. */
export function registersOps(module: Module, node: t.Node): boolean {
  if (module.packageName !== "@weft/data") return false;
  if (t.isForOfStatement(node)) return registersOps(module, node.body);
  if (t.isBlockStatement(node)) return node.body.every((statement) => registersOps(module, statement));
  if (t.isExpressionStatement(node)) return registersOps(module, node.expression);
  if (!t.isCallExpression(node)) return false;
  return /^(?:register|define\w*Op)\d*$/.test(textOf(node.callee) ?? "") || registersOps(module, node.callee);
}
