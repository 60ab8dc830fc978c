// Sends a pure node to its rule, after its checks and the cases where there is nothing to compute.
import { isDynamic } from "@weft/core";
import type { Checks } from "../model/checks.ts";
import { expand, filled, range } from "../model/shapes.ts";
import type { GraphWriter, Term, Typed } from "../model/writer.ts";
import { contraction } from "./contraction.ts";
import { elementwise } from "./elementwise.ts";
import { checkedIndices, gather, scatter } from "./indexing.ts";
import { layout } from "./layout.ts";
import { checkedSizes, type PureNode } from "./lengths.ts";
import { argsort, cumulate, identityOf, reduce } from "./reduction.ts";

export function primitive(w: GraphWriter, checks: Checks, node: PureNode, given: readonly Typed[]): Term {
  if (node.op === "constant") return w.constant(node.value.dtype, node.value);
  const { dtype, shape } = node.outputs[0].type;
  const earlier = checks.passed;
  const sizes = checkedSizes(w, checks, node, given);
  // If lengths differ, the check must say so before the operator trips over them.
  const inputs = given.map((input) =>
    checks.passed !== earlier && isDynamic(input.shape)
      ? { ...input, term: checks.delay(input.term) }
      : input,
  );
  if (node.op === "gather" || node.op === "scatter") {
    inputs[1] = { ...inputs[1], term: checkedIndices(w, checks, node, inputs) };
  }
  const [x] = inputs;
  const hasEmptyInput = inputs.some((input) => input.shape.includes(0));
  if (shape.includes(0)) return filled(w, dtype, 0, sizes);

  switch (node.op) {
    case "iota":
      return w.cast(range(w, sizes[0]), "int32");
    case "reduce":
      return hasEmptyInput
        ? filled(w, dtype, identityOf(node.reducer, dtype), sizes)
        : reduce(w, node, x, sizes);
    case "cumulate":
      return cumulate(w, node, x);
    case "argsort":
      return argsort(w, node, x);
    case "gather":
      // There is nothing to pick, so the check has failed unless there are no indices.
      return hasEmptyInput ? filled(w, dtype, 0, sizes) : gather(w, node, x, inputs[1], sizes);
    case "scatter":
      return hasEmptyInput ? x.term : scatter(w, node, inputs, sizes);
    case "matmul":
    case "conv":
    case "convInput":
    case "convFilter":
      return hasEmptyInput ? filled(w, dtype, 0, sizes) : contraction(w, node, inputs, sizes);
    case "pad":
      return hasEmptyInput ? expand(w, inputs[1].term, sizes) : layout(w, node, inputs, sizes);
    case "reshape":
      return hasEmptyInput ? filled(w, dtype, 0, sizes) : layout(w, node, inputs, sizes);
    case "broadcast":
    case "transpose":
    case "slice":
    case "concat":
    case "resize":
    case "length":
      return layout(w, node, inputs, sizes);
    default:
      return elementwise(
        w,
        node,
        inputs.map(({ term }) => term),
      );
  }
}
