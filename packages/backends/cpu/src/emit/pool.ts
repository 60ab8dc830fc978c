// How threads share a launch: with atomics alone, and no queue, barrier or message.
//
// Each thread has a range of tasks in one atomic word. Its owner claims from the front, and a thread with
// nothing left claims from the back of another's. The caller waits only for tasks that were claimed, so a
// worker that is asleep, or has not even started, costs it nothing. The word also holds the number of the
// module whose launch it is, and a worker that is in another module leaves that one before it claims.
import {
  type Definition,
  int,
  Local,
  locals,
  repeat,
  set,
  type Wasm,
  when,
  whileLoop,
} from "../wasm/syntax.ts";
import { type Features, HOST, JOB, PROGRESS, SHARE_BYTES, SHARES } from "./interface.ts";

/** From its low end, a word holds the first unclaimed task, the end, and the module's number. */
const TASK_BITS = 20;
export const MODULE_NUMBERS = 2 ** (64 - 2 * TASK_BITS);
/** Within a share, after the word. */
const IS_ASLEEP = 8;
/** Turns of a busy wait before a thread sleeps: some tenths of a millisecond. */
const SPINS = 2 ** 18;
const NAP_NANOSECONDS = 1e6;

const plus = (a: Wasm, b: Wasm | number): Wasm => ["i32.add", a, typeof b === "number" ? int(b) : b];
const field = (address: number): Wasm => ["i32.load", address, int(0)];
const peek = (address: number): Wasm => ["i32.atomic.load", address, int(0)];
const shareOf = (thread: Wasm): Wasm => plus(["i32.mul", thread, int(SHARE_BYTES)], SHARES);
const wordOf = (thread: Wasm): Wasm => ["i64.atomic.load", 0, shareOf(thread)];
const toPart = (value: Wasm, part: number): Wasm => [
  "i64.shl",
  ["i64.extend_i32_u", value],
  ["i64.const", part * TASK_BITS],
];
const partOf = (word: Wasm, part: number): Wasm => [
  "i32.and",
  ["i32.wrap_i64", ["i64.shr_u", word, ["i64.const", part * TASK_BITS]]],
  int(part < 2 ? 2 ** TASK_BITS - 1 : -1),
];
const hasTasks = (word: Wasm): Wasm => ["i32.lt_u", partOf(word, 0), partOf(word, 1)];

export interface Pool {
  /** (kernel, tasks, scratch): runs them all, and returns when they are done. */
  readonly launch: Definition;
  /** (thread, module): a worker's life in this module. It returns the number of the next. */
  readonly work?: Definition;
}

/** `task` is any of the table's functions, which take a thread's scratch memory and a task's number. */
export function writePool(task: Definition, features: Features, scratchBytes: number): Pool {
  const [kernel, scratch, first, end, tasks] = locals("i32", "kernel scratch first end tasks");
  const runTasks: Definition = {
    name: "run_tasks",
    params: [kernel, scratch, first, end],
    body: [
      whileLoop(
        ["i32.lt_s", first, end],
        [["call_indirect", task, 0, scratch, first, kernel], set(first, plus(first, 1))],
      ),
    ],
  };
  const alone: Wasm = ["call", runTasks, kernel, scratch, int(0), tasks];
  const params = [kernel, tasks, scratch];
  if (features.threads === 1) return { launch: { name: "launch", params, body: [alone] } };

  const help = writeHelp(writeDrain(runTasks, scratchBytes));
  const [module, threads, thread] = locals("i32", "module threads thread");
  const border = (at: Wasm): Wasm => ["i32.div_u", ["i32.mul", tasks, at], threads];
  const word: Wasm = [
    "i64.or",
    ["i64.or", toPart(border(thread), 0), toPart(border(plus(thread, 1)), 1)],
    toPart(module, 2),
  ];
  const eachThread = (body: Wasm): Wasm[] => [
    set(thread, threads),
    repeat([set(thread, plus(thread, -1)), body], thread),
  ];
  const body: Wasm[] = [
    when(["i32.ge_u", plus(tasks, -2), int(2 ** TASK_BITS - 2)], [alone, ["return"]]),
    set(module, ["call", HOST.share]),
    set(threads, ["select", tasks, int(features.threads), ["i32.lt_u", tasks, int(features.threads)]]),
    ...Object.entries({ kernel, scratch, threads, pages: ["memory.size", 0] as Wasm }).map(
      ([name, value]): Wasm => ["i32.store", JOB[name as keyof typeof JOB], int(0), value],
    ),
    ["i32.store", PROGRESS.unfinished, int(0), tasks],
    ...eachThread(["i64.atomic.store", 0, shareOf(thread), word]),
    ...eachThread(
      when(
        ["i32.atomic.load", IS_ASLEEP, shareOf(thread)],
        [
          ["i32.atomic.store", IS_ASLEEP, shareOf(thread), int(0)],
          ["drop", ["memory.atomic.notify", IS_ASLEEP, shareOf(thread), int(1)]],
        ],
      ),
    ),
    ["call", help, int(0), module],
    ...awaitTasks(features),
  ];
  return { launch: { name: "launch", params, body }, work: writeWork(help) };
}

