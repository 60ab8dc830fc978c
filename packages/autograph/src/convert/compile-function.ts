// Converts a function from its own source text. It loads Babel, so it is itself loaded only when needed.
import { generate } from "@babel/generator";
import { parse } from "@babel/parser";
import babelTraverse, { type NodePath } from "@babel/traverse";
import * as t from "@babel/types";
import { transform, type TransformOptions } from "../transform/index.ts";

// Node gives a CommonJS module's exports as its default, and bundlers give the default itself.
const traverse = (babelTraverse.default ?? babelTraverse) as typeof babelTraverse.default;

export interface FunctionSource extends Pick<TransformOptions, "filename" | "features" | "verbosity"> {
  readonly text: string;
  readonly isStrict: boolean;
  /** The names that the scope provides. */
  readonly names: readonly string[];
}

export interface CompiledFunction {
  readonly code: string;
  /** The body of a function that takes the runtime and the scope, by these names, and gives the function. */
  readonly body: string;
  readonly parameters: readonly [string, string];
  /** The outer variables that it uses and the scope does not provide; `this` too, for an arrow. */
  readonly free: readonly string[];
}

export function compileFunction({ text, isStrict, names, ...options }: FunctionSource): CompiledFunction {
  const [runtime, scope, result] = ["weftRuntime", "scope", "converted"].map((name) =>
    unusedName(name, text),
  );
  const { file, isMethod } = parseFunction(text, `${isStrict ? '"use strict"; ' : ""}var ${result};`);
  const free = new Set<string>();
  const bind = (path: NodePath, name: string): void => {
    if (!names.includes(name)) {
      if (!path.parentPath?.isUnaryExpression({ operator: "typeof" })) free.add(name);
      return;
    }
    // As a property, a variable is one piece of state for all the functions that share the scope.
    const property = t.memberExpression(t.identifier(scope), t.identifier(name));
    if (t.isObjectProperty(path.parent)) path.parent.shorthand = false;
    const isCalled = path.key === "callee" || path.key === "tag";
    path.replaceWith(isCalled ? t.sequenceExpression([t.numericLiteral(0), property]) : property);
    path.skip();
  };
  traverse(file, {
    Identifier(path) {
      const { name } = path.node;
      const isOuter = !path.scope.getBinding(name) && (name !== "arguments" || !hasOwnThis(path));
      const isTarget = t.isBinding(path.node, path.parent, path.parentPath.parent);
      if (isOuter && (t.isReferenced(path.node, path.parent, path.parentPath.parent) || isTarget))
        bind(path, name);
    },
    ThisExpression(path) {
      if (!hasOwnThis(path)) bind(path, "this");
    },
    Super(path) {
      if (!path.findParent((around) => around.isClassBody())) throw new SyntaxError("it uses `super`");
    },
  });
  const { code } = transform(generate(file, { retainLines: true }).code, {
    ...options,
    format: "script",
    runtime,
    guards: true,
  });
  const method = `((o) => { const d = Object.getOwnPropertyDescriptor(o, Reflect.ownKeys(o)[0]); return d.value ?? d.get ?? d.set; })`;
  const body = `${code}\nreturn ${isMethod ? method : ""}(${result});`;
  return { code, body, parameters: [runtime, scope], free: [...free] };
}

/** A method's text is no expression, so it is put in an object. */
function parseFunction(text: string, declaration: string): { file: t.File; isMethod: boolean } {
  const start = declaration.slice(0, -1);
  try {
    return { file: parse(`${start} = (0, ${text}\n);`), isMethod: false };
  } catch (error) {
    if (/^(?:async\s+)?(?:function|class)\b/.test(text) || !text.endsWith("}")) throw error;
    return { file: parse(`${start} = { ${text}\n};`), isMethod: true };
  }
}

function hasOwnThis(path: NodePath): boolean {
  const binds = (around: NodePath): boolean =>
    around.isClassBody() || (around.isFunction() && !around.isArrowFunctionExpression());
  return path.findParent(binds) !== null;
}

export function unusedName(name: string, text: string): string {
  return text.includes(name) ? unusedName(`$${name}`, text) : name;
}
