// The body of one function.
import { bytesOf } from "@weft/core";
import type {
  Address,
  Buffer,
  Expression,
  Invocation,
  Kernel,
  MainStatement,
  Statement,
  Type,
  Variable,
} from "@weft/kernel";
import { expressions as e } from "@weft/kernel/internal";
import {
  type Definition,
  int,
  Local,
  repeat,
  sequence,
  set,
  type Wasm,
  when,
  whileLoop,
} from "../wasm/syntax.ts";
import { InnerLoop, type Places, pointerTo } from "./addresses.ts";
import { type Pointer, store } from "./conversions.ts";
import { isWordLoad, spell, spreadOut, type Surroundings } from "./expressions.ts";
import { Survey } from "./survey.ts";
import { constant, lane, valueType } from "./values.ts";
import { isWide, lanesOf, partsOf } from "./wide.ts";

/** Engines allow a function 1,000 params. A kernel that has more is written into its caller. */
const MAX_PARAMS = 999;

/** What the functions of one module share. */
export interface Library {
  readonly hasFma: boolean;
  /** A kernel as a function of the thread's scratch memory, and of its buffers and scalars. */
  procedure(kernel: Kernel): Definition;
}

/** Writes what any function may hold. The main body's writer adds the rest. */
export class BodyWriter implements Surroundings, Places {
  readonly hasFma: boolean;
  readonly scratch = new Local("i32", "scratch");
  readonly #library: Library;
  readonly #survey = new Survey();
  readonly #locals = new Map<Variable | Buffer, Local>();
  /** Scalars that are held in every lane of a vector, because that is how they are loaded and used. */
  readonly #spread = new Set<Variable>();
  readonly #literals = new Map<string, Local>();
  readonly #head: Wasm[] = [];
  #loop: InnerLoop | undefined;
  #isHoisting = false;

  constructor(library: Library) {
    this.#library = library;
    this.hasFma = library.hasFma;
  }

  /** The locals for a kernel's buffers and scalars. */
  parameters({ buffers, scalars }: Kernel): Local[] {
    return [...buffers, ...scalars].map((it) => this.local(it));
  }

