// Moves work that is the same at every iteration out of loops, before they are differentiated. What stays in a
// loop is taped, and its gradient is summed in full at each step; outside, neither is.
import { type Node, type Region, regionsOf, type Value } from "@weft/core";
import { withRegions } from "../ir/builder.ts";
import { canFault } from "../ir/traversal.ts";

/** These cost little if the loop never runs, and a zero cotangent stays zero through them. */
const HARMLESS = new Set(["constant", "iota", "reshape", "transpose", "slice", "cast", "stopGradient"]);

function mayLeave(node: Node, owner: Node): boolean {
  if ("regions" in node || node.outputs.length === 0 || canFault(node)) return false;
  if (owner.op === "if") return node.op === "reshape";
  return owner.op === "loop" && (owner.trips > 0 || HARMLESS.has(node.op));
}

export function hoistInvariants<Outer extends Region>(region: Outer): Outer {
  const nodes: Node[] = [];
  for (const owner of region.nodes) {
    if (owner.op !== "loop" && owner.op !== "if") {
      nodes.push(owner);
      continue;
    }
    const regions = regionsOf(owner)
      .map(hoistInvariants)
      .map((inner) => {
        const local = new Set<Value>(inner.params);
        const staying: Node[] = [];
        for (const node of inner.nodes) {
          if (mayLeave(node, owner) && !node.inputs.some((input) => local.has(input))) {
            nodes.push(node);
          } else {
            staying.push(node);
            for (const output of node.outputs) local.add(output);
          }
        }
        return { ...inner, nodes: staying };
      });
    nodes.push(withRegions(owner, regions));
  }
  return { ...region, nodes };
}
