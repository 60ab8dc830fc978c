// A program's main body as a C function: where its buffers are, its launches, and its words with the host.
import { bytesOf, type TypedArray } from "@weft/core";
import type { Buffer, Handover, Kernel, MainStatement, Program } from "@weft/kernel";
import { aligned, type Launch, type Message } from "@weft/kernel/internal/host";
import { memoryType, type Prelude } from "./prelude.ts";
import { BodyWriter } from "./statements.ts";

/** Past this, addresses are volatile. A compiler takes quadratic time to share them between launches. */
const MANY_LAUNCHES = 64;

export class MainWriter extends BodyWriter {
  readonly constants: TypedArray[] = [];
  readonly messages: Message[] = [];
  readonly launches: Launch[] = [];
  /** The kernels that go through the thread pool. */
  readonly pooled = new Set<Kernel>();
  readonly #program: Program;
  readonly #isProfiled: boolean;
  /** All launches share one variable, and so do all messages: gcc's time grows steeply with their number. */
  readonly #givens = new Set<string>();
  #mostNumbers = 2;
  #polls = false;
  readonly #heaps = new Set<string>();
  readonly #constantPositions = new Map<TypedArray, number>();

  constructor(c: Prelude, kernelName: (kernel: Kernel) => string, program: Program, isProfiled: boolean) {
    super(c, kernelName);
    this.#program = program;
    this.#isProfiled = isProfiled;
  }

  /** The whole function. */
  write(name: string): string {
    const { inputs, outputs, main, arenaBytes } = this.#program;
    this.block(main);
    const pointer = this.launches.length > MANY_LAUNCHES ? "char *volatile " : "char *";
    const table = (what: string, from: string, count: number): string[] =>
      count === 0 ? [] : [`  ${pointer}${what}[${count}];`, `  addresses(${what}, ${from}, ${count});`];
    return [
      `EXPORT void ${name}(const struct host *host, const struct frame *frame) {`,
      `  ${pointer}arena = address(frame->memory);`,
      `  char *scratch = arena + ${aligned(arenaBytes)};`,
      "  int threads = frame->threads;",
      "  int (*tell)(int, const f64 *) = address(frame->listener);",
      ...(this.#isProfiled ? ["  f64 *profile = address(frame->profile);"] : []),
      ...(this.#polls ? ["  const volatile int *signals = host->signals;"] : []),
      ...table("input", "frame->tensors", inputs.length),
      ...table("output", `frame->tensors + ${inputs.length}`, outputs.length),
      ...table("constant", "address(frame->constants)", this.constants.length),
      ...[...this.#heaps].map((heap) => `  struct heap ${heap} = {0};`),
      ...(this.#givens.size > 0 ? ["  union {", ...this.#givens, "  } given;"] : []),
      ...(this.messages.length > 0 ? [`  f64 numbers[${this.#mostNumbers}];`] : []),
      "",
      this.text,
      ...(this.messages.length > 0 ? ["end:;"] : []),
      ...[...this.#heaps].map((heap) => `  host->release(${heap});`),
      "}",
    ].join("\n");
  }

  override buffer(buffer: Buffer): string {
    return `((${memoryType(buffer.dtype)} *)${this.#start(buffer)})`;
  }

  protected override mainStatement(statement: MainStatement): void {
    switch (statement.kind) {
      case "launch":
        return this.#launch(statement);
      case "reserve": {
        const { buffer, rows, rowSize } = statement;
        const [heap, bytes] = [this.#heap(buffer), bytesOf(buffer.dtype)];
        const count = `(f64)(${this.value(rows)}) * ${rowSize}`;
        this.line(`if (!reserve(host, &${heap}, ${count}, ${bytes})) {`);
        this.line(`  ${this.#tell(statement, [count, String(bytes)])};`);
        this.line("  goto end;");
        return this.line("}");
      }
      case "poll":
        this.#polls = true;
        this.line("if (__builtin_expect(*signals, 0) && host->is_overdue()) {");
        this.line(`  ${this.#tell(statement, [])};`);
        this.line("  goto end;");
        return this.line("}");
      case "fault":
        this.line(`${this.#tell(statement, [this.value(statement.a), this.value(statement.b)])};`);
        return this.line("goto end;");
      case "effect":
      case "result": {
        const values = statement.kind === "effect" ? statement.values : [statement.value];
        const numbers = values.flatMap((value) => this.#handover(value));
        return this.line(`if (!${this.#tell(statement, numbers)}) goto end;`);
      }
    }
  }

  #start(buffer: Buffer): string {
    const { storage } = buffer;
    switch (storage.kind) {
      case "input":
      case "output":
        return `${storage.kind}[${storage.position}]`;
      case "arena":
      case "scratch":
        return `(${storage.kind} + ${storage.offset})`;
      case "constant": {
        const position = this.#constantPositions.get(storage.data) ?? this.constants.push(storage.data) - 1;
        this.#constantPositions.set(storage.data, position);
        return `constant[${position}]`;
      }
      case "heap":
        return `${this.#heap(buffer)}.start`;
      case "parameter":
        throw new TypeError(`The main body uses the kernel parameter "${buffer.name}".`);
    }
  }

  #heap(buffer: Buffer): string {
    const name = this.name(buffer);
    this.#heaps.add(name);
    return name;
  }

  #launch(launch: Launch): void {
    const [name, buffers, scalars] = this.invocation(launch);
    const slot = 2 * (this.launches.push(launch) - 1);
    if (this.#isProfiled) this.line(`profile[${slot}] -= host->now();`);
    if (launch.tasks.kind === "literal" && launch.tasks.value === 1) {
      this.line(`${name}(${["scratch", ...buffers, "0", ...scalars].join(", ")});`);
    } else {
      this.pooled.add(launch.kernel);
      const fields = [...buffers, ...scalars].join(", ");
      const rest = `${this.value(launch.tasks)}, threads, scratch, ${this.#program.scratchBytes}`;
      this.#givens.add(`    struct ${name} ${name};`);
      this.line(`given.${name} = (struct ${name}){${fields}};`);
      this.line(`host->launch(${name}_tasks, &given, ${rest});`);
    }
    if (this.#isProfiled) this.line(`profile[${slot}] += host->now(), profile[${slot + 1}]++;`);
  }

  #handover(value: Handover): string[] {
    return [`(idx)${this.pointer(value)}`, value.length ? this.value(value.length) : "0"];
  }

  #tell(message: Message, numbers: readonly string[]): string {
    const position = this.messages.push(message) - 1;
    this.#mostNumbers = Math.max(this.#mostNumbers, numbers.length);
    const steps = numbers.map((number, i) => `numbers[${i}] = ${number}, `);
    return `(${steps.join("")}tell(${position}, numbers))`;
  }
}
