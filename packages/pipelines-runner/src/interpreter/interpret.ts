// The one interpreter of a pipeline spec. It decides what runs when, and an engine runs it. It has no clock, no
// randomness and no I/O, so the same results in the same order always lead to the same requests. That lets it be a
// Temporal workflow as it stands.
import {
  backoffSeconds,
  bindInputs,
  type ComponentSpec,
  dependenciesOf,
  evaluateArguments,
  evaluateExpression,
  type Expression,
  type ExpressionScope,
  type GraphImplementation,
  own,
  PipelineError,
  type PipelineSpec,
  requireJson,
  type TaskSpec,
} from "@weft/core/internal/pipeline";
import type {
  Attempt,
  Conclusion,
  Engine,
  Limits,
  SkippedTask,
  TaskRequest,
  TaskResult,
  Values,
} from "./engine.ts";
import { Gate } from "./gate.ts";
import { type Lineage, type Sources, sourcesOf, union } from "./lineage.ts";
import { fanOut, type LoopBody, repeat } from "./loops.ts";
import { type RunFacts, runFact } from "./run-facts.ts";
import { type Call, type Outcome, withoutOutputs, worstOf } from "./steps.ts";

export interface Plan {
  readonly spec: PipelineSpec;
  readonly arguments: Values;
  readonly facts: RunFacts;
  readonly limits: Limits;
}

/** Tasks, branches and iterations in one run. */
const MAX_STEPS = 500_000;

const FINAL_STATES = {
  succeeded: "SUCCEEDED",
  failed: "FAILED",
  cancelled: "CANCELLED",
  skipped: "SKIPPED",
  held: "SKIPPED",
} as const;

/** A graph while it runs. */
interface Frame {
  readonly call: Call;
  readonly graph: GraphImplementation;
  readonly enclosing: Call["enclosing"];
  readonly outcomes: Map<string, Outcome>;
}

export function interpret(plan: Plan, engine: Engine): Promise<Conclusion> {
  return new Interpreter(plan, engine).run();
}

class Interpreter {
  readonly #plan: Plan;
  readonly #engine: Engine;
  readonly #gate: Gate;
  readonly #tasks = new Map<string, TaskResult | undefined>();
  readonly #skipped: SkippedTask[] = [];
  readonly #lookalikes = new Map<number, number>();
  #steps = 0;
  /** A limit was passed, which ends the whole run. */
  #fatal: string | undefined;

  constructor(plan: Plan, engine: Engine) {
    this.#plan = plan;
    this.#engine = engine;
    this.#gate = new Gate(plan.limits.parallelism);
  }

