// Splits a main body between the host and the device. The host keeps the statements that have launches in them,
// and the integers that follow from its own counters. Each run of other statements, scalar loops and checks
// included, becomes a shader of one invocation. The host reads back only what it must branch on or count with.
import { Code } from "../../loops/code.ts";
import { add, literal, load, scalar, variable } from "../../loops/expressions.ts";
import type { Buffer, Expression, Statement, Variable } from "../../loops/program.ts";
import { count } from "../../nests/counting.ts";
import { type Grid, launchOf } from "../nests/grid.ts";
import { MOST_INLINE } from "../nests/launch.ts";
import { callOf, FETCH, type Report, RUN, STATUS_LAYOUT } from "../program.ts";
import type { GpuTarget } from "../target.ts";
import { isIntegral } from "./evaluate.ts";
import { printWordsOf, recording, recordWords } from "./reports.ts";
import type { Resources } from "./resources.ts";
import { needsHost, roomFor, sliced, type Slices } from "./slices.ts";
import { childrenOf, flattened, isLoop, iterationsOf, usesIn, usesOf, withBlocks } from "./uses.ts";

/** The state and the status. */
const OTHER_BINDINGS = 2;
/** The rows that a list has room for before a loop first pauses for more. */
const FIRST_ROOM = 256;
/** One invocation on hardware runs this many iterations well within the two seconds after which a GPU is reset. */
const WATCHED_ITERATIONS = 2 ** 19;

export interface Split {
  readonly main: readonly Statement[];
  /** The variables that the host computes. */
  readonly hosted: ReadonlySet<Variable>;
  readonly reports: readonly Report[];
  /** The most words that each launch prints. */
  readonly printWords: ReadonlyMap<Statement, number>;
}

/** The statements with a launch or a short loop for each copy. `gridIn` gives the grid that adds to some code. */
export function withoutCopies(
  statements: readonly Statement[],
  resources: Resources,
  gridIn: (code: Code) => Grid,
): Statement[] {
  return statements.flatMap((statement) => {
    if (statement.kind !== "copy")
      return withBlocks(statement, (block) => withoutCopies(block, resources, gridIn));
    const { to, from } = statement;
    const [source, destination] = [from, to].map(({ buffer }) => resources.portOf(buffer));
    if (
      source?.kind === "output" &&
      resources.isDonated(from.buffer) &&
      source.position === destination?.position
    )
      return [];
    return Code.of((main) => {
      const move = (code: Code, at: Expression): void =>
        code.store({ ...to, index: add(to.index, at) }, load({ ...from, index: add(from.index, at) }));
      const size = main.let("count", statement.count);
      if (size.kind === "literal" && size.value <= MOST_INLINE)
        count(main, "i", 0, size, (i) => move(main, i.spell()));
      else gridIn(main).each(size, (code, item) => move(code, item.spell()));
    });
  });
}

export function split(
  statements: readonly Statement[],
  target: GpuTarget,
  isBound: (buffer: Buffer) => boolean,
): Split {
  const splitter = new Splitter(statements, target, isBound);
  const { hosted, reports, printWords } = splitter;
  return { main: splitter.block(statements), hosted, reports, printWords };
}

class Splitter {
  readonly hosted = new Set<Variable>([RUN]);
  readonly reports: Report[] = [];
  readonly printWords = new Map<Statement, number>();
  readonly #staysOnHost = new Map<Statement, boolean>();

  constructor(
    statements: readonly Statement[],
    readonly target: GpuTarget,
    readonly isBound: (buffer: Buffer) => boolean,
  ) {
    this.#findHosted(statements);
  }

  block(statements: readonly Statement[]): Statement[] {
    const code = new Code();
    let pending: Statement[] = [];
    let needs = { buffers: new Set<Buffer>(), iterations: 0, words: 0 };
    const flush = (): void => {
      if (pending.length > 0) this.#launch(code, pending);
      pending = [];
      needs = { buffers: new Set(), iterations: 0, words: 0 };
    };
    const defer = (statement: Statement): void => {
      const [buffers, iterations] = [this.#boundIn(statement), iterationsOf([statement])];
      const words = printWordsOf([statement]);
      const overflows =
        new Set([...needs.buffers, ...buffers]).size + OTHER_BINDINGS > this.target.bindings ||
        needs.iterations + iterations > this.target.loopLimit ||
        needs.words + words > STATUS_LAYOUT.printWords;
      if (overflows) flush();
      pending.push(statement);
      for (const buffer of buffers) needs.buffers.add(buffer);
      needs.iterations += iterations;
      needs.words += words;
    };

    for (const statement of statements) {
      if ((statement.kind === "let" || statement.kind === "assign") && this.hosted.has(statement.variable)) {
        const waits = [...usesIn(statement.value).free].some((it) => !this.hosted.has(it));
        if (waits || (statement.kind === "assign" && usesOf(pending).free.has(statement.variable))) flush();
        this.#fetch(code, [statement.value]);
        code.add(statement);
      } else if (statement.kind === "reserve" || this.#isHosts(statement) || this.#isHostsCheck(statement)) {
        flush();
        this.#onHost(code, statement);
      } else if (needsHost(statement, this.#mostIterations(statement))) {
        const slices = sliced(statement);
        slices.setUp.forEach(defer);
        flush();
        this.#inSlices(code, statement, slices);
      } else defer(statement);
    }
    flush();
    return [...code.statements];
  }

  /** A loop that is known to be long is worth a few waits. Where that depends on data, it is given the benefit. */
  #mostIterations(statement: Statement): number {
    const { loopLimit } = this.target;
    return iterationsOf([statement]) < Infinity ? Math.min(loopLimit, WATCHED_ITERATIONS) : loopLimit;
  }

  #launch(code: Code, body: readonly Statement[], passes = 1): void {
    const launch = launchOf("scalars", 1, 1, recording(body, this.reports));
    this.printWords.set(launch, passes * printWordsOf(body));
    code.add(launch);
  }

