// What JavaScript's statements and operators mean for a pipeline value. The converter finds these in the container.
import {
  type BinaryOperator,
  journal,
  messageOf,
  overload,
  Text,
  type Tracer,
  type UnaryOperator,
} from "@weft/core/internal";
import {
  ANY,
  BOOLEAN,
  formatType,
  INTEGER,
  isNumeric,
  listType,
  NEVER,
  NUMBER,
  STRING,
  type ValueType,
} from "../types/value-type.ts";
import { requireDefaultsApply } from "./defaults.ts";
import { enterCatch, ExitHandler } from "./exit.ts";
import { Branch } from "./fork.ts";
import { PendingResult } from "./graph.ts";
import { PipelineList } from "./list.ts";
import { LoopRecording } from "./loop.ts";
import { callOn, memberOf } from "./members.ts";
import { refuse, Scope, Trace } from "./scope.ts";
import { binaryTerm, callTerm, NOTHING, primitiveTerm, retyped, sourcesOf, type Term } from "./term.ts";
import {
  conditionTerm,
  Optional,
  optionalTakers,
  parameterTerm,
  PipelineValue,
  termOf,
  textTerm,
} from "./values.ts";

function typeOfBinary(operator: BinaryOperator, left: ValueType, right: ValueType): ValueType {
  if (/^(?:[<>]=?|[=!]==?)$/.test(operator)) return BOOLEAN;
  if (/^[&|^<>]/.test(operator)) return INTEGER;
  const sides = [left, right];
  if (operator === "+" && sides.some(({ kind }) => kind === "string")) return STRING;
  if (operator === "+" && sides.some(({ kind }) => kind === "any")) return { kind: "any" };
  const isWhole =
    operator !== "/" &&
    operator !== "**" &&
    sides.every(({ kind }) => ["integer", "boolean", "never"].includes(kind));
  return { ...(isWhole ? INTEGER : NUMBER), mayBeInfinite: left.mayBeInfinite || right.mayBeInfinite };
}

function binary(operator: BinaryOperator, ...operands: [unknown, unknown]): PipelineValue {
  const [left, right] = operands.map((operand) => parameterTerm(operand, `an operand of ${operator}`));
  const whole = [left, right].find(({ type }) => ["list", "struct", "status"].includes(type.kind));
  if (whole) {
    throw refuse(
      `A pipeline cannot apply ${operator} to a whole ${formatType(whole.type)}.`,
      "Apply it to a field or an item.",
    );
  }
  return new PipelineValue(binaryTerm(operator, left, right, typeOfBinary(operator, left.type, right.type)));
}

function unary(operator: UnaryOperator, value: unknown): PipelineValue {
  const operand = operator === "!" ? conditionTerm(value) : parameterTerm(value, `an operand of ${operator}`);
  const type =
    operator === "!"
      ? BOOLEAN
      : operator === "~"
        ? INTEGER
        : isNumeric(operand.type)
          ? { ...operand.type, named: undefined }
          : NUMBER;
  return new PipelineValue({ form: { kind: "unary", operator }, operands: [operand], type });
}

function truth(value: PipelineValue): unknown {
  const term = termOf(value);
  if (["artifact", "struct", "status"].includes(term.type.kind)) return true;
  const condition = conditionTerm(value);
  return condition === term ? value : new PipelineValue(condition);
}

function typeOf(value: PipelineValue): unknown {
  const { kind } = termOf(value).type;
  if (kind === "any") return callOn("typeof", [value]);
  return kind === "string" || kind === "boolean"
    ? kind
    : kind === "integer" || kind === "number"
      ? "number"
      : "object";
}

/** A `throw` is a task that fails with the error's message. */
export function recordThrow(error: unknown): void {
  const trace = Trace.current();
  if (error instanceof PendingResult) return;
  const text = Text.messageOf(error);
  const message: Term = text
    ? textTerm(text)
    : error instanceof Error
      ? primitiveTerm(messageOf(error))
      : termOf(error);
  const scope = new Scope(trace.scope);
  scope.isThrow = true;
  scope.results.set("error", {
    form: { kind: "fail" },
    operands: [trace.requireVisible(message)],
    type: STRING,
  });
  trace.add({ name: "throw", body: { kind: "group", scope } });
}

function print(values: readonly unknown[], write: (shown: readonly unknown[]) => void): void {
  const isPlain = (value: unknown): boolean => {
    try {
      return sourcesOf([termOf(value)]).length === 0;
    } catch {
      return true; // It is no data, so no pipeline value either.
    }
  };
  if (values.every(isPlain) && !journal.layers.some((layer) => layer.isConditional)) return write(values);
  throw refuse(
    "This would print while the pipeline is built, when its values and the way that it takes are not known.",
    "Print inside a component.",
  );
}

overload("symbolic", PipelineValue)(() => true);
overload("anonymous", PipelineValue)(() => true);
overload("binary", PipelineValue)(binary);
overload("unary", PipelineValue)(unary);
overload("truth", PipelineValue)(truth);
overload("typeof", PipelineValue)(typeOf);
overload("get", PipelineValue)((value, key) => memberOf(termOf(value), key));
overload(
  "set",
  PipelineValue,
)((value: object, key: string) => void Reflect.set(value, String(key), undefined));
overload("math", PipelineValue)((name, args: unknown[]) => callOn(name, args));
overload("print", PipelineValue)(print);
overload("if", PipelineValue)((condition) => new Branch(termOf(condition)));
overload("loop", PipelineValue)((_subject, plan) => new LoopRecording(plan));
overload("throw", PipelineValue)((_subject, error) => recordThrow(error));
overload("list", PipelineValue)((_subject, items) => PipelineList.from(items));
for (const type of [PipelineValue, Optional])
  overload("template", type)((text) => new PipelineValue(textTerm(text)));
overload("iterate", PipelineValue)((value) => new PipelineList([itemsTerm(termOf(value))]));

/** What `for…of` goes through, for a value that is not known to be a list. */
export function itemsTerm(term: Term): Term {
  const { kind } = term.type;
  if (kind === "list") return term;
  if (kind === "string") return callTerm("items", [term], listType(STRING));
  if (kind === "any") return callTerm("items", [term], listType(ANY));
  if (kind === "never") return retyped(term, listType(NEVER));
  throw refuse(`A loop cannot run over a ${formatType(term.type)}.`, "Give it a list.");
}

/** What the converter's runtime needs of whoever traces. */
export function tracerFor(trace: Trace): Tracer {
  return {
    read: (_slot, value) => value,
    subject: new PipelineValue(NOTHING),
    listsHoldAnything: true,
    refusesBlindResults: true,
    dropsUndefinedKeys: true,
    takesOneSided: (callee) => optionalTakers.has(callee),
    beforeDefaults: (callee, args) => requireDefaultsApply(callee, args, { isBranched: true }),
    // Its presence has the converter warn of a clock that is read while the pipeline is built.
    cannotRepeat() {},
    enterTry: (kind) => (kind === "catch" ? enterCatch() : new ExitHandler()),
    checkpoint() {
      const { scope } = trace;
      const lists = [scope.tasks, scope.throwers, scope.checks];
      const sizes = lists.map((list) => list.length);
      return {
        // A loop over plain values unrolls however long it is, so that its tasks run side by side.
        emitted: () => 0,
        rewind() {
          trace.scope = scope;
          lists.forEach((list, at) => (list.length = sizes[at]));
        },
      };
    },
  };
}
