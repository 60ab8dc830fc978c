// Rules for run-time dimensions whose size is known after all, as that of a counted loop's stack is.
import { isDynamic, sizeOf, type Value } from "@weft/core";
import { isElementwise } from "../facts.ts";
import type { Rule, Writer } from "../writer.ts";

export const knownLength: Rule = (node, writer) => {
  if (node.op !== "length") return undefined;
  const [x] = node.inputs;
  if (!isDynamic(x.type.shape)) return writer.scalar(x.type.shape[0], "int32");
  const maker = writer.definition(x);
  if (maker?.op === "iota") return maker.inputs[0];
  if (maker?.op === "resize" || maker?.op === "broadcast") return maker.inputs[1];
  const dynamic = maker && isElementwise(maker) && maker.inputs.find(({ type }) => isDynamic(type.shape));
  return dynamic ? writer.emit(node, [dynamic]) : undefined;
};

/** The static tensor that a dynamic one is known to equal. */
function staticRows(value: Value, writer: Writer): Value | undefined {
  const maker = writer.definition(value);
  if (maker?.op !== "resize") return undefined;
  const [rows, length] = maker.inputs;
  return !isDynamic(rows.type.shape) && writer.uniform(length) === rows.type.shape[0] ? rows : undefined;
}

/** A node that takes the run-time dimension away does not need it. */
export const useStaticRows: Rule = (node, writer) => {
  const [x, ...others] = node.inputs;
  const { shape } = node.outputs[0].type;
  const rows = isDynamic(shape) ? undefined : staticRows(x, writer);
  if (!rows) return undefined;
  const fits =
    node.op === "reduce" ||
    (node.op === "gather" && node.axis === 0) ||
    (node.op === "reshape" && sizeOf(shape) === sizeOf(rows.type.shape));
  return fits ? writer.emit(node, [rows, ...others]) : undefined;
};
