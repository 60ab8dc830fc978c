import { formatType, type NodeOf, StagingError, type Value } from "@weft/core";
import { freeValues } from "../ir/traversal.ts";

/** A custom gradient speaks only for its inputs, so a derivative through anything else would be lost. */
export function checkClosure(node: NodeOf<"customGradient">, active: ReadonlySet<Value>): void {
  const captured = freeValues(node.regions[0]).find((value) => active.has(value));
  if (!captured) return;
  throw new StagingError(
    `customGradient: the function uses a ${formatType(captured.type)} that is being differentiated, but is not one of its arguments.`,
    { site: node.site, fix: "Pass it as an argument and return its gradient, or wrap it in stopGradient." },
  );
}
