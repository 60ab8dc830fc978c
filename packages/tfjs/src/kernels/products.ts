// Matrix products.
import { backend_util, type BatchMatMulAttrs, type EinsumAttrs } from "@tensorflow/tfjs-core";
import { formatShape, ShapeError, sizeOf } from "@weft/core";
import { einsum, type Tensor } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";
import { asNumber, tabulate, upcast } from "./arrays.ts";
import { type Epilogue, finish } from "./elementwise.ts";
import type { Inputs, Kernels } from "./kernel.ts";

function multiply(inputs: Inputs, { transposeA = false, transposeB = false }: BatchMatMulAttrs): Tensor {
  const [a, b] = upcast(asNumber(inputs.a), asNumber(inputs.b));
  const [innerA, innerB] = [a.shape.at(transposeA ? -2 : -1), b.shape.at(transposeB ? -1 : -2)];
  if (innerA !== innerB || Math.min(a.shape.length, b.shape.length) < 2) {
    throw new ShapeError(
      `matMul: the inner sizes of ${formatShape(a.shape)} and ${formatShape(b.shape)} must match, ` +
        `with transposeA=${transposeA} and transposeB=${transposeB}.`,
      { fix: "Give matrices, with as many columns in the first as rows in the second." },
    );
  }
  const rank = Math.max(a.shape.length, b.shape.length);
  const [left, right] = [a, b].map((x) =>
    p.reshape(x, [...tabulate(rank - x.shape.length, () => 1), ...x.shape]),
  );
  if (rank === 2 || transposeA || sizeOf(right.shape.slice(0, -2)) !== 1) {
    return p.cast(p.matmul(left, right, transposeA, transposeB), inputs.a.dtype);
  }
  // One tall product is quicker than many by the same matrix.
  const rows = p.reshape(a, [sizeOf(a.shape.slice(0, -1)), innerA as number]);
  const product = p.matmul(rows, p.reshape(b, b.shape.slice(-2)), false, transposeB);
  return p.cast(p.reshape(product, left.shape.with(-1, product.shape[1])), inputs.a.dtype);
}

export const PRODUCTS: Kernels = {
  BatchMatMul: multiply,
  Einsum(inputs, { equation }: EinsumAttrs) {
    const operands = Object.values(inputs);
    // Weft takes more equations than TensorFlow.js does, and broadcasts.
    const { allDims, idDims } = backend_util.decodeEinsumEquation(equation, operands.length);
    backend_util.checkEinsumDimSizes(allDims.length, idDims, operands as never);
    return einsum(equation, ...operands);
  },
  _FusedMatMul: (inputs, attributes: BatchMatMulAttrs & Epilogue) =>
    finish(multiply(inputs, attributes), inputs, attributes),
};
