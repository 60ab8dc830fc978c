// The traces of one function: finds the one that fits a call, or else makes one.
import {
  type CompileOptions,
  container,
  Logger,
  StagingError,
  type StartedBackend,
  userSite,
  formatSite,
} from "@weft/core/internal";
import { activeBackend } from "../runtime/capabilities.ts";
import { refuseUnconverted } from "../runtime/index.ts";
import { containerOf } from "../runtime/tree.ts";
import { Lessons, type Place } from "./lessons.ts";
import { mismatch, unboxed } from "./pattern.ts";
import { Program } from "./program.ts";
import { type AnyFunction, type Recorded, Recording } from "./recording.ts";

export interface CompilerSettings {
  readonly name: string;
  readonly maxTraces: number;
  readonly retrace: boolean;
}

/** This many traces, with on average fewer than so many calls to each, get a warning. */
const FREQUENT = { traces: 6, calls: 20 } as const;

/** After this many failed traces, every number is made plain at once. */
const MAX_GUESSES = 4;

/** An object that unconverted code makes anew in each trace looks like new outside state every time. */
const MAX_LESSONS = 8;

export class Compiler {
  serial = false;
  readonly #fn: AnyFunction;
  readonly #settings: CompilerSettings;
  readonly #lessons = new Lessons();
  /** The most recently used first. */
  readonly #programs: Program[] = [];
  /** The last program that served one call only. */
  #spent: Program | undefined;
  #calls = 0;
  /** The call counts at the latest traces, until there has been a warning. */
  #tracedAt: number[] | undefined = [];

  constructor(fn: AnyFunction, settings: CompilerSettings) {
    this.#fn = fn;
    this.#settings = settings;
  }

  call(self: unknown, args: readonly unknown[]): unknown {
    const backend = activeBackend();
    const programs = this.#programs;
    this.#calls++;
    for (let at = 0; at < programs.length; at++) {
      const program = programs[at];
      const given = program.match(backend, self, args);
      if (!given) continue;
      if (at > 0) programs.unshift(...programs.splice(at, 1));
      return this.#run(program, given);
    }
    this.#noteRetrace(backend, self, args);
    const [program, given] = this.#compile(backend, self, args, {});
    this.#keep(program);
    return this.#run(program, given);
  }

