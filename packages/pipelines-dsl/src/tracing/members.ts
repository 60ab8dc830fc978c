// Fields, methods and built-in functions on pipeline values, with the type of what each gives.
import { allow } from "@weft/core";
import { isPipelineFunction } from "@weft/core/internal/pipeline";
import {
  ANY,
  BOOLEAN,
  INTEGER,
  isNumeric,
  listType,
  NUMBER,
  STRING,
  type ValueType,
} from "../types/value-type.ts";
import { refuse, Trace } from "./scope.ts";
import { callTerm, getTerm, retyped, type Term } from "./term.ts";
import { fieldTerm, lengthTerm, parameterTerm, PipelineValue, present } from "./values.ts";

const IN_A_COMPONENT = "Compute it in a component, and pass the value to that.";

const FINAL_STATUS: ValueType = {
  kind: "struct",
  fields: new Map<string, ValueType>([
    ["state", STRING],
    ["pipelineTaskName", STRING],
    ["pipelineJobResourceName", STRING],
    [
      "error",
      { kind: "struct", rest: ANY, fields: new Map([["message", { ...STRING, mayBeAbsent: true }]]) },
    ],
  ]),
};

/** `value[key]` */
export function memberOf(target: Term, key: unknown): unknown {
  const { kind } = target.type;
  if (kind === "artifact")
    parameterTerm(new PipelineValue(target), `asked for its "${typeof key === "string" ? key : "items"}"`);
  if (typeof key !== "string") {
    const { rest, fields } = target.type;
    const found = kind === "string" ? STRING : rest && !fields?.size ? rest : ANY;
    return present(
      getTerm(target, parameterTerm(key, "a key"), { ...found, mayBeAbsent: kind !== "string" }),
    );
  }
  if (kind === "struct") return present(fieldTerm(target, key));
  if (kind === "status") return present(fieldTerm(retyped(target, FINAL_STATUS), key));
  if (key === "length" && kind === "string") return present(lengthTerm(target));
  if (kind === "string" && /^\d+$/.test(key)) return memberOf(target, Number(key));
  if (kind === "any" || kind === "never") return present(fieldTerm(target, key));
  const prototype: object =
    kind === "string" ? String.prototype : kind === "boolean" ? Boolean.prototype : Number.prototype;
  if (key in prototype && isPipelineFunction(`.${key}`)) {
    return allow((...args: unknown[]) => callOn(`.${key}`, [new PipelineValue(target), ...args]));
  }
  throw refuse(
    `A pipeline cannot compute .${key} of a ${kind} that is known only at run time.`,
    IN_A_COMPONENT,
  );
}

const RESULTS: readonly (readonly [RegExp, ValueType])[] = [
  [/^Math\.(?:floor|ceil|round|trunc|sign|clz32|imul)$|^\.(?:indexOf|lastIndexOf)$|^parseInt$/, INTEGER],
  [/^Math\.|^Number$|^parseFloat$/, NUMBER],
  [/^Number\.|^is|^Boolean$|^Array\.isArray$|^\.(?:includes|startsWith|endsWith)$/, BOOLEAN],
  [/^JSON\.parse$/, ANY],
  [/^\.split$/, listType(STRING)],
  [/^\.at$/, { ...STRING, mayBeAbsent: true }],
];

/** A function or method of JavaScript's, by the name that an expression knows it by. */
export function callOn(name: string, args: readonly unknown[]): unknown {
  if (!isPipelineFunction(name)) {
    const problem =
      name === "Math.random"
        ? "would be drawn once, when the pipeline is built"
        : "cannot take a pipeline value";
    throw refuse(`${name}() ${problem}.`, IN_A_COMPONENT);
  }
  if (name === "JSON.parse" && Trace.current().catching > 0) {
    throw refuse(
      "JSON.parse() of a pipeline value fails at run time, where no `catch` can see it.",
      IN_A_COMPONENT,
    );
  }
  // `items.map(Number)` passes the position and the list as well.
  const taken = /^(?:Number|Boolean|is)/.test(name) ? args.slice(0, 1) : args;
  const operands = taken.map((arg) => parameterTerm(arg, `given to ${name.replace(/^\./, "")}()`));
  const types = operands.map(({ type }) => type);
  if (name === "Array.isArray" && types[0].kind !== "any") return types[0].kind === "list";
  const isWhole = types.every((type) => type.kind === "integer");
  const type =
    /^Math\.(?:abs|min|max)$/.test(name) && isWhole
      ? INTEGER
      : RESULTS.find(([names]) => names.test(name))?.[1];
  const mayBeInfinite = type && isNumeric(type) && types.some((each) => each.mayBeInfinite);
  return present(callTerm(name, operands, mayBeInfinite ? { ...type, mayBeInfinite } : (type ?? STRING)));
}
