// The functions that make WGSL's arithmetic JavaScript's. A shader compiler may assume that there is no NaN or
// infinity, and may reorder float arithmetic. So NaN is told by its bits, and each rounded result is "pinned":
// passed through an xor with a zero that the compiler cannot see, which costs one instruction.

/** The names of the scalar or vector types of one width. `T` is the type that the function is asked for. */
export interface Types {
  readonly T: string;
  readonly U: string;
  readonly I: string;
  readonly B: string;
}

/** Names a function for a type, and sees to it that the shader has it. */
export type Use = (name: FunctionName, type: string) => string;

type Definition = (types: Types, use: Use) => string;

const NAN = "0x7fc00000u";

const compare =
  (symbol: string): Definition =>
  ({ T, B }, use) => `(a: ${T}, b: ${T}) -> ${B} {
  return (a ${symbol} b) & !(${use("isNan", T)}(a) | ${use("isNan", T)}(b));
}`;

const extreme =
  (builtin: string): Definition =>
  ({ T }, use) => `(a: ${T}, b: ${T}) -> ${T} {
  let nan = ${T}(${use("fromBits", "f32")}(${NAN}));
  return select(${builtin}(a, b), nan, ${use("isNan", T)}(a) | ${use("isNan", T)}(b));
}`;

/** WGSL stops short of the greatest integer, which no float equals, and leaves NaN open. */
const saturate =
  (to: "I" | "U", limit: number, greatest: string): Definition =>
  (types, use) => {
    const [T, R] = [types.T, types[to]];
    return `(x: ${T}) -> ${R} {
  return select(select(${R}(x), ${R}(${greatest}), x >= ${T}(${limit}.0)), ${R}(), ${use("isNan", T)}(x));
}`;
  };

/** For a vector, applies the scalar function to each lane. */
const byLane =
  (name: string, parameters: readonly string[], scalar: Definition): Definition =>
  (types, use) => {
    const { T } = types;
    const element = /^vec4<(.*)>$/.exec(T)?.[1];
    const signature = `(${parameters.map((it) => `${it}: ${T}`).join(", ")}) -> ${T}`;
    if (!element) return `${signature} ${scalar(types, use)}`;
    const callee = use(name as FunctionName, element);
    const lanes = [..."xyzw"].map(
      (lane) => `${callee}(${parameters.map((it) => `${it}.${lane}`).join(", ")})`,
    );
    return `${signature} {\n  return ${T}(${lanes.join(", ")});\n}`;
  };

/**
 * Hardware multiplies by a reciprocal, so that 41 / 41 is less than 1. The remainder corrects that. Where it could
 * overflow or vanish, and for zeros, infinities and NaN, the driver's own quotient stands. The reciprocal of a
 * divisor above 2^126 would be taken for 0, so both sides are scaled down first.
 */
const divide: Definition = ({ T, U }, use) => {
  const pin = use("pin", T);
  const isModest = (x: string): string =>
    `((bitcast<${U}>(${x}) & ${U}(0x7fffffffu)) - ${U}(0x0d800000u) < ${U}(0x64000000u))`;
  return `(a: ${T}, b: ${T}) -> ${T} {
  let reciprocal = ${pin}(1.0 / ${pin}(b));
  let rough = ${pin}(a * reciprocal);
  let refined = fma(${pin}(fma(-rough, b, a)), reciprocal, rough);
  let isModest = ${["a", "b", "rough"].map(isModest).join("\n    & ")};
  let scale = select(${T}(1.0), ${T}(0.25), (bitcast<${U}>(b) & ${U}(0x7fffffffu)) > ${U}(0x7e800000u));
  return ${pin}(select(${pin}(a * scale) / ${pin}(b * scale), refined, isModest));
}`;
};

