import { type Node, type Region, regionsOf } from "@weft/core";
import { withRegions } from "./builder.ts";
import { prints } from "./traversal.ts";

/** A region that computes the same, and prints nothing. It is the region itself, if that prints nothing. */
export function withoutPrints(region: Region): Region {
  if (!region.nodes.some(prints)) return region;
  const nodes = region.nodes.flatMap((node): Node[] => {
    if (node.op === "print") return [];
    return [prints(node) ? withRegions(node, regionsOf(node).map(withoutPrints)) : node];
  });
  return { ...region, nodes };
}
