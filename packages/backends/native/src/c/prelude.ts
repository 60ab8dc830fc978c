// The top of a generated C file: the types and small functions that its code turned out to use.
// No header is included, since parsing one would take longer than compiling most kernels.
//
// In registers, a uint8 is a u32 below 256. A bool is 0 or 1 as a scalar, and a 32-bit mask in a vector.
import type { DType } from "@weft/core";
import type { Element, Type } from "@weft/kernel";

/** What the C compiler and its target offer. */
export interface Dialect {
  readonly compiler: "gcc" | "clang";
  readonly architecture: "x86" | "arm" | "other";
  readonly vectorBytes: number;
  readonly hasFma: boolean;
  /** SSE4.1, which brings blends, rounding and widening. */
  readonly hasSse4: boolean;
}

const REGISTER_TYPES = {
  float32: "f32",
  float64: "f64",
  int32: "i32",
  uint32: "u32",
  uint8: "u32",
  bool: "i32",
  index: "idx",
} as const satisfies Record<Element, string>;

const WIDTHS = { u8: 1, i8: 1, i16: 2, i32: 4, u32: 4, f32: 4, i64: 8, f64: 8, idx: 8 } as const;

export type Primitive = keyof typeof WIDTHS;

export const PRIMITIVE_TYPES = `typedef float f32;
typedef double f64;
typedef char i8;
typedef unsigned char u8;
typedef short i16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef long idx;`;

export function memoryType(dtype: DType): Primitive {
  return dtype === "uint8" || dtype === "bool" ? "u8" : REGISTER_TYPES[dtype];
}

export function registerBytes({ element, lanes }: Type): number {
  return WIDTHS[REGISTER_TYPES[element]] * lanes;
}

export function eachLane<Item>(lanes: number, item: (lane: number) => Item): Item[] {
  return Array.from({ length: lanes }, (_, lane) => item(lane));
}

export class Prelude {
  readonly dialect: Dialect;
  readonly #types = new Map<string, string>();
  readonly #functions = new Map<string, string>();

  constructor(dialect: Dialect) {
    this.dialect = dialect;
  }

  get text(): string {
    const types = [PRIMITIVE_TYPES, ...this.#types.values()].join("\n");
    return [types, ...this.#functions.values()].join("\n\n");
  }

  /** The C type of a value in registers. */
  type({ element, lanes }: Type): string {
    return this.vector(REGISTER_TYPES[element], lanes);
  }

  vector(primitive: Primitive, lanes: number): string {
    if (lanes === 1) return primitive;
    const name = `${primitive}x${lanes}`;
    if (!this.#types.has(name)) {
      const size = WIDTHS[primitive] * lanes;
      this.#types.set(name, `typedef ${primitive} ${name} __attribute__((vector_size(${size})));`);
    }
    return name;
  }

  /** A type through which memory is read and written at any alignment. */
  unaligned(type: string): string {
    const name = `${type}_unaligned`;
    this.#types.set(name, `typedef ${type} ${name} __attribute__((aligned(1)));`);
    return name;
  }

  /** The type that comparing two vectors gives: integers as wide as their elements. */
  mask(type: Type): string {
    return this.vector(type.element === "float64" ? "i64" : "i32", type.lanes);
  }

  /** Defines `action_type` at its first use, from its statements, and returns that name. */
  function(action: string, type: Type, returns: string, parameters: string, body: () => string[]): string {
    return this.#define(action, type, (name) => {
      const statements = body().map((line) => `  ${line}`);
      return [`INLINE ${returns} ${name}(${parameters}) {`, ...statements, "}"].join("\n");
    });
  }

  /** The same for a function from operands `a`, `b`... of one type to that type. */
  operator(action: string, type: Type, arity: number, body: (typeName: string) => string[]): string {
    const name = this.type(type);
    const parameters = ["a", "b", "c"].slice(0, arity).map((parameter) => `${name} ${parameter}`);
    return this.function(action, type, name, parameters.join(", "), () => body(name));
  }

  /** A macro compiles faster than a function, which counts for the commonest ones. */
  macro(action: string, type: Type, parameters: string, body: () => string): string {
    return this.#define(action, type, (name) => `#define ${name}(${parameters}) ${body()}`);
  }

  /** The suffix of gcc's x86 builtins for a float vector (`ps256`), if they are the way to an instruction. */
  x86Suffix(type: Type): string | undefined {
    const { compiler, architecture, vectorBytes } = this.dialect;
    const bytes = registerBytes(type);
    if (compiler !== "gcc" || architecture !== "x86" || bytes < 16 || bytes > vectorBytes) return undefined;
    return (type.element === "float64" ? "pd" : "ps") + (bytes === 16 ? "" : bytes * 8);
  }

  /** The arrangement of a float vector in NEON's assembly (`4s`), if it fills a register. */
  neonSuffix(type: Type): string | undefined {
    if (this.dialect.architecture !== "arm" || registerBytes(type) !== 16) return undefined;
    return type.element === "float64" ? "2d" : "4s";
  }

  /** Whether a vector needs two registers. gcc would take most ops on one apart, lane by lane. */
  isOversized(type: Type): boolean {
    return type.lanes > 2 && registerBytes(type) > this.dialect.vectorBytes;
  }

  #define(action: string, { element, lanes }: Type, write: (name: string) => string): string {
    const primitive = element === "bool" ? "bool" : element === "uint8" ? "u8" : REGISTER_TYPES[element];
    const name = `${action}_${primitive}${lanes === 1 ? "" : `x${lanes}`}`;
    // It is added after it is written, and so after whatever it uses.
    if (!this.#functions.has(name)) this.#functions.set(name, write(name));
    return name;
  }
}