/** Long division of the mantissas, which is exact. */
const remainder: Definition = (_, use) => `{
  let a = bitcast<u32>(x) & 0x7fffffffu;
  let b = bitcast<u32>(y) & 0x7fffffffu;
  if (a >= 0x7f800000u || b > 0x7f800000u || b == 0u) { return ${use("fromBits", "f32")}(${NAN}); }
  if (a < b) { return x; }
  let above = max(a >> 23u, 1u) - 1u;
  let exponent = max(b >> 23u, 1u) - 1u;
  let divisor = b - (exponent << 23u);
  var rest = (a - (above << 23u)) % divisor;
  for (var left = above - exponent; left > 0u; left -= min(left, 8u)) {
    rest = (rest << min(left, 8u)) % divisor;
  }
  let shift = min(countLeadingZeros(rest) - 8u, exponent);
  let size = select(((exponent - shift) << 23u) + (rest << shift), 0u, rest == 0u);
  return bitcast<f32>(size | (bitcast<u32>(x) & 0x80000000u));
}`;

/** sin(|x| + quarters π/2). The angle is reduced exactly, by the 96 bits of 2/π that matter at its exponent. */
const wave: Definition = (_, use) => `(x: f32, quarters: u32) -> f32 {
  let bits = bitcast<u32>(x) & 0x7fffffffu;
  if (bits >= 0x7f800000u) { return ${use("fromBits", "f32")}(${NAN}); }
  var r = bitcast<f32>(bits);
  var turn = quarters;
  if (r > 0.785398) {
    var digits = array(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);
    let first = (bits >> 23u) - 120u;
    let at = first >> 5u;
    let upper = vec3(digits[at], digits[at + 1u], digits[at + 2u]) << vec3(first & 31u);
    let lower = vec3(digits[at + 1u], digits[at + 2u], digits[at + 3u]) >> vec3(31u - (first & 31u));
    let window = upper | (lower >> vec3(1u));
    let m = (bits & 0x7fffffu) | 0x800000u;
    let carried = ${use("highProduct", "u32")}(m, window.z);
    let low = m * window.y + carried;
    let high = m * window.x + ${use("highProduct", "u32")}(m, window.y) + u32(low < carried);
    turn += (high + 0x20000000u) >> 30u;
    let isBefore = (high & 0x20000000u) != 0u;
    let fraction = vec2((high << 2u) | (low >> 30u), low << 2u);
    let size = vec2<f32>(select(fraction, ~fraction, isBefore));
    r = ${use("pin", "f32")}(size.x + size.y * 0x1p-32f) * select(1.0, -1.0, isBefore) * ${Math.PI / 2 / 2 ** 32};
  }
  let z = r * r;
  let sine = r * (1.0 + z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0)))));
  let tail = 1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 - z * (1.0 / 3628800.0)));
  let cosine = 1.0 + z * (-0.5 + z * tail);
  return bitcast<f32>(bitcast<u32>(select(sine, cosine, (turn & 1u) != 0u)) ^ ((turn & 2u) << 30u));
}`;

/** 2 / ln 2 in two parts, of which the first has 12 bits. */
const TWICE_LOG2E = 2 * Math.LOG2E;
const TWICE_LOG2E_HEAD = Math.floor(TWICE_LOG2E * 1024) / 1024;
const EXP2 = [1, 1, 2, 6, 24, 120, 720, 5040].map((factorial, k) => Math.LN2 ** k / factorial);

/**
 * A positive, normal x to a finite power. Its logarithm is kept as a head of 12 bits and a tail, so that the
 * products of heads are exact. Small whole powers are multiplied out, and so are exact wherever they can be.
 */