  /** Runs the first of the programs. */
  #run(program: Program, given: readonly unknown[]): unknown {
    if (program.isSingleUse) this.#spent = this.#programs.shift();
    return program.run(given);
  }

  /** Traces and compiles as a call would, in the background, and runs nothing. */
  async prepare(self: unknown, args: readonly unknown[]): Promise<void> {
    const backend = activeBackend();
    if (this.#programs.some((program) => program.match(backend, self, args))) return;
    const [program] = this.#compile(backend, self, args, { background: true });
    // A call that comes meanwhile must not find a program that cannot run yet.
    await program.executable.ready;
    this.#keep(program);
  }

  release(): void {
    for (const old of this.#programs.splice(0)) old.backend.dispose(old.executable);
  }

  #keep(program: Program): void {
    this.#programs.unshift(program);
    for (const old of this.#programs.splice(this.#settings.maxTraces)) old.backend.dispose(old.executable);
  }

  #compile(
    backend: StartedBackend,
    self: unknown,
    args: readonly unknown[],
    options: CompileOptions,
  ): [Program, unknown[]] {
    refuseUnconverted(this.#fn, "jit");
    this.#liftChanged();
    // Nothing that the function reads has changed since it made variables, so any that it makes now are its own.
    this.#lessons.makesLocalVariables = this.#spent?.match(backend, self, args) !== undefined;
    const recorded = this.#record(self, args);
    const program = new Program(recorded, backend, { ...options, serial: this.serial });
    this.#spent = undefined;
    return [program, recorded.inputs.given.splice(0)];
  }

  /** Traces until it is settled which numbers are traced and which are plain. */
  #record(self: unknown, args: readonly unknown[]): Recorded {
    const lessons = this.#lessons;
    const guessed: Place[] = [];
    for (let failures = 0, lessonsLeft = MAX_LESSONS; ;) {
      const recording = new Recording(lessons);
      let recorded: Recorded | undefined;
      try {
        recorded = recording.record(this.#fn, this.#settings.name, self, args);
      } catch (error) {
        recording.failure = { error };
      }
      const suspects = recording.failure ? recording.suspects(++failures > MAX_GUESSES) : [];
      const untried = suspects.filter((place) => !lessons.isPlain(place));
      for (const place of untried) lessons.setPlain(place, true);
      guessed.push(...untried);
      if (untried.length > 0 || (recorded && recording.learn(recorded) && lessonsLeft-- > 0)) continue;
      // It fails on plain numbers too, so they were not the cause.
      if (recording.failure) for (const place of guessed) lessons.setPlain(place, false);
      if (recorded) return recorded;
      throw recording.failure?.error;
    }
  }

  /** Outside numbers and containers that have changed since a trace become inputs of the next. */
  #liftChanged(): void {
    const { lifted, replaced } = this.#lessons;
    const changed = new Map<Program["guards"][number]["slot"], unknown>();
    for (const { slot, pattern } of this.#programs.flatMap(({ guards }) => guards)) {
      if (pattern.kind !== "same" || slot.exact) continue;
      const [before, now] = [pattern.value, unboxed(slot.get())];
      if (typeof before === typeof now && !Object.is(before, now)) changed.set(slot, now);
    }
    for (const [slot, now] of changed) {
      if (typeof now === "number") lifted.add(slot);
      else if (containerOf(now)) (replaced.has(slot) ? lifted : replaced).add(slot);
    }
  }

  #noteRetrace(backend: StartedBackend, self: unknown, args: readonly unknown[]): void {
    const { name, retrace } = this.#settings;
    const latest = this.#spent?.unrepeatable ? this.#spent : this.#programs.at(0);
    if (latest && !retrace) {
      throw new StagingError(
        `jit: ${name} would be traced again, because ${cause(latest, backend, self, args)}.`,
        {
          fix: "Keep that the same at every call, or compile ahead for it too, or drop { retrace: false }.",
        },
      );
    }
    const tracedAt = this.#tracedAt;
    if (!tracedAt || tracedAt.push(this.#calls) < FREQUENT.traces) return;
    const calls = this.#calls - (tracedAt.shift() ?? 0) + 1;
    if (!latest || calls > FREQUENT.traces * FREQUENT.calls) return;
    this.#tracedAt = undefined;
    const site = userSite();
    const message =
      `${name} was traced ${FREQUENT.traces} times in ${calls} calls, last because ${cause(latest, backend, self, args)}.` +
      (site ? `\n  at ${formatSite(site)}` : "") +
      "\nEach trace compiles anew. Pad inputs to a few shapes, pass changing data as tensors, and make " +
      "functions and class instances once, outside the loop.";
    container.resolve(Logger).warnOnce(message, message);
  }
}

/** Why a program does not fit a call. */
function cause(program: Program, backend: StartedBackend, self: unknown, args: readonly unknown[]): string {
  if (program.unrepeatable) return program.unrepeatable;
  if (backend !== program.backend) return `the backend is now ${backend.name}`;
  if (self !== program.self) return "it was called on another `this`";
  if (args.length !== program.args.length)
    return `it got ${args.length} arguments instead of ${program.args.length}`;
  const given: unknown[] = [];
  const reasons = [
    ...program.args.map((pattern, at) => mismatch(pattern, args[at], `argument ${at + 1}`, given)),
    ...program.guards.map(({ slot, pattern }) =>
      mismatch(pattern, slot.get(), `the outside value ${slot.name}`, given),
    ),
  ];
  return reasons.find((reason) => reason !== undefined) ?? "one object is now reached in two ways";
}
