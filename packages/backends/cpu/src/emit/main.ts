// A program's main body: where its buffers are, its launches, and its words with the host.
import { bytesOf, MAX_ELEMENTS, type TypedArray } from "@weft/core";
import type { Buffer, Expression, Handover, Kernel, MainStatement, Program } from "@weft/kernel";
import type { Launch, Message } from "@weft/kernel/internal/host";
import { type Definition, int, Local, sequence, set, type Wasm, when } from "../wasm/syntax.ts";
import { BodyWriter, type Library } from "./body.ts";
import { cast } from "./conversions.ts";
import { FIRST_FREE, HOST, PARCEL } from "./interface.ts";
import { valueType } from "./values.ts";

export interface Launcher extends Library {
  /** Runs a kernel's tasks, with its arguments in the parcel. */
  launch(kernel: Kernel, tasks: Expression, count: Wasm, scratch: Wasm): Wasm;
}

interface Heap {
  readonly number: number;
  readonly start: Local;
  /** In float64, which no count overflows. */
  readonly bytes: Local;
}

export class MainWriter extends BodyWriter {
  readonly constants: TypedArray[] = [];
  readonly messages: Message[] = [];
  readonly launches: Launch[] = [];
  readonly #launcher: Launcher;
  readonly #program: Program;
  readonly #isProfiled: boolean;
  /** The address of a table of addresses: the inputs', the outputs' and the constants'. */
  readonly #frame = new Local("i32", "frame");
  readonly #arena = new Local("i32", "arena");
  readonly #heaps = new Map<Buffer, Heap>();
  /** Sets the locals that last for the whole run. */
  readonly #initial: Wasm[] = [];
  readonly #constantPositions = new Map<TypedArray, number>();

  constructor(launcher: Launcher, program: Program, isProfiled: boolean) {
    super(launcher);
    this.#launcher = launcher;
    this.#program = program;
    this.#isProfiled = isProfiled;
  }

  write(): Definition {
    const body = this.body(this.#program.main);
    return {
      name: "main",
      params: [this.#frame, this.#arena, this.scratch],
      body: [...this.#initial, ...body],
    };
  }

  override start(buffer: Buffer): Wasm {
    const { storage } = buffer;
    const { inputs, outputs } = this.#program;
    const listed = (position: number): Wasm => ["i32.load", 4 * position, this.#frame];
    switch (storage.kind) {
      case "input":
        return listed(storage.position);
      case "output":
        return listed(inputs.length + storage.position);
      case "constant": {
        const position = this.#constantPositions.get(storage.data) ?? this.constants.push(storage.data) - 1;
        this.#constantPositions.set(storage.data, position);
        return listed(inputs.length + outputs.length + position);
      }
      case "arena":
        return ["i32.add", this.#arena, int(storage.offset)];
      case "heap":
        return this.#heap(buffer).start;
      default:
        return super.start(buffer);
    }
  }

  protected override mainStatement(statement: MainStatement): Wasm {
    switch (statement.kind) {
      case "launch":
        return this.#launch(statement);
      case "reserve":
        return this.#reserve(statement);
      case "fault":
        return this.#tell(statement, [this.#number(statement.a), this.#number(statement.b)]);
      case "poll":
        return this.#poll(statement);
      case "effect":
        return this.#tell(
          statement,
          statement.values.flatMap((value) => this.#handover(value)),
        );
      case "result":
        return this.#tell(statement, this.#handover(statement.value));
    }
  }

  #heap(buffer: Buffer): Heap {
    let heap = this.#heaps.get(buffer);
    if (!heap) {
      heap = { number: this.#heaps.size, start: this.local(buffer), bytes: new Local("f64", "room") };
      this.#heaps.set(buffer, heap);
      this.#initial.push(set(heap.start, int(FIRST_FREE)), set(heap.bytes, ["f64.const", 0]));
    }
    return heap;
  }

  #launch(launch: Launch): Wasm {
    const { kernel, buffers, scalars, tasks } = launch;
    const types = [...buffers.map(() => "i32"), ...scalars.map(({ type }) => valueType(type))];
    const passed = this.arguments(launch).map((value, at): Wasm => [
      `${types[at]}.store`,
      PARCEL + 8 * at,
      int(0),
      value,
    ]);
    const number = this.launches.push(launch) - 1;
    const time = (sign: number): Wasm[] =>
      this.#isProfiled ? [["call", HOST.time, int(number), int(sign)]] : [];
    const run = this.#launcher.launch(kernel, tasks, this.value(tasks), this.scratch);
    return sequence([...time(-1), ...passed, run, ...time(1)]);
  }

  #reserve(statement: Extract<Message, { kind: "reserve" }>): Wasm {
    const { buffer, rows, rowSize } = statement;
    const { number, start, bytes } = this.#heap(buffer);
    const count = new Local("f64", "count");
    const width: Wasm = ["f64.const", bytesOf(buffer.dtype)];
    const isShort: Wasm = ["f64.gt", ["f64.mul", count, width], bytes];
    return sequence([
      set(count, ["f64.mul", this.#number(rows), ["f64.const", rowSize]]),
      when(
        ["i32.or", isShort, ["f64.gt", count, ["f64.const", MAX_ELEMENTS]]],
        [
          ...parcel([count, width]),
          ["call", HOST.grow, int(this.messages.push(statement) - 1), int(number)],
          set(start, ["i32.trunc_sat_f64_u", ["f64.load", PARCEL, int(0)]]),
          set(bytes, ["f64.load", PARCEL + 8, int(0)]),
        ],
      ),
    ]);
  }

  #poll(message: Message): Wasm {
    const left = new Local("i32", "untilPoll");
    this.#initial.push(set(left, int(1)));
    const ask = set(left, ["call", HOST.poll, int(this.messages.push(message) - 1)]);
    return sequence([set(left, ["i32.sub", left, int(1)]), when(["i32.eqz", left], [ask])]);
  }

  #number(expression: Expression): Wasm {
    const value = this.value(expression);
    if (expression.type.element === "float64") return value;
    return cast(this, expression.type, { element: "float64", lanes: 1 }, value);
  }

  #handover(value: Handover): Wasm[] {
    return [
      ["f64.convert_i32_u", this.address(value)],
      value.length ? this.#number(value.length) : ["f64.const", 0],
    ];
  }

  #tell(message: Message, numbers: readonly Wasm[]): Wasm {
    return sequence([...parcel(numbers), ["call", HOST.tell, int(this.messages.push(message) - 1)]]);
  }
}

function parcel(numbers: readonly Wasm[]): Wasm[] {
  return numbers.map((number, at) => ["f64.store", PARCEL + 8 * at, int(0), number]);
}