const positivePower: Definition = (_, use) => {
  const [pin, head, fromBits] = (["pin", "head", "fromBits"] as const).map((name) => use(name, "f32"));
  return `(x: f32, y: f32) -> f32 {
  if (y >= 1.0 && y <= 16.0 && floor(y) == y) {
    let n = u32(y);
    let x2 = ${pin}(x * x);
    let x4 = ${pin}(x2 * x2);
    let x8 = ${pin}(x4 * x4);
    let factors = select(vec4(1.0), vec4(x, x2, x4, x8), (vec4(n) & vec4(1u, 2u, 4u, 8u)) != vec4(0u));
    return select(factors.x * factors.y * factors.z * factors.w, x8 * x8, n == 16u);
  }
  let exponent = (bitcast<i32>(x) - 0x3f3504f3i) >> 23u;
  let m = bitcast<f32>(bitcast<i32>(x) - (exponent << 23u));
  let above = ${pin}(m - 1.0);
  let sum = ${pin}(m + 1.0);
  let s = ${pin}(above / sum);
  let sHead = ${head}(s);
  let sumHead = ${head}(sum);
  let sumTail = ${pin}(m - ${pin}(sumHead - 1.0));
  let sTail = (${pin}(above - ${pin}(sHead * sumHead)) - ${pin}(sHead * sumTail)) / sum;
  let z = s * s;
  let series = s * z * (1.0 / 3.0 + z * (0.2 + z * (1.0 / 7.0 + z * (1.0 / 9.0 + z * (1.0 / 11.0)))));
  let large = ${pin}(sHead * ${TWICE_LOG2E_HEAD});
  let small = ${pin}(sHead * ${TWICE_LOG2E - TWICE_LOG2E_HEAD} + ${pin}(sTail + series) * ${TWICE_LOG2E});
  let logarithm = ${pin}(f32(exponent) + ${pin}(large + small));
  let rough = y * logarithm;
  if (rough > 129.0) { return ${fromBits}(0x7f800000u); }
  if (rough < -151.0) { return 0.0; }
  let logHead = ${head}(logarithm);
  let logTail = ${pin}(${pin}(${pin}(f32(exponent) - logHead) + large) + small);
  let n = round(rough);
  let r = ${pin}(${pin}(${head}(y) * logHead) - n) + ${pin}(${pin}(y - ${head}(y)) * logHead + y * logTail);
  let scales = (vec2(i32(n) >> 1u, i32(n) - (i32(n) >> 1u)) + 127i) << vec2(23u);
  let fraction = ${EXP2.map((it) => it.toPrecision(10)).reduceRight((rest, next) => `${next} + r * (${rest})`)};
  return ${pin}(${pin}(fraction) * bitcast<f32>(scales.x)) * bitcast<f32>(scales.y);
}`;
};

const power: Definition = (_, use) => `{
  let a = bitcast<u32>(x) & 0x7fffffffu;
  let b = bitcast<u32>(y) & 0x7fffffffu;
  if (b == 0u) { return 1.0; }
  let isNegative = bitcast<i32>(x) < 0i;
  let isWhole = b >= 0x4b000000u || floor(y) == y;
  let isOdd = b < 0x4b800000u && isWhole && (i32(y) & 1i) == 1i;
  let isOrdinary = a >= 0x800000u && a < 0x7f800000u && b < 0x7f800000u;
  let hasNoValue = (a == 0x3f800000u && b == 0x7f800000u) || (isOrdinary && isNegative && !isWhole);
  if (a > 0x7f800000u || b > 0x7f800000u || hasNoValue) { return ${use("fromBits", "f32")}(${NAN}); }
  var size = select(0u, 0x7f800000u, (a > 0x3f800000u) == (bitcast<i32>(y) > 0i));
  if (isOrdinary) { size = bitcast<u32>(${use("positivePower", "f32")}(bitcast<f32>(a), y)); }
  return bitcast<f32>(size | select(0u, 0x80000000u, isNegative && isOdd));
}`;

const integerPower: Definition = ({ T }) => `{
  var result = ${T}(${T === "i32" ? "y >= 0i || abs(x) == 1i" : "1"});
  var square = x;
  for (var rest = u32(abs(y)); rest != 0u; rest >>= 1u) {
    if ((rest & 1u) != 0u) { result *= square; }
    square *= square;
  }
  return result;
}`;

