// Run-time dimensions: finds the length of a node's result, and checks the sizes that its types could not.
import {
  faultError,
  type HostArray,
  type Indexing,
  isDynamic,
  type Node,
  type PureOperation,
  type Shape,
  sizeOf,
  type TensorType,
} from "@weft/core";

export type PureNode = Node & PureOperation;

/** The static type of a node's result on these inputs. Throws the node's fault if their lengths do not fit. */
export function resolveType(node: PureNode, inputs: readonly HostArray[]): TensorType {
  const { type } = node.outputs[0];
  if (!isDynamic(type.shape) && !node.inputs.some((input) => isDynamic(input.type.shape))) return type;
  const length = leadingSize(node, inputs);
  return isDynamic(type.shape) ? { dtype: type.dtype, shape: type.shape.with(0, length) } : type;
}

/** The result's leading size, which counts only if that is dynamic. */
function leadingSize(node: PureNode, inputs: readonly HostArray[]): number {
  const { shape } = node.outputs[0].type;
  const shapes = inputs.map((input) => input.shape);
  const [a, b] = shapes;
  switch (node.op) {
    case "iota":
      return lengthFrom(node, inputs[0]);
    case "resize":
      return lengthFrom(node, inputs[1]);
    case "broadcast": {
      const length = isDynamic(shape) ? lengthFrom(node, inputs[1]) : shape[0];
      return a.length < shape.length || stretches(node, 0) ? length : agree(node, [a[0], length]);
    }
    case "reshape":
      return reshapedLength(node, a, shape);
    case "concat": {
      const lengths = shapes.map(([length]) => length);
      return node.axis === 0 ? lengths.reduce((sum, length) => sum + length) : agree(node, lengths);
    }
    case "matmul":
      if (shape.length > 2) return broadcastLength(node, shapes, shape.length);
      agree(node, [a[node.transposeA ? 0 : 1], b[node.transposeB ? 1 : 0]]);
      return a[node.transposeA ? 1 : 0];
    case "convFilter":
      return agree(node, [a[0], b[0]]);
    case "gather":
      return pickedShape(node, a, b)[0];
    case "scatter":
      pickedShape(node, a, b).forEach((size, axis) => agree(node, [size, shapes[2][axis]]));
      return a[0];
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
      return broadcastLength(node, shapes, shape.length);
  }
}

function agree(node: Node, [first, ...others]: readonly number[]): number {
  const other = others.find((size) => size !== first);
  if (other !== undefined) throw faultError(node, "lengths", first, other);
  return first;
}

function lengthFrom(node: Node, { data: [length] }: HostArray): number {
  if (length < 0) throw faultError(node, "negativeLength", length, 0);
  return length;
}

/** Only a size that is 1 in the type stretches, not one that turns out to be 1. */
function stretches(node: Node, input: number): boolean {
  return node.inputs[input].type.shape[0] === 1;
}

function broadcastLength(node: Node, shapes: readonly Shape[], rank: number): number {
  const fixed = shapes.filter((shape, input) => shape.length === rank && !stretches(node, input));
  return agree(
    node,
    fixed.map(([length]) => length),
  );
}

function reshapedLength(node: Node, from: Shape, to: Shape): number {
  const count = sizeOf(from);
  const unit = sizeOf(isDynamic(to) ? to.slice(1) : to);
  const fits = isDynamic(to) && unit > 0 ? count % unit === 0 : count === unit;
  if (!fits) throw faultError(node, "reshape", count, unit);
  // Empty rows cannot be counted, so there are as many as there were.
  return unit > 0 ? count / unit : from[0];
}

function pickedShape(node: Node & Indexing, x: Shape, indices: Shape): Shape {
  if (node.batchDims > 0) agree(node, [x[0], indices[0]]);
  return [...x.slice(0, node.axis), ...indices.slice(node.batchDims), ...x.slice(node.axis + 1)];
}
