// A task's handle, and the checks on what is wired to it.
import { allow, ArgumentError, journal, listOf, OneSided } from "@weft/core/internal";
import { type InputSpec, type OutputSpec, own, PipelineError } from "@weft/core/internal/pipeline";
import { checkSchemas, NAME } from "../options.ts";
import { requireNoCatch } from "../tracing/exit.ts";
import { doneTerm, refuse, type TaskDraft, Trace } from "../tracing/scope.ts";
import {
  binaryTerm,
  chooseTerm,
  getTerm,
  NOTHING,
  sourcesOf,
  sourceTerm,
  type Term,
} from "../tracing/term.ts";
import { PipelineValue, present, recordPrototypes, termOf } from "../tracing/values.ts";
import { inconsistency, InconsistentTypeError, isCompatible } from "../types/compatibility.ts";
import { isSchema, issuesOf, type Ports } from "../types/ports.ts";
import { formatType, holdsArtifacts, STRING, typeOfPort, type ValueType } from "../types/value-type.ts";
import { convertUntyped } from "./conversions.ts";
import { applySettings, mergeSettings, SETTINGS, type TaskSettings } from "./settings.ts";

/** One call of a component in a pipeline's body. */
export interface Task<Outputs = unknown> {
  /** Values that stand for what it will give. */
  readonly outputs: Outputs;
  /** Makes it wait for other tasks, lists of them, or the tasks that some values come from. */
  after(...others: readonly unknown[]): this;
  /** Changes the component's settings for this task alone. */
  with(settings: TaskSettings & { readonly displayName?: string }): this;
  /** Lets the run go on, and succeed, if this task fails. Its outputs are then `undefined`. */
  allowFailure(): FallibleTask<Outputs>;
}

/** A task after `allowFailure()`. */
export interface FallibleTask<Outputs = unknown> extends Task<Partial<Outputs>> {
  /** Known at run time, as its outputs are. */
  readonly succeeded: boolean;
}

const drafts = new WeakMap<
  object,
  { task: TaskDraft; outputs: ReadonlyMap<string, ValueType> | undefined }
>();

/** It has only data properties, so that the converter can merge two handles after a branch, or keep them in a list. */
class TaskHandle {
  declare outputs: unknown;
  /** Stands for the task's end. */
  declare readonly done: PipelineValue;

  after(...others: readonly unknown[]): this {
    const { task } = draftOf(this, "after");
    const trace = Trace.current();
    for (const other of others.filter((each) => each !== undefined)) {
      const term = termOf(other);
      const isEmpty = Array.isArray(other) && !listOf(other) && other.length === 0;
      if (!isEmpty && !(other instanceof OneSided) && sourcesOf([term]).length === 0) {
        throw new ArgumentError("after() is given something that no task made.", {
          fix: "Pass tasks, or their outputs.",
        });
      }
      task.after.push(trace.requireVisible(term));
    }
    return this;
  }

  with(settings: TaskSettings & { readonly displayName?: string }): this {
    const { task } = draftOf(this, "with");
    const { body } = task;
    const implementation = body.kind === "ready" ? body.ready.spec.implementation : undefined;
    const isLeaf = implementation?.kind === "function" || implementation?.kind === "container";
    checkSchemas(`${task.name}.with`, settings, { displayName: NAME, ...(isLeaf && SETTINGS) });
    const { displayName = task.displayName, ...rest } = settings;
    task.displayName = displayName;
    if (body.kind === "ready" && isLeaf) {
      body.settings = mergeSettings(body.settings, rest);
      applySettings(implementation, body.settings);
    }
    return this;
  }

  allowFailure(): this {
    const { task, outputs } = draftOf(this, "allowFailure");
    if (!outputs) {
      throw refuse(
        "A group cannot be allowed to fail.",
        "Make it a pipeline of its own, and call allowFailure() on the task of that.",
      );
    }
    task.mayFail = true;
    this.outputs = outputsOf(task, outputs);
    return this;
  }

  get succeeded(): unknown {
    if (drafts.has(this) && !drafts.get(this)?.task.mayFail) {
      throw refuse(
        "Only a task that may fail can be asked whether it succeeded.",
        "Call allowFailure() on it first.",
      );
    }
    return new PipelineValue(hasSucceeded(termOf(this.done)));
  }
}
allow(TaskHandle);
recordPrototypes.add(TaskHandle.prototype);

function draftOf(
  handle: object,
  method: string,
): { task: TaskDraft; outputs: ReadonlyMap<string, ValueType> | undefined } {
  const draft = drafts.get(handle);
  if (draft?.task.scope === Trace.current(`${method}()`).scope) return draft;
  throw refuse(
    `${method}() is called in another branch or loop than the one that made the task.`,
    "Call it where the task is made.",
  );
}