  async run(): Promise<Conclusion> {
    const { spec } = this.#plan;
    const outcome = await this.#call({
      name: spec.name,
      path: spec.root.implementation.kind === "graph" ? "" : spec.name,
      component: null,
      policy: {},
      inputs: this.#plan.arguments,
      sources: new Map(),
      after: [],
      enclosing: new Map(),
      depth: 0,
      place: "",
      isCleanup: false,
    });
    const ran = {
      tasks: [...this.#tasks.values()].filter((task) => task !== undefined),
      skipped: this.#skipped,
    };
    if (outcome.state === "succeeded" && !this.#fatal)
      return { status: "succeeded", outputs: outcome.outputs, ...ran };
    const error = this.#fatal ?? outcome.error ?? "The run was interrupted.";
    return {
      status: "failed",
      outputs: {},
      ...ran,
      error,
      ...(this.#engine.isInterrupted() && { interrupted: true }),
    };
  }

  #isStopped(call: Pick<Call, "isCleanup">): boolean {
    if (this.#steps > MAX_STEPS) return true;
    return !call.isCleanup && (this.#fatal !== undefined || this.#engine.isInterrupted());
  }

  #componentOf(call: Call): ComponentSpec {
    return call.component === null ? this.#plan.spec.root : this.#plan.spec.components[call.component];
  }

  async #call(call: Call): Promise<Outcome> {
    if (++this.#steps > MAX_STEPS)
      return this.#abort(call, `The run has passed ${MAX_STEPS} steps, which is the limit.`);
    const component = this.#componentOf(call);
    try {
      const bound = { ...call, inputs: bindInputs(component, call.inputs, call.name) };
      if (component.implementation.kind !== "graph") return await this.#leaf(bound, component);
      const depth = call.enclosing.get(call.component) ?? 0;
      if (depth === 0) return await this.#graph(bound, component.implementation);
      const { maxDepth } = this.#plan.limits;
      if (depth > maxDepth) {
        const problem = `${component.name ?? call.component} has called itself ${maxDepth} deep, which is the limit of recursion.`;
        return this.#abort(
          call,
          `${problem}\nCheck that its condition can become false, or raise --max-depth.`,
        );
      }
      await this.#gate.through(call.depth, () => Promise.resolve());
      if (this.#isStopped(call)) return withoutOutputs("cancelled", call.after);
      const deeper = { ...bound, depth: Math.max(call.depth, depth), place: `${call.place}/${call.name}` };
      return await this.#graph(deeper, component.implementation);
    } catch (error) {
      return this.#refuse(call, error);
    }
  }

  #abort(call: Call, problem: string): Outcome {
    this.#fatal ??= located(problem, call);
    return withoutOutputs("failed", call.after, this.#fatal);
  }

  /** Fails a step over a value that it cannot go on with. Any other error is the engine's, and ends the run. */
  #refuse(call: Call, error: unknown): Outcome {
    if (!(error instanceof PipelineError)) throw error;
    const { name, path } = call;
    if (path !== "") {
      this.#tasks.set(path, {
        name,
        path,
        status: "failed",
        cached: false,
        attempts: 0,
        error: error.message,
      });
    }
    return withoutOutputs("failed", [path], failureOf(call, error.message));
  }

  async #graph(call: Call, graph: GraphImplementation): Promise<Outcome> {
    const enclosing = new Map(call.enclosing).set(
      call.component,
      (call.enclosing.get(call.component) ?? 0) + 1,
    );
    const frame: Frame = { call, graph, enclosing, outcomes: new Map() };
    const needed = new Set<string>();
    const running = new Map<string, Promise<void>>();
    const start = async (name: string, task: TaskSpec): Promise<void> => {
      // Once every task is in `running`, each can wait for any other.
      await Promise.resolve();
      const dependencies = dependenciesOf(task);
      for (const dependency of dependencies) needed.add(dependency);
      await Promise.all(dependencies.map(async (dependency) => running.get(dependency)));
      frame.outcomes.set(name, await this.#task(frame, name, task, dependencies));
    };
    for (const [name, task] of Object.entries(graph.tasks)) running.set(name, start(name, task));
    await Promise.all(running.values());

    const outcomes = [...frame.outcomes];
    const last = outcomes.filter(([name]) => !needed.has(name));
    const ends = outcomes.length > 0 ? union(last.map(([, outcome]) => outcome.ends)) : call.after;
    const worst = worstOf(outcomes.filter(([name]) => holdsBack(frame, name)).map(([, outcome]) => outcome));
    if (worst) return withoutOutputs(worst.state, ends, worst.error);

    const scope = this.#scopeOf(frame, call);
    const values = Object.entries(graph.outputs).flatMap(([name, expression]) => {
      const value = evaluateExpression(expression, scope);
      if (value !== undefined && call.component === null)
        requireJson(value, `The pipeline's output "${name}"`);
      return value === undefined ? [] : [[name, value] as const];
    });
    const sources = Object.entries(graph.outputs).map(
      ([name, expression]) => [name, sourcesOf(expression, lineageOf(frame))] as const,
    );
    return { state: "succeeded", outputs: Object.fromEntries(values), sources: new Map(sources), ends };
  }

  async #task(frame: Frame, name: string, task: TaskSpec, dependencies: readonly string[]): Promise<Outcome> {
    const outer = frame.call;
    const lineage = lineageOf(frame);
    const sources = new Map(
      Object.entries(task.arguments).map(([key, each]) => [key, sourcesOf(each, lineage)]),
    );
    const sourcesIn = (expression: Expression): Sources =>
      sourcesOf(expression, { ...lineage, argument: (key) => sources.get(key) });
    const call: Call = {
      ...outer,
      name,
      path: outer.path === "" ? name : `${outer.path}/${name}`,
      component: task.component,
      // A graph's retries and timeout go to the tasks in it that have none of their own.
      policy: {
        retry: task.retry ?? outer.policy.retry,
        timeoutSeconds: task.timeoutSeconds ?? outer.policy.timeoutSeconds,
        cache: task.cache,
        site: task.site,
      },
      sources,
      after: union([
        dependencies.length === 0 ? outer.after : [],
        task.when && sourcesIn(task.when),
        ...(task.after ?? []).map((earlier) => lineage.output(earlier)),
      ]),
      enclosing: frame.enclosing,
      isCleanup: outer.isCleanup || task.trigger === "completed",
    };
    const skip = (state: Outcome["state"], reason: SkippedTask["reason"]): Outcome => {
      const after = union([call.after, ...sources.values()]);
      this.#skipped.push({ name, path: call.path, reason, after });
      return withoutOutputs(state, after);
    };
    if (this.#isStopped(call)) return skip("cancelled", this.#fatal ? "failure" : "interruption");
    if (task.trigger !== "completed" && dependencies.some((earlier) => holdsBack(frame, earlier))) {
      return skip("held", "failure");
    }

    try {
      const around = this.#scopeOf(frame, call);
      const inputs = evaluateArguments(task, around);
      const scope = { ...around, argument: (key: string) => own(inputs, key) };
      if (task.when && !evaluateExpression(task.when, scope)) return skip("skipped", "condition");
      const ready = { ...call, inputs };
      if (!task.loop) return await this.#call(ready);
      const body: LoopBody = {
        component: this.#componentOf(call),
        run: (iteration) => this.#call(iteration),
        isStopped: () => this.#isStopped(call),
      };
      if (task.loop.kind === "repeat")
        return await repeat(task.loop, ready, body, this.#plan.limits.maxIterations);
      const items = {
        items: evaluateExpression(task.loop.items, scope),
        sources: sourcesIn(task.loop.items),
      };
      return await fanOut(task.loop, items, ready, body, this.#plan.limits.parallelism);
    } catch (error) {
      return this.#refuse(call, error);
    }
  }

  async #leaf(call: Call, component: ComponentSpec): Promise<Outcome> {
    const { name, path, policy } = call;
    const inputs = Object.fromEntries(
      Object.entries(call.inputs).filter(([key]) => Object.hasOwn(component.inputs, key)),
    );
    let request: TaskRequest = {
      name,
      path,
      component: call.component,
      inputs,
      attempt: 1,
      timeoutSeconds: policy.timeoutSeconds,
      cache: policy.cache,
      place: `${call.place}#${this.#countLookalikes(JSON.stringify([call.component, call.place, inputs]))}`,
      after: union([call.after, ...call.sources.values()]),
      isCleanup: call.isCleanup,
    };
    this.#tasks.set(path, undefined);
    let last: Attempt | undefined;
    for (;;) {
      const attempt = await this.#gate.through(call.depth, async () =>
        this.#isStopped(call) ? undefined : this.#engine.attempt(request),
      );
      if (!attempt) break;
      last = attempt;
      const cached = last.status === "succeeded" && last.cached;
      const error = last.status === "failed" && { error: last.error };
      this.#tasks.set(path, { name, path, status: last.status, cached, attempts: request.attempt, ...error });
      if (last.status !== "failed" || !policy.retry || request.attempt > policy.retry.count) break;
      const seconds = backoffSeconds(policy.retry, request.attempt);
      request = { ...request, attempt: request.attempt + 1 };
      if (seconds > 0) await this.#engine.wait(seconds, request);
    }
    if (!last) {
      this.#skipped.push({
        name,
        path,
        reason: this.#fatal ? "failure" : "interruption",
        after: request.after,
      });
      return withoutOutputs("cancelled", request.after);
    }
    if (last.status === "cancelled") return withoutOutputs("cancelled", [path]);
    if (last.status === "failed") return withoutOutputs("failed", [path], failureOf(call, last.error));
    const sources = new Map(Object.keys(last.outputs).map((output) => [output, [path]]));
    return { state: "succeeded", outputs: last.outputs, sources, ends: [path] };
  }

  /**
   * How many tasks just like this one came before it. Ten flips of a coin are ten cache entries, as they would be
   * ten calls in JavaScript. A collision of the hash only sets an entry apart that need not have been.
   */
  #countLookalikes(identity: string): number {
    let [low, high] = [0, 0];
    for (let at = 0; at < identity.length; at++) {
      low = Math.imul(low ^ identity.charCodeAt(at), 0x01000193);
      high = Math.imul(high + identity.charCodeAt(at), 0x5bd1e995) ^ (high >>> 15);
    }
    const key = (high >>> 11) * 2 ** 32 + (low >>> 0);
    const count = this.#lookalikes.get(key) ?? 0;
    this.#lookalikes.set(key, count + 1);
    return count;
  }

  #scopeOf({ call, outcomes }: Frame, reader: Call): ExpressionScope {
    const fact = (name: string): string => runFact(name, this.#plan.facts, reader);
    return {
      input: (name) => own(call.inputs, name),
      output: (task, name) => own(outcomes.get(task)?.outputs ?? {}, name),
      runFact: fact,
      status: (task) => {
        const { state = "skipped", error } = outcomes.get(task) ?? {};
        return {
          state: FINAL_STATES[state],
          pipelineTaskName: task,
          pipelineJobResourceName: fact("pipeline_job_resource_name"),
          error: error === undefined ? {} : { code: 2, message: error },
        };
      },
    };
  }
}

/** Whether a task that is over keeps those after it from running. */
function holdsBack({ graph, outcomes }: Frame, name: string): boolean {
  const state = outcomes.get(name)?.state;
  return state === "held" || state === "cancelled" || (state === "failed" && !graph.tasks[name].mayFail);
}

function lineageOf({ call, outcomes }: Frame): Lineage {
  return {
    input: (name) => call.sources.get(name),
    output: (task, name) => {
      const outcome = outcomes.get(task);
      return (name === undefined ? undefined : outcome?.sources.get(name)) ?? outcome?.ends;
    },
  };
}

function failureOf(call: Call, error: string): string {
  return call.path === "" ? error : located(`${call.path} failed: ${error}`, call);
}

/** Puts the task's line after a message's first, as Weft's errors have it. */
function located(message: string, { policy: { site } }: Call): string {
  return site === undefined || message.includes("\n  at ")
    ? message
    : message.replace(/$/m, () => `\n  at ${site}`);
}
