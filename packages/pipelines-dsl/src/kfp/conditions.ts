// The part of CEL that KFP writes its conditions and selectors in: comparisons of a task's arguments and literals,
// joined by `!`, `&&` and `||`.
import { type Expression, PipelineError } from "@weft/core/pipeline";

const STRING = String.raw`'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"`;
const TOKEN = new RegExp(
  String.raw`\s*(inputs\.parameter_values\[(?:${STRING})\]|${STRING}|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|[a-z]+|[=!<>]=|&&|\|\||[<>!()])`,
  "gy",
);
const MAX_LENGTH = 20_000;
const MAX_DEPTH = 100;

const COMPARISONS = { "==": "===", "!=": "!==", "<": "<", "<=": "<=", ">": ">", ">=": ">=" } as const;
const CONVERSIONS = new Map([
  ["int", "int"],
  ["double", "Number"],
  ["string", "String"],
]);
const ESCAPES = new Map(Object.entries({ n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' }));

function notUnderstood(what: string, text: string): PipelineError {
  return new PipelineError(
    `The ${what} ${JSON.stringify(text.slice(0, 300))} is not of a form that Weft knows.`,
    {
      site: null,
      fix: "It knows comparisons of inputs.parameter_values['name'] and literals, with int(), !, && and ||, and parseJson(string_value)[\"key\"].",
    },
  );
}

function unquote(literal: string): string {
  return literal.slice(1, -1).replace(/\\(u[\da-fA-F]{4}|.)/g, (_, escape: string) => {
    const character =
      escape.length > 1 ? String.fromCharCode(parseInt(escape.slice(1), 16)) : ESCAPES.get(escape);
    if (character === undefined) throw notUnderstood("string", literal);
    return character;
  });
}

export function readCondition(text: string): Expression {
  const fail = (): never => {
    throw notUnderstood("condition", text);
  };
  const matches = text.length > MAX_LENGTH ? fail() : [...text.matchAll(TOKEN)];
  if (matches.reduce((length, [whole]) => length + whole.length, 0) < text.trimEnd().length) fail();
  const tokens = matches.map((match) => match[1]).reverse();
  const takes = (token: string): boolean => tokens.at(-1) === token && tokens.pop() === token;

  const chain = (operator: "&&" | "||", operand: () => Expression): Expression => {
    let left = operand();
    while (takes(operator)) left = { kind: "binary", operator, operands: [left, operand()] };
    return left;
  };
  const either = (depth: number): Expression => chain("||", () => chain("&&", () => comparison(depth)));
  const comparison = (depth: number): Expression => {
    const left = primary(depth);
    const found = Object.entries(COMPARISONS).find(([token]) => takes(token));
    return found ? { kind: "binary", operator: found[1], operands: [left, primary(depth)] } : left;
  };
  const primary = (depth: number): Expression => {
    const token = (depth < MAX_DEPTH && tokens.pop()) || fail();
    if (token === "!") return { kind: "unary", operator: "!", operands: [primary(depth + 1)] };
    const name = CONVERSIONS.get(token);
    if (token === "(" || (name && takes("("))) {
      const inner = either(depth + 1);
      if (!takes(")")) fail();
      return name ? { kind: "call", name, operands: [inner] } : inner;
    }
    if (token.startsWith("inputs."))
      return { kind: "argument", name: unquote(token.slice(token.indexOf("[") + 1, -1)) };
    if (/^['"]/.test(token)) return { kind: "constant", value: unquote(token) };
    if (token === "true" || token === "false") return { kind: "constant", value: token === "true" };
    return Number.isFinite(Number(token)) ? { kind: "constant", value: Number(token) } : fail();
  };
  const condition = either(0);
  return tokens.length > 0 ? fail() : condition;
}

function quote(text: string): string {
  const escaped = text
    .replace(/[\\']/g, "\\$&")
    .replace(/[^ -~\xA0-\uFFFF]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `'${escaped}'`;
}

/** `undefined` for an expression that has no such form. Whether its operands' types suit CEL is for the caller. */
export function writeCondition(expression: Expression, besideInteger = false): string | undefined {
  if (expression.kind === "argument") return `inputs.parameter_values[${quote(expression.name)}]`;
  if (expression.kind === "constant") {
    const { value } = expression;
    if (typeof value === "object") return undefined;
    // Every parameter reaches CEL as a double, and it does not compare those with integers.
    return typeof value === "string"
      ? quote(value)
      : String(value) + (/^-?\d+$/.test(String(value)) && !besideInteger ? ".0" : "");
  }
  if (!("operands" in expression)) return undefined;
  const hasInteger = expression.operands.some((operand) => operand.kind === "call" && operand.name === "int");
  const parts = expression.operands
    .map((operand) => writeCondition(operand, hasInteger))
    .filter((part) => part !== undefined);
  if (parts.length < expression.operands.length) return undefined;
  if (expression.kind === "unary") return expression.operator === "!" ? `!(${parts[0]})` : undefined;
  if (expression.kind === "call") {
    const name = [...CONVERSIONS].find(([, own]) => own === expression.name)?.[0];
    return name && `${name}(${parts[0]})`;
  }
  if (expression.kind !== "binary") return undefined;
  const { operator, operands } = expression;
  const isLogical = operator === "&&" || operator === "||";
  const token = isLogical ? operator : Object.entries(COMPARISONS).find(([, own]) => own === operator)?.[0];
  const needsBrackets = (operand: Expression): boolean =>
    operand.kind === "binary" && (!isLogical || (operator === "&&" && operand.operator === "||"));
  return (
    token && parts.map((part, at) => (needsBrackets(operands[at]) ? `(${part})` : part)).join(` ${token} `)
  );
}

/** `parseJson(string_value)["key"]`, applied to an argument. */
export function readSelector(text: string, target: Expression): Expression {
  const key = new RegExp(String.raw`^parseJson\(string_value\)\[(${STRING}|\d+)\]$`).exec(text)?.[1];
  if (key === undefined) throw notUnderstood("selector", text);
  const value = /^\d/.test(key) ? Number(key) : unquote(key);
  return {
    kind: "get",
    operands: [
      { kind: "call", name: "parseJson", operands: [target] },
      { kind: "constant", value },
    ],
  };
}

export function writeSelector(expression: Expression): { selector: string; target: Expression } | undefined {
  if (expression.kind !== "get") return undefined;
  const [parsed, key] = expression.operands;
  if (parsed.kind !== "call" || parsed.name !== "parseJson" || key.kind !== "constant") return undefined;
  return { selector: `parseJson(string_value)[${JSON.stringify(key.value)}]`, target: parsed.operands[0] };
}
