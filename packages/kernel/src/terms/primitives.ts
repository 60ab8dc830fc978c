// Each pure primitive as terms.
import {
  DYNAMIC,
  isDynamic,
  isNamed,
  leftOut,
  type Node,
  type NodeOf,
  type PureOperation,
  type Shape,
  sizeOf,
} from "@weft/core/internal";
import { axesOf, collapsed, stretched } from "../indexing/axes.ts";
import { convolve, convolveFilter, convolveInput } from "./convolutions.ts";
import {
  agree,
  agreeBroadcasting,
  checkedLength,
  fitted,
  reshape,
  type Rows,
  rowsOf,
  scalarOf,
  type Shaped,
  withRows,
} from "./lengths.ts";
import { assemble, latticeIn, pad } from "./padding.ts";
import { multiply } from "./products.ts";
import { mergedSpans, reduce } from "./reductions.ts";
import { type Factor, isScalar, type Term } from "./term.ts";
import type { Terms } from "./terms.ts";
import { append, gather, resize, scatter } from "./updates.ts";

/** A result, with its leading dimension where that may be static although its type's is not. */
type Outcome = Term | [Term, Rows];

export function translatePrimitive(
  terms: Terms,
  node: Node & PureOperation,
  inputs: readonly Shaped[],
): Term {
  const { shape } = node.outputs[0].type;
  const outcome = translate(terms, node, inputs);
  if (!Array.isArray(outcome)) return outcome;
  const [term, rows] = outcome;
  return isDynamic(shape) ? fitted(terms, { term, shape }, scalarOf(terms, rows)).term : term;
}

function translate(terms: Terms, node: Node & PureOperation, inputs: readonly Shaped[]): Outcome {
  const { dtype, shape } = node.outputs[0].type;
  const [x, second] = inputs;
  switch (node.op) {
    case "constant": {
      const { data } = node.value;
      return data.length === 1
        ? terms.literal(dtype, data[0])
        : terms.make(dtype, { size: data.length }, { kind: "constant", data });
    }
    case "iota":
      if (node.size === 1) return terms.literal(dtype, 0);
      return terms.make(
        dtype,
        node.size === DYNAMIC ? { size: 1, length: checkedLength(terms, x.term) } : { size: node.size },
        { kind: "iota" },
      );
    case "length":
      return scalarOf(terms, rowsOf(x));
    case "broadcast": {
      const asked = isDynamic(shape) ? [checkedLength(terms, second.term)] : [];
      const [[source], rows] = agreeBroadcasting(terms, [x], shape, ...asked);
      return [stretch(terms, source, shape, rows), rows];
    }
    case "reshape":
      return reshape(terms, x, shape);
    case "transpose": {
      const axes = axesOf(x.shape);
      return terms.view(
        x.term,
        node.perm.map((axis) => axes[axis]),
      );
    }
    case "slice": {
      const { axes, offset } = latticeIn(x.shape, node);
      return terms.view(x.term, axes, { offset });
    }
    case "pad":
      return pad(terms, x.term, second.term, shape, { ...node, shape: x.shape });
    case "concat":
      return node.axis === 0 && isDynamic(shape)
        ? append(terms, inputs)
        : concat(terms, inputs, node.axis, shape);
    case "resize":
      return resize(terms, x, second.term);
    case "reduce":
      return reduce(
        terms,
        x.term,
        node.reducer,
        x.shape.map((size, axis) => ({ size, reduced: node.axes.includes(axis) })),
      );
    case "cumulate":
      return cumulate(terms, x, node);
    case "argsort": {
      const width = x.shape[x.shape.length - 1];
      if (width === 1) return terms.literal(dtype, 0, x.term);
      return terms.make(dtype, x.term, { kind: "sort", source: x.term, width, descending: node.descending });
    }
    case "gather":
      return gather(terms, x, second, node);
    case "scatter":
      return scatter(terms, inputs, node, node.combine === "add");
    case "matmul":
      return matmul(terms, inputs, node);
    case "conv":
    case "convInput":
    case "convFilter":
      return isNamed("op:conv") ? convolution(terms, inputs, node) : leftOut(node.op);
    default: {
      const [operands, rows] = agreeBroadcasting(terms, inputs, shape);
      const spread = operands.map((it) => (isScalar(it.term) ? it.term : stretch(terms, it, shape, rows)));
      return [terms.map(dtype, node, spread), rows];
    }
  }
}

