// Writes the main body: scalar arithmetic, control flow, launches, and the copies that could not be planned away.
import { bytesOf, DYNAMIC, faultError, type Graph, MAX_ELEMENTS } from "@weft/core";
import { type Fusion, Group } from "../fusion/group.ts";
import type { Schedule, Step } from "../fusion/schedule.ts";
import { Position } from "../indexing/position.ts";
import type { Code } from "../loops/code.ts";
import { add, cast, literal, load, mul, scalar } from "../loops/expressions.ts";
import { Kernels } from "../loops/kernels.ts";
import type { Buffer, Culprit, Expression, Handover, Variable } from "../loops/program.ts";
import type { Memory } from "../memory/memory.ts";
import { plannerOf } from "../planner.ts";
import type { Target } from "../target.ts";
import { type Branch, type Extent, isRegister, isScalar, type Loop, type Term } from "../terms/term.ts";
import { addressAt, Evaluator, indexOf, type Place } from "./evaluator.ts";
import { type Workshop, writeLaunch } from "./launch.ts";

export class MainWriter {
  readonly kernels = new Kernels();
  scratchBytes = 0;
  readonly #written: Workshop["written"] = new Map();

  constructor(
    readonly code: Code,
    readonly memory: Memory,
    readonly target: Target,
  ) {}

