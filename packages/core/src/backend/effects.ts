import type { NodeOf } from "../graph/graph.ts";
import { type HostArray, sizeOf } from "../shape.ts";

const STANDARD_ERRORS: readonly ErrorConstructor[] = [RangeError, TypeError, SyntaxError, ReferenceError];

/**
 * Does on the host what a `print` or `fail` node asks, given its inputs. For `fail` it always throws.
 * The arrays are the effect's to keep.
 */
export function performEffect(node: NodeOf<"print" | "fail">, values: readonly HostArray[]): void {
  node.handler?.(values);
  if (node.op === "print" && node.handler) return;
  const text = node.template.reduce((before, part, gap) => before + show(values[gap - 1]) + part);
  if (node.op === "print") {
    console.log("%s", text);
    return;
  }
  const error = new (STANDARD_ERRORS.find(({ name }) => name === node.errorName) ?? Error)(text);
  error.name = node.errorName;
  throw error;
}

function show({ dtype, shape, data }: HostArray, axis = 0, offset = 0): string {
  if (axis === shape.length) return String(dtype === "bool" ? data[offset] !== 0 : data[offset]);
  const stride = sizeOf(shape.slice(axis + 1));
  const rows = Array.from({ length: shape[axis] }, (_, row) =>
    show({ dtype, shape, data }, axis + 1, offset + row * stride),
  );
  return `[${rows.join(", ")}]`;
}