/** (victim, thread, module): runs a share's tasks until none is unclaimed, a quarter of the rest at a time. */
function writeDrain(runTasks: Definition, scratchBytes: number): Definition {
  const [victim, thread, module] = locals("i32", "victim thread module");
  const [isOwn, done, first, size, goesOn] = locals("i32", "isOwn done first size goesOn");
  const [word, own] = locals("i64", "word own");
  const rest: Wasm = [
    "select",
    ["i64.add", word, toPart(size, 0)],
    ["i64.sub", word, toPart(size, 1)],
    isOwn,
  ];
  // The job is read only after a claim, which keeps it from ending.
  const run: Wasm[] = [
    // An engine may tell this thread late that the memory has grown, unless it asks.
    when(["i32.ne", ["memory.size", 0], field(JOB.pages)], [["drop", ["memory.grow", 0, int(0)]]]),
    set(first, ["select", partOf(word, 0), ["i32.sub", partOf(word, 1), size], isOwn]),
    [
      "call",
      runTasks,
      field(JOB.kernel),
      plus(field(JOB.scratch), ["i32.mul", thread, int(scratchBytes)]),
      first,
      plus(first, size),
    ],
    set(done, plus(done, size)),
  ];
  const isLast: Wasm = ["i32.eq", ["i32.atomic.rmw.sub", PROGRESS.unfinished, int(0), done], done];
  const body: Wasm[] = [
    set(isOwn, ["i32.eq", victim, thread]),
    set(done, int(0)),
    repeat(
      [
        set(word, wordOf(victim)),
        set(own, wordOf(thread)),
        set(goesOn, ["i32.and", hasTasks(word), ["i32.eq", partOf(word, 2), module]]),
        // A thief that has lingered into the next launch goes back to its own tasks.
        set(goesOn, ["i32.and", goesOn, ["i32.or", isOwn, ["i32.eqz", hasTasks(own)]]]),
        when(goesOn, [
          set(size, ["i32.shr_u", plus(["i32.sub", partOf(word, 1), partOf(word, 0)], 3), int(2)]),
          when(["i64.eq", ["i64.atomic.rmw.cmpxchg", 0, shareOf(victim), word, rest], word], run),
        ]),
      ],
      goesOn,
    ),
    when(done, [
      when(
        ["i32.and", isLast, peek(PROGRESS.isAwaited)],
        [["drop", ["memory.atomic.notify", PROGRESS.unfinished, int(0), int(1)]]],
      ),
    ]),
  ];
  return { name: "drain", params: [victim, thread, module], body };
}

/** (thread, module): drains a thread's own share, and then each of the others. */
function writeHelp(drain: Definition): Definition {
  const [thread, module, threads, step] = locals("i32", "thread module threads step");
  const victim: Wasm = ["i32.rem_u", plus(thread, step), threads];
  const body: Wasm[] = [
    set(threads, field(JOB.threads)),
    set(step, int(0)),
    repeat([["call", drain, victim, thread, module], set(step, plus(step, 1))], ["i32.lt_u", step, threads]),
  ];
  return { name: "help", params: [thread, module], body };
}

function writeWork(help: Definition): Definition {
  const [thread, module, spins] = locals("i32", "thread module spins");
  const word = new Local("i64", "word");
  const sleep: Wasm[] = [
    ["i32.atomic.store", IS_ASLEEP, shareOf(thread), int(1)],
    set(word, wordOf(thread)),
    when(
      ["i32.eqz", hasTasks(word)],
      [["drop", ["memory.atomic.wait32", IS_ASLEEP, shareOf(thread), int(1), ["i64.const", -1]]]],
    ),
    ["i32.atomic.store", IS_ASLEEP, shareOf(thread), int(0)],
    set(spins, int(0)),
  ];
  const body: Wasm[] = [
    set(spins, int(0)),
    repeat([
      set(word, wordOf(thread)),
      when(
        hasTasks(word),
        [
          when(["i32.ne", partOf(word, 2), module], [["return", partOf(word, 2)]]),
          ["call", help, thread, module],
          set(spins, int(0)),
        ],
        [set(spins, plus(spins, 1)), when(["i32.gt_u", spins, int(SPINS)], sleep)],
      ),
    ]),
    ["unreachable"],
  ];
  return { name: "work", params: [thread, module], result: "i32", body };
}

/** On a crowded machine, a caller that sleeps lends its core to the worker that it waits for. */
function awaitTasks({ mayWait }: Features): Wasm[] {
  const [spins, unfinished] = locals("i32", "spins unfinished");
  const nap: Wasm[] = [
    ["i32.atomic.store", PROGRESS.isAwaited, int(0), int(1)],
    [
      "drop",
      ["memory.atomic.wait32", PROGRESS.unfinished, int(0), unfinished, ["i64.const", NAP_NANOSECONDS]],
    ],
    ["i32.atomic.store", PROGRESS.isAwaited, int(0), int(0)],
  ];
  return [
    set(spins, int(SPINS)),
    repeat([
      set(unfinished, peek(PROGRESS.unfinished)),
      when(["i32.eqz", unfinished], [["return"]]),
      when(
        spins,
        [set(spins, plus(spins, -1))],
        [when(peek(PROGRESS.isBroken), [["unreachable"]]), ...(mayWait ? nap : [])],
      ),
    ]),
  ];
}
