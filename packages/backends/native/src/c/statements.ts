// The body of one C function.
import { bytesOf } from "@weft/core";
import type {
  Address,
  Buffer,
  Expression,
  Invocation,
  Kernel,
  MainStatement,
  Statement,
  Variable,
} from "@weft/kernel";
import { store } from "./conversions.ts";
import { bare, type Names, spell } from "./expressions.ts";
import { memoryType, type Prelude } from "./prelude.ts";

/** A name that is safe in C, whatever the hint was. Its number keeps it apart from keywords and the prelude. */
export function identifier(hint: string, number: number): string {
  return `${hint.replace(/[^A-Za-z0-9_]/g, "").replace(/^[^A-Za-z]+/, "") || "v"}_${number}`;
}

/** Writes what any function may hold. The main body's writer adds the rest. */
export class BodyWriter implements Names {
  readonly c: Prelude;
  readonly lines: string[] = [];
  /** The kernels that it has called or launched. */
  readonly callees = new Set<Kernel>();
  readonly #kernelName: (kernel: Kernel) => string;
  readonly #names = new Map<Variable | Buffer, string>();
  /** Declarations that go before `lines`. */
  readonly #head: string[] = [];
  #indent = "  ";

  constructor(c: Prelude, kernelName: (kernel: Kernel) => string) {
    this.c = c;
    this.#kernelName = kernelName;
  }

  get text(): string {
    return [...this.#head, ...this.lines].join("\n");
  }

  variable(variable: Variable): string {
    return this.name(variable);
  }

  buffer(buffer: Buffer): string {
    const { storage, dtype } = buffer;
    const isNew = !this.#names.has(buffer);
    const name = this.name(buffer);
    if (isNew && storage.kind === "scratch") {
      const type = memoryType(dtype);
      this.#head.push(`  ${type} *${name} = (${type} *)(scratch + ${storage.offset});`);
    }
    return name;
  }

  block(statements: readonly Statement[]): void {
    for (const statement of statements) this.#statement(statement);
  }

  protected name(thing: Variable | Buffer): string {
    const name = this.#names.get(thing) ?? identifier(thing.name, this.#names.size);
    this.#names.set(thing, name);
    return name;
  }

  protected line(text: string): void {
    this.lines.push(this.#indent + text);
  }

  protected value(expression: Expression): string {
    return bare(spell(this.c, this, expression));
  }

  protected pointer({ buffer, index }: Address): string {
    const isStart = index.kind === "literal" && index.value === 0;
    return isStart ? this.buffer(buffer) : `&${this.buffer(buffer)}[${this.value(index)}]`;
  }

  /** The name of an invocation's kernel, and its buffers and scalars. */
  protected invocation({ kernel, buffers, scalars }: Invocation): [string, string[], string[]] {
    this.callees.add(kernel);
    return [
      this.#kernelName(kernel),
      buffers.map((address) => this.pointer(address)),
      scalars.map((scalar) => this.value(scalar)),
    ];
  }

  protected mainStatement(statement: MainStatement): void {
    throw new TypeError(`A kernel cannot hold a "${statement.kind}" statement.`);
  }

  #nested(opening: string, statements: readonly Statement[]): void {
    this.line(`${opening} {`);
    this.#indent += "  ";
    this.block(statements);
    this.#indent = this.#indent.slice(2);
  }

  #statement(statement: Statement): void {
    switch (statement.kind) {
      case "let": {
        const { variable, value } = statement;
        return this.line(`${this.c.type(variable.type)} ${this.variable(variable)} = ${this.value(value)};`);
      }
      case "assign":
        return this.line(`${this.variable(statement.variable)} = ${this.value(statement.value)};`);
      case "store": {
        const { buffer, index, value } = statement;
        return this.line(
          store(this.c, value.type, this.buffer(buffer), this.value(index), this.value(value)),
        );
      }
      case "prefetch":
        return this.line(
          `__builtin_prefetch(${this.buffer(statement.buffer)} + ${this.value(statement.index)});`,
        );
      case "for": {
        const { counter, from, to, step, body } = statement;
        const i = this.variable(counter);
        const next = step === 1 ? `${i}++` : `${i} += ${step}`;
        this.#nested(
          `for (idx ${i} = ${this.value(from)}; ${i} < ${spell(this.c, this, to)}; ${next})`,
          body,
        );
        return this.line("}");
      }
      case "while":
        this.#nested(`while (${this.value(statement.test)})`, statement.body);
        return this.line("}");
      case "if":
        this.#nested(`if (${this.value(statement.test)})`, statement.whenTrue);
        if (statement.whenFalse.length > 0) this.#nested("} else", statement.whenFalse);
        return this.line("}");
      case "copy": {
        const { to, from, count } = statement;
        const bytes = `(idx)${spell(this.c, this, count)} * ${bytesOf(to.buffer.dtype)}`;
        return this.line(`copy(${this.pointer(to)}, ${this.pointer(from)}, ${bytes});`);
      }
      case "call": {
        const [name, buffers, scalars] = this.invocation(statement);
        return this.line(`${name}(${["scratch", ...buffers, ...scalars].join(", ")});`);
      }
      default:
        return this.mainStatement(statement);
    }
  }
}