function stretch(terms: Terms, x: Shaped, shape: Shape, rows: Rows): Term {
  const length = typeof rows === "object" ? rows : undefined;
  return terms.view(x.term, stretched(x.shape, isDynamic(shape) ? withRows(shape, rows) : shape), { length });
}

function concat(terms: Terms, given: readonly Shaped[], axis: number, declared: Shape): Outcome {
  const [parts, rows] = axis === 0 ? [given, declared[0]] : agree(terms, given);
  const whole = axesOf(withRows(declared, rows));
  let start = 0;
  const pieces = parts.map(({ term, shape }) => {
    const axes = collapsed(whole.with(axis, { ...whole[axis], size: shape[axis] }));
    const offset = start * whole[axis].stride;
    start += shape[axis];
    return { source: term, into: { axes, offset } };
  });
  const [{ term }] = parts;
  return [assemble(terms, pieces, terms.literal(term.dtype, 0), withRows(declared, rows), term.length), rows];
}

function cumulate(
  terms: Terms,
  { term, shape }: Shaped,
  { reducer, axis, reverse }: NodeOf<"cumulate">,
): Term {
  if (shape[axis] === 1) return term;
  const axes = axesOf(shape);
  const { size, stride } = axes[axis];
  const flip = (source: Term): Term => {
    if (!reverse) return source;
    const backwards = axes.with(axis, { size, stride: -stride });
    if (size !== DYNAMIC || !term.length)
      return terms.view(source, backwards, { offset: (size - 1) * stride });
    return terms.view(source, backwards, { offset: -stride, lookup: { indices: term.length, stride } });
  };
  const spans = mergedSpans(shape.map((it, at) => ({ size: it, reduced: at === axis })));
  return flip(
    terms.make(term.dtype, term, { kind: "reduce", source: flip(term), reducer, spans, running: true }),
  );
}

function matmul(terms: Terms, inputs: readonly Shaped[], node: NodeOf<"matmul">): Outcome {
  const { shape } = node.outputs[0].type;
  const rank = shape.length;
  let [a, b] = inputs;
  let rows: Rows = node.transposeA ? a.shape[1] : rowsOf(a);
  if (rank > 2) [[a, b], rows] = agreeBroadcasting(terms, inputs, shape);
  else if (node.transposeA && !node.transposeB) [[a, b]] = agree(terms, inputs);
  else if (node.transposeA) [[a]] = agree(terms, [a], b.shape[1]);
  else if (!node.transposeB) [[b]] = agree(terms, [b], a.shape[1]);
  const batch = withRows(shape, rows).slice(0, -2);
  const factor = ({ term, shape: own }: Shaped, depthFirst: boolean): Factor => {
    const [first, last] = axesOf(own).slice(-2);
    const matrix = sizeOf(own.slice(-2));
    return {
      source: term,
      offset: 0,
      batch: stretched(own.slice(0, -2), batch).map(({ size, stride }) => ({
        size,
        stride: stride * matrix,
      })),
      free: [depthFirst ? last : first],
      depth: [depthFirst ? first : last],
    };
  };
  const length = a.term.length ?? b.term.length;
  return [
    multiply(terms, { left: factor(a, node.transposeA), right: factor(b, !node.transposeB), length }),
    rows,
  ];
}

function convolution(
  terms: Terms,
  inputs: readonly Shaped[],
  node: NodeOf<"conv" | "convInput" | "convFilter">,
): Term {
  const [x, second] = inputs;
  const { shape } = node.outputs[0].type;
  switch (node.op) {
    case "conv":
      return convolve(terms, x.term, second.term, {
        window: node.window,
        image: x.shape,
        filter: second.shape,
        output: shape,
        length: x.term.length,
      });
    case "convInput":
      return convolveInput(terms, x.term, second.term, {
        window: node.window,
        image: shape,
        filter: second.shape,
        output: x.shape,
        length: x.term.length,
      });
    case "convFilter": {
      const [[image, cotangent]] = agree(terms, inputs);
      const geometry = {
        window: node.window,
        image: image.shape,
        filter: shape,
        output: cotangent.shape,
        length: image.term.length,
      };
      return convolveFilter(terms, image.term, cotangent.term, geometry);
    }
  }
}
