// Runs a shader's loop program one invocation at a time, from barrier to barrier.
import { ARRAY_CLASS, type DType } from "@weft/core";
import { scalarFunction } from "@weft/graph/internal";
import {
  type Address,
  BARRIER,
  type Buffer,
  type Element,
  type Expression,
  GROUP,
  type GpuTarget,
  LANE,
  type Shader,
  type SharedBuffer,
  type Statement,
  usesOf,
  type Variable,
} from "@weft/kernel/internal/gpu";
import { Words } from "./memory.ts";

/** A buffer's words, and the first that is its own. */
export type Locate = (buffer: Buffer) => readonly [Words, number];

interface Invocation {
  readonly number: number;
  /** Four to a variable. */
  readonly registers: Float64Array;
}

type Formula = (invocation: Invocation, lane: number) => number;
/** It yields at each barrier, and returns true to end the invocation. */
type Block = (invocation: Invocation) => Generator<Statement, boolean, void>;

const COMBINE = { sum: "add", prod: "mul", min: "min", max: "max" } as const;
const scratch = new Words(1);
let eras = 0;

function formulaOf(
  operation: object,
  from: Element,
  to: Element,
): (a: number, b: number, c: number) => number {
  const dtypeOf = (element: Element): DType => (element === "index" ? "int32" : element);
  const exact = scalarFunction({ ...operation, dtype: dtypeOf(to) } as never, dtypeOf(from));
  const rounded = new ARRAY_CLASS[dtypeOf(to)](1);
  return (a, b, c) => ((rounded[0] = exact(a, b, c)), rounded[0]);
}