  write(graph: Graph, schedule: Schedule): void {
    const { code, memory } = this;
    const { params, results } = schedule.body;
    const boundary = (kind: "input" | "output", position: number, { dtype }: Term): Place => {
      const buffer: Buffer = { name: `${kind}${position}`, dtype, storage: { kind, position } };
      return { buffer, offset: Position.at(0) };
    };
    params.forEach((param, position) => {
      if (isRegister(param))
        memory.registers.set(param, code.let("x", load(addressAt(boundary("input", position, param)))));
    });
    schedule.steps.forEach((step) => this.#step(step));
    const outputs = results.slice(0, graph.results.length);
    outputs.forEach((result, position) => {
      if (result.length) code.add({ kind: "result", position, value: this.#handover(result) });
    });
    this.#deliver(schedule);
    outputs.forEach((result, position) => {
      if (isScalar(result)) this.#move(result, boundary("output", position, result));
    });
  }

  #step({ does, bodies }: Step): void {
    const { code, memory } = this;
    switch (does.kind) {
      case "group":
        return this.#group(does);
      case "check":
        return code.if(this.#scalar(does.fails), () => {
          code.add({
            kind: "fault",
            node: does.node,
            fault: does.fault,
            a: this.#scalar(does.a),
            b: this.#scalar(does.b),
          });
        });
      case "effect":
        return code.add({
          kind: "effect",
          node: does.node,
          values: does.values.map((value) => this.#handover(value)),
        });
      case "branch":
        return this.#branch(does, bodies);
      case "loop":
        return this.#loop(does, bodies[0]);
      default:
        memory.registers.set(does, new Evaluator(code, memory).compute(does));
    }
  }

  #group(group: Fusion): void {
    const { code, memory, target, kernels } = this;
    for (const { root } of group.works) {
      requireAddressable(root);
      const place = memory.place(root);
      if (place && root.kind === "update") this.#move(root.base, place);
      if (place) this.#reserve(place, root, root.node);
    }
    if (!(group instanceof Group)) return plannerOf(target)?.launch(code, group, memory);
    if (group.stages.length === 0) return;
    const spare = (term: Term): Place => this.#reserve(memory.temporary("int32", term), term, term.node);
    const bytes = writeLaunch(code, group, {
      target,
      kernels,
      surroundings: memory,
      spare,
      written: this.#written,
    });
    this.scratchBytes = Math.max(this.scratchBytes, bytes);
  }

  #branch({ test, outputs }: Branch, sides: readonly Schedule[]): void {
    const variables = outputs.map((output) => this.#variableFor(output, literal(0, scalar(output.dtype))));
    const [first, second] = sides.map((side) => (): void => {
      side.steps.forEach((step) => this.#step(step));
      this.#deliver(side, variables);
    });
    this.code.if(this.#scalar(test), first, second);
  }

  #loop(loop: Loop, body: Schedule): void {
    const { code, memory } = this;
    const [iteration, ...params] = loop.body.params;
    const variables = loop.initial.map((initial, position) => {
      const place = memory.place(loop.final[position]);
      if (place) this.#move(initial, place);
      const variable = place ? undefined : this.#variableFor(loop.final[position], this.#scalar(initial));
      if (variable) memory.registers.set(params[position], variable);
      return variable;
    });
    // A stack of one scalar is a scalar itself.
    const lone = loop.stacks.map((stack) => this.#variableFor(stack, literal(0, scalar(stack.dtype))));
    const iterate = (counter: Expression, go?: Variable): void => {
      if (this.target.interruptible) code.add({ kind: "poll", node: loop.node });
      const number = code.let("iteration", cast(counter, "int32"));
      memory.registers.set(iteration, number);
      memory.iterations.set(loop, Position.of(counter));
      for (const stack of loop.stacks) {
        requireAddressable(stack);
        const buffer = memory.place(stack)?.buffer;
        if (buffer?.storage.kind !== "heap") continue;
        code.add({ kind: "reserve", buffer, rows: add(counter, 1), rowSize: stack.size, node: loop.node });
      }
      body.steps.forEach((step) => this.#step(step));
      this.#deliver(body, [go, ...variables, ...lone]);
    };
    if (loop.trips !== DYNAMIC) return code.for("trip", 0, loop.trips, 1, iterate);
    const go = code.declare("go", this.#scalar(loop.go));
    const trips = code.declare("trips", literal(0));
    code.while(go, () => {
      iterate(trips, go);
      code.assign(trips, add(trips, 1));
    });
    memory.registers.set(loop.count, code.let("trips", cast(trips, "int32")));
  }

  /** Puts a body's results where they belong, as if all at once: one may be where another has to go. */
  #deliver(schedule: Schedule, variables: readonly (Variable | undefined)[] = []): void {
    const { code, memory } = this;
    const { results } = schedule.body;
    const targets = memory.slots.targets.get(schedule) ?? [];
    const moves = targets.flatMap((target, position) => {
      const [term, slot] = [results[position], memory.slots.of.get(results[position])?.final];
      return target && target.final !== slot ? [{ term, slot, target: target.final }] : [];
    });
    const written = new Set(
      moves.flatMap(({ target }) => [
        target,
        ...(target.origin.kind === "output" ? [target.origin.twin ?? target] : []),
      ]),
    );
    const sources = moves.map(({ term, slot, target }) => {
      const intoItself = target.origin.kind === "output" && target.origin.twin === slot;
      if (!slot || !written.has(slot) || intoItself) return memory.place(term);
      const spare = memory.temporary(term.dtype, term);
      this.#move(term, spare);
      return spare;
    });
    const values = variables.map(
      (variable, position) => variable && code.declare("next", this.#scalar(results[position])),
    );
    moves.forEach(({ term, target }, at) => this.#move(term, memory.placeOf(target), sources[at]));
    variables.forEach((variable, position) => {
      if (variable && values[position]) code.assign(variable, values[position]);
    });
  }

  #move(term: Term, to: Place, from: Place | undefined = this.memory.place(term)): void {
    const { code } = this;
    if (term.size === 0 || (from?.buffer === to.buffer && from.offset.key === to.offset.key)) return;
    if (!from || isScalar(term)) return code.store(addressAt(to), this.#scalar(term));
    this.#reserve(to, term, term.node);
    const count = mul(term.length ? indexOf(code, this.memory, term.length) : 1, term.size);
    code.add({ kind: "copy", to: addressAt(to), from: addressAt(from), count });
  }

  #reserve(place: Place, { size, length }: Extent, node: Culprit = { op: "loop" }): Place {
    if (length && place.buffer.storage.kind === "heap") {
      this.code.add({
        kind: "reserve",
        buffer: place.buffer,
        rows: indexOf(this.code, this.memory, length),
        rowSize: size,
        node,
      });
    }
    return place;
  }

  #handover(term: Term): Handover {
    const place = this.memory.place(term) ?? this.memory.temporary(term.dtype, term);
    this.#move(term, place);
    return { ...addressAt(place), length: term.length && indexOf(this.code, this.memory, term.length) };
  }

  #variableFor(term: Term, initial: Expression): Variable | undefined {
    if (!isScalar(term)) return undefined;
    const variable = this.code.declare("state", initial);
    this.memory.registers.set(term, variable);
    return variable;
  }

  #scalar(term: Term): Expression {
    return new Evaluator(this.code, this.memory).at(term);
  }
}

function requireAddressable({ size, dtype, node }: Term): void {
  if (size > MAX_ELEMENTS) throw faultError(node ?? { op: "loop" }, "memory", size, bytesOf(dtype));
}
