// Changes of representation in C: casts between dtypes, and the way between memory and registers.
import { type DType, rangeOf } from "@weft/core";
import type { Element, Type } from "@weft/kernel";
import { floatBinary, floatUnary } from "./floats.ts";
import { memoryType, type Prelude } from "./prelude.ts";
import { compare, literal, select } from "./vectors.ts";

export function isFloatElement(element: Element): boolean {
  return element === "float32" || element === "float64";
}

export function cast(c: Prelude, from: Type, to: Type, operand: string): string {
  const convert = (value: string): string =>
    to.lanes === 1 ? `((${c.type(to)})${value})` : `__builtin_convertvector(${value}, ${c.type(to)})`;
  if (to.element === "bool") {
    if (!isFloatElement(from.element)) return `(${operand} != 0)`;
    return compare(c, from, "<", literal(c, from, 0), floatUnary(c, from, "abs", operand));
  }
  if (from.element === "bool" && to.lanes > 1) {
    if (to.element === "float64") return convert(`-${operand}`);
    return `((${c.type(to)})(${operand} & (${c.type(from)})${literal(c, to, 1)}))`;
  }
  if (isFloatElement(from.element) && !isFloatElement(to.element)) return saturate(c, from, to, operand);
  if (to.element === "uint8") return `(${convert(operand)} & 255u)`;
  // A byte fits an int32, which converts faster than a uint32.
  return convert(from.element === "uint8" ? `((${c.vector("i32", to.lanes)})${operand})` : operand);
}

export function bitcast(c: Prelude, from: Type, to: Type, operand: string): string {
  if (to.lanes > 1 || (from.element !== "float32" && to.element !== "float32")) {
    return `((${c.type(to)})${operand})`;
  }
  const name = c.function(`${c.type(to)}_with_bits`, from, c.type(to), `${c.type(from)} a`, () => [
    `return (union { ${c.type(from)} from; ${c.type(to)} to; }){a}.to;`,
  ]);
  return `${name}(${operand})`;
}

/** C leaves the cast of a float undefined unless it is in range, so it is brought there first. */
function saturate(c: Prelude, from: Type, to: Type, operand: string): string {
  const name = c.function(`${to.element}_from`, from, c.type(to), `${c.type(from)} a`, () => {
    const [least, greatest] = rangeOf(to.element as DType);
    // float32 rounds the greatest 32-bit integers up, out of their range.
    const isRounded = from.element === "float32" && to.element !== "uint8";
    const top = isRounded ? (greatest + 1) * (1 - 2 ** -24) : greatest;
    const bound = (op: "min" | "max", value: number): string =>
      `b = ${floatBinary(c, from, op, { text: "b" }, { text: literal(c, from, value), value })};`;
    const via = to.element === "uint8" ? c.vector("i32", to.lanes) : c.type(to);
    const whole = `(${c.type(to)})${to.lanes === 1 ? "b" : `__builtin_convertvector(b, ${via})`}`;
    const isOver = compare(c, from, "<", literal(c, from, top), "a");
    return [
      `${c.type(from)} b = ${select(c, from, compare(c, from, "==", "a", "a"), "a", literal(c, from, 0))};`,
      bound("max", least),
      bound("min", top),
      `return ${isRounded ? select(c, to, isOver, literal(c, to, greatest), whole) : whole};`,
    ];
  });
  return `${name}(${operand})`;
}

/** Consecutive elements of a buffer. */
export function load(c: Prelude, type: Type, buffer: string, index: string): string {
  const isBytes = memoryType(type.element as DType) === "u8";
  if (type.lanes === 1) return isBytes ? `((${c.type(type)})${buffer}[${index}])` : `${buffer}[${index}]`;
  if (!isBytes) return `${place(c, type)}(&${buffer}[${index}])`;
  const name = c.function("load", type, c.type(type), "const u8 *p", () => [
    `${c.vector("i32", type.lanes)} words = ${widened(c, type)};`,
    type.element === "bool" ? "return words > 0;" : `return (${c.type(type)})words;`,
  ]);
  return `${name}(&${buffer}[${index}])`;
}

/** A statement that writes consecutive elements of a buffer. */
export function store(c: Prelude, type: Type, buffer: string, index: string, value: string): string {
  if (type.lanes === 1) return `${buffer}[${index}] = ${value};`;
  if (memoryType(type.element as DType) !== "u8")
    return `${place(c, type)}(&${buffer}[${index}]) = ${value};`;
  const name = c.function("store", type, "void", `u8 *p, ${c.type(type)} a`, () => {
    const words = c.vector("i32", type.lanes);
    return [`${words} words = ${type.element === "bool" ? "-a" : `(${words})a`};`, ...narrowed(c, type)];
  });
  return `${name}(&${buffer}[${index}], ${value});`;
}

function place(c: Prelude, type: Type): string {
  return c.macro("at", type, "p", () => `(*(${c.unaligned(c.type(type))} *)(p))`);
}

/** The bytes at `p` as 32-bit words. Left to itself, gcc would move them one by one. */
function widened(c: Prelude, type: Type): string {
  const { lanes } = type;
  const at = (name: string): string => `*(const ${c.unaligned(name)} *)p`;
  if (!c.x86Suffix(type))
    return `__builtin_convertvector(${at(c.vector("u8", lanes))}, ${c.vector("i32", lanes)})`;
  const bytes = c.vector("i8", 16);
  if (lanes === 16) return `__builtin_ia32_pmovzxbd512_mask(${at(bytes)}, (${c.vector("i32", 16)}){0}, -1)`;
  if (lanes === 8) return `__builtin_ia32_pmovzxbd256((${bytes})(${c.vector("i64", 2)}){${at("i64")}})`;
  const four = `(${bytes})(${c.vector("i32", 4)}){${at("i32")}}`;
  if (c.dialect.hasSse4) return `__builtin_ia32_pmovzxbd128(${four})`;
  const shorts = c.vector("i16", 8);
  const pairs = `(${shorts})__builtin_ia32_punpcklbw128(${four}, (${bytes}){0})`;
  return `(i32x4)__builtin_ia32_punpcklwd128(${pairs}, (${shorts}){0})`;
}

/** Statements that write `words` as bytes at `p`. */
function narrowed(c: Prelude, type: Type): string[] {
  const { lanes } = type;
  const at = (name: string): string => `*(${c.unaligned(name)} *)p`;
  if (!c.x86Suffix(type)) {
    return [`${at(c.vector("u8", lanes))} = __builtin_convertvector(words, ${c.vector("u8", lanes)});`];
  }
  if (lanes === 16)
    return [`${at(c.vector("i8", 16))} = __builtin_ia32_pmovdb512_mask(words, (i8x16){0}, -1);`];
  const halves =
    lanes === 8
      ? [0, 1].map((half) => `__builtin_ia32_extract128i256((${c.vector("i64", 4)})words, ${half})`)
      : ["words", "words"];
  const [word, words] = lanes === 8 ? ["i64", c.vector("i64", 2)] : ["i32", "i32x4"];
  const packed = halves.map((half) => `(${c.vector("i32", 4)})${half}`).join(", ");
  return [
    `${c.vector("i16", 8)} shorts = __builtin_ia32_packssdw128(${packed});`,
    `${at(word)} = ((${words})__builtin_ia32_packuswb128(shorts, shorts))[0];`,
  ];
}