  #inSlices(code: Code, whole: Statement, slices: Slices): void {
    const { goesOn, growths } = slices;
    const byLog = STATUS_LAYOUT.printWords / printWordsOf([whole]);
    const byTime = Math.min(this.target.loopLimit, WATCHED_ITERATIONS) / slices.iterations;
    const passes = Math.max(1, Math.floor(Math.min(byTime, byLog)));
    const again = variable("again", scalar("bool"));
    for (const it of [again, ...growths.map(({ room }) => room)]) {
      this.hosted.add(it);
      code.add({
        kind: "let",
        variable: it,
        value: it === again ? literal(1, it.type) : literal(FIRST_ROOM),
      });
    }
    code.while(again, () => {
      for (const { reserve, room } of growths) code.add({ ...reserve, rows: room });
      this.#launch(code, slices.slice(passes), passes);
      this.#fetch(code, [goesOn, ...growths.map(({ wanted }) => wanted)]);
      for (const growth of growths) code.assign(growth.room, roomFor(growth));
      code.assign(again, goesOn);
    });
  }

  #onHost(code: Code, statement: Statement): void {
    const needed = hostNeeds(statement);
    this.#fetch(code, needed);
    const written = this.#isHostsCheck(statement) ? statement : withBlocks(statement, (it) => this.block(it));
    if (written.kind !== "while") return code.add(written);
    code.add({ ...written, body: [...written.body, ...Code.of((last) => this.#fetch(last, needed))] });
  }

  #fetch(code: Code, expressions: readonly Expression[]): void {
    const missing = [...usesIn(...expressions).free].filter((it) => !this.hosted.has(it));
    if (missing.length > 0) code.add(callOf(FETCH, missing));
  }

  /** Whether the host must run the statement itself. */
  #isHosts(statement: Statement): boolean {
    const decide = (): boolean => {
      if (statement.kind === "launch" || statement.kind === "result") return true;
      if (statement.kind === "effect" && recordWords(statement) > STATUS_LAYOUT.longestRecord) return true;
      return (
        childrenOf(statement).some((child) => this.#isHosts(child)) ||
        this.#boundIn(statement).length + OTHER_BINDINGS > this.target.bindings ||
        printWordsOf([statement]) > STATUS_LAYOUT.printWords
      );
    };
    const decided = this.#staysOnHost.get(statement) ?? decide();
    this.#staysOnHost.set(statement, decided);
    return decided;
  }

  /** A check of the host's own numbers costs it less than a dispatch would. */
  #isHostsCheck(statement: Statement): boolean {
    if (statement.kind !== "if" || childrenOf(statement).some(({ kind }) => kind !== "fault")) return false;
    const { free, buffers } = usesOf([statement]);
    return buffers.size === 0 && [...free].every((it) => this.hosted.has(it));
  }

  #boundIn(statement: Statement): Buffer[] {
    return [...usesOf([statement]).buffers].filter(this.isBound);
  }

  /** A variable is the host's if only the host's statements set it, and only from others of its kind. */
  #findHosted(statements: readonly Statement[]): void {
    const { hosted } = this;
    const settings: { readonly variable: Variable; readonly value: Expression }[] = [];
    const onDevice: Statement[] = [];
    const visit = (statement: Statement): void => {
      if (statement.kind === "let" || statement.kind === "assign") settings.push(statement);
      else if (!this.#isHosts(statement)) onDevice.push(statement);
      else {
        if (statement.kind === "for") hosted.add(statement.counter);
        childrenOf(statement).forEach(visit);
      }
    };
    statements.forEach(visit);
    for (const it of settings) hosted.add(it.variable);
    for (const it of flattened(onDevice)) if (it.kind === "assign") hosted.delete(it.variable);
    for (const it of settings) if (!isIntegral(it.value)) hosted.delete(it.variable);
    for (let before = Infinity; hosted.size < before;) {
      before = hosted.size;
      for (const it of settings) {
        // An index is a size or a place, which the host will need: it fetches what that is made from.
        if (it.variable.type.element === "index" || !hosted.has(it.variable)) continue;
        if (![...usesIn(it.value).free].every((used) => hosted.has(used))) hosted.delete(it.variable);
      }
    }
  }
}

/** What the host evaluates to run a statement, apart from its blocks. */
function hostNeeds(statement: Statement): Expression[] {
  if (isLoop(statement) || statement.kind === "if")
    return statement.kind === "for" ? [statement.from, statement.to] : [statement.test];
  switch (statement.kind) {
    case "launch":
      // Barriers may stand only where all invocations are known to agree, which they are not on what they load.
      return [statement.tasks, ...statement.scalars.filter(({ type }) => type.element === "index")];
    case "reserve":
      return [statement.rows];
    case "effect":
      return statement.values.flatMap(({ index, length }) => [index, length ?? []].flat());
    case "result":
      return [statement.value.index, statement.value.length ?? []].flat();
    default:
      return [];
  }
}
