// WebAssembly as trees, in the shape of its folded text format: `["i32.add", a, b]`.

export type ValueType = "i32" | "i64" | "f32" | "f64" | "v128";

/** Its object is its identity. As an operand it stands for its value, which must have been set. */
export class Local {
  constructor(
    readonly type: ValueType,
    readonly name = "t",
  ) {}
}

export interface Signature {
  readonly name: string;
  readonly params: readonly Local[];
  readonly result?: ValueType;
}

export interface Definition extends Signature {
  readonly body: readonly Wasm[];
}

export interface Import extends Signature {
  readonly from: string;
}

export type Callee = Definition | Import;

/**
 * An instruction's name, then its immediates and its operands. A memory access has its offset as its first
 * immediate. `do` is no instruction, but only its parts in order.
 */
export type Instruction = readonly [name: string, ...parts: (Wasm | number | Callee)[]];

export type Wasm = Instruction | Local;

export interface Module {
  readonly exports: readonly Definition[];
  /** What `call_indirect` picks from. All have one signature. */
  readonly table: readonly Definition[];
  /** Whether the memory that it imports is shared between threads. */
  readonly isShared: boolean;
}

export function isInstruction(part: Instruction[number]): part is Instruction {
  return Array.isArray(part);
}

export function int(value: number): Wasm {
  return ["i32.const", value | 0];
}

export function set(local: Local, value: Wasm): Wasm {
  return ["local.set", local, value];
}

/** Evaluates a value once, for a use that needs it more often. */
export function named(type: ValueType, value: Wasm, use: (local: Local) => Wasm): Wasm {
  if (value instanceof Local) return use(value);
  const local = new Local(type);
  return ["do", set(local, value), use(local)];
}

export function sequence(parts: readonly Wasm[]): Wasm {
  return ["do", ...parts];
}

export function when(test: Wasm, whenTrue: readonly Wasm[], whenFalse: readonly Wasm[] = []): Wasm {
  const otherwise: Wasm[] = whenFalse.length > 0 ? [["else"], ...whenFalse] : [];
  return ["if", test, ...whenTrue, ...otherwise];
}

/** Runs a body, and again while the test holds. */
export function repeat(body: readonly Wasm[], test: Wasm = int(1)): Wasm {
  return ["loop", ...body, ["br_if", 0, test]];
}

export function whileLoop(test: Wasm, body: readonly Wasm[]): Wasm {
  return ["loop", when(test, [...body, ["br", 1]])];
}

/** New locals of one type, from their names with spaces between. */
export function locals(type: ValueType, names: string): Local[] {
  return names.split(" ").map((name) => new Local(type, name));
}

/** Every function that a module's exports and table lead to, the imports first. */
export function functionsOf({ exports, table }: Module): [Import[], Definition[]] {
  const found = new Set<Callee>([...exports, ...table]);
  const visit = (part: Instruction[number]): void => {
    if (isInstruction(part)) part.forEach(visit);
    else if (typeof part === "object" && !(part instanceof Local)) found.add(part);
  };
  for (const callee of found) if ("body" in callee) callee.body.forEach(visit);
  return [[...found].filter((it) => "from" in it), [...found].filter((it) => "body" in it)];
}
