// Converts the text that staged code gives to a direct `eval`. It loads Babel, so it is itself loaded only when needed.
import { generate } from "@babel/generator";
import { parse } from "@babel/parser";
import * as t from "@babel/types";
import { assign, declare, nothing, unnamed } from "../transform/emit.ts";
import { transform } from "../transform/index.ts";
import { contains, hasDirective, isDirectEval, mapChildren } from "../transform/tree.ts";
import { unusedName } from "./compile-function.ts";

/**
 * Text to evaluate in place of `text`. It gives a function named `weftEvaluated`, which takes the runtime and does what
 * `text` would have. There is none for text that only `eval` can run: with `super` or a private name of the class
 * around it, with a `with` or a declaration that sloppy code would keep, or with an error for `eval` to throw. Nor is
 * there for text that opts out.
 */
export function compileEval(text: string, isStrict: boolean): string | undefined {
  const program = parsed(text);
  if (!program || hasDirective(program, "use no graph") || contains(program, t.isWithStatement))
    return undefined;
  if (!isStrict && !hasDirective(program, "use strict") && declaresOutward(program)) return undefined;
  // An `eval` in the text can name variables that the text does not. The converter's names get one dollar more.
  const prefix = contains(program, isDirectEval) ? "$".repeat(8) : "";
  const [runtime, run, value] = ["weftRuntime", "weftRun", "weftCompletion"].map((name) =>
    unusedName(prefix + name, text),
  );
  const body = t.blockStatement(withCompletion(program, t.identifier(value)), program.directives);
  const source = generate(declare("const", t.identifier(run), t.arrowFunctionExpression([], body))).code;
  const { code } = transform(source, { filename: "eval.js", format: "script", runtime, verbosity: 0 });
  return `({ weftEvaluated: (${runtime}) => { ${code}\nreturn ${run}(); } }).weftEvaluated`;
}

function parsed(text: string): t.Program | undefined {
  try {
    return parse(text).program;
  } catch {
    return undefined;
  }
}

function declaresOutward(program: t.Program): boolean {
  return contains(
    program,
    (node) => t.isFunctionDeclaration(node) || t.isVariableDeclaration(node, { kind: "var" }),
    (node) => !t.isExpression(node) && !t.isClass(node),
  );
}

/** The statements of a function that returns what `eval` would: the value of the last one that has a value. */
function withCompletion({ directives, body }: t.Program, variable: t.Identifier): t.Statement[] {
  const name = (): t.Identifier => t.cloneNode(variable);
  const store = (value: t.Expression): t.Statement => t.expressionStatement(assign(name(), unnamed(value)));
  const visit = (node: t.Node): t.Node => {
    if (t.isExpressionStatement(node)) return store(node.expression);
    if (!t.isStatement(node) || t.isDeclaration(node)) {
      if (t.isCatchClause(node)) node.body = t.blockStatement([store(nothing()), inside(node.body)]);
      return t.isSwitchCase(node) ? mapChildren(node, visit) : node;
    }
    return startsUndefined(node) ? t.blockStatement([store(nothing()), inside(node)]) : inside(node);
  };
  const inside = (node: t.Statement): t.Statement => {
    // A label must stay on its loop.
    if (t.isLabeledStatement(node) && startsUndefined(node))
      return Object.assign(node, { body: inside(node.body) });
    mapChildren(node, visit);
    if (t.isTryStatement(node) && node.finalizer) {
      // Its value counts only if it jumps.
      const before = (): t.Identifier => t.identifier(`${variable.name}Before`);
      const statements = [
        declare("const", before(), name()),
        store(nothing()),
        node.finalizer,
        store(before()),
      ];
      node.finalizer = t.blockStatement(statements);
    }
    return node;
  };
  // Earlier values are left out, since a branch or a loop would have to merge them.
  const last = body.findLastIndex((statement) => t.isExpressionStatement(statement));
  const first = directives.at(-1)?.value.extra?.expressionValue as string | undefined;
  return [
    declare("let", name(), first === undefined ? undefined : t.stringLiteral(first)),
    ...body.map((statement, at) => (at < last ? statement : (visit(statement) as t.Statement))),
    t.returnStatement(name()),
  ];
}

/** Whether a statement has the value `undefined` where those in it have none. */
function startsUndefined(node: t.Statement): boolean {
  if (t.isLabeledStatement(node)) return startsUndefined(node.body);
  return t.isLoop(node) || /^(?:If|Switch|Try|With)Statement$/.test(node.type);
}
