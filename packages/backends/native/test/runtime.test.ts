import { readFileSync } from "node:fs";
import { DYNAMIC, type HostArray, IndexError, type NodeOf, OutOfMemoryError } from "@weft/core";
import {
  type Buffer,
  type Code,
  type Expression,
  expressions as e,
  type Kernels,
} from "@weft/kernel/internal";
import { afterEach, expect, test, vi } from "vitest";
import { NativeExecutable } from "../src/runtime/executable.ts";
import { adding, call, first, INPUT, ints, Notes, OUTPUT, program, start, upload } from "./programs.ts";

afterEach(() => void vi.unstubAllEnvs());

const ARENA: Buffer = { name: "kept", dtype: "int32", storage: { kind: "arena", offset: 0 } };
const HEAP: Buffer = { name: "list", dtype: "int32", storage: { kind: "heap" } };
const count = (): Expression => e.cast(e.load(first(INPUT)), "index");

/** Tells the handler each number below x, from the arena, and returns the last. */
function counting(handler: (value: number) => void) {
  const node: NodeOf<"print"> = {
    op: "print",
    template: [""],
    handler: ([{ data }]: readonly HostArray[]) => handler(data[0]),
    inputs: [{ type: ints() }],
    outputs: [],
  };
  const write = (code: Code) => {
    code.store(first(ARENA), e.literal(-1, e.scalar("int32")));
    code.for("i", 0, count(), 1, (i) => {
      code.store(first(ARENA), e.cast(i, "int32"));
      code.add({ kind: "effect", node, values: [first(ARENA)] });
    });
    code.store(first(OUTPUT), e.load(first(ARENA)));
  };
  return program(write, { arenaBytes: 64 });
}

/** Each of x tasks adds its number to its element, by way of its thread's scratch memory. */
function addTaskNumbers(code: Code, kernels: Kernels) {
  const scratch: Buffer = { name: "own", dtype: "int32", storage: { kind: "scratch", offset: 0 } };
  const invocation = kernels.task("add", (own, task) => {
    const place = { buffer: OUTPUT, index: task };
    own.for("i", 0, 64, 1, (index) => own.store({ buffer: scratch, index }, e.cast(task, "int32")));
    const kept = e.load({ buffer: scratch, index: e.binary("rem", task, 64) });
    own.store(place, e.add(e.load(place), kept));
  });
  code.add({ kind: "launch", tasks: count(), nodes: [], ...invocation });
}

test("effects arrive in order, and one that throws ends the run", (context) => {
  const runtime = start(context);
  const heard: number[] = [];
  const executable = new NativeExecutable(
    runtime,
    counting((value) => {
      if (heard.push(value) === 5) throw null;
    }),
  );
  expect(call(runtime, executable, 3)).toEqual([2]);
  let thrown: unknown = "nothing";
  try {
    call(runtime, executable, 9);
  } catch (error) {
    thrown = error;
  }
  expect(thrown).toBe(null);
  expect(heard).toEqual([0, 1, 2, 0, 1]);
  expect(call(runtime, executable, 1)).toEqual([0]);
});

test("an effect may run the same function again, or dispose of it", (context) => {
  const runtime = start(context);
  let inner = 0;
  const recursive: NativeExecutable = new NativeExecutable(
    runtime,
    counting((value) => {
      inner++;
      expect(call(runtime, recursive, value)).toEqual([value - 1]);
    }),
  );
  expect(call(runtime, recursive, 5)).toEqual([4]);
  expect(inner).toBe(31);

  const doomed: NativeExecutable = new NativeExecutable(
    runtime,
    counting(() => doomed.dispose()),
  );
  expect(call(runtime, doomed, 3)).toEqual([2]);
  expect(() => call(runtime, doomed, 3)).toThrow(/disposed/);
});

test("a fault names its node's line", (context) => {
  const node = { op: "gather", site: { file: "/app/main.ts", line: 7, column: 3 } } as const;
  const faulty = program((code) =>
    code.add({ kind: "fault", node, fault: "index", a: count(), b: e.literal(4) }),
  );
  const run = () => call(start(context), faulty, -9);
  expect(run).toThrow(IndexError);
  expect(run).toThrow(/index -9 .* size 4.*main\.ts:7/s);
});

test("a heap buffer grows, keeps its rows, and refuses to pass the size limit", (context) => {
  const runtime = start(context);
  const list = (rowSize: number) =>
    program(
      (code) => {
        code.for("i", 0, count(), 1, (index) => {
          code.add({ kind: "reserve", buffer: HEAP, rows: e.add(index, 1), rowSize, node: { op: "concat" } });
          code.store({ buffer: HEAP, index }, e.cast(index, "int32"));
        });
        code.add({ kind: "result", position: 0, value: { ...first(HEAP), length: count() } });
      },
      { outputs: [ints(DYNAMIC)] },
    );
  for (const length of [0, 1, 5000])
    expect(call(runtime, list(1), length)).toEqual([...Array(length).keys()]);
  expect(() => call(runtime, list(2 ** 31), 1)).toThrow(OutOfMemoryError);
});

