// Spells a shader in WGSL. Names come from the lowering's hints and from counting, never from the user, and
// nothing in the text says which tensors it is run on, so equal kernels have equal text.
import { BackendError } from "@weft/core";
import {
  type Address,
  BARRIER,
  type Buffer,
  type Expression,
  flattened,
  GROUP,
  LANE,
  operandsOf,
  type Shader,
  type SharedBuffer,
  STATE,
  type Statement,
  STATUS,
  STATUS_LAYOUT,
  type Type,
  usesOf,
  type Variable,
} from "@weft/kernel/internal/gpu";
import { isAligned, quartered, vectorBuffers } from "./layout.ts";
import { Library } from "./library.ts";
import { spellBinary, spellCast, spellLiteral, spellUnary, typeName } from "./operations.ts";

/** What a shader binds, in order: its buffers, then the host's numbers, then the status to look at. */
export type BindingKind = "read" | "write" | "numbers" | "guard";

export interface Module {
  readonly entry: string;
  readonly source: string;
  /** Equal for modules that differ only in their entry's name. */
  readonly key: string;
  readonly bindings: readonly BindingKind[];
  /** The bytes of the host's numbers: the shader's scalars, and for a folded grid its number of workgroups. */
  readonly numberBytes: number;
}

const LANES = "xyzw";
const COMBINE = { sum: "add", prod: "mul", min: "min", max: "max" } as const;

export interface Manner {
  /** A grid that is too long for one dimension is folded into two, and may then have a few workgroups too many. */
  readonly isFolded: boolean;
  /** A software driver divides exactly. It would take seconds to write loops out, so their bounds are hidden. */
  readonly isSoftware: boolean;
}

export function emitShader(shader: Shader, manner: Manner): Module {
  return new ShaderWriter(shader, manner).module();
}

