// Small DAG templates around one task, for what Argo's own tasks cannot do: to be read when they did not run,
// to fail without failing the rest, and to repeat.
import {
  declared,
  type DagTask,
  inputTag,
  outputTag,
  parameters,
  passed,
  type Template,
} from "./templates.ts";
import { MARK, portName } from "./wire.ts";

/** An output in Argo's expression language: that of the first of these tasks that succeeded. */
export function firstSucceeded(
  sources: readonly { task: string; name: string }[],
  otherwise = `'${MARK}'`,
): string {
  return sources.reduceRight(
    (rest, { task, name }) =>
      `tasks['${task}'].status == 'Succeeded' ? tasks['${task}'].outputs.parameters['${portName(name)}'] : (${rest})`,
    otherwise,
  );
}

export function isTrue(tag: string): string {
  return `'${tag}' == '${MARK}true'`;
}

/** A task's `TaskFinalStatus` is these two around its state. */
export function statusAround(task: string): [string, string] {
  return [`${MARK}{"state":"`, `","pipelineTaskName":"${task}","pipelineJobResourceName":"","error":{} }`];
}

export function stateOf(task: string): string {
  const status = `tasks['${task}'].status`;
  return `${status} == 'Succeeded' ? 'SUCCEEDED' : (${status} == 'Skipped' || ${status} == 'Omitted' ? 'SKIPPED' : 'FAILED')`;
}

export const WHEN = "weft-when";
export const ITEMS = "weft-items";
export const STATE = "weft-state";

export interface Inner {
  readonly template: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
}

function forwarded(names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, inputTag(name)]));
}

function outputsOf(names: readonly string[], expression: (name: string) => string): object | undefined {
  return parameters(
    names.map((name) => ({ name: portName(name), valueFrom: { expression: expression(name) } })),
  );
}

/** Its outputs are absent, and not missing, when the task is skipped or fails. */
export function guarded(
  { template, inputs, outputs }: Inner,
  { hasWhen, mayFail }: { hasWhen: boolean; mayFail: boolean },
): Template {
  const run: DagTask = {
    name: "run",
    template,
    arguments: passed(forwarded(inputs)),
    when: hasWhen ? isTrue(inputTag(WHEN)) : undefined,
    continueOn: mayFail ? { failed: true, error: true } : undefined,
  };
  return {
    inputs: declared([...inputs, ...(hasWhen ? [WHEN] : [])]),
    outputs: outputsOf([...outputs, STATE], (name) =>
      name === STATE ? stateOf("run") : firstSucceeded([{ task: "run", name }]),
    ),
    dag: { failFast: false, tasks: [run] },
  };
}

/** Argo gathers nothing from a loop over no items, so that case is spelled out. */
export function fannedOut(
  { template, inputs, outputs }: Inner,
  item: string,
  parallelism: number | undefined,
): Template {
  const others = inputs.filter((name) => name !== item);
  const values = { ...forwarded(others), ...(inputs.includes(item) && { [item]: "{{item}}" }) };
  return {
    inputs: declared([...others, ITEMS]),
    outputs: outputsOf(
      outputs,
      (name) =>
        `inputs.parameters['${ITEMS}'] == '[]' ? '[]' : tasks['each'].outputs.parameters['${portName(name)}']`,
    ),
    parallelism,
    dag: {
      failFast: false,
      tasks: [{ name: "each", template, arguments: passed(values), withParam: inputTag(ITEMS) }],
    },
  };
}

/** A template that runs the body once and then calls itself, by the name `self`. */
export function repeated({ template, inputs, outputs }: Inner, flag: string, self: string): Template {
  const next = {
    ...forwarded(inputs),
    ...Object.fromEntries(outputs.map((name) => [name, outputTag("body", name)])),
  };
  return {
    inputs: declared(inputs),
    outputs: outputsOf(outputs, (name) =>
      firstSucceeded([{ task: "next", name }], `inputs.parameters['${portName(name)}']`),
    ),
    dag: {
      failFast: false,
      tasks: [
        { name: "body", template, arguments: passed(forwarded(inputs)), when: isTrue(inputTag(flag)) },
        { name: "next", template: self, arguments: passed(next), depends: "body.Succeeded" },
      ],
    },
  };
}
