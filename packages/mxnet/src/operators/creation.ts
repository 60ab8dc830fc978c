// Operators with no inputs. A size of 0 in their shape is one that inference settles from their users.
import { type DType, DYNAMIC, type Inferred, type Shape } from "@weft/core";
import { option, type OperatorContext, type ParsedOptions } from "@weft/symbol";
import { isKnown } from "@weft/symbol/internal";
import * as t from "@weft/tensor";
import type { Tensor } from "@weft/tensor";
import {
  badOptions,
  badShape,
  count,
  define,
  dtypeNamed,
  dtypeOption,
  family,
  flag,
  free,
  ignored,
  product,
} from "./define.ts";

const TYPED = { dtype: dtypeOption.or(null), ctx: ignored };
const SHAPED = { ...TYPED, shape: option.tuple(option.integer({ min: -1 })).or([]) };

function dtypeOf({ dtype }: ParsedOptions<typeof TYPED>): DType {
  return dtypeNamed(dtype ?? "float32");
}

const source = {
  ...free,
  inputs: [],
  inferDType: (_: unknown, options: ParsedOptions<typeof TYPED>): Inferred<DType> => ({
    outputs: [dtypeOf(options)],
  }),
  inferShape: (_: unknown, { shape }: { readonly shape: Shape }): Inferred<Shape> => ({
    outputs: [shape.length > 0 ? shape.map((size) => size || DYNAMIC) : undefined],
  }),
};

function settledShape({ shapes: [shape] }: OperatorContext<Tensor>): Shape {
  if (isKnown(shape)) return shape;
  throw badShape(shape ?? [DYNAMIC], "has a size that nothing settles", "Give the whole shape.");
}

const RANGE = {
  ...TYPED,
  start: option.number(),
  stop: option.number().or(null),
  step: option.number().or(1),
  repeat: count.or(1),
  infer_range: flag(false),
};

/** Alone, `start` is the end. */
function rangeOf({ start, stop, step, infer_range }: ParsedOptions<typeof RANGE>): {
  from: number;
  length: number;
} {
  if (stop === null && infer_range) return { from: start, length: DYNAMIC };
  const [from, to] = stop === null ? [0, start] : [start, stop];
  return { from, length: Math.max(0, Math.ceil((to - from) / step)) };
}

export const CREATION = {
  ...family({ _zeros: 0, _ones: 1 }, (name, value) =>
    define({
      ...source,
      name,
      aliases: [`_npi${name}`],
      options: SHAPED,
      compute: (_, options, context) => t.full(settledShape(context), value, { dtype: dtypeOf(options) }),
    }),
  ),

  _full: define({
    ...source,
    name: "_full",
    aliases: ["_npi_full"],
    options: { ...SHAPED, value: option.number() },
    compute: (_, options, context) =>
      t.full(settledShape(context), options.value, { dtype: dtypeOf(options) }),
  }),

  _arange: define({
    ...source,
    name: "_arange",
    aliases: ["_npi_arange"],
    options: RANGE,
    check: (options) => {
      if (!Number.isFinite(rangeOf(options).length))
        throw badOptions("the range has no end.", "Give a step that is not 0.");
    },
    inferShape: (_, options) => ({ outputs: [[product([rangeOf(options).length, options.repeat])]] }),
    compute: (_, options, context) => {
      const [size] = settledShape(context);
      const dtype = dtypeOf(options);
      const steps = t.cast(
        t.floorDivide(t.arange(size), options.repeat),
        dtype === "float64" ? dtype : "float32",
      );
      return t.cast(t.add(t.mul(steps, options.step), rangeOf(options).from), dtype);
    },
  }),

  _random_uniform: define({
    ...source,
    name: "_random_uniform",
    options: { ...SHAPED, low: option.number().or(0), high: option.number().or(1) },
    compute: (_, options, context) =>
      t.rand(settledShape(context), { min: options.low, max: options.high, dtype: dtypeOf(options) }),
  }),

  _random_normal: define({
    ...source,
    name: "_random_normal",
    options: { ...SHAPED, loc: option.number().or(0), scale: option.number().or(1) },
    compute: (_, options, context) =>
      t.randn(settledShape(context), { mean: options.loc, std: options.scale, dtype: dtypeOf(options) }),
  }),
};
