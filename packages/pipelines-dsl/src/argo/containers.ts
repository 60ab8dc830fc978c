// A container's command on Argo. Its image has nothing of Weft's, so it cannot read or write boxed values itself.
import type {
  CommandPart,
  ComponentSpec,
  ContainerImplementation,
  Expression,
  TaskSpec,
} from "@weft/core/pipeline";
import { overInputs } from "../container/plan.ts";
import {
  type DagTask,
  declared,
  inputTag,
  outputTag,
  parameters,
  passed,
  type Template,
  type Templates,
} from "./templates.ts";
import { portName } from "./wire.ts";
import type { Inner } from "./wrappers.ts";

/** A template, with what its task gives to each input. */
export interface Call extends Inner {
  readonly values: Readonly<Record<string, Expression>>;
}

/** A pod before the container fills in its command, and one after it reads what it wrote. */
export function containerCall(
  templates: Templates,
  task: TaskSpec,
  component: ComponentSpec & { implementation: ContainerImplementation },
  given: Readonly<Record<string, Expression>>,
): Call {
  const container = component.implementation;
  const { command, args, image = "", env = {}, resources = {} } = container;
  const outputs = Object.keys(component.outputs);
  const words = [...command, ...args, image, ...Object.values(env), ...Object.values({ ...resources })];
  const isFixed = (parts: readonly CommandPart[]): parts is string[] =>
    parts.every((part) => typeof part === "string" && !part.includes("{{"));
  if (outputs.length === 0 && isFixed(words) && isFixed(command) && isFixed(args)) {
    return {
      template: templates.add(task.component, templates.fixed(task, container, command, args)),
      inputs: [],
      outputs,
      values: {},
    };
  }
  const facts = [...JSON.stringify(words).matchAll(/\{"kind":"run-fact","name":"(\w+)"\}/g)].map(
    ([, fact]) => [`$.${fact}`, { kind: "run-fact", name: fact }] as const,
  );
  const { values, leaves } = overInputs({ ...given, ...Object.fromEntries(facts) }, portName);
  const inputs = [...leaves.keys()];
  const add = (suffix: string, template: Template): string =>
    templates.add(`${task.component}-${suffix}`, template);
  const prepare = add(
    "prepare",
    templates.step({
      plan: { kind: "prepare", values, component },
      inputs,
      outputs: ["patch", "folder"],
      task,
    }),
  );
  const tasks: DagTask[] = [
    {
      name: "prepare",
      template: prepare,
      arguments: passed(Object.fromEntries(inputs.map((key) => [key, inputTag(key)]))),
    },
    {
      name: "run",
      template: add("run", templates.patched(task, container)),
      arguments: passed({ patch: outputTag("prepare", "patch") }),
      depends: "prepare",
    },
  ];
  if (outputs.length > 0) {
    const collect = add(
      "collect",
      templates.step({
        plan: { kind: "collect", outputs: component.outputs },
        inputs: ["folder"],
        outputs,
        task,
      }),
    );
    tasks.push({
      name: "collect",
      template: collect,
      arguments: passed({ folder: outputTag("prepare", "folder") }),
      depends: "prepare && run",
    });
  }
  const template = {
    inputs: declared(inputs),
    outputs: parameters(
      outputs.map((key) => ({ name: portName(key), valueFrom: { parameter: outputTag("collect", key) } })),
    ),
    dag: { failFast: false, tasks },
  } as const;
  return {
    template: templates.add(task.component, template),
    inputs,
    outputs,
    values: Object.fromEntries(leaves),
  };
}
