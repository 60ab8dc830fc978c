// Elementwise kernels on single numbers that are still in JavaScript: counters, conditions and an optimiser's
// settings. A kernel may be several primitives, and each trip to a backend costs more than all their arithmetic.
// So the kernel is traced once for its dtypes, and its primitives are then worked out here.
import type { TensorInfo } from "@tensorflow/tfjs-core";
import { ARRAY_CLASS, type DType, type Node, type Value } from "@weft/core";
import { scalarFunction } from "@weft/graph/internal";
import type { Tensor } from "@weft/tensor";
import { constant, trace, unwrap } from "@weft/tensor/internal";
import type { Kernel } from "../kernels/index.ts";
import type { WeftBackend } from "./backend.ts";

/** Those that give the same bits in JavaScript as on a backend. */
const EXACT = [
  ...(["add", "sub", "mul", "div", "rem", "neg", "abs", "floor", "sqrt"] as const),
  ...(["eq", "lt", "le", "and", "or", "xor", "not", "select", "cast"] as const),
];

interface Formula {
  readonly dtype: DType;
  /** The inputs go first, and then `compute` gives the result. */
  readonly numbers: number[];
  compute(): number;
}

type OnScalars = (inputs: Readonly<Record<string, TensorInfo>>, backend: WeftBackend) => Tensor | undefined;

/** Runs a kernel that has no attributes, or gives undefined if it is better left to a backend. */
export function onScalars(kernel: Kernel): OnScalars {
  const formulas = new Map<number, Formula | undefined>();
  return (inputs, backend) => {
    const given: number[] = [];
    let shape: readonly number[] = [];
    let signature = 0;
    for (const key in inputs) {
      const { dataId, dtype, shape: own } = inputs[key];
      const tensor = backend.find(dataId)?.tensor;
      const data = tensor && unwrap(tensor).host?.data;
      if (data?.length !== 1) return undefined;
      given.push(data[0]);
      if (own.length > shape.length) shape = own;
      signature = 4 * signature + (dtype === "float32" ? 1 : dtype === "int32" ? 2 : 3);
    }
    if (!formulas.has(signature)) formulas.set(signature, formulaOf(kernel, inputs));
    const formula = formulas.get(signature);
    if (!formula) return undefined;
    const { dtype, numbers } = formula;
    for (let at = 0; at < given.length; at++) numbers[at] = given[at];
    const data = new ARRAY_CLASS[dtype](1);
    data[0] = formula.compute();
    return constant({ dtype, shape, data });
  };
}

function isExact(node: Node): node is Node & { readonly op: (typeof EXACT)[number] } {
  return EXACT.some((op) => op === node.op);
}

function formulaOf(kernel: Kernel, inputs: Readonly<Record<string, TensorInfo>>): Formula | undefined {
  const keys = Object.keys(inputs);
  const { params, nodes, results } = trace(
    (values) =>
      [kernel(Object.fromEntries(keys.map((key, at) => [key, values[at]])), undefined as never)].flat(),
    keys.map((key) => ({ dtype: inputs[key].dtype as DType, shape: [] })),
  ).region;
  const values: Value[] = [...params, ...nodes.map(({ outputs }) => outputs[0])];
  const numbers = values.map(() => 0);
  const steps: (() => void)[] = [];
  for (const node of nodes) {
    const [output] = node.outputs;
    const at = values.indexOf(output);
    if (node.op === "constant") numbers[at] = node.value.data[0];
    else if (isExact(node)) {
      const [a, b = a, c = a] = node.inputs.map((input) => values.indexOf(input));
      const compute = scalarFunction(node, node.inputs[0].type.dtype);
      const rounded = new ARRAY_CLASS[output.type.dtype](1);
      steps.push(() => {
        rounded[0] = compute(numbers[a], numbers[b], numbers[c]);
        numbers[at] = rounded[0];
      });
    } else return undefined;
  }
  const result = values.indexOf(results[0]);
  return {
    dtype: results[0].type.dtype,
    numbers,
    compute() {
      for (const step of steps) step();
      return numbers[result];
    },
  };
}
