// Rings among tasks, arguments and components.
import type { PipelineSpec } from "@weft/core/pipeline";

/** A path that ends where it starts, if there is one. It uses no recursion, since a chain may be long. */
export function findCycle(
  nodes: readonly string[],
  next: (node: string) => readonly string[],
): string[] | undefined {
  const finished = new Set<string>();
  for (const start of nodes) {
    const path = new Map<string, string[]>();
    const stack = finished.has(start) ? [] : [start];
    while (stack.length > 0) {
      const node = stack[stack.length - 1];
      const left = path.get(node) ?? [...next(node)];
      path.set(node, left);
      const following = left.pop();
      if (following === undefined) {
        finished.add(node);
        path.delete(node);
        stack.pop();
      } else if (path.has(following)) return [...stack.slice(stack.indexOf(following)), following];
      else if (!finished.has(following)) stack.push(following);
    }
  }
  return undefined;
}

/** Components that call each other in a ring, if there are any. */
export function recursionIn({ components }: PipelineSpec): string[] | undefined {
  return findCycle(Object.keys(components), (key) => {
    const { implementation } = components[key];
    return implementation.kind === "graph"
      ? Object.values(implementation.tasks).map((task) => task.component)
      : [];
  });
}
