// Finds the expressions that no tensor can reach, by following every value through the whole file: its variables,
// properties, elements and calls. Those need no guards, so code over the file's own data runs as it is written.
// Types are not consulted, since they may lie. A tensor can only come from code that the file does not show.
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import { contains, forEachChild, isDirectEval, originOf } from "../tree.ts";
import { isDecorated } from "./definitions.ts";
import { Follower } from "./follow-code.ts";
import { type Cell, isPlain, isShape, ITEMS, type Value } from "./values.ts";

export function findPlainValues({ file: { program }, isGuarded, settings }: Unit): void {
  if (!isGuarded || contains(program, seesEveryVariable)) return;
  const code = new Follower();
  code.statement(program, { self: code.heap.unknown, result: code.heap.outside, enclosures: [] });
  const shared = new Set([...sharedNames(program, settings.format === "module"), ...code.unresolved]);
  // JSX becomes calls of functions that it does not name, and those may be the file's own.
  const hasJsx = contains(program, t.isJSX);
  for (const [variable, cell] of code.variables) {
    const { name, depth } = typeof variable === "string" ? { name: variable, depth: 1 } : variable;
    // Other scripts can use what a script declares.
    if (shared.has(name) || (settings.format === "script" && depth === 0))
      code.heap.callUnknown([cell], cell);
    else if (hasJsx) code.heap.escape(cell);
  }
  if (!code.heap.network.settle()) return;

  const all = (node: t.Node | undefined, test: (value: Value) => boolean): boolean => {
    const cell = node && code.cells.get(node);
    return cell !== undefined && [...cell.members].every(test);
  };
  const isPlainPart = (cell: Cell | undefined): boolean => cell === undefined || isPlain(cell);
  for (const [node, cell] of code.cells) {
    const origin = originOf(node);
    if (!origin) continue;
    origin.isPlain = isPlain(cell);
    origin.givesPlain = all(
      node,
      (value) => isShape(value, "function") && isPlainPart(value.signature?.result),
    );
    origin.holdsPlain = all(node, (value) =>
      isShape(value, "array")
        ? isPlainPart(value.exposure) && isPlainPart(value.parts.get(ITEMS))
        : value === "text" || value === "typed array",
    );
  }
}

/** `doNotConvert` runs host code inside a trace, where the file's own numbers may have become symbolic. */
function seesEveryVariable(node: t.Node): boolean {
  return isDirectEval(node) || t.isWithStatement(node) || t.isIdentifier(node, { name: "doNotConvert" });
}

/** The names of variables and private fields that are used in ways that are not followed. */
function sharedNames(program: t.Program, isStrict: boolean): Set<string> {
  const names = new Set<string>();
  const visit = (node: t.Node, parent: t.Node, isBody: boolean): void => {
    if (t.isJSXIdentifier(node) || (t.isIdentifier(node) && !originOf(node)))
      names.add(t.isPrivateName(parent) ? `#${node.name}` : node.name);
    if (t.isClassPrivateProperty(node) && isDecorated(node)) names.add(`#${node.key.id.name}`);
    // In sloppy code, a declaration in a block also assigns to the same name outside it.
    if (!isStrict && !isBody && t.isFunctionDeclaration(node) && node.id) names.add(node.id.name);
    forEachChild(node, (child) => visit(child, node, node === program || t.isFunction(parent)));
  };
  visit(program, program, true);
  return names;
}
