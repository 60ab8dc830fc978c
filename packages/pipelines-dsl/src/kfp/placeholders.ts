// KFP's `{{$.…}}` placeholders, in command lines and in constants, read into the spec and written back.
import {
  type CommandPart,
  type Expression,
  type JsonValue,
  PipelineError,
  type Placeholder,
} from "@weft/core/pipeline";
import * as z from "zod";

const PLACEHOLDER = /(\{\{\$(?:\.[^{}]{1,500})?\}\})/;
const PORT = /^\{\{\$\.(inputs|outputs)\.(parameters|artifacts)\[(?:'([^']*)'|"([^"]*)")\](?:\.(\w+))?\}\}$/;

/** `undefined` for text that only looks like one. */
function readPlaceholder(text: string): Placeholder | undefined {
  if (text === "{{$}}") return { kind: "executor-input" };
  if (text === "{{$.outputs.output_file}}") return { kind: "executor-output" };
  const fact = /^\{\{\$\.(\w+)\}\}$/.exec(text)?.[1];
  if (fact) return { kind: "run-fact", name: fact };
  const [, side, group, single, double, field = "json"] = PORT.exec(text) ?? [];
  const name = single ?? double;
  if (
    group === "artifacts" &&
    (field === "path" || field === "uri" || field === "metadata" || field === "json")
  ) {
    return { kind: side === "inputs" ? "input-artifact" : "output-artifact", name, field };
  }
  if (group === "parameters" && side === "inputs" && field === "json") return { kind: "input-value", name };
  if (group === "parameters" && side === "outputs" && field === "output_file")
    return { kind: "output-file", name };
  if (!/^\{\{\$\.(?:inputs|outputs)\b/.test(text)) return undefined;
  throw new PipelineError(`The placeholder ${text} is not one that Weft knows.`, { site: null });
}

function writePlaceholder(part: Placeholder): string {
  switch (part.kind) {
    case "executor-input":
      return "{{$}}";
    case "executor-output":
      return "{{$.outputs.output_file}}";
    case "run-fact":
      return `{{$.${part.name}}}`;
    case "input-value":
      return `{{$.inputs.parameters['${part.name}']}}`;
    case "output-file":
      return `{{$.outputs.parameters['${part.name}'].output_file}}`;
    case "input-artifact":
    case "output-artifact":
      return `{{$.${part.kind === "input-artifact" ? "in" : "out"}puts.artifacts['${part.name}']${part.field === "json" ? "" : `.${part.field}`}}}`;
  }
}

function piecesOf(text: string): (string | Placeholder)[] {
  const pieces = text
    .split(PLACEHOLDER)
    .map((piece, at) => (at % 2 === 1 && readPlaceholder(piece)) || piece);
  return pieces.every((piece) => typeof piece === "string") ? [text] : pieces.filter((piece) => piece !== "");
}

type Structured =
  | string
  | { Concat: Structured[] }
  | { IfPresent: { InputName: string; Then: Structured | Structured[]; Else?: Structured | Structured[] } };

const STRUCTURED: z.ZodType<Structured> = z.lazy(() => {
  const some = z.union([STRUCTURED, z.array(STRUCTURED)]);
  return z.union([
    z.string(),
    z.strictObject({ Concat: z.array(STRUCTURED) }),
    z.strictObject({
      IfPresent: z.strictObject({ InputName: z.string(), Then: some, Else: some.optional() }),
    }),
  ]);
});

export function readWord(word: Structured): CommandPart {
  if (typeof word !== "string") {
    if ("Concat" in word) return { kind: "concat", parts: word.Concat.map(readWord) };
    const { InputName, Then, Else } = word.IfPresent;
    return {
      kind: "if-present",
      name: InputName,
      then: [Then].flat().map(readWord),
      else: Else === undefined ? undefined : [Else].flat().map(readWord),
    };
  }
  if (/^\{"(?:Concat|IfPresent)":/.test(word)) {
    let structured: Structured;
    try {
      structured = STRUCTURED.parse(JSON.parse(word));
    } catch (cause) {
      throw new PipelineError(`${word.slice(0, 200)} is not a valid Concat or IfPresent.`, {
        site: null,
        cause,
      });
    }
    return readWord(structured);
  }
  const parts = piecesOf(word);
  return parts.length === 1 ? parts[0] : { kind: "concat", parts };
}

/** Whether KFP would take some of this text for a placeholder. */
function hasPlaceholder(text: string): boolean {
  return /\{\{\$(?:\}\}|\.\w+\}\}|\.(?:inputs|outputs)\b)|^\{"(?:Concat|IfPresent)":/.test(text);
}

function structure(part: CommandPart): Structured {
  if (typeof part === "string") return requireLiteral(part);
  if (part.kind === "if-present") {
    return {
      IfPresent: { InputName: part.name, Then: part.then.map(structure), Else: part.else?.map(structure) },
    };
  }
  if (part.kind !== "concat") return writePlaceholder(part);
  const parts = joinTexts(part.parts).map(structure);
  return parts.every((each) => typeof each === "string") ? parts.join("") : { Concat: parts };
}

/** Neighbouring texts are one, since a placeholder could form where they meet. */
function joinTexts(parts: readonly CommandPart[]): CommandPart[] {
  const joined: CommandPart[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (typeof part === "string" && typeof last === "string") joined[joined.length - 1] = last + part;
    else joined.push(part);
  }
  return joined;
}

function requireLiteral(text: string): string {
  if (!hasPlaceholder(text)) return text;
  throw new PipelineError(
    `Kubeflow would take ${JSON.stringify(text.slice(0, 200))} in a command for a placeholder.`,
    {
      site: null,
      fix: "Pass that text through an input.",
    },
  );
}

export function writeWord(part: CommandPart): string {
  const word = structure(part);
  // KFP finds these by their first characters, with the space that Python writes.
  return typeof word === "string" ? word : JSON.stringify(word).replace('":', '": ');
}

/** A constant, whose strings may name the task's other arguments. `kind` is how an expression reads those. */
export function readConstant(value: JsonValue, kind: "argument" | "input"): Expression {
  const read = (part: JsonValue): Expression => readConstant(part, kind);
  const isFixed = (parts: Expression[]): boolean => parts.every((part) => part.kind === "constant");
  const constant: Expression = { kind: "constant", value };
  if (typeof value === "string") {
    const operands = piecesOf(value).map((piece): Expression => {
      if (typeof piece === "string") return { kind: "constant", value: piece };
      if (piece.kind === "run-fact") return piece;
      if (piece.kind === "input-value") return { kind, name: piece.name };
      throw new PipelineError(`A constant cannot hold the placeholder ${writePlaceholder(piece)}.`, {
        site: null,
      });
    });
    return isFixed(operands) ? constant : { kind: "parameter-text", operands };
  }
  if (typeof value !== "object" || value === null) return constant;
  const parts = Array.isArray(value) ? value : Object.entries(value);
  const operands = parts.map(read);
  if (isFixed(operands)) return constant;
  const list: Expression = { kind: "list", operands };
  return Array.isArray(value) ? list : { kind: "call", name: "Object.fromEntries", operands: [list] };
}

/** The reverse of `readConstant`, or `undefined` for an expression that KFP cannot write so. */
export function writeConstant(expression: Expression, kind: "argument" | "input"): JsonValue | undefined {
  if (expression.kind === "constant") {
    const { value } = expression;
    return /\{\{\$(?:\}\}|\.)/.test(JSON.stringify(value)) ? undefined : value;
  }
  if (!("operands" in expression)) return undefined;
  const piece = (operand: Expression): JsonValue | undefined => {
    if (expression.kind !== "parameter-text") return writeConstant(operand, kind);
    if (operand.kind === "run-fact") return writePlaceholder(operand);
    return operand.kind === kind
      ? writePlaceholder({ kind: "input-value", name: operand.name })
      : writeConstant(operand, kind);
  };
  const parts = expression.operands.map(piece).filter((part) => part !== undefined);
  if (parts.length < expression.operands.length) return undefined;
  if (expression.kind === "parameter-text")
    return parts.every((part) => typeof part === "string") ? parts.join("") : undefined;
  if (expression.kind === "list") return parts;
  const isStruct = expression.kind === "call" && expression.name === "Object.fromEntries";
  return isStruct ? Object.fromEntries(parts[0] as [string, JsonValue][]) : undefined;
}
