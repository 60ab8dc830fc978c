// What the operators' definitions share: registration, common options, and the usual shape rules.
import {
  allow,
  ArgumentError,
  cursor,
  type DType,
  DYNAMIC,
  formatShape,
  type Inferred,
  type OptionType,
} from "@weft/core/internal";
import { type PartialShape, type Shape, ShapeError, sizeOf } from "@weft/core";
import { type Defaulted, type Keywords, option, type OperatorDefinition } from "@weft/symbol";
import { type OperatorFunction, registerOperator } from "@weft/symbol";
import { isKnown, MAX_ARITY, mergeShapes, numbered } from "@weft/symbol/internal";
import { get, type Tensor } from "@weft/tensor";
import { op } from "@weft/tensor/internal";

export function define<
  Given extends Readonly<Record<string, OptionType>> = Record<never, never>,
  Counter extends string = never,
>(definition: OperatorDefinition<Given, Tensor, Counter>): OperatorFunction<Keywords<Given, Counter>> {
  // These branch on options and shapes, and never on a tensor.
  allow(definition.compute);
  return registerOperator(definition);
}

/** Defines an operator for each entry of a table. */
export function family<Name extends string, Entry, Made>(
  table: Readonly<Record<Name, Entry>>,
  make: (name: Name, entry: Entry) => Made,
): Record<Name, Made> {
  const names = Object.keys(table) as Name[];
  return Object.fromEntries(names.map((name) => [name, make(name, table[name])])) as Record<Name, Made>;
}

export const flag = (fallback: boolean): Defaulted<boolean> => option.boolean().or(fallback);
export const sizes = (min: number): Defaulted<readonly number[]> =>
  option.tuple(option.integer({ min })).or([]);
export const axisOr = (fallback: number): Defaulted<number> => option.integer().or(fallback);
export const axes = option.tuple(option.integer()).or(null);
export const count = option.integer({ min: 1 });

/** An option that tunes MXNet's own kernels, and changes no result. */
export const ignored = option.string().or(null);

/** For operators that take any number of inputs. */
export const variadic = {
  countedBy: "num_args",
  inputs: ({ num_args }: { readonly num_args: number }): string[] => numbered("arg", num_args),
} as const;
export const arity = option.integer({ min: 1, max: MAX_ARITY });

/** For operators that only rename or move elements. */
export const free = { flops: (): number => 0 };

/** MXNet's dtypes, and those that hold them here. */
const DTYPES = {
  float32: "float32",
  float64: "float64",
  float16: "float32",
  bfloat16: "float32",
  uint8: "uint8",
  int8: "int32",
  int32: "int32",
  int64: "int32",
  bool: "bool",
} as const;

export const dtypeOption = option.choice(...(Object.keys(DTYPES) as (keyof typeof DTYPES)[]));

export function dtypeNamed(name: keyof typeof DTYPES): DType {
  return DTYPES[name];
}

export function badOptions(problem: string, fix: string): ArgumentError {
  return new ArgumentError(problem, { fix });
}

export function badShape(
  shape: Shape,
  problem: string,
  fix = "Check the data's shape and the node's options.",
): ShapeError {
  return new ShapeError(`the shape ${formatShape(shape)} ${problem}.`, { fix });
}

/** An index is checked when the graph runs, long after its node was traced. This puts the node in that error. */
export function indexedBy(input: string, pick: () => Tensor): Tensor {
  return op(cursor.scope ? `The ${input} of node ${JSON.stringify(cursor.scope)}` : input, pick)();
}

export function requireRank(shape: Shape, least: number, most = least): void {
  if (shape.length >= least && shape.length <= most) return;
  const wanted = least === most ? least : most === Infinity ? `at least ${least}` : `${least} to ${most}`;
  throw badShape(shape, `must have ${wanted} axes`);
}

/** An axis, counted from the end if it is negative. */
export function axisOf(axis: number, shape: Shape, rank = shape.length): number {
  if (axis < -rank || axis >= rank) throw badShape(shape, `has no axis ${axis}`);
  return axis < 0 ? axis + rank : axis;
}

export function axesOf(given: readonly number[], shape: Shape): number[] {
  const found = given.map((axis) => axisOf(axis, shape));
  if (new Set(found).size < found.length) throw badShape(shape, `has an axis twice in (${given.join(", ")})`);
  return found;
}

/** The number of elements, if it is known. */
export function product(shape: Shape): number {
  return isKnown(shape) ? sizeOf(shape) : DYNAMIC;
}

/** A function of a size, if that is known. */
export function sized(size: number, result: (size: number) => number): number {
  return size === DYNAMIC ? DYNAMIC : result(size);
}

/** The rule that all inputs and the output have one shape. */
export function sameShapes(
  inputs: readonly PartialShape[],
  _options: unknown,
  [output]: readonly PartialShape[],
): Inferred<Shape> {
  const merge = (all: PartialShape, one: PartialShape): PartialShape => mergeShapes(all, one) ?? all;
  const shape = merge(inputs.reduce(merge), output);
  return { inputs: inputs.map(() => shape), outputs: [shape] };
}

/** The rule that the output's shape follows from that of the first input. */
export function derived<Options>(
  shapeOf: (data: Shape, options: Options) => PartialShape,
): (inputs: readonly PartialShape[], options: Options) => Inferred<Shape> {
  return ([data], options) => ({ outputs: [data && shapeOf(data, options)] });
}

/** The rule that the output has the first input's dtype, and the others, such as indices, have any. */
export function firstDType([data]: readonly (DType | undefined)[]): Inferred<DType> {
  return { outputs: [data] };
}

/** `size` elements along one axis. */
export function narrow(x: Tensor, axis: number, start: number, size: number, step = 1): Tensor {
  if (size === x.shape[axis] && step === 1) return x;
  return get(x, [
    ...Array<null>(axis).fill(null),
    size === 0 ? { start: 0, stop: 0 } : { start, size, step },
  ]);
}

/** The shape in which a vector lies along one axis of a tensor, and broadcasts over the others. */
export function along(rank: number, axis: number, size = -1): number[] {
  return Array.from({ length: rank }, (_, at) => (at === axis ? size : 1));
}
