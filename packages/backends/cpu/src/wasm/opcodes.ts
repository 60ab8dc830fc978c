// The instructions that this backend uses, by their names in WebAssembly's text format.

/** Neighbouring opcodes: their prefix byte or 0, the first one, and their names. `_` skips one. */
type Run = readonly [prefix: number, first: number, names: string];

const [NUMERIC, VECTOR, ATOMIC] = [0xfc, 0xfd, 0xfe];

function of(type: string, names: string): string {
  return names.replace(/\S+/g, `${type}.$&`);
}

const INTEGER_TESTS = "eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u";
const INTEGER_OPS = "add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u";
const FLOAT_TESTS = "eq ne lt gt le ge";
const FLOAT_OPS = "abs neg ceil floor trunc nearest sqrt add sub mul div min max copysign";
const VECTOR_FLOAT_OPS = "abs neg _ sqrt add sub mul div min max pmin pmax";

const RUNS: readonly Run[] = [
  [0, 0x00, "unreachable _ _ loop if else"],
  [0, 0x0b, "end br br_if _ return call call_indirect"],
  [0, 0x1a, "drop select"],
  [0, 0x20, "local.get local.set"],
  [0, 0x28, "i32.load _ f32.load f64.load _ i32.load8_u"],
  [0, 0x36, "i32.store _ f32.store f64.store i32.store8"],
  [0, 0x3f, "memory.size memory.grow i32.const i64.const f32.const f64.const"],
  [0, 0x45, `${of("i32", `eqz ${INTEGER_TESTS}`)} i64.eqz i64.eq`],
  [0, 0x5b, `${of("f32", FLOAT_TESTS)} ${of("f64", FLOAT_TESTS)}`],
  [0, 0x6a, of("i32", INTEGER_OPS)],
  [0, 0x7c, of("i64", INTEGER_OPS)],
  [0, 0x8b, `${of("f32", FLOAT_OPS)} ${of("f64", FLOAT_OPS)} i32.wrap_i64`],
  [0, 0xad, "i64.extend_i32_u"],
  [0, 0xb2, of("f32", "convert_i32_s convert_i32_u _ _ demote_f64")],
  [0, 0xb7, `${of("f64", "convert_i32_s convert_i32_u _ _ promote_f32")} i32.reinterpret_f32`],
  [0, 0xbe, "f32.reinterpret_i32"],
  [NUMERIC, 0, of("i32", "trunc_sat_f32_s trunc_sat_f32_u trunc_sat_f64_s trunc_sat_f64_u")],
  [NUMERIC, 10, "memory.copy"],
  [ATOMIC, 0x00, "memory.atomic.notify memory.atomic.wait32"],
  [ATOMIC, 0x10, "i32.atomic.load i64.atomic.load"],
  [ATOMIC, 0x17, "i32.atomic.store i64.atomic.store"],
  [ATOMIC, 0x25, "i32.atomic.rmw.sub"],
  [ATOMIC, 0x49, "i64.atomic.rmw.cmpxchg"],
  [VECTOR, 0, "v128.load"],
  [VECTOR, 9, `${of("v128", "load32_splat load64_splat store const")} i8x16.shuffle`],
  [VECTOR, 17, "i32x4.splat _ f32x4.splat f64x2.splat"],
  [VECTOR, 27, of("i32x4", "extract_lane replace_lane")],
  [VECTOR, 31, `${of("f32x4", "extract_lane replace_lane")} ${of("f64x2", "extract_lane replace_lane")}`],
  [VECTOR, 55, `${of("i32x4", INTEGER_TESTS)} ${of("f32x4", FLOAT_TESTS)} ${of("f64x2", FLOAT_TESTS)}`],
  [VECTOR, 77, of("v128", "not and andnot or xor bitselect")],
  [VECTOR, 84, of("v128", "load8_lane load16_lane load32_lane load64_lane")],
  [VECTOR, 88, of("v128", "store8_lane store16_lane store32_lane store64_lane load32_zero load64_zero")],
  [VECTOR, 94, "f32x4.demote_f64x2_zero f64x2.promote_low_f32x4"],
  [VECTOR, 102, "i8x16.narrow_i16x8_u _ f32x4.floor f32x4.trunc"],
  [VECTOR, 117, "f64x2.floor _ _ _ _ f64x2.trunc"],
  [VECTOR, 133, "i16x8.narrow_i32x4_s _ _ _ i16x8.extend_low_i8x16_u"],
  [VECTOR, 160, "i32x4.abs i32x4.neg"],
  [VECTOR, 169, of("i32x4", "extend_low_i16x8_u _ shl shr_s shr_u add _ _ sub")],
  [VECTOR, 181, of("i32x4", "mul min_s min_u max_s max_u")],
  [VECTOR, 224, `${of("f32x4", VECTOR_FLOAT_OPS)} ${of("f64x2", VECTOR_FLOAT_OPS)}`],
  [VECTOR, 248, of("i32x4", "trunc_sat_f32x4_s trunc_sat_f32x4_u")],
  [VECTOR, 250, of("f32x4", "convert_i32x4_s convert_i32x4_u")],
  [VECTOR, 252, of("i32x4", "trunc_sat_f64x2_s_zero trunc_sat_f64x2_u_zero")],
  [VECTOR, 254, of("f64x2", "convert_low_i32x4_s convert_low_i32x4_u")],
  [VECTOR, 0x105, "f32x4.relaxed_madd"],
  [VECTOR, 0x10b, "i32x4.relaxed_laneselect"],
];

export interface Opcode {
  readonly prefix: number;
  readonly code: number;
  /** For a memory access, the logarithm of the alignment that it promises. Only atomics promise any. */
  readonly alignment: number | undefined;
}

export const OPCODES: ReadonlyMap<string, Opcode> = new Map(
  RUNS.flatMap(([prefix, first, names]) =>
    names.split(" ").map((name, step): [string, Opcode] => {
      const plain = /load|store/.test(name) ? 0 : undefined;
      const alignment = prefix !== ATOMIC ? plain : name.startsWith("i64") ? 3 : 2;
      return [name, { prefix, code: first + step, alignment }];
    }),
  ),
);
