// The operators that JavaScript's own syntax becomes. They are all named "js.…", need no other package to be
// composed and saved, and compute by the overloads of tensors, so that they mean what the same code means there.
import {
  type BinaryOperator,
  container,
  DYNAMIC,
  type Inferred,
  List,
  type Operator,
  Operators,
} from "@weft/core";
import { type PartialShape, type Shape, ShapeError, type UnaryOperator, UNUSED } from "@weft/core";
import { engine, tensorOverload } from "../execution/engine.ts";
import { composeAtom } from "../graph/compose.ts";
import type { Application, Entry, Node, Strings } from "../graph/node.ts";
import { broadcastShapes, mergeShapes } from "../inference/facts.ts";
import { MAX_ARITY, numbered } from "../operators/application.ts";
import { formatOption, option } from "../operators/option-types.ts";

const PREFIX = "js.";

export const BINARY: Readonly<Record<BinaryOperator, string>> = {
  ...{ "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder", "**": "power" },
  ...{
    "&": "and",
    "|": "or",
    "^": "xor",
    "<<": "shiftLeft",
    ">>": "shiftRight",
    ">>>": "shiftRightUnsigned",
  },
  ...{ "<": "less", "<=": "lessEqual", ">": "greater", ">=": "greaterEqual" },
  ...{ "==": "looseEqual", "!=": "looseNotEqual", "===": "equal", "!==": "notEqual" },
};

export const UNARY: Readonly<Record<UnaryOperator, string>> = {
  "-": "negate",
  "+": "plus",
  "~": "invert",
  "!": "not",
};

/** JavaScript's own functions, with the number of their arguments. */
export const FUNCTIONS: ReadonlyMap<string, number> = new Map([
  ...[
    ...["abs", "sign", "floor", "ceil", "round", "trunc", "fround", "clz32", "sqrt", "cbrt"],
    ...["exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan"],
    ...["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"],
  ].map((name) => [`Math.${name}`, 1] as const),
  ...["pow", "atan2", "imul", "max", "min", "hypot"].map((name) => [`Math.${name}`, 2] as const),
  ...["Number", "Boolean", "isNaN", "isFinite"].map((name) => [name, 1] as const),
  ...["isNaN", "isFinite", "isInteger", "isSafeInteger"].map((name) => [`Number.${name}`, 1] as const),
]);

/** The operators whose result holds the items or rows of their inputs. */
export const ROW_KINDS = ["row", "list", "stack", "append", "prepend", "with", "dropFirst", "dropLast"];

const operators = container.resolve(Operators);

function define<Options>(definition: Operator<Options>): void {
  operators.register(PREFIX + definition.name, { ...definition, name: PREFIX + definition.name });
}

export function isJavaScript({ applied }: Node): boolean {
  return applied?.operator.name.startsWith(PREFIX) ?? false;
}

export function isA({ applied }: Node, name: string): boolean {
  return applied?.operator.name === PREFIX + name;
}

export function buildAll(
  name: string,
  inputs: readonly Entry[],
  text: Strings,
  regions?: Node["regions"],
): Entry[] {
  return composeAtom({ operator: operators.find(PREFIX + name) as Operator, text }, inputs, regions);
}

export function build(name: string, inputs: readonly Entry[], text: Strings = {}): Entry {
  return buildAll(name, inputs, text)[0];
}

export function toEntry(value: number | boolean): Entry {
  return build(typeof value, [], { value: formatOption(value) as string });
}

/** How many outputs each region of a node must have. */
export function regionSizes({ operator, outputs, inputs }: Application): number[] {
  if (operator.name === `${PREFIX}if`) return [outputs.length, outputs.length];
  // A loop's first input is its test, and the next ones are the first values of its outputs.
  if (operator.name === `${PREFIX}loop`) return [inputs.length > outputs.length ? outputs.length + 1 : NaN];
  return [];
}

const scalar = (): Inferred<Shape> => ({ outputs: [[]] });
const free = { flops: (): number => 0 };

function elementwise(name: string, arity: number, apply: (...operands: unknown[]) => unknown): void {
  define({
    name,
    inputs: arity === 1 ? ["data"] : ["lhs", "rhs"],
    inferShape: (inputs, _, [output]) =>
      arity === 1
        ? { inputs: [output], outputs: inputs }
        : { outputs: [broadcastShapes(inputs[0], inputs[1])] },
    compute: (inputs) => {
      // A plain number stays plain beside a tensor, where the compiler can make more of it.
      const hasTensor = inputs.some((input) => engine().isTensor(input));
      return apply(
        ...inputs.map((one) => (hasTensor && typeof one !== "object" ? one : engine().toTensor(one))),
      );
    },
  });
}

for (const [sign, name] of Object.entries(BINARY))
  elementwise(name, 2, (a, b) => tensorOverload("binary")(sign, a, b));
for (const [sign, name] of Object.entries(UNARY))
  elementwise(name, 1, (x) => tensorOverload("unary")(sign, x));
for (const [name, arity] of FUNCTIONS)
  elementwise(name, arity, (...args) => tensorOverload("math")(name, args));

for (const name of ["number", "boolean"] as const) {
  const options = { value: option[name]() };
  define<{ value: unknown }>({
    ...free,
    name,
    options,
    inputs: [],
    inferShape: scalar,
    compute: (_, { value }) => value,
  });
}