export function dispatch(
  shader: Shader,
  groups: number,
  given: ReadonlyMap<Variable, number>,
  locate: Locate,
  target: GpuTarget,
): void {
  const shared = new Map<Buffer, Words>();
  for (const buffer of usesOf(shader.body).buffers)
    if (buffer.storage.kind === "scratch") shared.set(buffer, new Words((buffer as SharedBuffer).size));
  const sharedBytes = [...shared.values()].reduce((sum, { size }) => sum + 16 * Math.ceil(size / 4), 0);
  const bound = shader.buffers.map((buffer) => locate(buffer)[0]);
  if (sharedBytes > target.sharedBytes || bound.length > target.bindings || shader.lanes > target.invocations)
    throw new Error(
      `It takes ${sharedBytes} bytes, ${bound.length} bindings and ${shader.lanes} invocations.`,
    );
  if (new Set(bound).size < bound.length) throw new Error("It binds one buffer twice.");

  // A barrier orders only a workgroup's own memory.
  const wholeEra = ++eras;
  let barrierEra = 0;
  const slots = new Map<Variable, number>();
  const slotOf = (it: Variable): number => slots.get(it) ?? (slots.set(it, 4 * slots.size), slotOf(it));

  function accessOf({ buffer, index }: Address, element: Element, isWrite: boolean) {
    const own = shared.get(buffer);
    const [words, first] = own ? [own, 0] : locate(buffer);
    const position = expression(index);
    const place: Formula = (it, lane) => {
      const at = first + position(it, 0) + lane;
      words.touch(at, { invocation: it.number, era: own ? barrierEra : wholeEra }, isWrite);
      return at;
    };
    return { elements: words.as(element), place };
  }

  function expression(e: Expression): Formula {
    const { element } = e.type;
    switch (e.kind) {
      case "literal":
        return () => e.value;
      case "variable": {
        const [slot, step] = [slotOf(e), Number(e.type.lanes > 1)];
        return ({ registers }, lane) => registers[slot + step * lane];
      }
      case "load": {
        const { elements, place } = accessOf(e, element, false);
        return (it, lane) => elements[place(it, e.type.lanes > 1 ? lane : 0)];
      }
      case "unary":
      case "cast": {
        const [x, op] = [expression(e.operand), e.kind === "cast" ? e.kind : e.op];
        const f = formulaOf({ op }, e.operand.type.element, element);
        return (it, lane) => f(x(it, lane), 0, 0);
      }
      case "binary": {
        const [a, b] = [e.left, e.right].map(expression);
        const f = formulaOf({ op: e.op }, e.left.type.element, element);
        const isUnsigned = element === "index" && (e.op === "div" || e.op === "rem");
        if (isUnsigned) return (it, lane) => f(a(it, lane) >>> 0, b(it, lane) >>> 0, 0);
        return (it, lane) => f(a(it, lane), b(it, lane), 0);
      }
      case "select": {
        const [test, yes, no] = [e.test, e.whenTrue, e.whenFalse].map(expression);
        return (it, lane) => [no(it, lane), yes(it, lane)][test(it, lane) ? 1 : 0];
      }
      case "fma": {
        const [a, b, c] = [e.a, e.b, e.c].map(expression);
        return (it, lane) => Math.fround(a(it, lane) * b(it, lane) + c(it, lane));
      }
      case "bitcast": {
        const [x, from, to] = [
          expression(e.operand),
          scratch.as(e.operand.type.element),
          scratch.as(element),
        ];
        return (it, lane) => ((from[0] = x(it, lane)), to[0]);
      }
      case "splat":
      case "lane": {
        const [x, only] = [expression(e.operand), e.kind === "lane" ? e.lane : 0];
        return (it) => x(it, only);
      }
      case "vector": {
        const elements = e.elements.map(expression);
        return (it, lane) => elements[lane](it, 0);
      }
      case "fold": {
        const [x, f] = [expression(e.operand), formulaOf({ op: COMBINE[e.reducer] }, element, element)];
        return (it) => [1, 2, 3].reduce((total, lane) => f(total, x(it, lane), 0), x(it, 0));
      }
    }
  }

  function setter(s: Extract<Statement, { kind: "let" | "assign" | "store" }>): (it: Invocation) => void {
    const [value, { element, lanes }] = [expression(s.value), s.value.type];
    const computed = new Float64Array(lanes);
    const [access, slot] =
      s.kind === "store" ? [accessOf(s, element, true), 0] : [undefined, slotOf(s.variable)];
    return (it) => {
      for (let lane = 0; lane < lanes; lane++) computed[lane] = value(it, lane);
      for (let lane = 0; lane < lanes; lane++) {
        if (access) access.elements[access.place(it, lane)] = computed[lane];
        else it.registers[slot + lane] = computed[lane];
      }
    };
  }

  function control(s: Statement): Block {
    if (s.kind === "call") {
      return function* () {
        if (s.kernel === BARRIER) yield s;
        return s.kernel !== BARRIER;
      };
    }
    if (s.kind === "if") {
      const [test, yes, no] = [expression(s.test), block(s.whenTrue), block(s.whenFalse)];
      return (it) => (test(it, 0) ? yes : no)(it);
    }
    if (s.kind === "while") {
      const [test, body] = [expression(s.test), block(s.body)];
      return function* (it) {
        while (test(it, 0)) if (yield* body(it)) return true;
        return false;
      };
    }
    if (s.kind !== "for") throw new Error(`A shader has a "${s.kind}" statement.`);
    const [from, to, slot, body] = [expression(s.from), expression(s.to), slotOf(s.counter), block(s.body)];
    return function* (it) {
      for (it.registers[slot] = from(it, 0); it.registers[slot] < to(it, 0); it.registers[slot] += s.step)
        if (yield* body(it)) return true;
      return false;
    };
  }

  function block(statements: readonly Statement[]): Block {
    const steps = statements.map((s) =>
      s.kind === "let" || s.kind === "assign" || s.kind === "store"
        ? { set: setter(s) }
        : { run: control(s) },
    );
    return function* (it) {
      for (const { set, run } of steps) {
        if (set) set(it);
        else if (yield* run(it)) return true;
      }
      return false;
    };
  }

  [GROUP, LANE, ...shader.scalars].forEach(slotOf);
  const body = block(shader.body);
  for (let group = 0; group < groups; group++) {
    for (const words of shared.values()) words.bits.set(new Words(words.size).bits);
    const running = Array.from({ length: shader.lanes }, (_, lane) => {
      const registers = new Float64Array(4 * slots.size).fill(NaN);
      for (const it of shader.scalars) registers[slotOf(it)] = given.get(it) ?? NaN;
      [registers[slotOf(GROUP)], registers[slotOf(LANE)]] = [group, lane];
      return body({ number: group * shader.lanes + lane, registers });
    });
    for (let isDone = false; !isDone;) {
      barrierEra = ++eras;
      const stops = new Set(running.map((it) => it.next()).map(({ done, value }) => done || value));
      if (stops.size > 1) throw new Error("A workgroup's invocations do not reach the same barrier.");
      isDone = stops.has(true);
    }
  }
}