class ShaderWriter {
  readonly #library = new Library();
  readonly #use = this.#library.use;
  readonly #names = new Map<Variable | Buffer, string>([
    [GROUP, "group"],
    [LANE, "lane"],
    [STATE, "state"],
    [STATUS, "status"],
  ]);
  readonly #assigned: ReadonlySet<Variable>;
  readonly #vectors: ReadonlySet<Buffer>;
  readonly #lines: string[] = [];
  #indent = "  ";

  constructor(
    readonly shader: Shader,
    readonly manner: Manner,
  ) {
    this.#assigned = new Set(
      flattened(shader.body).flatMap((it) => (it.kind === "assign" ? it.variable : [])),
    );
    this.#vectors = vectorBuffers(shader);
  }

  module(): Module {
    const { isFolded } = this.manner;
    const { buffers, written, scalars, body, isGuarded, lanes, name } = this.shader;
    const bindings: BindingKind[] = [];
    const head: string[] = [];
    const bind = (kind: BindingKind, declaration: string): void =>
      void head.push(`@group(0) @binding(${bindings.push(kind) - 1}) var${declaration};`);
    for (const buffer of buffers) {
      const [kind, access] = written.has(buffer)
        ? (["write", "read_write"] as const)
        : (["read", "read"] as const);
      bind(kind, `<storage, ${access}> ${this.#name(buffer, "tensor")}: array<${this.#elementOf(buffer)}>`);
    }
    const quads = Math.ceil((scalars.length + Number(isFolded)) / 4);
    if (quads > 0) bind("numbers", `<uniform> numbers: array<vec4<i32>, ${quads}>`);
    const number = (at: number): string => `numbers[${at >> 2}].${LANES[at & 3]}`;

    this.#line("opaqueZero = grid.z - 1u;");
    this.#line(`let group = i32(${isFolded ? "id.y * grid.x + id.x" : "id.x"});`);
    this.#line("let lane = i32(local);");
    if (isFolded) this.#line(`if (group >= ${number(scalars.length)}) { return; }`);
    if (isGuarded && !buffers.includes(STATUS)) bind("guard", "<uniform> status: vec4<i32>");
    if (isGuarded) this.#line(`if (status[${STATUS_LAYOUT.halted}] != 0i) { return; }`);
    scalars.forEach((it, at) => this.#line(`let ${this.#name(it)} = ${typeName(it.type)}(${number(at)});`));
    this.#block(body);

    for (const buffer of usesOf(body).buffers) {
      if (buffer.storage.kind !== "scratch") continue;
      const size = Math.ceil((buffer as SharedBuffer).size / (this.#vectors.has(buffer) ? 4 : 1));
      head.push(`var<workgroup> ${this.#name(buffer)}: array<${this.#elementOf(buffer)}, ${size}>;`);
    }
    head.push("var<private> opaqueZero: u32;");
    const textWith = (entry: string): string => {
      const main = [
        `@compute @workgroup_size(${lanes})`,
        `fn ${entry}(`,
        "  @builtin(workgroup_id) id: vec3<u32>,",
        "  @builtin(num_workgroups) grid: vec3<u32>,",
        "  @builtin(local_invocation_index) local: u32,",
        ") {",
        ...this.#lines,
        "}",
      ];
      return `${[head.join("\n"), main.join("\n"), ...this.#library.sources].join("\n\n")}\n`;
    };
    const entry = `run_${name.replace(/[^A-Za-z0-9]+/g, "_").slice(0, 60)}`;
    return { entry, source: textWith(entry), key: textWith(""), bindings, numberBytes: 16 * quads };
  }

  #name(it: Variable | Buffer, hint = it.name): string {
    const name = this.#names.get(it) ?? `${hint}_${this.#names.size}`;
    this.#names.set(it, name);
    return name;
  }

  #elementOf(buffer: Buffer): string {
    const element = buffer.dtype === "bool" ? "uint32" : buffer.dtype;
    return typeName({ element, lanes: this.#vectors.has(buffer) ? 4 : 1 });
  }

  #line(text: string): void {
    this.#lines.push(this.#indent + text);
  }

  #nested(opening: string, body: readonly Statement[], closes = true): void {
    const outer = this.#indent;
    this.#line(`${opening} {`);
    this.#indent += "  ";
    this.#block(body);
    this.#indent = outer;
    if (closes) this.#line("}");
  }

  #block(statements: readonly Statement[]): void {
    for (const statement of statements) this.#statement(statement);
  }

  #statement(it: Statement): void {
    switch (it.kind) {
      case "let": {
        const value = this.#spell(it.value);
        return this.#line(
          `${this.#assigned.has(it.variable) ? "var" : "let"} ${this.#name(it.variable)} = ${value};`,
        );
      }
      case "assign": {
        // The sums of a tile are not pinned: their order is the backend's, and there every instruction counts.
        const isSum = it.value.kind === "fma" && it.value.c === it.variable;
        const value = isSum ? `fma(${this.#operands(it.value).join(", ")})` : this.#spell(it.value);
        return this.#line(`${this.#name(it.variable)} = ${value};`);
      }
      case "store":
        return this.#store(it, it.value);
      case "for": {
        const [i, from, to] = [this.#name(it.counter), this.#spell(it.from), this.#spell(it.to)];
        const end = this.manner.isSoftware ? `${to} * i32(grid.z)` : to;
        return this.#nested(`for (var ${i} = ${from}; ${i} < ${end}; ${i} += ${it.step}i)`, it.body);
      }
      case "while":
        return this.#nested(`while ${this.#spell(it.test)}`, it.body);
      case "if":
        this.#nested(`if ${this.#spell(it.test)}`, it.whenTrue, it.whenFalse.length === 0);
        if (it.whenFalse.length > 0) this.#nested("} else", it.whenFalse);
        return;
      case "call":
        // What follows a bare return would be warned of as unreachable.
        return this.#line(it.kernel === BARRIER ? "workgroupBarrier();" : "if true { return; }");
      default:
        throw new BackendError(`A shader cannot have a "${it.kind}" statement.`);
    }
  }

  /** An expression that may be spelled many times. */
  #named(value: Expression): Expression {
    if (value.kind === "variable") return value;
    const variable: Variable = {
      kind: "variable",
      type: value.type,
      name: value.type.element === "index" ? "at" : "x",
    };
    this.#statement({ kind: "let", variable, value });
    return variable;
  }

  /** The places of an access: one if the array's element is just what is asked for, or else one for each lane. */
  #places({ buffer, index }: Address, lanes: number): string[] {
    const { storage } = buffer;
    const isOfVectors = this.#vectors.has(buffer);
    if (isOfVectors && lanes === 4 && isAligned(index))
      return [`${this.#name(buffer)}[${this.#spell(quartered(index))}]`];
    const start = this.#spell(lanes > 1 || isOfVectors ? this.#named(index) : index);
    return Array.from({ length: lanes }, (_, lane) => {
      const offset = lane + (storage.kind === "arena" ? storage.offset / 4 : 0);
      const at = offset === 0 ? start : `(${start} + ${offset}i)`;
      const array = this.#name(storage.kind === "arena" ? STATE : buffer);
      return isOfVectors ? `${array}[${at} >> 2u][${at} & 3i]` : `${array}[${at}]`;
    });
  }

  #load(address: Address, type: Type): string {
    const places = this.#places(address, type.lanes);
    const words = places.length === 1 ? places[0] : `vec4(${places.join(", ")})`;
    if (type.element === "bool") return `${typeName(type)}(${words})`;
    return address.buffer.storage.kind === "arena" ? `bitcast<${typeName(type)}>(${words})` : words;
  }

  #store(address: Address, value: Expression): void {
    const { element, lanes } = value.type;
    const places = this.#places(address, lanes);
    const [text, U] = [
      this.#spell(places.length > 1 ? this.#named(value) : value),
      typeName({ element: "uint32", lanes }),
    ];
    const inState = address.buffer.storage.kind === "arena";
    const words = element === "bool" ? `${U}(${text})` : inState ? `bitcast<${U}>(${text})` : text;
    places.forEach((place, lane) =>
      this.#line(`${place} = ${words}${places.length > 1 ? `.${LANES[lane]}` : ""};`),
    );
  }

  #operands(it: Expression): string[] {
    const operands = operandsOf(it);
    const texts = operands.map((operand) => this.#spell(operand));
    if (!operands.every(isConstant)) return texts;
    return texts.with(0, `${this.#use("atRunTime", typeName(operands[0].type))}(${texts[0]})`);
  }

  #spell(it: Expression): string {
    const use = this.#use;
    const T = typeName(it.type);
    switch (it.kind) {
      case "variable":
        return this.#name(it);
      case "literal":
        return spellLiteral(it.value, it.type, use);
      case "load":
        return this.#load(it, it.type);
      case "unary":
        return spellUnary(it.op, this.#operands(it)[0], it.type, use);
      case "binary": {
        const [a, b] = this.#operands(it);
        const isCoarse = it.op === "div" && it.type.element === "float32" && !this.manner.isSoftware;
        return isCoarse ? `${use("divide", T)}(${a}, ${b})` : spellBinary(it.op, a, b, it.left.type, use);
      }
      case "select": {
        const [test, yes, no] = this.#operands(it);
        return `select(${no}, ${yes}, ${test})`;
      }
      case "fma":
        return `${use("pin", T)}(fma(${this.#operands(it).join(", ")}))`;
      case "cast":
        return spellCast(this.#operands(it)[0], it.operand.type, it.type, use);
      case "bitcast":
        return `bitcast<${T}>(${this.#operands(it)[0]})`;
      case "splat":
      case "vector":
        return `${T}(${this.#operands(it).join(", ")})`;
      case "lane":
        return `${this.#operands(it)[0]}.${LANES[it.lane]}`;
      case "fold": {
        const whole = this.#spell(this.#named(it.operand));
        const lanes = [...LANES].map((lane) => `${whole}.${lane}`);
        return lanes.reduce((a, b) => spellBinary(COMBINE[it.reducer], a, b, it.type, use));
      }
    }
  }
}

/** An operation on these alone is spelled so that it is not constant itself. */
function isConstant({ kind }: Expression): boolean {
  return kind === "literal";
}