const DEFINITIONS = {
  /** A constant expression that overflows is an error in WGSL. The result of a call is not constant. */
  atRunTime: ({ T }) => `(x: ${T}) -> ${T} {\n  return x;\n}`,
  pin: ({ T, U }) => `(x: ${T}) -> ${T} {\n  return bitcast<${T}>(bitcast<${U}>(x) ^ ${U}(opaqueZero));\n}`,
  fromBits: () => "(bits: u32) -> f32 {\n  return bitcast<f32>(bits ^ opaqueZero);\n}",
  isNan: ({ T, U, B }) =>
    `(x: ${T}) -> ${B} {\n  return (bitcast<${U}>(x) & ${U}(0x7fffffffu)) > ${U}(0x7f800000u);\n}`,
  negate: ({ T, U }) =>
    `(x: ${T}) -> ${T} {\n  return bitcast<${T}>(bitcast<${U}>(x) ^ ${U}(0x80000000u));\n}`,
  /** NVIDIA's floor sees a subnormal that its comparisons take for 0, which would make `trunc(-1e-40)` -1. */
  floor: ({ T, U }) => `(x: ${T}) -> ${T} {
  let bits = bitcast<${U}>(x);
  return floor(bitcast<${T}>(select(bits, bits & ${U}(0x80000000u), (bits & ${U}(0x7f800000u)) == ${U}())));
}`,
  eq: compare("=="),
  lt: compare("<"),
  le: compare("<="),
  min: extreme("min"),
  max: extreme("max"),
  toBool: ({ T, U, B }) => `(x: ${T}) -> ${B} {
  return (bitcast<${U}>(x) & ${U}(0x7fffffffu)) - ${U}(1u) < ${U}(0x7f800000u);
}`,
  toInt32: saturate("I", 2 ** 31, "2147483647i"),
  toUint32: saturate("U", 2 ** 32, "4294967295u"),
  quotient: ({ T }) => `(a: ${T}, b: ${T}) -> ${T} {\n  return select(a / b, ${T}(), b == ${T}());\n}`,
  modulo: ({ T }) => `(a: ${T}, b: ${T}) -> ${T} {\n  return a % b;\n}`,
  head: () => "(x: f32) -> f32 {\n  return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u);\n}",
  highProduct: () => `(a: u32, b: u32) -> u32 {
  let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u);
}`,
  divide,
  wave,
  positivePower,
  sin: byLane(
    "sin",
    ["x"],
    (_, use) =>
      `{\n  return bitcast<f32>(bitcast<u32>(${use("wave", "f32")}(x, 0u)) ^ (bitcast<u32>(x) & 0x80000000u));\n}`,
  ),
  cos: byLane("cos", ["x"], (_, use) => `{\n  return ${use("wave", "f32")}(x, 1u);\n}`),
  rem: byLane("rem", ["x", "y"], remainder),
  pow: byLane("pow", ["x", "y"], power),
  integerPower: byLane("integerPower", ["x", "y"], integerPower),
} satisfies Record<string, Definition>;

export type FunctionName =
  | ("atRunTime" | "pin" | "fromBits" | "isNan" | "negate" | "eq" | "lt" | "le" | "min" | "max")
  | ("toBool" | "toInt32" | "toUint32" | "quotient" | "modulo" | "head" | "highProduct" | "wave")
  | ("floor" | "divide" | "positivePower" | "sin" | "cos" | "rem" | "pow" | "integerPower");

/** The functions that one shader has asked for. */
export class Library {
  readonly #sources = new Map<string, string>();

  readonly use: Use = (name, T) => {
    const full = `${name}_${T.replace(/<(.*)>/, "$1")}`;
    if (!this.#sources.has(full)) {
      const [U, I, B] = ["u32", "i32", "bool"].map((it) => (T.startsWith("vec") ? `vec4<${it}>` : it));
      this.#sources.set(full, `fn ${full}${DEFINITIONS[name]({ T, U, I, B }, this.use)}`);
    }
    return full;
  };

  get sources(): string[] {
    return [...this.#sources.values()];
  }
}
