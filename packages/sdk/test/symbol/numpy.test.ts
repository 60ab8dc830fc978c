// Files as Gluon 2.0 writes them: every option spelled by C++, and NumPy's operators.
import { loadSymbol } from "@weft/mxnet";
import { tensor, useBackend } from "@weft/sdk";
import { beforeAll, expect, test } from "vitest";

beforeAll(() => useBackend("reference"));

function load(op, attrs, count) {
  const variables = Array.from({ length: count }, (_, at) => ({ op: "null", name: `in${at}`, inputs: [] }));
  const node = { op, name: "node", attrs, inputs: variables.map((_, at) => [at, 0, 0]) };
  const heads = op === "_split_v2" ? [0, 1].map((output) => [count, output, 0]) : [[count, 0, 0]];
  const document = { nodes: [...variables, node], heads, attrs: { mxnet_version: ["int", 20000] } };
  return loadSymbol(Buffer.from(JSON.stringify(document)));
}

const float = (data) => () => tensor(data);
const int = (data) => () => tensor(data, { dtype: "int32" });
const bool = (data) => () => tensor(data, { dtype: "bool" });
const [row, whole, mask] = [float([1, 4]), int([1, 4]), bool([true, false])];
const square = float([
  [1, 2],
  [3, 4],
]);
const POOLING = {
  ...{ kernel: "[2,2]", stride: "[2,2]", pad: "[0,0]", pool_type: "max", pooling_convention: "valid" },
  ...{ global_pool: "0", cudnn_off: "0", p_value: "None", count_include_pad: "None", layout: "NCHW" },
  output_size: "None",
};
const ALL = { axis: "None", dtype: "None", keepdims: "0", initial: "None" };

test.each([
  [
    "Pooling",
    POOLING,
    [
      float([
        [
          [
            [1, 2],
            [3, 4],
          ],
        ],
      ]),
    ],
    "float32",
    [[[[4]]]],
  ],
  ["Dropout", { p: "0.5", mode: "training", axes: "None", cudnn_off: "0" }, [row], "float32", [1, 4]],
  ["_npi_add", {}, [whole, float([[0.5]])], "float32", [[1.5, 4.5]]],
  ["_npi_multiply", {}, [mask, row], "float32", [1, 0]],
  ["_npi_true_divide", {}, [whole, int(2)], "float32", [0.5, 2]],
  ["_npi_mod", {}, [int([-1, 4]), int(3)], "int32", [2, 1]],
  ["_npi_less", {}, [whole, float(1.5)], "bool", [true, false]],
  ["_npi_multiply_scalar", { scalar: "0.5", is_int: "0" }, [whole], "float32", [0.5, 2]],
  ["_npi_rsubtract_scalar", { scalar: "1", is_int: "1" }, [mask], "int32", [0, 1]],
  ["_npi_rtrue_divide_scalar", { scalar: "2", is_int: "1" }, [whole], "float32", [2, 0.5]],
  ["_npi_power_scalar", { scalar: "2", is_int: "1" }, [row], "float32", [1, 16]],
  ["_npi_greater_equal_scalar", { scalar: "1.5", is_int: "0" }, [whole], "bool", [false, true]],
  ["_npi_sqrt", {}, [whole], "float32", [1, 2]],
  ["_npi_absolute", {}, [int([-3])], "int32", [3]],
  ["_npi_logical_not", {}, [float([0, 2])], "bool", [true, false]],
  ["_npi_sum", ALL, [square], "float32", 10],
  ["_npi_sum", { ...ALL, axis: "[]" }, [mask], "int32", [1, 0]],
  ["_npi_mean", { ...ALL, axis: "[-1]", keepdims: "1" }, [whole], "float32", [2.5]],
  ["_npi_max", { axis: "[0]", keepdims: "0", initial: "None" }, [square], "float32", [3, 4]],
  [
    "_npi_transpose",
    { axes: "None" },
    [square],
    "float32",
    [
      [1, 3],
      [2, 4],
    ],
  ],
  ["_np_reshape", { newshape: "[-1]", order: "C" }, [square], "float32", [1, 2, 3, 4]],
  ["_npi_squeeze", { axis: "None" }, [float([[7]])], "float32", 7],
  [
    "_npi_broadcast_to",
    { shape: "[2,2]" },
    [row],
    "float32",
    [
      [1, 4],
      [1, 4],
    ],
  ],
  ["_npi_matmul", {}, [square, row], "float32", [9, 19]],
  ["_npi_where", {}, [mask, whole, float(0.5)], "float32", [1, 0.5]],
  ["_npi_zeros", { shape: "[1,2]", dtype: "float32", ctx: "cpu(0)" }, [], "float32", [[0, 0]]],
  ["_split_v2", { indices: "[0,1]", sections: "0", axis: "0" }, [float([1, 2, 3])], "float32", [1], [2, 3]],
  [
    "_split_v2",
    { indices: "[]", sections: "2", axis: "1", squeeze_axis: "1" },
    [square],
    "float32",
    [1, 3],
    [2, 4],
  ],
])("%s %j", async (op, attrs, inputs, dtype, ...outputs) => {
  const symbol = await load(op, attrs, inputs.length);
  const values = inputs.map((make) => make());
  const named = (factOf) => Object.fromEntries(values.map((value, at) => [`in${at}`, factOf(value)]));
  const results = symbol.bind(named((value) => value)).forward();
  expect(results.map((result) => result.toArray())).toEqual(outputs);
  expect(symbol.inferShape(named(({ shape }) => shape)).outputs).toEqual(results.map(({ shape }) => shape));
  expect([results[0].dtype, symbol.inferDType(named((value) => value.dtype)).outputs[0]]).toEqual([
    dtype,
    dtype,
  ]);
});

test.each([
  ["[-2,-1]", [2, 3, 8], [2, 24]],
  ["[-3,-4]", [1, 3, 8], [3, 8]],
  ["[-5,-2]", [2, 3, 8], [6, 8]],
  ["[-2,-2,-6,2,-1]", [2, 3, 8], [2, 3, 2, 4]],
  ["[-1,-2]", [2, 3, 8], [6, 8], "1"],
])("the newer reshape to %s of %j", async (newshape, shape, result, reverse = "0") => {
  const symbol = await load("_npx_reshape", { newshape, reverse, order: "C" }, 1);
  expect(symbol.inferShape({ in0: shape }).outputs).toEqual([result]);
});

test.each([
  ["_npx_reshape", { newshape: "[-3,-4]" }, /cannot be reshaped to \(-3, -4\)/],
  ["_np_reshape", { newshape: "[-1]", order: "F" }, /order is "F"/],
  ["_npi_sum", { initial: "5" }, /initial is "5"/],
  ["_split_v2", { sections: "2" }, /does not split/],
  ["Concat", { dim: "None" }, /dim is "None"/],
])("%s %j is refused", async (op, attrs, message) => {
  await expect(load(op, attrs, 1).then((symbol) => symbol.inferShape({ in0: [2, 3] }))).rejects.toThrow(
    message,
  );
});
