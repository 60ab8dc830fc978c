// Holds a graph to what a backend says that it can do, so that no backend has to.
import { BackendError } from "../errors.ts";
import { type Node, type Region, regionsOf } from "../graph/graph.ts";
import { isDynamic, type TensorType } from "../shape.ts";
import { type Site, userSite } from "../site.ts";
import type { Capabilities } from "./backend.ts";

/** What a backend lacks for a primitive on these inputs and results, if anything. */
export function lackFor(
  { dtypes, lacks = [] }: Capabilities,
  op: Node["op"],
  types: readonly TensorType[],
): string | undefined {
  if (lacks.includes(op)) return op;
  for (const { dtype, shape } of types) {
    if (!dtypes.includes(dtype)) return dtype;
    if (lacks.includes(`${op} on ${dtype}`)) return `${op} on ${dtype}`;
    if (isDynamic(shape) && lacks.includes("run-time lengths")) return "run-time lengths";
  }
  return undefined;
}

/** The first node, in a region or below it, that needs what a backend lacks. */
export function firstLack(
  capabilities: Capabilities,
  { nodes }: Pick<Region, "nodes">,
): { readonly node: Node; readonly lack: string } | undefined {
  for (const node of nodes) {
    const types = [...node.inputs, ...node.outputs].map(({ type }) => type);
    const lack = lackFor(capabilities, node.op, types);
    if (lack !== undefined) return { node, lack };
    for (const region of regionsOf(node)) {
      const inner = firstLack(capabilities, region);
      if (inner) return inner;
    }
  }
  return undefined;
}

/** Names the op as the user called it, the primitive that it came to, and the user's line. */
export function lackError(
  backend: string,
  { op, site = userSite() }: { readonly op: string; readonly site?: Site },
  lack: string,
): BackendError {
  const callee = site?.callee ?? op;
  const user = callee === op || lack.startsWith(op) ? callee : `${callee} (its ${op})`;
  const need = user === lack ? lack : `${lack}, which ${user} needs`;
  return new BackendError(`The ${backend} backend lacks ${need}.`, {
    site,
    fix: "Write this line without it, or run it on another backend: `weft backends` lists what each one lacks.",
  });
}
