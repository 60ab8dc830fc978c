// A task's condition, in a form that KFP can test.
import {
  type Expression,
  type InputSpec,
  type OutputSpec,
  subexpressions,
} from "@weft/core/internal/pipeline";
import { call, isLeaf, type Leaf, rewrite } from "../container/plan.ts";
import { slug } from "../names.ts";
import { writeCondition } from "./conditions.ts";

/** A value, and the port that it must fit. */
export interface Wanted {
  readonly value: Expression;
  readonly port: OutputSpec;
}

/** KFP tests comparisons of like with like by itself. Anything else is computed, and compared with `true`. */
export function lowerCondition(
  condition: Expression,
  portOf: (leaf: Leaf) => InputSpec,
  argumentFor: (hint: string, one: Wanted) => Expression,
): Expression {
  if (subexpressions(condition).some(({ kind }) => kind === "argument")) return condition;
  const kindOf = (part: Expression): string | undefined => {
    if (part.kind === "constant") return typeof part.value;
    if (isLeaf(part)) {
      const { type, isOptional } = portOf(part);
      return isOptional ? undefined : type.kind === "integer" ? "number" : type.kind;
    }
    if (part.kind !== "unary" && part.kind !== "binary") return undefined;
    const [first, ...others] = part.operands.map(kindOf);
    const allowed = /^(?:!|&&|\|\|)$/.test(part.operator)
      ? ["boolean"]
      : /^[<>]=?$/.test(part.operator)
        ? ["number"]
        : /^[=!]==$/.test(part.operator)
          ? ["number", "string", "boolean"]
          : [];
    return first && allowed.includes(first) && others.every((kind) => kind === first) ? "boolean" : undefined;
  };
  const named = (part: Expression): Expression | undefined =>
    isLeaf(part) ? { kind: "argument", name: "" } : undefined;
  const isNative = kindOf(condition) === "boolean" && writeCondition(rewrite(condition, named)) !== undefined;
  const test = isNative
    ? rewrite(condition, (part) =>
        isLeaf(part)
          ? argumentFor(slug("name" in part ? part.name : "", "value"), {
              value: part,
              port: portOf(part),
            })
          : undefined,
      )
    : argumentFor("condition", { value: call("Boolean", condition), port: { type: { kind: "boolean" } } });
  return test.kind === "argument"
    ? { kind: "binary", operator: "===", operands: [test, { kind: "constant", value: true }] }
    : test;
}