define({
  name: "truth",
  inputs: ["data"],
  inferShape: scalar,
  compute: ([value]) => engine().toCondition(value),
});
define({ ...free, name: "unused", inputs: [], inferShape: () => ({ outputs: [] }), compute: () => UNUSED });

function rowsOf(shape: PartialShape): PartialShape {
  if (shape?.length !== 0) return shape;
  throw new ShapeError("a scalar has no rows to index or to iterate over.", {
    fix: "Use the symbol itself.",
  });
}

function member(target: unknown, key: unknown): unknown {
  if (target instanceof List) return key === "length" ? target.length : target.item(key);
  return tensorOverload("get")(engine().toTensor(target), key);
}

define({
  ...free,
  name: "length",
  inputs: ["data"],
  inferShape: ([data]) => ({ inputs: [rowsOf(data)], outputs: [[]] }),
  compute: ([data]) => (Array.isArray(data) ? data.length : member(data, "length")),
});

define({
  ...free,
  name: "row",
  inputs: ["data", "position"],
  inferShape: ([data, position]) => ({
    outputs: [data && position && [...position, ...(rowsOf(data) ?? []).slice(1)]],
  }),
  compute: ([data, position]) => member(data, position),
});

// While a list is traced it is a `List`. In eager mode it is an array.
const COUNT = { num_args: option.integer({ min: 0, max: MAX_ARITY }) };

define<{ num_args: number }>({
  ...free,
  name: "list",
  options: COUNT,
  inputs: ({ num_args }) => numbered("item", num_args),
  inferShape: (items) => {
    const item = items.includes(undefined) ? undefined : (items.find((shape) => shape?.length) ?? items[0]);
    return { outputs: [item && [items.length, ...item]] };
  },
  compute: (items) => (engine().isTracing ? tensorOverload("list")(undefined, items) : items),
});

define({
  ...free,
  name: "stack",
  inputs: ["list"],
  inferShape: (outputs) => ({ outputs }),
  compute: ([list]) => engine().toTensor(list),
});

const EDITS = {
  append: { inputs: ["item"], eager: (items: unknown[], item: unknown) => [...items, item] },
  prepend: { inputs: ["item"], eager: (items: unknown[], item: unknown) => [item, ...items] },
  with: {
    inputs: ["position", "item"],
    eager: (items: unknown[], at: unknown, item: unknown) => items.with(Number(at), item),
  },
  dropFirst: { inputs: [], eager: (items: unknown[]) => items.slice(1) },
  dropLast: { inputs: [], eager: (items: unknown[]) => items.slice(0, -1) },
};

for (const [name, { inputs, eager }] of Object.entries(EDITS)) {
  define({
    ...free,
    name,
    inputs: ["list", ...inputs],
    inferShape: ([list, ...rest]) => {
      const [before, added] = [list?.slice(1), rest.at(-1)];
      const item =
        rest.length === 0 ? before : added && (mergeShapes(added, before) ?? (added.length ? added : before));
      return { outputs: [item && [DYNAMIC, ...item]] };
    },
    compute: ([list, first, second]) =>
      Array.isArray(list) ? eager(list, first, second) : (list as List)[name as "with"](first, second),
  });
}

const ERRORS = { Error, RangeError, TypeError };

define<{ type: string; message: string }>({
  ...free,
  name: "throw",
  options: { type: option.string(), message: option.string() },
  inputs: [],
  inferShape: scalar,
  compute: (_, { type, message }) => {
    const error = new (Object.hasOwn(ERRORS, type) ? ERRORS[type as "Error"] : Error)(message);
    if (error.name !== type) error.name = type;
    if (!engine().isTracing) throw error;
    tensorOverload("throw")(undefined, error);
    return false;
  },
});

// (...effects, value)
define<{ num_args: number }>({
  ...free,
  name: "after",
  countedBy: "num_args",
  options: { num_args: option.integer({ min: 1, max: MAX_ARITY }) },
  inputs: ({ num_args }) => numbered("arg", num_args),
  inferShape: (inputs) => ({ outputs: inputs.slice(-1) }),
  compute: (inputs) => inputs.at(-1),
});

// The rest are computed by whoever evaluates a graph, since they have regions or are a region's way in.
const structural = { compute: (): undefined => undefined };

define({ ...structural, name: "parameter", options: { index: option.integer({ min: 0 }) }, inputs: [] });

const CONTROL = {
  ...structural,
  countedBy: "num_args",
  inputs: ({ num_args }: { num_args: number }) => numbered("arg", num_args),
  outputs: ({ num_outputs }: { num_outputs: number }) => numbered("output", num_outputs),
};
const ARITY = option.integer({ min: 1, max: MAX_ARITY });

// (condition, ...captured), with a region for each side.
define<never>({ ...CONTROL, name: "if", options: { num_args: ARITY, num_outputs: ARITY } });

// (test, ...initial, ...captured), whose region is (iteration, ...carried, ...captured) => (test, ...carried).
// With `over_rows`, the first input is instead a tensor, for each of whose rows the region runs once.
define<never>({
  ...CONTROL,
  name: "loop",
  options: { num_args: ARITY, num_outputs: ARITY, over_rows: option.boolean().or(false) },
});
