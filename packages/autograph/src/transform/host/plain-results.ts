// Finds the file's functions whose results may need no guards: those that a name stands for always, so that a call
// of that name runs that body. `findPrimitives` then keeps the ones that return only primitives.
import * as t from "@babel/types";
import { forEachChild, originOf, type VariableInfo } from "../tree.ts";

export interface KnownFunction {
  /** The positions of the parameters that it tests at entry. With primitives there, it runs its own body. */
  readonly tested: readonly number[];
  /** What that body returns. */
  readonly results: readonly t.Expression[];
}

export function findKnownFunctions(file: t.File, isScript: boolean): Map<VariableInfo, KnownFunction> {
  const known = new Map<VariableInfo, KnownFunction>();
  // In sloppy code, a declaration in a block also assigns to the same name outside it.
  const inBlocks = new Set<string | undefined>();
  const bodies = new Set<t.Node>([file.program]);
  t.traverseFast(file, (node) => {
    if (t.isFunction(node)) bodies.add(node.body);
    if (!bodies.has(node) && !t.isExportDeclaration(node)) {
      forEachChild(node, (child) => {
        if (t.isFunctionDeclaration(child) && originOf(child)) inBlocks.add(child.id?.name);
      });
    }
    const fn = t.isVariableDeclarator(node) ? node.init : node;
    if (!t.isFunction(fn) || (fn === node && !t.isFunctionDeclaration(fn))) return;
    const variable = "id" in node ? originOf(node.id)?.variable : undefined;
    if (variable?.kind !== "constant" || !originOf(fn) || fn.async || fn.generator) return;
    // A script's own declarations are properties of the global object, which any code can replace.
    if (isScript && fn === node && variable.depth === 0) return;
    if (!fn.params.every((param) => t.isIdentifier(param))) return;
    const tested = fn.params.flatMap((param, at) => (originOf(param)?.variable?.isTestedAtEntry ? [at] : []));
    known.set(variable, { tested, results: resultsOf(fn.body) });
  });
  return new Map([...known].filter(([{ name }]) => !inBlocks.has(name)));
}

function resultsOf(node: t.Node): t.Expression[] {
  if (t.isReturnStatement(node)) return originOf(node) && node.argument ? [node.argument] : [];
  const results: t.Expression[] = [];
  if (!t.isFunction(node)) forEachChild(node, (child) => results.push(...resultsOf(child)));
  return results;
}
