// What a function's text says about the things outside it.
import { type AnyNode, type Options, parse, type Program } from "acorn";
import { analyze } from "eslint-scope";

export interface TextFacts {
  /** The variables that it uses and does not declare, in order. */
  readonly freeNames: readonly string[];
  /** Why its text and those variables do not tell what it does, if they do not. */
  readonly hidden: string | undefined;
  readonly usesOwnLocation: boolean;
}

const SYNTAX: Options = {
  ecmaVersion: "latest",
  ranges: true,
  allowImportExportEverywhere: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
};

export function readFunction(text: string): TextFacts {
  const program = parseFunction(text);
  if (!program) return { freeNames: [], hidden: "has syntax that cannot be read", usesOwnLocation: false };
  const scopes = analyze(program as Parameters<typeof analyze>[0], { ecmaVersion: 2026, ignoreEval: true });
  const freeNames = [...new Set(scopes.globalScope?.through.map(({ identifier }) => identifier.name))];
  let hidden = freeNames.includes("eval") ? "calls eval" : undefined;
  let usesOwnLocation = false;

  const visit = (node: AnyNode, ownsThis: boolean): void => {
    if (node.type === "MetaProperty" && node.meta.name === "import") usesOwnLocation = true;
    if (node.type === "ThisExpression" && !ownsThis) hidden = "is an arrow function that uses `this`";
    if (node.type === "ImportExpression" && !isConstant(node.source)) hidden = "imports a computed path";
    const binds = ownsThis || /^(?:Function(?:Expression|Declaration)|ClassBody)$/.test(node.type);
    for (const child of Object.values(node).flat()) if (isNode(child)) visit(child, binds);
  };
  visit(program, false);
  return { freeNames, hidden, usesOwnLocation };
}

export interface Import {
  readonly specifier: string;
  /** The clause that binds it, such as `sum as total`. */
  readonly clause: string;
}

/** Where each name that a module imports comes from. A script imports none. */
export function importedNames(source: string): Map<string, Import> {
  const imports = new Map<string, Import>();
  for (const statement of tryParse(source, "module")?.body ?? []) {
    if (statement.type !== "ImportDeclaration") continue;
    for (const { local, type, start, end } of statement.specifiers) {
      const clause = `${type} ${source.slice(start, end)}`;
      imports.set(local.name, { specifier: String(statement.source.value), clause });
    }
  }
  return imports;
}

/** A method's text is no expression, and a private one's is legal only in a class. */
function parseFunction(text: string): Program | undefined {
  return tryParse(`(${text})`) ?? tryParse(`({${text}})`) ?? tryParse(`(class {${text}})`);
}

function tryParse(text: string, sourceType: "script" | "module" = "script"): Program | undefined {
  try {
    return parse(text, { ...SYNTAX, sourceType });
  } catch {
    return undefined;
  }
}

function isNode(value: unknown): value is AnyNode {
  return typeof value === "object" && value !== null && "type" in value && "start" in value;
}

function isConstant(node: AnyNode): boolean {
  return node.type === "Literal" || (node.type === "TemplateLiteral" && node.expressions.length === 0);
}
