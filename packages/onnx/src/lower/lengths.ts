// Run-time dimensions: the sizes of a node's result, and the checks of what its types could not promise.
import { bytesOf, DYNAMIC, isDynamic, MAX_ELEMENTS, type Node, type PureOperation, sizeOf } from "@weft/core";
import type { Checks } from "../model/checks.ts";
import { product, reshape, type Size, sizesOf } from "../model/shapes.ts";
import type { GraphWriter, Typed } from "../model/writer.ts";

export type PureNode = Node & PureOperation;

/** The start of a check's message. */
export function faultIn(node: Node, kind: string, problem: string): string {
  return `${kind}: ${node.site?.callee ?? node.op}: ${problem}`;
}

export function checkedSizes(
  w: GraphWriter,
  checks: Checks,
  node: PureNode,
  inputs: readonly Typed[],
): Size[] {
  const { dtype, shape } = node.outputs[0].type;
  if (!isDynamic(shape) && !inputs.some((input) => isDynamic(input.shape))) return [...shape];
  const all = inputs.map((input) => sizesOf(w, input));
  const [a, b] = all;

  function agree(sizes: readonly Size[], problem = "the leading dimensions differ"): Size {
    const [first] = sizes;
    for (const other of new Set(sizes)) {
      if (other === first) continue;
      checks.refuse(w.op("Not", [w.op("Equal", [first, other])]), faultIn(node, "ShapeError", problem));
    }
    return first;
  }

  function given({ term }: Typed): Size {
    const length = reshape(w, w.cast(term, "int64"), [1]);
    checks.refuse(w.op("Less", [length, 0]), faultIn(node, "ShapeError", "the length is negative"));
    const row = sizeOf(shape.slice(1));
    if (row > 1) {
      const problem = `a tensor holds at most ${MAX_ELEMENTS} elements of ${bytesOf(dtype)} bytes`;
      const isTooLong = w.op("Greater", [length, Math.floor(MAX_ELEMENTS / row)]);
      checks.refuse(isTooLong, faultIn(node, "OutOfMemoryError", problem));
    }
    return checks.delayInteger(length);
  }

  /** Only a size that is 1 in the type stretches, not one that turns out to be 1. */
  function broadcast(): Size {
    return agree(
      all.filter((sizes) => sizes.length === shape.length && sizes[0] !== 1).map(([size]) => size),
    );
  }

  function reshaped(): Size {
    const count = product(w, a);
    const unit = sizeOf(shape.slice(isDynamic(shape) ? 1 : 0));
    const problem = "the elements do not fit the shape";
    if (!isDynamic(shape) || unit === 0) {
      agree([count, unit], problem);
      return a[0];
    }
    if (typeof count === "number") return count / unit;
    if (sizeOf(inputs[0].shape.slice(1)) % unit !== 0) agree([w.op("Mod", [count, unit]), 0], problem);
    return w.op("Div", [count, unit]);
  }

  function leading(): Size {
    switch (node.op) {
      case "iota":
        return given(inputs[0]);
      case "resize":
        return given(inputs[1]);
      case "broadcast": {
        const length = isDynamic(shape) ? given(inputs[1]) : shape[0];
        return a.length < shape.length || a[0] === 1 ? length : agree([length, a[0]]);
      }
      case "reshape":
        return reshaped();
      case "concat": {
        const lengths = all.map(([length]) => length);
        return node.axis > 0
          ? agree(lengths)
          : lengths.reduce((sum, length) => w.op("Add", [asVector(sum), asVector(length)]));
      }
      case "matmul":
        if (shape.length > 2) return broadcast();
        agree([a[node.transposeA ? 0 : 1], b[node.transposeB ? 1 : 0]]);
        return a[node.transposeA ? 1 : 0];
      case "convFilter":
        return agree([a[0], b[0]]);
      case "gather":
      case "scatter": {
        if (node.batchDims > 0) agree([a[0], b[0]]);
        const picked = [...a.slice(0, node.axis), ...b.slice(node.batchDims), ...a.slice(node.axis + 1)];
        if (node.op === "gather") return picked[0];
        picked.forEach((size, axis) => agree([size, all[2][axis]]));
        return a[0];
      }
      case "length":
      case "transpose":
      case "slice":
      case "pad":
      case "reduce":
      case "cumulate":
      case "argsort":
      case "conv":
      case "convInput":
        return a[0];
      default:
        return broadcast();
    }
  }

  const length = leading();
  return shape.map((size) => (size === DYNAMIC ? length : size));
}

function asVector(size: Size): Exclude<Size, number> | number[] {
  return typeof size === "number" ? [size] : size;
}