test.for([1, 2, 7])("every task runs exactly once on %i threads", (threads, context) => {
  vi.stubEnv("WEFT_THREADS", String(threads));
  const runtime = start(context);
  const [size, launches] = [1000, 300];
  const write = (code: Code, kernels: Kernels) => {
    code.for("i", 0, size, 1, (index) =>
      code.store({ buffer: OUTPUT, index }, e.literal(0, e.scalar("int32"))),
    );
    code.for("launch", 0, launches, 1, () => addTaskNumbers(code, kernels));
  };
  const executable = new NativeExecutable(
    runtime,
    program(write, { outputs: [ints(size)], scratchBytes: 256 }),
  );
  for (const tasks of [0, 1, 2, 3, 7, 8, 64, 999, 1000]) {
    const expected = Array.from({ length: size }, (_, task) => (task < tasks ? task * launches : 0));
    expect(call(runtime, executable, tasks)).toEqual(expected);
  }
});

test("a profile counts each launch", (context) => {
  const runtime = start(context);
  const write = (code: Code, kernels: Kernels) =>
    code.for("launch", 0, 5, 1, () => addTaskNumbers(code, kernels));
  const profiled = program(write, { outputs: [ints(1000)], scratchBytes: 256 });
  const executable = new NativeExecutable(runtime, profiled, { profile: true });
  call(runtime, executable, 1000);
  call(runtime, executable, 1000);
  expect(executable.timings?.()).toMatchObject([{ name: "add_0", calls: 10 }]);
  expect(executable.timings?.()[0].milliseconds).toBeGreaterThan(0);
});

test("a result takes over its input only when that is donated", (context) => {
  const runtime = start(context);
  const executable = new NativeExecutable(runtime, { ...adding(1), donations: [{ param: 0, result: 0 }] });
  const input = upload(runtime, 4);
  const [kept] = executable.run([input], [false]);
  expect([input.view()[0], kept.view()[0]]).toEqual([4, 5]);
  const [taken] = executable.run([input], [true]);
  expect([taken.address, taken.view()[0]]).toEqual([input.address, 5]);
});

test("large tensors are aligned, and disposed ones are used again once", (context) => {
  const { memory } = start(context);
  const buffer = memory.allocate(ints(5000));
  expect(buffer.address % 64).toBe(0);
  const moved = buffer.move();
  for (const it of [buffer, moved, moved]) memory.release(it);
  const [again, other] = [memory.allocate(ints(5000)), memory.allocate(ints(5000))];
  expect([again.address === buffer.address, other.address === buffer.address]).toEqual([true, false]);
  expect(() => memory.allocate({ dtype: "uint8", shape: [2 ** 31] })).toThrow(OutOfMemoryError);
});

test("a huge array is used where it lies", (context) => {
  const runtime = start(context);
  const data = new Int32Array(new SharedArrayBuffer(2 ** 27), 12).fill(41, 0, 1);
  const input = runtime.memory.adopt({ ...ints(data.length), data });
  expect(input.memory === data.buffer).toBe(true);
  expect(new NativeExecutable(runtime, adding(1)).run([input])[0].view()[0]).toBe(42);
});

test("a background compile leaves the event loop free", async (context) => {
  const runtime = start(context);
  const executable = new NativeExecutable(runtime, adding(Date.now() % 1e9), { background: true });
  expect(() => call(runtime, executable, 1)).toThrow(/not compiled yet/);
  await executable.ready;
  expect(call(runtime, executable, 1)[0] - call(runtime, executable, 0)[0]).toBe(1);
});

test.runIf(process.platform === "linux")("disposing of a function unloads its library", (context) => {
  const runtime = start(context);
  const libraries = () => new Set(readFileSync("/proc/self/maps", "utf8").match(/\w{40}\.bin/g));
  const before = libraries();
  const executable = new NativeExecutable(runtime, adding(123));
  const [own] = [...libraries()].filter((name) => !before.has(name));
  expect(own).toBeDefined();
  executable.dispose();
  expect(libraries().has(own)).toBe(false);
});

test("names stay out of the C unless they are plain, and WEFT_DEBUG shows it", (context) => {
  vi.stubEnv("WEFT_DEBUG", "code");
  const logger = new Notes();
  const runtime = start(context, logger);
  const names = ["int", "scratch", "9", "*/ #error é\n", "fma_f32x8"];
  const write = (code: Code, kernels: Kernels) => {
    const invocation = kernels.procedure("*/ main(", (own) => {
      const sum = names.reduce((total, name) => own.declare(name, e.add(total, 1)), e.load(first(INPUT)));
      own.store(first(OUTPUT), sum);
    });
    code.add({ kind: "call", ...invocation });
  };
  expect(call(runtime, program(write, { name: '"; exit(1); /*' }), 1)).toEqual([6]);
  const code = logger.texts[0].slice(logger.texts[0].indexOf("\n"));
  expect(code).toContain("void weft_main(");
  expect(code).not.toMatch(/#error|exit\(|é/);
});