  /** A whole function's statements. */
  body(statements: readonly Statement[]): Wasm[] {
    this.#survey.add(statements);
    const written = this.#block(statements);
    return [...this.#head, ...written];
  }

  variable(variable: Variable): Wasm {
    const local = this.local(variable);
    return this.#spread.has(variable) ? lane({ ...variable.type, lanes: 2 }, local, 0) : local;
  }

  spread(variable: Variable): Wasm | undefined {
    return this.#spread.has(variable) ? this.local(variable) : undefined;
  }

  literal(type: Type, value: number): Wasm {
    const made = constant(type, value);
    if (type.lanes === 1) return made;
    const key = JSON.stringify(made);
    let local = this.#literals.get(key);
    if (!local) {
      this.#literals.set(key, (local = new Local("v128", "literal")));
      this.#head.push(set(local, made));
    }
    return local;
  }

  start(buffer: Buffer): Wasm {
    const { storage } = buffer;
    return storage.kind === "scratch" ? ["i32.add", this.scratch, int(storage.offset)] : this.local(buffer);
  }

  pointer(address: Address): Pointer {
    return this.#loop ? this.#loop.pointerTo(address) : pointerTo(this, address);
  }

  value(expression: Expression): Wasm {
    const loop = this.#loop;
    const isTrivial = expression.kind === "variable" || expression.kind === "literal";
    if (isTrivial || this.#isHoisting || !loop?.isSteady(expression)) return spell(this, expression);
    const local = new Local(valueType(expression.type), "steady");
    this.#hoist(loop, local, expression);
    return local;
  }

  protected local(thing: Variable | Buffer): Local {
    let local = this.#locals.get(thing);
    if (!local) {
      const type = "storage" in thing ? "i32" : this.#spread.has(thing) ? "v128" : valueType(thing.type);
      this.#locals.set(thing, (local = new Local(type, thing.name.replace(/\W/g, ""))));
    }
    return local;
  }

  /** An address as one number. */
  protected address(address: Address): Wasm {
    const [offset, sum] = this.pointer(address);
    return offset === 0 ? sum : ["i32.add", sum, int(offset)];
  }

  protected arguments({ buffers, scalars }: Invocation): Wasm[] {
    return [...buffers.map((address) => this.address(address)), ...scalars.map((it) => this.value(it))];
  }

  protected mainStatement(statement: MainStatement): Wasm {
    throw new TypeError(`A kernel cannot hold a "${statement.kind}" statement.`);
  }

  #hoist(loop: InnerLoop, local: Local, expression: Expression): void {
    this.#isHoisting = true;
    loop.before.push(set(local, spell(this, expression)));
    this.#isHoisting = false;
  }

  #block(statements: readonly Statement[]): Wasm[] {
    return statements.map((statement) => this.#statement(statement));
  }

  #statement(statement: Statement): Wasm {
    switch (statement.kind) {
      case "let":
        return this.#declare(statement.variable, statement.value);
      case "assign":
        return this.#assign(statement.variable, statement.value);
      case "store": {
        const { buffer, index, value } = statement;
        if (!isWide(value.type)) return store(this, value.type, this.pointer(statement), this.value(value));
        const held = e.variable("stored", value.type);
        const stores = partsOf(held).map((part, at): Statement => ({
          kind: "store",
          buffer,
          index: e.add(index, at),
          value: part,
        }));
        return sequence([this.#declare(held, value), ...this.#block(stores)]);
      }
      case "for":
        return this.#count(statement);
      case "while":
        return whileLoop(this.value(statement.test), this.#block(statement.body));
      case "if":
        return when(
          this.value(statement.test),
          this.#block(statement.whenTrue),
          this.#block(statement.whenFalse),
        );
      case "copy": {
        const [to, from] = [new Local("i32", "to"), new Local("i32", "from")];
        const bytes = this.value(e.mul(statement.count, bytesOf(statement.to.buffer.dtype)));
        return sequence([
          set(to, this.address(statement.to)),
          set(from, this.address(statement.from)),
          when(["i32.ne", to, from], [["memory.copy", 0, 0, to, from, bytes]]),
        ]);
      }
      case "call":
        return this.#call(statement);
      case "prefetch":
        throw new TypeError("WebAssembly cannot prefetch.");
      default:
        return this.mainStatement(statement);
    }
  }

  #declare(variable: Variable, value: Expression): Wasm {
    const loop = this.#loop;
    const isFixed = !this.#survey.assigned.has(variable) && !isWide(value.type);
    if (isFixed && loop?.isSteady(value)) {
      this.#hoist(loop, this.local(variable), value);
      return sequence([]);
    }
    loop?.varying.add(variable);
    if (!isFixed || !this.#survey.spread.has(variable) || !isWordLoad(value))
      return this.#assign(variable, value);
    this.#spread.add(variable);
    return set(this.local(variable), spreadOut(this, value.type, value));
  }

  #assign(variable: Variable, value: Expression): Wasm {
    if (!isWide(value.type)) return set(this.local(variable), this.value(value));
    const parts = partsOf(variable);
    for (const part of parts) this.#survey.assigned.add(part);
    // Every lane waits on the stack until the last is worked out, since that may read the first.
    const values = lanesOf(value).map((it) => this.value(it));
    return sequence([...values, ...parts.toReversed().map((part) => set(this.local(part), sequence([])))]);
  }

  #count(statement: Extract<Statement, { kind: "for" }>): Wasm {
    const { from, to, step, body } = statement;
    const counter = this.local(statement.counter);
    const [begin, end] = [set(counter, this.value(from)), this.value(to)];
    const isInnermost = this.#survey.innermost.has(statement);
    const loop = isInnermost
      ? new InnerLoop(this, this.#survey.assigned, statement.counter, step)
      : undefined;
    this.#loop = loop;
    const round = this.#block(body);
    this.#loop = undefined;
    const advances = [...(loop?.advances ?? []), set(counter, ["i32.add", counter, int(step)])];
    // As a difference, it is right even where the last step overflows.
    const goesOn: Wasm =
      step === 1 ? ["i32.lt_s", counter, end] : ["i32.lt_s", ["i32.sub", counter, end], int(0)];
    const rounds = [...(loop?.before ?? []), repeat([...round, ...advances], goesOn)];
    const isEntered = from.kind === "literal" && to.kind === "literal" && from.value < to.value;
    return sequence([begin, isEntered ? sequence(rounds) : when(["i32.lt_s", counter, end], rounds)]);
  }

  #call(invocation: Invocation): Wasm {
    const given = this.arguments(invocation);
    const { kernel } = invocation;
    if (given.length <= MAX_PARAMS) return ["call", this.#library.procedure(kernel), this.scratch, ...given];
    const inner = new BodyWriter(this.#library);
    const passed = inner.parameters(kernel).map((parameter, at) => set(parameter, given[at]));
    return sequence([set(inner.scratch, this.scratch), ...passed, ...inner.body(kernel.body)]);
  }
}
