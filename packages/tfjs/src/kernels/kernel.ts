// A kernel is a plain function of Weft tensors, so the same one runs at once or is recorded in a trace.
import type { Tensor } from "@weft/tensor";

/** By name, or by position for a kernel that takes a list. An optional one may be missing. */
export type Inputs = Readonly<Record<string, Tensor>>;

export type Kernel<Attributes = never> = (inputs: Inputs, attributes: Attributes) => Tensor | Tensor[];

/** By the names that TensorFlow.js gives them. */
export type Kernels = Readonly<Record<string, Kernel>>;
