// Reductions and orderings. MXNet has no scalars: reducing every axis leaves one of size 1.
import type { Shape } from "@weft/core";
import { sizeOf } from "@weft/core";
import { option } from "@weft/symbol";
import * as t from "@weft/tensor";
import type { ReduceOptions, Tensor } from "@weft/tensor";
import {
  axes,
  axesOf,
  axisOf,
  badShape,
  define,
  derived,
  dtypeNamed,
  dtypeOption,
  family,
  flag,
  narrow,
} from "./define.ts";
import { product } from "./define.ts";

interface Reducing {
  readonly axis: readonly number[] | number | null;
  readonly keepdims: boolean;
  readonly exclude?: boolean;
}

function reducedAxes(shape: Shape, { axis, exclude = false }: Reducing): number[] {
  const given = axesOf([axis ?? []].flat(), shape);
  return [...shape.keys()].filter((at) => given.length === 0 || given.includes(at) !== exclude);
}

function reducedShape(shape: Shape, options: Reducing): Shape {
  const reduced = reducedAxes(shape, options);
  const kept = shape.flatMap((size, axis) =>
    !reduced.includes(axis) ? [size] : options.keepdims ? [1] : [],
  );
  return kept.length > 0 ? kept : [1];
}

type Reduction = (x: Tensor, options: ReduceOptions) => Tensor;

function reduce(x: Tensor, options: Reducing, reduction: Reduction): Tensor {
  const result = reduction(x, { axis: reducedAxes(x.shape, options) });
  return t.reshape(t.cast(result, x.dtype), reducedShape(x.shape, options));
}

const flops = ([data]: readonly Shape[]): number => sizeOf(data);

const REDUCTIONS = {
  ...{ sum: t.sum, mean: t.mean, prod: t.prod, max: t.max, min: t.min },
  nansum: (x, options) => t.sum(t.where(t.isNaN(x), 0, x), options),
  nanprod: (x, options) => t.prod(t.where(t.isNaN(x), 1, x), options),
} satisfies Record<string, Reduction>;

const reductions = family(REDUCTIONS, (name, reduction: Reduction) =>
  define({
    name,
    aliases: ["sum", "max", "min"].includes(name) ? [`${name}_axis`] : [],
    inputs: ["data"],
    options: { axis: axes, keepdims: flag(false), exclude: flag(false) },
    inferShape: derived(reducedShape),
    compute: ([x], options) => reduce(x, options, reduction),
    flops,
  }),
);

// The positions have the data's dtype. With no axis, they are positions in the flattened data.
const positions = family({ argmax: t.argmax, argmin: t.argmin }, (name, find) =>
  define({
    name,
    inputs: ["data"],
    options: { axis: option.integer().or(null), keepdims: flag(false) },
    inferShape: derived(reducedShape),
    compute: ([x], options) => reduce(x, options, () => find(x, { axis: options.axis ?? undefined })),
    flops,
  }),
);

/** With no axis, an ordering is of the flattened data. */
const ORDER_AXIS = { ...option.integer().or(null), default: -1 as number | null };

function flatIfNone(shape: Shape, { axis }: { readonly axis: number | null }): Shape {
  if (axis !== null) axisOf(axis, shape);
  return axis === null ? [product(shape)] : shape;
}

function order(
  data: Tensor,
  axis: number | null,
  isAscending: boolean,
): [x: Tensor, order: Tensor, axis: number] {
  const x = axis === null ? t.flatten(data) : data;
  const at = axisOf(axis ?? 0, x.shape);
  return [x, t.argsort(x, { axis: at, descending: !isAscending }), at];
}

export const REDUCTION = {
  ...reductions,
  ...positions,

  argmax_channel: define({
    name: "argmax_channel",
    inputs: ["data"],
    inferShape: derived((shape) => reducedShape(shape, { axis: 1, keepdims: false })),
    compute: ([x]) => t.cast(t.argmax(x, { axis: 1 }), x.dtype),
    flops,
  }),

  norm: define({
    name: "norm",
    inputs: ["data"],
    options: {
      ord: option.integer({ min: 1, max: 2 }).or(2),
      axis: axes,
      keepdims: flag(false),
      out_dtype: dtypeOption.or(null),
    },
    inferShape: derived(reducedShape),
    inferDType: ([data], { out_dtype }) => ({ outputs: [out_dtype ? dtypeNamed(out_dtype) : data] }),
    compute: ([x], options) => {
      const result = reduce(x, options, (_, { axis }) => t.norm(x, { axis, ord: options.ord }));
      return options.out_dtype ? t.cast(result, dtypeNamed(options.out_dtype)) : result;
    },
    flops,
  }),

  sort: define({
    name: "sort",
    inputs: ["data"],
    options: { axis: ORDER_AXIS, is_ascend: flag(true) },
    inferShape: derived(flatIfNone),
    compute: ([data], options) => {
      const [x, sorted, axis] = order(data, options.axis, options.is_ascend);
      return t.takeAlongAxis(x, sorted, { axis });
    },
  }),

  argsort: define({
    name: "argsort",
    inputs: ["data"],
    options: { axis: ORDER_AXIS, is_ascend: flag(true), dtype: dtypeOption.or("float32") },
    inferShape: derived(flatIfNone),
    inferDType: (_, { dtype }) => ({ outputs: [dtypeNamed(dtype)] }),
    compute: ([data], { axis, is_ascend, dtype }) =>
      t.cast(order(data, axis, is_ascend)[1], dtypeNamed(dtype)),
  }),

  topk: define({
    name: "topk",
    inputs: ["data"],
    options: {
      axis: ORDER_AXIS,
      k: option.integer().or(1),
      ret_typ: option.choice("indices", "value", "both", "mask").or("indices"),
      is_ascend: flag(false),
      dtype: dtypeOption.or("float32"),
    },
    outputs: ({ ret_typ }) => (ret_typ === "both" ? ["output0", "output1"] : ["output"]),
    inferShape: ([data], options) => {
      if (!data) return { outputs: [] };
      const { k, ret_typ } = options;
      const shape = flatIfNone(data, options);
      const axis = axisOf(options.axis ?? 0, shape);
      if (shape[axis] >= 0 && k > shape[axis])
        throw badShape(shape, `has fewer than ${k} elements along axis ${axis}`);
      const output = ret_typ === "mask" ? data : k > 0 ? shape.with(axis, k) : shape;
      return { outputs: [output, output] };
    },
    inferDType: ([data], { ret_typ, dtype }) => ({
      outputs: [ret_typ === "indices" ? dtypeNamed(dtype) : data, dtypeNamed(dtype)],
    }),
    compute: ([data], options) => {
      const [x, sorted, axis] = order(data, options.axis, options.is_ascend);
      const k = options.k > 0 ? options.k : x.shape[axis];
      if (options.ret_typ === "mask")
        return t.reshape(t.cast(t.less(t.argsort(sorted, { axis }), k), x.dtype), data.shape);
      const top = narrow(sorted, axis, 0, k);
      const [value, indices] = [t.takeAlongAxis(x, top, { axis }), t.cast(top, dtypeNamed(options.dtype))];
      return { value, indices, both: [value, indices] }[options.ret_typ];
    },
  }),
};
