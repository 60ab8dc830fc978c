// Strings, complex numbers, and sparse and ragged tensors are left to the kernels of TensorFlow.js's cpu backend.
// They run on an instance of their own, on copies, so no tensor ever leaves the weft backend.
import { MathBackendCPU } from "@tensorflow/tfjs-backend-cpu";
import * as tf from "@tensorflow/tfjs-core";
import { outsideTrace } from "@weft/tensor/internal";
import type { WeftBackend } from "./backend.ts";

/** Any other kernel is forwarded only when it is given strings or complex numbers, or asked for them. */
export const FORWARDED: readonly string[] = [
  ...["Complex", "ComplexAbs", "FFT", "IFFT", "Imag", "Real"],
  ...["RaggedGather", "RaggedRange", "RaggedTensorToTensor"],
  ...["SparseFillEmptyRows", "SparseReshape", "SparseSegmentMean", "SparseSegmentSum", "SparseToDense"],
  ...["StaticRegexReplace", "StringNGrams", "StringSplit", "StringToHashBucketFast"],
];

function runOn(
  cpu: MathBackendCPU,
  name: string,
  inputs: unknown,
  attrs?: tf.NamedAttrMap,
): tf.TensorInfo[] | tf.TensorInfo {
  return tf
    .getKernel(name, "cpu")
    .kernelFunc({ inputs: inputs as tf.NamedTensorInfoMap, attrs, backend: cpu });
}

export function forward(
  name: string,
  inputs: object,
  attrs: tf.NamedAttrMap | undefined,
  backend: WeftBackend,
): tf.TensorInfo[] | tf.TensorInfo {
  // At its first use, it would advise installing tfjs-node.
  const cpu = Object.assign(new MathBackendCPU(), { firstUse: false }) as unknown as MathBackendCPU;
  const copyOver = (given: unknown): unknown => {
    if (given === undefined || given === null) return given;
    if (Array.isArray(given)) return given.map(copyOver);
    const { dataId, shape, dtype } = given as tf.TensorInfo;
    const values = backend.readSync(dataId);
    const rank = shape.length;
    if (dtype !== "complex64") return { dataId: cpu.write(values, shape, dtype), shape, dtype, rank };
    const parts = tf.backend_util.splitRealAndImagArrays(values as Float32Array);
    const [real, imag] = [parts.real, parts.imag].map((part) => cpu.makeTensorInfo(shape, "float32", part));
    return runOn(cpu, "Complex", { real, imag });
  };
  const copies = Array.isArray(inputs)
    ? copyOver(inputs)
    : Object.fromEntries(Object.entries(inputs).map(([key, given]) => [key, copyOver(given)]));
  const copyBack = ({ dataId, shape, dtype }: tf.TensorInfo): tf.TensorInfo => ({
    dataId: outsideTrace(() => backend.write(cpu.readSync(dataId), shape, dtype)),
    shape,
    dtype,
  });
  const results = runOn(cpu, name, copies, attrs);
  return Array.isArray(results) ? results.map(copyBack) : copyBack(results);
}
