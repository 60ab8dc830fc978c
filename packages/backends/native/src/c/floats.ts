// Float arithmetic in C, with JavaScript's meaning. clang finds the vector instruction in code that is
// written lane by lane; gcc has to be told.
import type { BinaryOp, UnaryOp } from "@weft/core";
import type { Type } from "@weft/kernel";
import type { Prelude } from "./prelude.ts";
import { blend, byHalves, byLanes, halved, literal, scalarOf } from "./vectors.ts";

/** An operand's C, and its value if it is a literal. */
export interface Term {
  readonly text: string;
  readonly value?: number;
}

const INFIX: Partial<Record<BinaryOp, string>> = { add: "+", sub: "-", mul: "*", div: "/" };

/** How each rounding or root is spelled for x86, where a rounding has a mode, and for NEON. */
const INSTRUCTIONS = {
  sqrt: { mode: undefined, neon: "fsqrt" },
  floor: { mode: 9, neon: "frintm" },
  trunc: { mode: 11, neon: "frintz" },
} as const;

/** AVX-512's builtins take a write mask and a rounding, which are here "all lanes" and "as usual". */
const UNMASKED = "-1, 4";

export function floatUnary(c: Prelude, type: Type, op: UnaryOp, a: string): string {
  if (op === "neg") return `(-${a})`;
  if (op === "sqrt" || op === "floor") return instruction(c, type, op, a);
  if (op !== "abs" || type.lanes === 1) return `${builtin(op === "abs" ? "fabs" : op, type)}(${a})`;
  const bits = c.mask(type);
  const abs = c.operator("abs", type, 1, (name) => [
    `return (${name})((${bits})a & ~(${bits})${literal(c, type, -0)});`,
  ]);
  return `${abs}(${a})`;
}

export function floatBinary(c: Prelude, type: Type, op: BinaryOp, a: Term, b: Term): string {
  if (op in INFIX) return `(${a.text} ${INFIX[op]} ${b.text})`;
  if (op === "min" || op === "max") return extreme(c, type, op, a, b);
  if (op === "rem") return remainder(c, type, a.text, b);
  if (op !== "pow") return `${builtin(op, type)}(${a.text}, ${b.text})`;
  // gcc would vectorise its builtin into a root for an exponent of 0.5, which is wrong for -0 and -Infinity.
  const pow = c.operator("pow", type, 2, () => [
    "extern f64 pow(f64, f64) __attribute__((const));",
    "return pow(a, b);",
  ]);
  return `${pow}(${a.text}, ${b.text})`;
}

export function fma(c: Prelude, type: Type, x: string, y: string, z: string): string {
  if (!c.dialect.hasFma) return `(${x} * ${y} + ${z})`;
  if (type.lanes === 1) return `${builtin("fma", type)}(${x}, ${y}, ${z})`;
  const [x86, neon] = [c.x86Suffix(type), c.neonSuffix(type)];
  const fused = x86
    ? c.macro("fma", type, "a, b, c", () =>
        x86.endsWith("512")
          ? `__builtin_ia32_vfmadd${x86}_mask(a, b, c, ${UNMASKED})`
          : `__builtin_ia32_vfmadd${x86}(a, b, c)`,
      )
    : c.operator("fma", type, 3, () => {
        if (c.dialect.compiler === "clang") return ["#pragma STDC FP_CONTRACT ON", "return a * b + c;"];
        if (!neon) return byLanes(c, type, (i) => fma(c, scalarOf(type), `a[${i}]`, `b[${i}]`, `c[${i}]`));
        return [
          `__asm__("fmla %0.${neon}, %1.${neon}, %2.${neon}" : "+w"(c) : "w"(a), "w"(b));`,
          "return c;",
        ];
      });
  return `${fused}(${x}, ${y}, ${z})`;
}

function builtin(name: string, { element }: Type): string {
  return `__builtin_${name}${element === "float32" ? "f" : ""}`;
}

function instruction(c: Prelude, type: Type, op: keyof typeof INSTRUCTIONS, operand: string): string {
  if (type.lanes === 1) return `${builtin(op, type)}(${operand})`;
  const name = c.operator(op, type, 1, () => {
    const [x86, neon] = [c.x86Suffix(type), c.neonSuffix(type)];
    const { mode, neon: mnemonic } = INSTRUCTIONS[op];
    if (c.isOversized(type))
      return byHalves(c, type, { a: type }, ([a]) => instruction(c, halved(type), op, a));
    if (neon) return [`__asm__("${mnemonic} %0.${neon}, %1.${neon}" : "=w"(a) : "w"(a));`, "return a;"];
    if (x86?.endsWith("512")) {
      return mode === undefined
        ? [`return __builtin_ia32_sqrt${x86}_mask(a, a, ${UNMASKED});`]
        : [`return __builtin_ia32_rndscale${x86.slice(0, 2)}_mask(a, ${mode}, a, ${UNMASKED});`];
    }
    if (x86 && mode === undefined) return [`return __builtin_ia32_sqrt${x86}(a);`];
    if (x86 && c.dialect.hasSse4) return [`return __builtin_ia32_round${x86}(a, ${mode});`];
    return byLanes(c, type, (i) => `${builtin(op, type)}(a[${i}])`);
  });
  return `${name}(${operand})`;
}