function hasSucceeded(status: Term): Term {
  return binaryTerm("===", getTerm(status, "state", STRING), termOf("SUCCEEDED"));
}

function outputsOf(task: TaskDraft, types: ReadonlyMap<string, ValueType>): object {
  const values = [...types].map(([name, type]) => {
    const output = sourceTerm(
      { kind: "output", task, name },
      task.mayFail ? { ...type, mayBeAbsent: true } : type,
    );
    // Kubeflow has no absent artifact, so the task's status says whether there is one.
    const isGuarded = task.mayFail && holdsArtifacts(type);
    return [name, present(isGuarded ? chooseTerm(hasSucceeded(doneTerm(task)), output, NOTHING) : output)];
  });
  return journal.created(Object.fromEntries(values) as object);
}

/** A handle whose outputs are the task's, of these types. */
export function handleOf<Outputs>(task: TaskDraft, types: ReadonlyMap<string, ValueType>): Task<Outputs> {
  const handle = groupHandleOf(task, outputsOf(task, types));
  drafts.set(handle, { task, outputs: types });
  return handle as Task<Outputs>;
}

export function groupHandleOf<Outputs>(task: TaskDraft, outputs: Outputs): Task<Outputs> {
  const handle = journal.created(
    Object.assign(new TaskHandle(), { outputs, done: new PipelineValue(doneTerm(task)) }),
  );
  drafts.set(handle, { task, outputs: undefined });
  return handle as Task<Outputs>;
}

export function typesOfPorts(ports: Readonly<Record<string, OutputSpec>>): Map<string, ValueType> {
  return new Map(Object.entries(ports).map(([name, port]) => [name, typeOfPort(port)]));
}

export interface Signature {
  readonly name: string;
  readonly inputs: Readonly<Record<string, InputSpec>>;
  readonly schemas?: Ports;
}

/** The terms for a call's arguments, once they are seen to fit the inputs. */
export function wire(
  { name, inputs, schemas }: Signature,
  given: unknown = {},
  role = "input",
): Map<string, Term> {
  const trace = Trace.current(`The component ${name}`);
  requireNoCatch(trace);
  const list = Object.keys(inputs).join(", ") || "none";
  if (
    typeof given !== "object" ||
    given === null ||
    Array.isArray(given) ||
    given instanceof PipelineValue ||
    given instanceof TaskHandle
  ) {
    throw new ArgumentError(`The ${role}s of ${name} must be given as an object, by name.`, {
      fix: `Its ${role}s are: ${list}.`,
    });
  }
  const values = given as Record<string, unknown>;
  const unknown = Object.keys(values).find((key) => !own(inputs, key));
  if (unknown !== undefined)
    throw new PipelineError(`${name} has no ${role} "${unknown}".`, { fix: `Its ${role}s are: ${list}.` });
  const terms = new Map<string, Term>();
  for (const [key, input] of Object.entries(inputs)) {
    const value = own(values, key);
    if (value === undefined) {
      if (input.isOptional) continue;
      throw new PipelineError(`The ${role} "${key}" of ${name} is given no value.`, {
        fix: "Pass one, or make it optional.",
      });
    }
    const expected = typeOfPort(input);
    const original = trace.requireVisible(termOf(value));
    const { isUnchecked } = original;
    const term = convertUntyped(original, input.type);
    const refuseType = (fix: string, givenAs = formatType(term.type)): Error =>
      new InconsistentTypeError(
        { ...inconsistency(name, key, term.type, expected), given: givenAs },
        { fix },
        role,
      );
    if (term.type.prototype)
      throw refuseType("Pass one of its outputs, as in task.outputs.result.", "a task");
    const isEmpty = (term.type.item ?? term.type).kind === "never";
    const isListOk = (term.type.kind === "list") === (expected.kind === "list") || !holdsArtifacts(expected);
    if (!isEmpty && (holdsArtifacts(term.type) !== holdsArtifacts(expected) || !isListOk)) {
      throw refuseType("Only a task can turn a parameter into an artifact, or read one back.");
    }
    if (trace.checksTypes && !isUnchecked) {
      if (!isCompatible(term.type, expected)) {
        throw refuseType(
          "Convert the value. To skip the check, wrap it in unchecked(), or give the pipeline typeCheck: false.",
        );
      }
      const problem =
        term.form.kind === "constant" ? problemWith(term.form.value, own(schemas, key)) : undefined;
      if (problem) throw refuseType(`${problem}.`, JSON.stringify(value).slice(0, 200));
    }
    terms.set(key, term);
  }
  return terms;
}

function problemWith(value: unknown, schema: unknown): string | undefined {
  if (!isSchema(schema)) return undefined;
  try {
    const { error } = journal.suspend(() => schema.safeParse(value));
    return error && issuesOf(error);
  } catch {
    return undefined; // It is asynchronous, and the task will check it.
  }
}
