// A module in WebAssembly's binary format.
import { OPCODES } from "./opcodes.ts";
import { assignSlots } from "./slots.ts";
import {
  type Callee,
  type Definition,
  functionsOf,
  type Instruction,
  isInstruction,
  Local,
  type Module,
  type Signature,
} from "./syntax.ts";

export const MAX_PAGES = 2 ** 16;

const TYPE_CODES = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b } as const;
const SECTIONS = { custom: 0, type: 1, import: 2, function: 3, table: 4, export: 7, element: 9, code: 10 };
const [FUNCTION, MEMORY] = [0, 2];
const [FUNCTION_TYPE, FUNCTION_REFERENCE, NO_RESULT] = [0x60, 0x70, 0x40];
const FUNCTION_NAMES = 1;

class Writer {
  readonly bytes: number[] = [];

  raw(bytes: Iterable<number>): void {
    for (const byte of bytes) this.bytes.push(byte);
  }

  unsigned(value: number): void {
    for (; value >= 0x80; value >>>= 7) this.bytes.push((value & 0x7f) | 0x80);
    this.bytes.push(value);
  }

  signed(value: number): void {
    for (; value < -0x40 || value >= 0x40; value >>= 7) this.bytes.push((value & 0x7f) | 0x80);
    this.bytes.push(value & 0x7f);
  }

  /** Only for ASCII. */
  name(text: string): void {
    this.list([...text], (letter) => this.bytes.push(letter.charCodeAt(0)));
  }

  list<Item>(items: readonly Item[], write: (item: Item, position: number) => void): void {
    this.unsigned(items.length);
    items.forEach(write);
  }

  /** Puts the size of what is written before it, in five bytes whatever it is. */
  sized(write: () => void): void {
    const start = this.bytes.push(0, 0, 0, 0, 0);
    write();
    const size = this.bytes.length - start;
    for (let i = 0; i < 5; i++) this.bytes[start - 5 + i] = ((size >>> (7 * i)) & 0x7f) | (i < 4 ? 0x80 : 0);
  }

  section(id: number, write: () => void): void {
    this.bytes.push(id);
    this.sized(write);
  }

  opcode(name: string): number | undefined {
    const opcode = OPCODES.get(name);
    if (!opcode) throw new TypeError(`"${name}" is no instruction.`);
    if (opcode.prefix) this.bytes.push(opcode.prefix);
    if (opcode.prefix) this.unsigned(opcode.code);
    else this.bytes.push(opcode.code);
    return opcode.alignment;
  }
}

/** Each function has a type of its own, with the same number. Its memory is the import `host.memory`. */
export function encode(module: Module): Uint8Array<ArrayBuffer> {
  const [imports, definitions] = functionsOf(module);
  const all = [...imports, ...definitions];
  const numbers = new Map<Callee, number>(all.map((callee, number) => [callee, number]));
  const { exports, table, isShared } = module;
  const out = new Writer();
  const refer = (callee: Callee): void => out.unsigned(numbers.get(callee) ?? 0);
  const signature = ({ params, result }: Signature): void => {
    out.raw([FUNCTION_TYPE]);
    out.list(params, ({ type }) => out.raw([TYPE_CODES[type]]));
    out.raw(result ? [1, TYPE_CODES[result]] : [0]);
  };

  out.raw([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0]);
  out.section(SECTIONS.type, () => out.list(all, signature));
  out.section(SECTIONS.import, () => {
    out.unsigned(1 + imports.length);
    out.name("host");
    out.name("memory");
    out.raw([MEMORY, isShared ? 3 : 1, 0]);
    out.unsigned(MAX_PAGES);
    for (const imported of imports) {
      out.name(imported.from);
      out.name(imported.name);
      out.raw([FUNCTION]);
      refer(imported);
    }
  });
  out.section(SECTIONS.function, () => out.list(definitions, refer));
  out.section(SECTIONS.table, () => {
    out.raw([1, FUNCTION_REFERENCE, 0]);
    out.unsigned(table.length);
  });
  out.section(SECTIONS.export, () =>
    out.list(exports, (exported) => {
      out.name(exported.name);
      out.raw([FUNCTION]);
      refer(exported);
    }),
  );
  out.section(SECTIONS.element, () => {
    out.raw([1, 0]);
    out.opcode("i32.const");
    out.signed(0);
    out.opcode("end");
    out.list(table, refer);
  });
  out.section(SECTIONS.code, () =>
    out.list(definitions, (definition) => out.sized(() => writeBody(out, definition, refer))),
  );
  // Profilers show these.
  out.section(SECTIONS.custom, () => {
    out.name("name");
    out.section(FUNCTION_NAMES, () =>
      out.list(all, ({ name }, number) => {
        out.unsigned(number);
        out.name(name);
      }),
    );
  });
  return new Uint8Array(out.bytes);
}

function writeBody(out: Writer, definition: Definition, refer: (callee: Callee) => void): void {
  const { numbers, types } = assignSlots(definition);
  const access = (name: string, local: Local): void => {
    out.opcode(name);
    out.unsigned(numbers.get(local) ?? 0);
  };
  const operand = (part: Instruction[number]): void => {
    if (part instanceof Local) access("local.get", part);
    else if (isInstruction(part)) instruction(part);
  };
  const instruction = (parts: Instruction): void => {
    const [name, first] = parts;
    if (name === "do") return parts.forEach(operand);
    if (name === "local.set") {
      operand(parts[2]);
      return access(name, first as Local);
    }
    if (name === "if" || name === "loop") {
      if (name === "if") operand(first);
      out.opcode(name);
      out.raw([NO_RESULT]);
      parts.slice(name === "if" ? 2 : 1).forEach(operand);
      out.opcode("end");
      return;
    }
    parts.forEach(operand);
    const alignment = out.opcode(name);
    if (alignment !== undefined) out.unsigned(alignment);
    if (name.startsWith("call")) refer(first as Callee);
    for (const part of parts) if (typeof part === "number") writeImmediate(out, name, part);
  };
  out.list(types, (type) => out.raw([1, TYPE_CODES[type]]));
  definition.body.forEach(operand);
  out.opcode("end");
}

function writeImmediate(out: Writer, instruction: string, value: number): void {
  switch (instruction) {
    case "i32.const":
    case "i64.const":
      return out.signed(value);
    case "f32.const":
      return out.raw(new Uint8Array(Float32Array.of(value).buffer));
    case "f64.const":
      return out.raw(new Uint8Array(Float64Array.of(value).buffer));
    case "v128.const":
      return out.raw(new Uint8Array(Int32Array.of(value).buffer));
    default:
      return out.unsigned(value);
  }
}