/** `a < b ? a : b` or `a > b ? a : b`, which is one instruction on x86. It gives `b` for a tie or a NaN. */
function pick(c: Prelude, type: Type, op: "min" | "max", first: string, second: string): string {
  const name = c.operator(op === "min" ? "lesser" : "greater", type, 2, () => {
    const x86 = c.x86Suffix(type);
    if (x86?.endsWith("512")) return [`return __builtin_ia32_${op}${x86}_mask(a, b, a, ${UNMASKED});`];
    if (x86) return [`return __builtin_ia32_${op}${x86}(a, b);`];
    if (c.isOversized(type))
      return byHalves(c, type, { a: type, b: type }, ([a, b]) => pick(c, halved(type), op, a, b));
    return [`return ${blend(c, type, op === "min" ? "(a < b)" : "(a > b)", "a", "b")};`];
  });
  return `${name}(${first}, ${second})`;
}

/** `min` and `max` pass NaN on, and in float64 they put -0 below 0. */
function extreme(c: Prelude, type: Type, op: "min" | "max", left: Term, right: Term): string {
  const isExact = type.element === "float64";
  const neon = c.neonSuffix(type);
  for (const [bound, other] of [
    [right, left],
    [left, right],
  ]) {
    const isPlain =
      bound.value !== undefined && !Number.isNaN(bound.value) && !(isExact && bound.value === 0);
    if (isPlain && !neon) return pick(c, type, op, bound.text, other.text);
  }
  const name = c.operator(op, type, 2, (typeName) => {
    if (neon)
      return [
        `__asm__("f${op} %0.${neon}, %1.${neon}, %2.${neon}" : "=w"(a) : "w"(a), "w"(b));`,
        "return a;",
      ];
    if (c.isOversized(type)) {
      const half = ([a, b]: string[]): string => extreme(c, halved(type), op, { text: a }, { text: b });
      return byHalves(c, type, { a: type, b: type }, half);
    }
    if (type.lanes === 1) {
      const signed = op === "min" ? "a : b" : "b : a";
      const tie = isExact ? [`if (a == b) return __builtin_signbit(a) ? ${signed};`] : [];
      return [...tie, `return b != b ? b : ${pick(c, type, op, "b", "a")};`];
    }
    // A mask of all ones is a NaN. An accumulator is usually `a`, and waits only for two instructions.
    const bits = c.mask(type);
    const [forward, backward] = [pick(c, type, op, "b", "a"), isExact && pick(c, type, op, "a", "b")];
    if (!backward) return [`return (${typeName})((${bits})${forward} | (b != b));`];
    const both = `(${bits})${forward} ${op === "min" ? "|" : "&"} (${bits})${backward}`;
    return [`return (${typeName})((${both}) | (${bits})(a != a) | (${bits})(b != b));`];
  });
  return `${name}(${left.text}, ${right.text})`;
}

/** JavaScript's `%`. The library's `fmod` works bit by bit, so it is left only the huge quotients. */
function remainder(c: Prelude, type: Type, dividend: string, divisor: Term): string {
  const size = Math.abs(divisor.value ?? NaN);
  if (size >= 1 && size < Infinity && 2 ** Math.round(Math.log2(size)) === size) {
    const name = c.operator("rem_power_of_two", type, 2, (typeName) => {
      const rest = `a - ${instruction(c, type, "trunc", "a * (1 / b)")} * b`;
      if (type.lanes === 1) return [`return ${builtin("copysign", type)}(${rest}, a);`];
      const bits = c.mask(type);
      return [`return (${typeName})((${bits})(${rest}) | ((${bits})a & (${bits})${literal(c, type, -0)}));`];
    });
    return `${name}(${dividend}, ${literal(c, type, size)})`;
  }
  const isWhole = Number.isInteger(size) && size > 0;
  const name = c.operator(isWhole ? "rem_whole" : "rem", type, 2, () => {
    const narrower = (a: string, b: string, of: Type): string =>
      remainder(c, of, a, { text: b, value: divisor.value });
    if (type.lanes > 1) return byLanes(c, type, (i) => narrower(`a[${i}]`, `b[${i}]`, scalarOf(type)));
    if (type.element === "float32")
      return [`return ${narrower("a", "b", { element: "float64", lanes: 1 })};`];
    // The quotient is right or one too large, and either way the product and difference are exact.
    const isFused = c.dialect.hasFma;
    const whole = isWhole ? "" : " && y == __builtin_trunc(y)";
    return [
      "f64 x = __builtin_fabs(a), y = __builtin_fabs(b);",
      `f64 quotient = __builtin_trunc(${isWhole ? "x * (1 / y * (1 + 0x1p-51))" : "x / y"});`,
      `if (!(quotient < 0x1p49 && y < 0x1p${isFused ? "1000" : `52 && x < 0x1p52${whole}`})) return __builtin_fmod(a, b);`,
      `f64 rest = ${isFused ? "__builtin_fma(-quotient, y, x)" : "x - quotient * y"};`,
      "return __builtin_copysign(rest < 0 ? rest + y : rest, a);",
    ];
  });
  return `${name}(${dividend}, ${divisor.text})`;
}
