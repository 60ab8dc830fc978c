// Values in C: literals, and the ways to build, take apart and choose between vectors.
import type { Element, Type } from "@weft/kernel";
import { eachLane, type Prelude } from "./prelude.ts";

export function scalarOf({ element }: Type): Type {
  return { element, lanes: 1 };
}

export function literal(c: Prelude, type: Type, value: number): string {
  if (type.lanes === 1) return scalarLiteral(type.element, value);
  const all = c.macro(
    "all",
    type,
    "x",
    () => `((${c.type(type)}){${eachLane(type.lanes, () => "x").join(", ")}})`,
  );
  return `${all}(${scalarLiteral(type.element, type.element === "bool" ? -value : value)})`;
}

function scalarLiteral(element: Element, value: number): string {
  const isFloat = element === "float32" || element === "float64";
  if (element === "int32" && value === -(2 ** 31)) return "(-2147483647 - 1)";
  if (value < 0 || (isFloat && Object.is(value, -0))) return `(-${scalarLiteral(element, -value)})`;
  if (!isFloat) return element === "uint32" || element === "uint8" ? `${value}u` : `${value}`;
  const suffix = element === "float32" ? "f" : "";
  if (Number.isNaN(value)) return `__builtin_nan${suffix}("")`;
  if (value === Infinity) return `__builtin_inf${suffix}()`;
  let digits = String(value);
  if (element === "float32") {
    // Nine digits always name a float32, and six are kinder to read where they do.
    const short = Number(value.toPrecision(6));
    digits = String(Math.fround(short) === value ? short : Number(value.toPrecision(9)));
  }
  return digits + (/[.e]/.test(digits) ? "" : ".0") + suffix;
}

export function splat(c: Prelude, type: Type, scalar: string): string {
  const name = c.function("splat", type, c.type(type), `${c.type(scalarOf(type))} a`, () => [
    `return ${vector(
      c,
      type,
      eachLane(type.lanes, () => "a"),
    )};`,
  ]);
  return `${name}(${scalar})`;
}

export function vector(c: Prelude, type: Type, scalars: readonly string[]): string {
  const elements = type.element === "bool" ? scalars.map((scalar) => `-${scalar}`) : scalars;
  return `((${c.type(type)}){${elements.join(", ")}})`;
}

export function lane(type: Type, operand: string, position: number): string {
  return type.element === "bool" ? `(${operand}[${position}] & 1)` : `${operand}[${position}]`;
}

/** The body of a vector function, from what it does to one lane. */
export function byLanes(c: Prelude, type: Type, scalar: (lane: number) => string): string[] {
  return [`return ${vector(c, type, eachLane(type.lanes, scalar))};`];
}

/** The body of a function on oversized vectors, from what it does to a half of each of its operands. */
export function byHalves(
  c: Prelude,
  type: Type,
  operands: Readonly<Record<string, Type>>,
  half: (halves: string[]) => string,
): string[] {
  const union = (of: Type): string => `union { ${c.type(of)} whole; ${c.type(halved(of))} half[2]; }`;
  const names = Object.keys(operands);
  return [
    ...names.map((name) => `${union(operands[name])} ${name}s = {${name}};`),
    `${union(type)} result;`,
    ...[0, 1].map((side) => `result.half[${side}] = ${half(names.map((name) => `${name}s.half[${side}]`))};`),
    "return result.whole;",
  ];
}

export function halved({ element, lanes }: Type): Type {
  return { element, lanes: lanes / 2 };
}

/** Chooses by the result of a C comparison of `type`: for a vector, a mask as wide as its elements. */
export function blend(c: Prelude, type: Type, mask: string, whenTrue: string, whenFalse: string): string {
  if (type.lanes === 1) return `(${mask} ? ${whenTrue} : ${whenFalse})`;
  const [name, bits] = [c.type(type), c.mask(type)];
  const action = c.function("blend", type, name, `${bits} mask, ${name} a, ${name} b`, () => [
    `return (${name})((mask & (${bits})a) | (~mask & (${bits})b));`,
  ]);
  return `${action}((${bits})${mask}, ${whenTrue}, ${whenFalse})`;
}

/** Chooses by bools. */
export function select(c: Prelude, type: Type, test: string, whenTrue: string, whenFalse: string): string {
  if (type.lanes === 1 || type.element !== "float64") return blend(c, type, test, whenTrue, whenFalse);
  const bools: Type = { element: "bool", lanes: type.lanes };
  const name = c.type(type);
  const action = c.function("select", type, name, `${c.type(bools)} test, ${name} a, ${name} b`, () =>
    c.isOversized(type)
      ? byHalves(c, type, { test: bools, a: type, b: type }, ([t, a, b]) => select(c, halved(type), t, a, b))
      : [`return ${blend(c, type, `__builtin_convertvector(test, ${c.mask(type)})`, "a", "b")};`],
  );
  return `${action}(${test}, ${whenTrue}, ${whenFalse})`;
}

/** Compares two values of `type` with a C operator, and gives bools. */
export function compare(c: Prelude, type: Type, operator: "==" | "<" | "<=", a: string, b: string): string {
  const bools: Type = { element: "bool", lanes: type.lanes };
  if (type.lanes === 1) return `(${a} ${operator} ${b})`;
  // True is -1 in a mask, so bools compare the other way round.
  if (type.element === "bool") return `(${b} ${operator} ${a})`;
  if (type.element !== "float64") return `(${a} ${operator} ${b})`;
  const name = c.type(type);
  const action = { "==": "equal", "<": "less", "<=": "at_most" }[operator];
  const compared = c.function(action, type, c.type(bools), `${name} a, ${name} b`, () =>
    c.isOversized(type)
      ? byHalves(c, bools, { a: type, b: type }, ([x, y]) => compare(c, halved(type), operator, x, y))
      : [`return __builtin_convertvector(a ${operator} b, ${c.type(bools)});`],
  );
  return `${compared}(${a}, ${b})`;
}

/** A vector with each lane swapped for the one whose number differs in the bit `distance`. */
export function swapLanes(c: Prelude, type: Type, operand: string, distance: number): string {
  const order = eachLane(type.lanes, (position) => position ^ distance).join(", ");
  return c.dialect.compiler === "clang"
    ? `__builtin_shufflevector(${operand}, ${operand}, ${order})`
    : `__builtin_shuffle(${operand}, (${c.mask(type)}){${order}})`;
}
